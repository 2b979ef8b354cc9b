"""A detector's data: tables and paths in, verdicts out."""

from __future__ import annotations

import json
import os
from collections.abc import Container
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from . import _native

if TYPE_CHECKING:
    import pandas as pd

#: A pandas, polars or pyarrow table; the path of a log, capture, folder or archive; or a list of those.
Data: TypeAlias = Any

#: The name of the column that labels from `y` become.
LABEL = "label"

_NORMAL_WORDS = {"normal", "benign"}

#: What may be known of where an alert in a file comes from.
_PLACE = ("time", "id", "host", "destination", "port", "pid", "program", "calls")


def is_path(data: Data) -> bool:
    return isinstance(data, str | os.PathLike)


def parts(data: Data) -> list[Any]:
    """Each table or path in `data`."""
    return [] if data is None else list(data) if isinstance(data, list | tuple) else [data]


def source(part: Any, y: Any = None, kept: Container[str] | None = None) -> _native.Source:
    """One table or path as the extension takes it. `y` becomes a table's column of labels.

    Training gives `kept`, the lower-case names of the columns that are features even if they hold times.
    """
    if is_path(part):
        return os.fsdecode(part)
    # Imported here, since only tables need pandas.
    from . import _frames

    frame = _frames.as_pandas(part)
    columns = list(_frames.columns(frame if kept is None else _frames.with_dates_spelt(frame, kept)))
    if y is not None:
        columns = [
            *((name, cells) for name, cells in columns if name.lower() != LABEL),
            (LABEL, _frames.labels(y, frame)),
        ]
    return [name for name, _ in columns], [cells for _, cells in columns], len(frame)


def by_class(data: Data, y: Any, *classes: Data, kept: Container[str] | None = None) -> list[list[_native.Source]]:
    """The labelled sources, and then those of each of `classes`."""
    if y is not None and (len(parts(data)) != 1 or is_path(parts(data)[0])):
        raise TypeError("y needs one table as the data; files have a column of labels, or go into normal= and attack=")
    lists = [[source(part, y, kept) for part in parts(data)]]
    lists += [[source(part, None, kept) for part in parts(each)] for each in classes]
    if not any(lists):
        raise TypeError("there is no data; give labelled data, normal= or attack=")
    return lists


def may_hide_labels(part: _native.Source) -> bool:
    """Whether this is a table without column names, one of whose columns holds words."""
    if isinstance(part, str):
        return False
    return all(name.removeprefix("column").isdigit() for name in part[0]) and any(isinstance(c, list) for c in part[1])


def is_boolean(y: Any) -> bool:
    return y is not None and (getattr(getattr(y, "dtype", None), "kind", None) or np.asarray(y).dtype.kind) == "b"


def likely_labels(sources: list[_native.Source]) -> str | None:
    """A column of a table that calls some rows normal and others something else."""
    for names, columns, _ in (part for part in sources if not isinstance(part, str)):
        for name, cells in zip(names, columns, strict=True):
            words = {word.lower() for word in set(cells)} - {""} if isinstance(cells, list) else set()
            if words & _NORMAL_WORDS and words - _NORMAL_WORDS:
                return name
    return None


def harmless(false_alarms: pd.DataFrame) -> list[_native.Behaviour]:
    """What the hosts were doing in these rows of a result."""
    import pandas as pd

    if not isinstance(false_alarms, pd.DataFrame) or not {"alert", "behaviour"} <= set(false_alarms.columns):
        raise TypeError("false_alarms takes rows of detect's result; the records themselves go into normal=")
    return [(known["source"], known["destination"], known["counts"]) for known in false_alarms["behaviour"].dropna()]


def all_alerted(normal: list[_native.Source], false_alarms: pd.DataFrame) -> bool:
    """Whether there is an alert for each normal record. Those of a file cannot be counted here."""
    sizes = [part[2] for part in normal if not isinstance(part, str)]
    return len(sizes) == len(normal) and 0 < sum(sizes) == len(false_alarms) and bool(false_alarms["alert"].all())


def verdicts(columns: _native.Verdicts, rows: int | None, index: Any) -> pd.DataFrame:
    """The verdicts on files or, with its `rows` and `index`, on a table."""
    import pandas as pd

    sources, lines, numbers, alerts = columns
    places = np.arange(len(lines)) if rows is None else lines.astype(np.intp) - 1
    size = len(lines) if rows is None else rows
    score, threshold, p_value = values = np.full((3, size), np.nan)
    values[:, places] = numbers
    details = {int(places[row]): json.loads(text) for row, text in alerts}

    def of_alerts(key: str) -> pd.Series[Any]:
        cells = np.full(size, None, dtype=object)
        for place, known in details.items():
            cells[place] = known.get(key)
        return pd.Series(cells, dtype=object)

    table: dict[str, Any] = {"score": score, "alert": score > threshold, "threshold": threshold, "p_value": p_value}
    table |= {key: of_alerts(key) for key in ("family", "kind", "reasons", "behaviour")}
    if rows is not None:
        return pd.DataFrame(table) if index is None else pd.DataFrame(table).set_axis(index)
    names = np.repeat(np.array([name for name, _ in sources], dtype=object), [count for _, count in sources])
    keys = [key for key in _PLACE if any(known.get(key) is not None for known in details.values())]
    return pd.DataFrame(
        {"source": names, "line": lines.astype(np.int64), **table, **{key: of_alerts(key) for key in keys}}
    )
