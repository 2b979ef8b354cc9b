"""Grid search, scoring and exact training on a Dask cluster. Needs the extra: `pip install "svids[dask]"`.

Each function uses the current `distributed.Client`. All work on the cluster is a pure function of a partition, so Dask
repeats whatever a lost worker held.
"""

from __future__ import annotations

from copy import copy
from dataclasses import dataclass
from typing import Any

import dask
import dask.array as da
import numpy as np
from distributed import get_client, warn
from joblib import parallel_config
from sklearn.base import clone, is_regressor
from sklearn.model_selection import GridSearchCV
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from . import _native
from ._arrays import ROWS, checked_weights, mean_and_variance, native_rows, pooled, stack
from ._detector import Detector
from ._svc import SVC
from ._types import Floats, Indices, Matrix

__all__ = ["fit", "grid_search", "score"]


def grid_search(estimator: Any, grid: Any, X: Matrix, y: Any = None, **options: Any) -> GridSearchCV:
    """A fitted `GridSearchCV(estimator, grid, **options)`, whose fits ran on the cluster. `X` is in memory."""
    with parallel_config(backend="dask", client=get_client()):
        return GridSearchCV(estimator, grid, **{"n_jobs": -1, **options}).fit(X, y)


def score(model: Any, partitions: Any) -> Any:
    """Lazy scores for a Dask DataFrame or array, partition by partition.

    A `Detector` gives the DataFrame of `Detector.detect`, and an estimator an array of its `decision_function` or, in
    regression, its predictions. A sequential detector takes the partitions one after another, so they must be in
    time order; it warns where their times show that they are not.
    """
    shared = dask.delayed(model, traverse=False)
    if isinstance(model, Detector):
        return _detect_all(model, shared, partitions)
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
    row_blocks, target_blocks = _blocks_like(X, X), _blocks_like(y, X)
    weight_blocks = [None] * len(row_blocks) if sample_weight is None else _blocks_like(sample_weight, X)
    if not len(row_blocks) == len(target_blocks) == len(weight_blocks):
        raise ValueError("X, y and sample_weight must be partitioned alike")
    parts = get_client().persist(list(map(dask.delayed(_Part.of), row_blocks, target_blocks, weight_blocks)))
    _train(model, parts, batch, X)
    return model


def _blocks_like(collection: Any, X: Any) -> list[Any]:
    """The partitions of `collection`, with the same rows as those of `X` where that can be arranged."""
    if isinstance(collection, da.Array) and isinstance(X, da.Array) and collection.shape[0] == X.shape[0]:
        collection = collection.rechunk({0: X.chunks[0]})
    # The optimiser merges small Parquet partitions by the columns that are read, so X and y would no longer match.
    return _blocks(collection, optimise=isinstance(collection, da.Array))


def _blocks(collection: Any, *, optimise: bool = True) -> list[Any]:
    """The partitions of whole rows."""
    if not dask.is_dask_collection(collection):
        raise TypeError(f"expected a Dask array or DataFrame, not {type(collection).__name__}")
    if isinstance(collection, da.Array) and collection.ndim == 2 and collection.numblocks[1] > 1:
        collection = collection.rechunk({1: -1})
    return list(np.ravel(collection.to_delayed(optimize_graph=optimise)))


def _detect_all(detector: Detector, shared: Any, partitions: Any) -> Any:
    import dask.dataframe as dd

    if not isinstance(partitions, dd.DataFrame):
        raise TypeError(f"a Detector scores a Dask DataFrame, not {type(partitions).__name__}")
    # Without this, Dask would turn the lists of reasons into strings.
    with dask.config.set({"dataframe.convert-string": False}):
        meta = detector.detect(partitions._meta)
        if not detector.is_sequential:
            return partitions.map_partitions(_detect, shared, meta=meta)
        # Behaviour is counted by source, by destination and by pair, so no split by host would give the same scores.
        clock = next((column["name"] for column in detector.summary["left_out"] if column["reason"] == "time"), None)
        results, history, time = [], _native.History(), None
        for frame in _blocks(partitions, optimise=False):
            result, history, time = dask.delayed(_detect_after, nout=3)(frame, shared, history, clock, time)
            results.append(result)
        return dd.from_delayed(results, meta=meta, divisions=partitions.divisions)


def _detect(frame: Any, detector: Detector) -> Any:
    return detector.detect(frame)


def _detect_after(
    frame: Any, detector: Detector, earlier: _native.History, clock: str | None, last_time: Any
) -> tuple[Any, _native.History, Any]:
    """A partition's verdicts, the history after it, and its median times."""
    time = _median_times(frame, clock)
    # Flows are logged as they end, so even a sound log can step back. That is why this is no error.
    if time is not None and last_time is not None and (time < last_time).all():
        warn(f"the partitions are not in time order, which can hide alerts; sort them by {clock!r}")
    # A task may be run again, so it leaves its input as it is.
    history = copy(earlier)
    return detector.detect(frame, history=history), history, last_time if time is None else time


def _median_times(frame: Any, clock: str | None) -> Any:
    """The median time with 01/02 read as January and as February. `None` where times are unknown or too few to tell."""
    import pandas as pd

    if clock is None or len(frame) < 100 or clock not in [*frame.columns, frame.index.name]:
        return None
    times = frame[clock] if clock in frame.columns else frame.index.to_series()
    readings = [times] * 2
    if times.dtype.kind not in "iufM":
        readings = [pd.to_datetime(times, format="ISO8601", utc=True, errors="coerce")] * 2
        if readings[0].isna().all():
            # Other spellings are slow to read.
            sample = times.iloc[:: len(times) // 100].astype(str)
            readings = [
                pd.to_datetime(sample, format="mixed", dayfirst=first, utc=True, errors="coerce")
                for first in (False, True)
            ]
    medians = pd.Series([reading.median() for reading in readings])
    return medians if medians.notna().all() else None


def _decide(rows: Matrix, model: Any) -> Floats:
    decide = model.predict if is_regressor(model) else model.decision_function
    return np.asarray(decide(rows) if rows.shape[0] else decide(_blank_row(rows))[:0])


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
        weights = np.ones(len(targets)) if weights is None else checked_weights(weights, len(targets))
        return _Part(rows, targets, weights, np.arange(len(targets)))

    @staticmethod
    def join(parts: list[_Part]) -> _Part:
        """The rows of all `parts`, in the data set's order."""
        stacked = stack([part.rows for part in parts])
        targets, weights, ids = zip(*((part.targets, part.weights, part.ids) for part in parts), strict=True)
        joined = _Part(stacked, np.concatenate(targets), np.concatenate(weights), np.concatenate(ids))
        return joined.take(np.argsort(joined.ids))

    def labelled(self, model: SVC) -> _native.Labelled:
        """The rows, their places among `model`'s classes, and their weights."""
        classes = np.searchsorted(model.classes_, self.targets)
        return native_rows(self.rows), classes.astype(np.uintp), self.weights * (model.class_weight_[classes] > 0)

    def take(self, chosen: Any, first_id: int = 0) -> _Part:
        return _Part(self.rows[chosen], self.targets[chosen], self.weights[chosen], self.ids[chosen] + first_id)

    def __sizeof__(self) -> int:
        # Dask goes by this when it decides what to move or spill.
        return int(dask.sizeof.sizeof([self.rows, self.targets, self.weights, self.ids]))


def _describe(part: _Part) -> tuple[int, float, float, Any, Any]:
    """A partition's size, mean, variance, classes and their counts."""
    mean, variance = mean_and_variance(part.rows) if len(part.ids) else (0.0, 0.0)
    return (len(part.ids), mean, variance, *np.unique(part.targets, return_counts=True))


def _initial_rows(part: _Part, first_id: int, model: SVC, limit: int) -> _Part:
    return part.take(_native.Chunking.initial_rows(part.labelled(model), limit), first_id)


def _violators(part: _Part, first_id: int, model: SVC, limit: int, held: Indices) -> _Part:
    """The rows that violate the KKT conditions most, among those that the solver does not hold."""
    rows, classes, weights = part.labelled(model)
    candidates = (rows, classes, weights * ~np.isin(part.ids + first_id, held))
    return part.take(_native.Chunking.violators(model._model, candidates, model.tol, limit), first_id)


def _train(model: SVC, parts: list[Any], batch: int, X: Any) -> None:
    """Moves rows between the workers and the solver's chunking, until none is left that violates."""
    sizes, means, variances, targets, counts = zip(*dask.compute(*map(dask.delayed(_describe), parts)), strict=True)
    classes = model._choose_classes(model._targets(None, np.concatenate(targets)))
    model._choose_class_weights(model.class_weight, classes, np.concatenate(counts))
    shape = X._meta if hasattr(X, "columns") else np.empty((0, X.shape[1]))
    validate_data(model, _blank_row(shape), skip_check_array=True)
    model._choose_kernel(shape, pooled(zip(sizes, means, variances, strict=True))[1])

    def gather(task: Any, *more: Any) -> list[_Part]:
        shared = [dask.delayed(value, traverse=False) for value in (model, -(-batch // len(parts)), *more)]
        places = zip(parts, np.cumsum([0, *sizes[:-1]]), strict=True)
        return list(dask.compute(*(dask.delayed(task)(part, first, *shared) for part, first in places)))

    chunking, held = _native.Chunking(model._pairs_job()), _Part.join(gather(_initial_rows))
    rounds = 0
    while True:
        rounds += 1
        fitted, kept = chunking.solve(held.labelled(model), held.ids.astype(np.uintp))
        model._keep_pairs(held.rows, fitted)
        new = gather(_violators, held.ids)
        if not any(len(part.ids) for part in new) or not fitted[-1].converged:
            break
        held = _Part.join([held.take(kept), *new])
    model.support_, model.shape_fit_ = held.ids[model.support_], (sum(sizes), shape.shape[1])
    vars(model)["rounds_"] = rounds
    model._note(fitted[-1])
