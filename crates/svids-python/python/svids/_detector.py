"""The model file of the `svids` command."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _native
from ._base import Floats

if TYPE_CHECKING:
    import pandas as pd


class Detector:
    """A detector from `svids train`, with its columns, features and threshold. A higher score is more suspicious."""

    def __init__(self, model: bytes) -> None:
        """Opens the contents of a model file."""
        self._detector = _native.Detector.from_bytes(model)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Detector:
        """Opens a model file."""
        with open(path, "rb") as file:
            model = file.read()
        try:
            return cls(model)
        except ValueError as error:
            raise ValueError(f"{os.fspath(path)}: {error}") from None

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._detector.to_bytes(),)

    @property
    def threshold(self) -> float:
        """A score above this is an alert."""
        return self._detector.threshold()

    @property
    def is_series(self) -> bool:
        """Whether rows are a time series, so that a row's score depends on those before it."""
        return self._detector.is_series()

    @property
    def summary(self) -> dict[str, Any]:
        """What `svids inspect` tells: the data, the method and how well it validated."""
        return dict(json.loads(self._detector.summary()))

    def scores(self, frame: pd.DataFrame) -> Floats:
        """The score of each row. Columns bind by name, as in the command, and others are ignored."""
        # pandas numbers the columns of a file without a header from 0, and svids from `column1`.
        names = [f"column{name + 1}" if isinstance(name, int) else str(name) for name in frame.columns]
        return self._detector.score_columns(names, [_cells(column) for _, column in frame.items()], len(frame))

    def detect(self, frame: pd.DataFrame) -> pd.DataFrame:
        """`score` and `alert` for each row, with the index of `frame`."""
        scores = self.scores(frame)
        return type(frame)({"score": scores, "alert": scores > self.threshold}, index=frame.index)

    def score_traces(self, traces: Iterable[Iterable[str | int]]) -> Floats:
        """The score of each whole trace, given as its calls' names or numbers."""
        traces = list(traces)
        if any(isinstance(trace, str) for trace in traces):
            raise TypeError("a trace is a list of calls, not one string")
        return self._detector.score_traces([[str(call) for call in trace] for trace in traces])


def _cells(column: pd.Series[Any]) -> Floats | list[str]:
    if column.dtype.kind in "iuf":
        return np.ascontiguousarray(column.to_numpy(dtype=np.float64, na_value=np.nan))
    return list(column.astype("string").fillna(""))
