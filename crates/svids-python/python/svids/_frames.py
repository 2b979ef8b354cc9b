"""A DataFrame's columns as a log would hold them, so that a frame scores as its file does whatever its dtypes."""

from __future__ import annotations

import datetime
from collections.abc import Container, Iterator, Mapping
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from ._types import Floats

#: Numbers with NaN for a gap, or each cell's text.
Cells: TypeAlias = Floats | list[str]


def as_pandas(table: Any) -> pd.DataFrame:
    """`table` itself, or a copy of a polars or pyarrow table."""
    frame = table.to_pandas() if hasattr(table, "to_pandas") else table
    if not isinstance(frame, pd.DataFrame):
        raise TypeError(f"expected a pandas, polars or pyarrow table, or a path, not {type(table).__name__}")
    return frame


def columns(frame: pd.DataFrame) -> Iterator[tuple[str, Cells]]:
    """Each column's name and cells. A named index counts as a column."""
    for name, column in frame.items():
        yield from _flattened(_name(name), column)
    for level, name in enumerate(frame.index.names):
        if isinstance(name, str) and name not in frame.columns:
            yield from _flattened(name, frame.index.get_level_values(level).to_series())


def with_dates_spelt(frame: pd.DataFrame, kept: Container[str]) -> pd.DataFrame:
    """`frame` with its times as text, but for those `kept`. Training takes seconds for times only if they rise."""
    frame = frame.copy(deep=False)
    for place, (name, column) in enumerate(list(frame.items())):
        if column.dtype.kind == "M" and _name(name).lower() not in kept:
            times = _since_1970(column) + np.datetime64(0, "s")
            texts = np.where(np.isnat(times), "", np.datetime_as_string(times))
            frame.isetitem(place, pd.array(texts, dtype="string"))
    return frame


def labels(y: Any, frame: pd.DataFrame) -> Cells:
    """`y` as a column of labels for `frame`, row by row. `True` marks an attack."""
    if np.shape(y) != (len(frame),):
        raise ValueError(f"y must have one label for each of the {len(frame)} rows, but its shape is {np.shape(y)}")
    column = y if isinstance(y, pd.Series) else pd.Series(np.asarray(y))
    return _cells(column.astype(float) if column.dtype.kind == "b" else column)


def _name(name: object) -> str:
    # pandas numbers the columns of a file without a header from 0, and svids from `column1`.
    return f"column{int(name) + 1}" if isinstance(name, Integral) else str(name)


def _since_1970(column: pd.Series[Any]) -> Any:
    """Times as an array of durations. Durations stay as they are."""
    # Each column keeps its unit, since nanoseconds cannot hold the years 1601 and 9999 that stand for "never".
    if column.dtype.kind == "M":
        column = pd.to_datetime(column, utc=True) - pd.Timestamp(0, tz="UTC").as_unit("s")
    return column.to_numpy(dtype=f"m8[{column.dt.unit}]", na_value=np.timedelta64("NaT"))


def _flattened(name: str, column: pd.Series[Any]) -> Iterator[tuple[str, Cells]]:
    """Nested objects become columns with dotted names, as they do in JSON Lines."""
    values = column.tolist() if column.dtype.kind == "O" and not isinstance(column.dtype, pd.StringDtype) else []
    if not any(isinstance(value, dict) for value in values):
        yield name, _cells(column)
        return
    objects = [value if isinstance(value, dict) else {} for value in values]
    for key in dict.fromkeys(key for fields in objects for key in fields):
        yield from _flattened(f"{name}.{key}", pd.Series([fields.get(key) for fields in objects], dtype=object))


def _cells(column: pd.Series[Any]) -> Cells:
    if isinstance(column.dtype, pd.CategoricalDtype):
        categories, codes = _cells(column.cat.categories.to_series()), column.cat.codes.to_numpy()
        # The code of a gap is -1, which picks the appended value.
        if isinstance(categories, list):
            return list(np.array([*categories, ""], dtype=object)[codes])
        return np.asarray(np.append(categories, np.nan)[codes])
    kind = column.dtype.kind
    if kind in "mM":
        return np.asarray(_since_1970(column) / np.timedelta64(1, "s"))
    if kind in "iuf":
        numbers = np.require(column.to_numpy(dtype=np.float64, na_value=np.nan), requirements=["C", "A"])
        if kind == "f" and (size := getattr(column.dtype, "itemsize", 8)) < 8:
            # The file said 0.1, which is the shortest text of the narrow value but not of the widened one.
            distinct, places = np.unique(numbers, return_inverse=True)
            return np.asarray(distinct.astype(f"f{size}").astype(str).astype(np.float64)[places])
        # A larger integer would lose digits, and may be a category.
        if kind == "f" or not np.any(np.abs(numbers) >= 2**53):
            return np.asarray(numbers)
    return [value.strip() if type(value) is str else _text(value) for value in column.tolist()]


def _text(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, bytes):
        return value.decode(errors="replace").strip()
    if isinstance(value, list | tuple | np.ndarray | set | frozenset):
        texts = [_text(item) for item in value]
        return ",".join(sorted(texts) if isinstance(value, set | frozenset) else texts)
    if not isinstance(value, Mapping) and pd.isna(value):
        return ""
    if isinstance(value, datetime.timedelta | np.timedelta64):
        return str(pd.Timedelta(value) / pd.Timedelta(seconds=1))
    if isinstance(value, datetime.datetime | np.datetime64):
        return str(pd.Timestamp(value).timestamp())
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value).strip()
