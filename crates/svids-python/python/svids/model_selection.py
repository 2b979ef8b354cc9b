"""A grid search that starts each `svids.SVC` from its solution at the C before."""

from __future__ import annotations

import contextlib
import time
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, Self

import numpy as np
from joblib import cpu_count
from scipy.sparse import issparse
from scipy.stats import rankdata
from sklearn import get_config, model_selection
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
    metadata routing, parameters of `fit` other than `groups`, `probability`, `max_iter`, or a kernel that is
    precomputed, callable or indefinite. If a fit fails or a score is not finite, scikit-learn repeats the search and
    reports it. `X` and `y` must be NumPy's, SciPy's or pandas's, or lists.
    """

    cv: Any

    def fit(self, X: Matrix, y: Any = None, **params: Any) -> Self:
        """Scores every candidate on every split, and then fits the best one on all of `X` if `refit` says so."""
        X, y = indexable(X, y)
        candidates, paths, results, cv, groups = [], [], None, self.cv, params.get("groups")
        # Whatever fails here fails in scikit-learn's search too, which reports it as `error_score` asks.
        with contextlib.suppress(Exception):
            if self._is_plain() and set(params) <= {"groups"} and _can_take(X) and _can_take(y):
                candidates = list(model_selection.ParameterGrid(self.param_grid))
                paths = _paths(self.estimator, candidates)
        try:
            if paths:
                # A generator or a random state would not give scikit-learn's search the same splits again.
                self.cv = list(model_selection.check_cv(cv, y, classifier=True).split(X, y, groups=groups))
                with contextlib.suppress(Exception):
                    results = self._search(candidates, paths, self.cv, X, y)
            if results is None:
                super().fit(X, y, **params)
            else:
                self._choose(results, X, y)
        finally:
            self.cv = cv
        return self

    def _is_plain(self) -> bool:
        """Whether `refit` and `error_score` are valid, and the options ask for one test score of each fit."""
        is_valid = isinstance(self.refit, bool | str) or callable(self.refit)
        is_valid &= isinstance(self.error_score, Real) or self.error_score == "raise"
        is_one_metric = self.scoring is None or isinstance(self.scoring, str) or callable(self.scoring)
        is_watched = self.verbose or self.return_train_score or getattr(self, "_skl_callbacks", None)
        return is_valid and is_one_metric and not (is_watched or get_config()["enable_metadata_routing"])

    def _search(
        self, candidates: list[dict[str, Any]], paths: list[_Path], splits: list[Any], X: Matrix, y: Any
    ) -> dict[str, Any] | None:
        """`cv_results_`, if every score is finite."""
        self.scorer_ = self.scoring if callable(self.scoring) else check_scoring(self.estimator, self.scoring)
        scorer = _accuracy if self.scoring in (None, "accuracy") else self.scorer_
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
            if self.best_index_ < 0:
                raise IndexError("best_index_ index out of range")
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
        train, test = split
        rows, targets = _take(X, train), _take(y, train)
        model, outcomes, start = clone(self.estimator), [], time.perf_counter()
        if isinstance(model, Pipeline) and len(model) > 1:
            transforms = model[:-1]
            rows = transforms.fit_transform(rows, targets)
            # A pipeline with a `memory` fits copies of its steps.
            model.steps[:-1] = transforms.steps

        def score() -> None:
            nonlocal start
            # The test rows are taken afresh, since a pipeline's step or the scorer may change them in place.
            fitted, value = time.perf_counter(), float(scorer(model, _take(X, test), _take(y, test)))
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

    def summary(name: str, values: Floats) -> dict[str, Any]:
        return {f"mean_{name}": values.mean(axis=1), f"std_{name}": values.std(axis=1)}

    fit_times, score_times, scores = np.moveaxis(table, 2, 0)
    results = summary("fit_time", fit_times) | summary("score_time", score_times)
    for name in dict.fromkeys(name for candidate in candidates for name in candidate):
        given = {number: candidate[name] for number, candidate in enumerate(candidates) if name in candidate}
        is_numeric = all(isinstance(value, int | float | np.number | np.bool_) for value in given.values())
        dtype = np.array(list(given.values())).dtype if is_numeric else np.dtype(object)
        column = np.ma.MaskedArray(np.empty(len(candidates), dtype), mask=True)
        for number, value in given.items():
            column[number] = value
        results[f"param_{name}"] = column
    results["params"] = candidates
    results |= {f"split{number}_test_score": column for number, column in enumerate(scores.T)}
    results |= summary("test_score", scores)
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
    """A copy of the rows that positions, a mask or a slice select."""
    if isinstance(data, list):
        return [data[row] for row in np.arange(len(data))[rows]]
    return getattr(data, "iloc", data)[np.arange(data.shape[0])[rows]]
