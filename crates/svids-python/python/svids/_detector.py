"""The model file of the `svids` command."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from . import _native
from ._types import Floats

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

    def scores(self, frame: Any) -> Floats:
        """The score of each row of a pandas, polars or pyarrow table. Columns bind by name, and others are ignored."""
        # Imported here, since only tables need pandas.
        from . import _frames

        frame = _frames.as_pandas(frame)
        columns = list(_frames.columns(frame))
        return self._detector.score_columns([name for name, _ in columns], [cells for _, cells in columns], len(frame))

    def detect(self, frame: Any) -> pd.DataFrame:
        """`score` and `alert` for each row, with the index of `frame`."""
        import pandas as pd

        scores = self.scores(frame)
        return pd.DataFrame({"score": scores, "alert": scores > self.threshold}, index=getattr(frame, "index", None))

    def score_traces(self, traces: Iterable[Iterable[str | int]]) -> Floats:
        """The score of each whole trace, given as its calls' names or numbers."""
        traces = list(traces)
        if any(isinstance(trace, str) for trace in traces):
            raise TypeError("a trace is a list of calls, not one string")
        return self._detector.score_traces([[str(call) for call in trace] for trace in traces])
