"""A grid search that starts each `svids.SVC` from its solution at the C before."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from joblib import cpu_count
from scipy.sparse import issparse
from scipy.stats import rankdata
from sklearn import model_selection
from sklearn.base import clone
from sklearn.metrics import check_scoring
from sklearn.pipeline import Pipeline
from sklearn.utils import indexable
from sklearn.utils.parallel import Parallel, delayed

from . import _native
from ._svc import SVC
from ._types import Floats, Indices, Matrix

__all__ = ["GridSearchCV"]


class GridSearchCV(model_selection.GridSearchCV):
    """In place of `sklearn.model_selection.GridSearchCV`, with its parameters and attributes.

    Where the estimator is a `svids.SVC`, or a `Pipeline` that ends in one, candidates that differ in `C` alone are
    fitted in rising order, each from the solution before, and a pipeline's other steps are fitted once for them all.
    The models are those of separate fits, within the solver's tolerance. `n_jobs` counts threads of this process.

    Any other search is scikit-learn's own. So is one with several metrics, training scores, `verbose`, callbacks,
    parameters of `fit` other than `groups`, `probability`, `max_iter`, a precomputed or callable kernel, or a fit
    that fails. `X` and `y` must be NumPy's, SciPy's or pandas's, or lists.
    """

    cv: Any

    def fit(self, X: Matrix, y: Any = None, **params: Any) -> Self:
        """Scores every candidate on every split, and then fits the best one on all of `X` if `refit` says so."""
        if isinstance(self.cv, Iterator):
            # scikit-learn's search may need the splits a second time.
            self.cv = list(self.cv)
        results = None
        # Whatever fails here fails in scikit-learn's search too, which reports it as `error_score` asks.
        with contextlib.suppress(Exception):
            results = self._search(X, y, params)
        if results is None:
            super().fit(X, y, **params)
        else:
            self._choose(results, X, y)
        return self

    def _search(self, X: Matrix, y: Any, params: dict[str, Any]) -> dict[str, Any] | None:
        """`cv_results_`, unless the search is one for scikit-learn."""
        is_one_metric = self.scoring is None or isinstance(self.scoring, str) or callable(self.scoring)
        is_watched = self.verbose or self.return_train_score or getattr(self, "_skl_callbacks", None)
        X, y = indexable(X, y)
        if is_watched or set(params) - {"groups"} or not (is_one_metric and _can_take(X) and _can_take(y)):
            return None
        candidates = list(model_selection.ParameterGrid(self.param_grid))
        if not (paths := _paths(self.estimator, candidates)):
            return None
        self.scorer_ = self.scoring if callable(self.scoring) else check_scoring(self.estimator, self.scoring)
        scorer = _accuracy if self.scoring in (None, "accuracy") else self.scorer_
        splits = list(model_selection.check_cv(self.cv, y, classifier=True).split(X, y, **params))
        walks = [(path, number) for path in paths for number in range(len(splits))]
        # With spare threads, a solve is waiting for each core while others are being scored.
        threads = cpu_count() + 2 if self.n_jobs == -1 else self.n_jobs
        cancellation = _native.Cancellation()
        try:
            outcomes = Parallel(threads, require="sharedmem", batch_size=1)(
                delayed(path.walk)(X, y, splits[number], scorer, cancellation) for path, number in walks
            )
        finally:
            cancellation.cancel()
        table = np.empty((len(candidates), len(splits), 3))
        for (path, number), outcome in zip(walks, outcomes, strict=True):
            table[[candidate for _, candidate in path.steps], number] = outcome
        self.n_splits_, self.multimetric_ = len(splits), False
        return _results(candidates, table) if table.size and np.isfinite(table).all() else None

    def _choose(self, results: dict[str, Any], X: Matrix, y: Any) -> None:
        self.cv_results_ = results
        if callable(self.refit):
            self.best_index_ = self.refit(results)
        else:
            self.best_index_ = results["rank_test_score"].argmin()
            self.best_score_ = results["mean_test_score"][self.best_index_]
        self.best_params_ = results["params"][self.best_index_]
        if self.refit:
            start = time.perf_counter()
            self.best_estimator_ = _with_params(self.estimator, self.best_params_).fit(X, y)
            self.refit_time_ = time.perf_counter() - start
            if hasattr(self.best_estimator_, "feature_names_in_"):
                self.feature_names_in_ = self.best_estimator_.feature_names_in_


@dataclass
class _Path:
    """Candidates that differ in C alone."""

    estimator: Any
    #: Each C with the number of its candidate, in rising order.
    steps: list[tuple[float, int]] = field(default_factory=list)

    def walk(
        self, X: Matrix, y: Any, split: tuple[Indices, Indices], scorer: Any, cancellation: _native.Cancellation
    ) -> list[tuple[float, float, float]]:
        """For each step on one split, the seconds to fit, the seconds to score, and the score."""
        (rows, targets), test = ((_take(X, part), _take(y, part)) for part in split)
        model, outcomes, start = clone(self.estimator), [], time.perf_counter()
        if isinstance(model, Pipeline) and len(model) > 1:
            transforms = model[:-1]
            rows = transforms.fit_transform(rows, targets)
            # A pipeline with a `memory` fits copies of its steps.
            model.steps[:-1] = transforms.steps

        def score() -> None:
            nonlocal start
            fitted, value = time.perf_counter(), float(scorer(model, *test))
            outcomes.append((fitted - start, (start := time.perf_counter()) - fitted, value))

        _last_step(model)._fit_path(rows, targets, [cost for cost, _ in self.steps], cancellation, score)
        return outcomes


def _paths(estimator: Any, candidates: list[dict[str, Any]]) -> list[_Path]:
    """The paths that hold all `candidates`, or none if any is not an SVC that can go on from another."""
    cost = f"{estimator.steps[-1][0]}__C" if isinstance(estimator, Pipeline) else "C"
    paths: dict[frozenset[tuple[str, int]], _Path] = {}
    for number, candidate in enumerate(candidates):
        others = {name: value for name, value in candidate.items() if name != cost}
        # Values need not be hashable, but a grid gives the same object each time.
        key = frozenset((name, id(value)) for name, value in others.items())
        if key not in paths:
            paths[key] = _Path(_with_params(estimator, others))
        svc = _last_step(paths[key].estimator)
        if type(svc) is not SVC or not svc._has_path():
            return []
        paths[key].steps.append((candidate.get(cost, svc.C), number))
    return [_Path(path.estimator, sorted(path.steps)) for path in paths.values()]


def _results(candidates: list[dict[str, Any]], table: Floats) -> dict[str, Any]:
    """`cv_results_`, from what `_Path.walk` gave for each candidate and split."""
    results: dict[str, Any] = {"params": candidates}
    for name in sorted({name for candidate in candidates for name in candidate}):
        given = {number: candidate[name] for number, candidate in enumerate(candidates) if name in candidate}
        is_numeric = all(isinstance(value, int | float | np.number | np.bool_) for value in given.values())
        dtype = np.array(list(given.values())).dtype if is_numeric else np.dtype(object)
        column = np.ma.MaskedArray(np.empty(len(candidates), dtype), mask=True)
        for number, value in given.items():
            column[number] = value
        results[f"param_{name}"] = column
    results |= {f"split{number}_test_score": scores for number, scores in enumerate(table[:, :, 2].T)}
    for name, values in zip(("fit_time", "score_time", "test_score"), np.moveaxis(table, 2, 0), strict=True):
        results |= {f"mean_{name}": values.mean(axis=1), f"std_{name}": values.std(axis=1)}
    return results | {"rank_test_score": rankdata(-results["mean_test_score"], method="min").astype(np.int32)}


def _accuracy(model: Any, X: Matrix, y: Any) -> float:
    """The default score without scikit-learn's checks of the labels, which take longer than the predictions."""
    return float(np.mean(model.predict(X) == np.ravel(y)))


def _with_params(estimator: Any, params: dict[str, Any]) -> Any:
    return clone(estimator).set_params(**clone(params, safe=False))


def _last_step(estimator: Any) -> Any:
    # A subclass of `Pipeline` may do more than transform, such as resample the rows.
    return estimator[-1] if type(estimator) is Pipeline else estimator


def _can_take(data: Any) -> bool:
    return isinstance(data, np.ndarray | list) or issparse(data) or hasattr(data, "iloc")


def _take(data: Any, rows: Indices) -> Any:
    return [data[row] for row in rows] if isinstance(data, list) else getattr(data, "iloc", data)[rows]
