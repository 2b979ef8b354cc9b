"""The detectors of the `svids` command."""

from __future__ import annotations

import json
import os
import tomllib
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, TypeAlias, TypeVar

import numpy as np
from sklearn.exceptions import NotFittedError

from . import _native, _sources
from ._sources import Data
from ._types import Floats

if TYPE_CHECKING:
    import pandas as pd

Method: TypeAlias = Literal["auto", "svm", "svdd", "one-class", "fuzzy", "lasvm", "sisvm", "dc-tsvm"]
#: A column's name, or its number in a DataFrame without names.
Column: TypeAlias = str | int
T = TypeVar("T")


class Detector:
    """An intrusion detector with its columns, features and threshold. A higher score is more suspicious.

    Data is a pandas, polars or pyarrow table; the path of a log, capture, folder or archive; or a list of those.
    The parameters are the options of `svids train`, and a model file serves the command and Python alike.

    Parameters
    ----------
    model : bytes, default=None
        The contents of a model file, in place of `fit`. See `load`.
    method : str, default="auto"
        How to learn.
    far : float, default=0.01
        The share of normal records that may raise an alert.
    series : bool, default=False
        Whether the rows are in time order, so that a row may be judged by those before it.
    label : str or int, default=None
        The column of labels, where its name is not a usual one.
    normal_label : str or int, default=None
        The label of normal records, where it is none of normal, benign, 0 and -1.
    ignore, keep, symbolic : list of columns, default=()
        Columns to leave out; to use although they look like ids, times, addresses or labels; and to take as categories.
    behaviour : bool, default=True
        Whether flows are also judged by what their hosts have been doing.
    time, source, destination, port : str or int, default=None
        The columns of a flow's start, its two hosts and the destination's port, where their names are not usual ones.
    seed : int, default=0
        The seed of every random choice.
    config : path or dict, default=None
        Further settings, as in `svids train --config`. The other parameters override them.
    format, encoding : str, default=None
        Those of files, where they are not to be recognised from the content.
    """

    def __init__(
        self,
        model: bytes | None = None,
        *,
        method: Method | None = None,
        far: float | None = None,
        series: bool = False,
        label: Column | None = None,
        normal_label: str | int | None = None,
        ignore: Column | Iterable[Column] = (),
        keep: Column | Iterable[Column] = (),
        symbolic: Column | Iterable[Column] = (),
        behaviour: bool = True,
        time: Column | None = None,
        source: Column | None = None,
        destination: Column | None = None,
        port: Column | None = None,
        seed: int | None = None,
        config: str | os.PathLike[str] | Mapping[str, Any] | None = None,
        format: str | None = None,
        encoding: str | None = None,
    ) -> None:
        if not isinstance(model, bytes | None):
            raise TypeError("the settings are keywords; Detector.load opens a model file, and fit takes the data")
        self._reading = (format, encoding)
        self._trained = None if model is None else _native.Detector.from_bytes(model)
        spec = _read_config(config) if self._trained is None or config else json.loads(self._trained.spec())
        for key in ("method", "columns"):
            if not isinstance(spec.get(key, {}), Mapping):
                raise ValueError(f"{key} in config must be a table of settings, not {spec[key]!r}")
        # Naming the method that the settings set up keeps their parameters for it.
        if method is not None and spec.get("method", {}).get("type") != method:
            spec["method"] = {"type": method}
        options = {
            "far": far,
            "seed": seed,
            "series": True if series else None,
            "behaviour": None if behaviour else False,
        }
        spec |= {key: value for key, value in options.items() if value is not None}
        columns = spec["columns"] = spec.get("columns", {}) | _label_settings(label, normal_label)
        for key, names in {"ignore": ignore, "keep": keep, "symbolic": symbolic}.items():
            columns[key] = [*columns.get(key, ()), *map(_name, [names] if isinstance(names, str | int) else names)]
        flow = {"time": time, "source": source, "destination": destination, "destination_port": port}
        columns["flow"] = columns.get("flow", {}) | {key: _name(name) for key, name in flow.items() if name is not None}
        self._spec = _checked(spec)
        if self._trained is not None and far is not None:
            self._trained = self._trained.with_far(far)

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        *,
        far: float | None = None,
        format: str | None = None,
        encoding: str | None = None,
    ) -> Self:
        """Opens a model file. `far` sets its threshold for another false-alarm rate."""
        model = Path(path).read_bytes()
        try:
            return cls(model, far=far, format=format, encoding=encoding)
        except ValueError as error:
            raise ValueError(f"{os.fspath(path)}: {error}") from None

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a model file in one step, for its owner alone to read. A file that is no model is not replaced."""
        self._detector.save(path)

    def fit(
        self, data: Data = None, y: Any = None, *, normal: Data = None, attack: Data = None, unlabelled: Data = None
    ) -> Self:
        """Trains on `data`, whose labels are `y` or a column of its own. Without any, it is taken to be all normal.

        In `y`, `False`, 0 and -1 are normal; for scikit-learn's labels of outliers, set `normal_label=1`.
        `normal` and `attack` are data of one class, and `unlabelled` is for `method="dc-tsvm"`.
        """
        spec = json.loads(self._spec)
        kept = {name.lower() for key in ("keep", "symbolic") for name in spec["columns"][key]}
        lists = _sources.by_class(data, y, normal, attack, unlabelled, kept=kept)
        spec["columns"] |= _label_settings(None if y is None else _sources.LABEL, None)
        if _sources.is_boolean(y) and "normal_label" in spec["columns"]:
            spec["columns"]["normal_label"] = _normal_flag(spec["columns"]["normal_label"])
        may_be_normal = not spec["columns"].get("label") and not any(map(_sources.may_hide_labels, lists[0]))
        self._trained = _noted(_native.Detector.train(json.dumps(spec), lists, self._reading, may_be_normal))
        if not self.summary.get("label") and (column := _sources.likely_labels(lists[0])):
            advice = f"if it holds labels, name it with label={column!r}, or else give the data as normal="
            warnings.warn(f"all rows count as normal, but column {column!r} calls only some so; {advice}", stacklevel=2)
        return self

    def update(
        self,
        data: Data = None,
        y: Any = None,
        *,
        normal: Data = None,
        attack: Data = None,
        label: Column | None = None,
        normal_label: str | int | None = None,
        false_alarms: pd.DataFrame | None = None,
        are_alerts: bool | None = None,
        force: bool = False,
    ) -> dict[str, Any]:
        """Learns from labelled data without the old, and returns the rates before and after.

        `false_alarms` holds the rows of `detect`'s result for the `normal` flows. They tell what the hosts were doing,
        which those flows alone do not show, and the same hosts may then do it again.

        `are_alerts` says that every normal record raised an alert, so that they are not taken for a sample of usual
        traffic or a stretch of a series. By default it holds if `false_alarms` has an alert for each row of `normal`.

        An update that is much worse on earlier data raises and changes nothing, unless `force` is set.
        """
        columns, lists = self._labelled(data, y, normal, attack, label, normal_label)
        harmless = [] if false_alarms is None else _sources.harmless(false_alarms)
        if are_alerts is None:
            are_alerts = false_alarms is not None and not lists[0] and _sources.all_alerted(lists[1], false_alarms)
        updated, text = _noted(self._detector.updated(columns, lists, self._reading, harmless, bool(are_alerts)))
        report = dict(json.loads(text))
        if report["worsening"] and not force:
            raise ValueError(f"the update was refused: {report['worsening']}; force=True takes it anyway")
        self._trained = updated
        return report

    def evaluate(
        self,
        data: Data = None,
        y: Any = None,
        *,
        normal: Data = None,
        attack: Data = None,
        label: Column | None = None,
        normal_label: str | int | None = None,
    ) -> dict[str, Any]:
        """The rates on labelled data, overall and by type of attack, as `svids eval --json` gives them."""
        columns, lists = self._labelled(data, y, normal, attack, label, normal_label)
        return dict(json.loads(_noted(self._detector.evaluate(columns, lists, self._reading))))

    def detect(self, data: Data, *, history: _native.History | None = None) -> pd.DataFrame:
        """Each record's `score`, `alert`, `threshold` and `p_value`, and each alert's `family`, `kind`, `reasons` and
        unusual `behaviour`.

        A table's result has its rows and its index. That of paths has each record's `source` and `line`, and each
        alert's time, hosts or process. With one `svids.History()`, successive calls go on where the last one ended.
        """
        sources, rows = self._to_score(data)
        columns = _noted(self._detector.detect(sources, self._reading, history, True))
        return _sources.verdicts(
            columns, rows, getattr(_sources.parts(data)[0], "index", None) if rows is not None else None
        )

    def scores(self, frame: Data, *, history: _native.History | None = None) -> Floats:
        """The scores of `detect` alone. Columns bind by name, and others are ignored."""
        sources, rows = self._to_score(frame)
        _, lines, (found, _, _), _ = _noted(self._detector.detect(sources, self._reading, history, False))
        if rows is None:
            return found
        scores = np.full(rows, np.nan)
        scores[lines - 1] = found
        return scores

    def score_traces(self, traces: Iterable[Iterable[str | int]]) -> Floats:
        """The score of each whole trace, given as its calls' names or numbers."""
        traces = list(traces)
        if any(isinstance(trace, str) for trace in traces):
            raise TypeError("a trace is a list of calls, not one string")
        return self._detector.score_traces([[str(call) for call in trace] for trace in traces])

    @property
    def threshold(self) -> float:
        """A score above this is an alert. In a time series it is the least threshold."""
        return self._detector.threshold()

    @property
    def is_series(self) -> bool:
        """Whether rows are a time series."""
        return self._detector.is_series()

    @property
    def is_sequential(self) -> bool:
        """Whether a row's score depends on those before it, as in a series or by the behaviour of a flow's hosts."""
        return self._detector.is_sequential()

    @property
    def summary(self) -> dict[str, Any]:
        """What `svids inspect` tells: the data, the method and how well it validated."""
        return dict(json.loads(self._detector.summary()))

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_trained": self._trained and self._trained.to_bytes()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _trained=state["_trained"] and _native.Detector.from_bytes(state["_trained"]))

    @property
    def _detector(self) -> _native.Detector:
        if self._trained is None:
            raise NotFittedError("This Detector is not trained yet. Call fit, or open a model with Detector.load.")
        return self._trained

    def _labelled(
        self, data: Data, y: Any, normal: Data, attack: Data, label: Column | None, normal_label: str | int | None
    ) -> tuple[str, list[list[_native.Source]]]:
        """The settings for the labels of later data, and its sources."""
        if _sources.is_boolean(y):
            # Training on True and on the label 1 give the same model, and a wrong guess would swap the classes.
            if normal_label is None and _normal_flag(self.summary.get("normal_label")) == "1":
                raise ValueError(
                    "this detector learnt that 1 or True is normal, so a boolean y is ambiguous; "
                    "pass normal_label=True, or normal_label=False if True marks attacks"
                )
            normal_label = _normal_flag(normal_label)
        settings = _label_settings(label if y is None else _sources.LABEL, normal_label)
        return json.dumps(settings), _sources.by_class(data, y, normal, attack, None)

    @staticmethod
    def _to_score(data: Data) -> tuple[list[_native.Source], int | None]:
        """The sources, and the number of rows if they are a table."""
        sources = [_sources.source(part) for part in _sources.parts(data) or [data]]
        tables = [source for source in sources if not isinstance(source, str)]
        if tables and len(sources) > 1:
            raise TypeError("score one table at a time, or a list of paths")
        return sources, tables[0][2] if tables else None


def _read_config(config: str | os.PathLike[str] | Mapping[str, Any] | None) -> dict[str, Any]:
    if config is None or isinstance(config, Mapping):
        return dict(config or {})
    try:
        return tomllib.loads(Path(config).read_text(encoding="utf-8"))
    except ValueError as error:
        raise ValueError(f"{os.fspath(config)}: {error}") from None


def _checked(spec: dict[str, Any]) -> str:
    """`spec` as the extension reads it. An error names the setting that it comes from."""

    def text(settings: dict[str, Any]) -> str:
        encoded = json.dumps(settings, default=_plain, allow_nan=False)
        _native.Detector.check_spec(encoded)
        return encoded

    try:
        return text(spec)
    except ValueError:
        for key, value in spec.items():
            try:
                text({key: value})
            except ValueError as error:
                raise ValueError(f"{key}={value!r}: {error}") from None
        raise


def _plain(value: Any) -> Any:
    if not isinstance(value, np.generic | np.ndarray):
        raise ValueError(f"a setting cannot be a {type(value).__name__}")
    return value.tolist()


def _name(column: Column) -> str:
    return column if isinstance(column, str) else f"column{column + 1}"


def _label_settings(label: Column | None, normal_label: str | int | None) -> dict[str, str]:
    settings = {} if label is None else {"label": _name(label)}
    return settings | ({} if normal_label is None else {"normal_label": str(normal_label)})


def _normal_flag(normal_label: str | int | None) -> str:
    """The normal label of a boolean `y`, which becomes a column of 0 and 1."""
    return "1" if str(normal_label).lower() in ("true", "1", "1.0") else "0"


def _noted(result: tuple[T, list[str]]) -> T:
    """Warns of what the command says on standard error."""
    for note in result[1]:
        warnings.warn(note, stacklevel=3)
    return result[0]
