"""Grid search, scoring and exact training on a Dask cluster. Needs the extra: `pip install "svids[dask]"`.

Each function uses the current `distributed.Client`. All work on the cluster is a pure function of a partition, so Dask
repeats whatever a lost worker held.
"""

from __future__ import annotations

import json
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import dask
import dask.array as da
import numpy as np
from distributed import get_client
from joblib import parallel_config
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from . import _native, _pairs
from ._base import ROWS, Floats, Indices, Matrix, mean_and_variance, native_rows, pooled, stack
from ._detector import Detector
from ._svc import SVC

__all__ = ["fit", "grid_search", "score"]


def grid_search(estimator: Any, grid: Any, X: Matrix, y: Any = None, **options: Any) -> GridSearchCV:
    """A fitted `GridSearchCV(estimator, grid, **options)`, whose fits ran on the cluster. `X` is in memory."""
    with parallel_config(backend="dask", client=get_client()):
        return GridSearchCV(estimator, grid, **{"n_jobs": -1, **options}).fit(X, y)


def score(model: Any, partitions: Any) -> Any:
    """Lazy scores for a Dask DataFrame or array, partition by partition.

    A `Detector` gives the DataFrame of `Detector.detect`, and an estimator an array of its `decision_function`.
    """
    shared = dask.delayed(model, traverse=False)
    if isinstance(model, Detector):
        if model.is_series:
            raise ValueError("this detector scores a time series, whose windows would break at each partition's edge")
        return partitions.map_partitions(_detect, shared, meta={"score": "float64", "alert": "bool"})
    blocks, sizes = _blocks(partitions), partitions.chunks[0] if isinstance(partitions, da.Array) else None
    first = dask.delayed(_decide)(blocks[0], shared)
    columns = first.shape[1:].compute() if len(getattr(model, "classes_", ())) > 2 else ()
    return da.concatenate(
        [
            da.from_delayed(dask.delayed(_decide)(block, shared), (sizes[k] if sizes else np.nan, *columns), np.float64)
            for k, block in enumerate(blocks)
        ]
    )


def fit(estimator: SVC, X: Any, y: Any, sample_weight: Any = None, *, batch: int = 10_000) -> SVC:
    """A copy of `estimator`, trained to its optimum on Dask collections that are partitioned alike.

    The rows stay on the workers. In each round they send about `batch` rows in all, those that violate the current
    model's margin most, and the solve here goes on from its last solution, until no row is left to send. So this
    process holds only the support vectors and a batch. `rounds_` counts the rounds.
    """
    if type(estimator) is not SVC or estimator._calibrates():
        raise TypeError("only svids.SVC without probability=True is trained on a cluster")
    if batch < 1:
        raise ValueError(f"batch must be at least 1, not {batch}")
    model: SVC = clone(estimator)
    row_blocks, target_blocks = _blocks(X), _blocks(y)
    weight_blocks = [None] * len(row_blocks) if sample_weight is None else _blocks(sample_weight)
    if not len(row_blocks) == len(target_blocks) == len(weight_blocks):
        raise ValueError("X, y and sample_weight must be partitioned alike")
    parts = get_client().persist(list(map(dask.delayed(_Part.of), row_blocks, target_blocks, weight_blocks)))
    _Training(model, parts, batch).run(X)
    return model


def _blocks(collection: Any) -> list[Any]:
    """The partitions of whole rows."""
    if not dask.is_dask_collection(collection):
        raise TypeError(f"expected a Dask array or DataFrame, not {type(collection).__name__}")
    if isinstance(collection, da.Array) and collection.ndim == 2 and collection.numblocks[1] > 1:
        collection = collection.rechunk({1: -1})
    return list(np.ravel(collection.to_delayed()))


def _detect(frame: Any, detector: Detector) -> Any:
    return detector.detect(frame)


def _decide(rows: Matrix, model: Any) -> Floats:
    if rows.shape[0] == 0:
        return np.asarray(model.decision_function(_blank_row(rows))[:0])
    return np.asarray(model.decision_function(rows))


def _blank_row(rows: Matrix) -> Matrix:
    return rows.reindex([0], fill_value=0) if hasattr(rows, "reindex") else np.zeros((1, rows.shape[1]))


@dataclass
class _Part:
    """Rows with their targets and weights. `ids` are their places in the whole data set, once those are known."""

    rows: Matrix
    targets: Any
    weights: Floats
    ids: Indices

    @staticmethod
    def of(rows: Matrix, targets: Any, weights: Any) -> _Part:
        rows = check_array(rows, **{**ROWS, "ensure_all_finite": True, "ensure_min_samples": 0})
        targets = np.ravel(targets)
        if len(targets) != rows.shape[0]:
            raise ValueError("X and y must be partitioned alike")
        weights = np.ones(len(targets)) if weights is None else np.ascontiguousarray(weights, dtype=np.float64)
        _native.check_weights(weights, len(targets))
        return _Part(rows, targets, weights, np.arange(len(targets)))

    @staticmethod
    def join(parts: list[_Part]) -> _Part:
        stacked = stack([part.rows for part in parts])
        targets, weights, ids = zip(*((part.targets, part.weights, part.ids) for part in parts), strict=True)
        return _Part(stacked, np.concatenate(targets), np.concatenate(weights), np.concatenate(ids))

    def take(self, chosen: Any, first_id: int = 0) -> _Part:
        return _Part(self.rows[chosen], self.targets[chosen], self.weights[chosen], self.ids[chosen] + first_id)

    def __sizeof__(self) -> int:
        # Dask goes by this when it decides what to move or spill.
        return int(dask.sizeof.sizeof([self.rows, self.targets, self.weights, self.ids]))


def _describe(part: _Part) -> tuple[int, float, float, Any, Any]:
    """A partition's size, mean, variance, classes and their counts."""
    mean, variance = mean_and_variance(part.rows) if len(part.ids) else (0.0, 0.0)
    return (len(part.ids), mean, variance, *np.unique(part.targets, return_counts=True))


def _first_rows(part: _Part, first_id: int, pair: Any, limit: int) -> _Part:
    """Rows of both classes, evenly spaced, to start from."""
    sides = [np.flatnonzero((part.targets == target) & (part.weights > 0)) for target in pair]
    return part.take(np.concatenate([side[:: 1 + 2 * len(side) // limit] for side in sides]), first_id)


def _violators(part: _Part, first_id: int, pair: Any, limit: int, state: tuple[Any, ...]) -> _Part:
    """The rows that violate the margin most, among those that the solver does not hold."""
    kernel, vectors, coefficients, bias, held, tolerance = state
    candidate = np.isin(part.targets, pair) & (part.weights > 0) & ~np.isin(part.ids + first_id, held)
    model = _native.Model.expansion(kernel, native_rows(vectors), coefficients, bias)
    worst = model.violators(native_rows(part.rows), part.targets == pair[1], candidate, tolerance, limit)
    return part.take(np.array(worst, dtype=np.intp), first_id)


class _Training:
    """The solver's side of `fit`."""

    def __init__(self, model: SVC, parts: list[Any], batch: int) -> None:
        self.model, self.parts, self.limit = model, parts, -(-batch // len(parts))
        self.sizes, self.means, self.variances, self.targets, self.counts = zip(
            *dask.compute(*map(dask.delayed(_describe), parts)), strict=True
        )

    def run(self, X: Any) -> None:
        model = self.model
        classes = model._choose_classes(model._targets(None, np.concatenate(self.targets)))
        model._choose_class_weights(model.class_weight, classes, np.concatenate(self.counts))
        _, variance = pooled(zip(self.sizes, self.means, self.variances, strict=True))
        shape = X._meta if hasattr(X, "columns") else np.empty((0, X.shape[1]))
        validate_data(model, _blank_row(shape), skip_check_array=True)
        model._choose_kernel(shape, variance)

        model.rounds_ = 0
        count = len(model.classes_)
        solved = [self.solve_pair(list(pair)) for pair in combinations(range(count), 2)]
        support, classes, coefficients, intercepts = _pairs.pack([(s.ids, c, b) for s, c, b, _ in solved], count)
        held = _Part.join([vectors for vectors, *_ in solved])
        order = np.argsort(held.ids)
        model.n_support_ = np.bincount(classes, minlength=count).astype(np.int32)
        model.shape_fit_ = (sum(self.sizes), shape.shape[1])
        model.support_ = support
        model._store(held.rows[order[np.searchsorted(held.ids[order], support)]], coefficients, intercepts)
        model._note([report for *_, report in solved])

    def gather(self, task: Any, *arguments: Any) -> _Part:
        firsts = np.cumsum([0, *self.sizes[:-1]])
        calls = (dask.delayed(task)(part, first, *arguments) for part, first in zip(self.parts, firsts, strict=True))
        return _Part.join(list(dask.compute(*calls)))

    def solve_pair(self, pair: list[int]) -> tuple[_Part, Floats, float, _native.Report]:
        model, targets = self.model, self.model.classes_[pair]
        # Half of the tolerance goes to the rows that are held here, and half to those on the workers.
        tolerance = model._number("tol") / 2
        job = model._job(method=model._method(), tolerance=tolerance)
        held = self.gather(_first_rows, targets, self.limit)
        coefficients, dropped = np.zeros(len(held.ids)), held.ids[:0]
        while True:
            model.rounds_ += 1
            positive = held.targets == targets[1]
            weights = held.weights * model.class_weight_[pair][positive.astype(np.intp)]
            coefficients, bias, report = _native.fit(job, native_rows(held.rows), positive, weights, coefficients)
            used = coefficients != 0
            state = (json.dumps(model._kernel), held.rows[used], coefficients[used], bias, held.ids, tolerance)
            new = self.gather(_violators, targets, self.limit, dask.delayed(state, traverse=False))
            if len(new.ids) == 0 or not report.converged:
                return held.take(used), coefficients[used], bias, report
            # A row is dropped only once, so the rounds must end.
            keep = used | np.isin(held.ids, dropped)
            dropped = np.concatenate([dropped, held.ids[~keep]])
            held = _Part.join([held.take(keep), new])
            coefficients = np.concatenate([coefficients[keep], np.zeros(len(new.ids))])
