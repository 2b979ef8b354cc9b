"""Every dtype gives the cells that the plain file has."""

from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from svids import Detector
from svids._frames import columns


def cells(frame: pd.DataFrame) -> dict[str, list[Any]]:
    """A gap is the empty text, among numbers too."""
    return {name: ["" if cell != cell else cell for cell in column] for name, column in columns(frame)}


SECONDS = pd.Series(pd.to_timedelta([1500, None], unit="ms"))
TIMES = pd.Series(pd.to_datetime([1_700_000_000.5, None], unit="s"))
CASES = [
    (pd.Series([True, False]), ["true", "false"]),
    *((pd.Series([True, None], dtype=dtype), ["true", ""]) for dtype in ("boolean", "bool[pyarrow]", object)),
    (pd.Series([True, None], dtype="category"), ["true", ""]),
    *((pd.Series([200, None], dtype=dtype), [200, ""]) for dtype in ("Int64", "uint16[pyarrow]", "Sparse[float]")),
    (pd.Series([200.0, None]).astype("category"), [200, ""]),
    (pd.Series([200.0, None], dtype=object), ["200", ""]),
    (pd.Series([2**63 + 1, None], dtype="UInt64"), ["9223372036854775809", ""]),
    *((pd.Series([0.1, None], dtype=dtype), [0.1, ""]) for dtype in ("float32", "Float32", "float[pyarrow]")),
    (pd.Series([Decimal("1.5"), None]), ["1.5", ""]),
    *((pd.Series([" tcp", None], dtype=dtype), ["tcp", ""]) for dtype in ("string", "string[pyarrow]", "category")),
    (pd.Series(pd.arrays.ArrowExtensionArray(pa.array(["tcp", None]).dictionary_encode())), ["tcp", ""]),
    (pd.Series([b"tcp", None]), ["tcp", ""]),
    *((SECONDS.astype(dtype), [1.5, ""]) for dtype in ("m8[ms]", "m8[ns]", "duration[us][pyarrow]", "category")),
    (SECONDS.astype(object), ["1.5", ""]),
    (TIMES, [1_700_000_000.5, ""]),
    (TIMES.astype("timestamp[ms][pyarrow]"), [1_700_000_000.5, ""]),
    (pd.Series(np.array(["1601-01-01", "9999-12-31"], "M8[s]")), [-11_644_473_600, 253_402_214_400]),
    (TIMES.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"), [1_700_000_000.5, ""]),
    (pd.Series([["a", "b"], np.array([1]), [], None]), ["a,b", "1", "", ""]),
    (pd.Series(pd.arrays.ArrowExtensionArray(pa.array([["a", "b"], None]))), ["a,b", ""]),
]


@pytest.mark.parametrize(("column", "expected"), CASES, ids=[str(column.dtype) for column, _ in CASES])
def test_a_column_gives_the_files_cells(column: Any, expected: list[Any]) -> None:
    assert cells(pd.DataFrame({"x": column})) == {"x": expected}


@pytest.mark.parametrize("make", [list, lambda values: pd.arrays.ArrowExtensionArray(pa.array(values))])
def test_nested_objects_get_dotted_names(make: Any) -> None:
    frame = pd.DataFrame({"flow": make([{"bytes": 3, "tcp": {"syn": True}}, None])})
    assert cells(frame) == {"flow.bytes": ["3", ""], "flow.tcp.syn": ["true", ""]}


def test_a_named_index_is_a_column() -> None:
    assert cells(pd.DataFrame({"port": [53], 0: [7]}).set_index("port")) == {"column1": [7], "port": [53]}


@pytest.mark.parametrize("dtype", ["datetime64[s]", "datetime64[ns, UTC]", "timestamp[us][pyarrow]"])
def test_times_in_no_order_are_left_out_unless_kept(dtype: Any) -> None:
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(300, 2)), columns=["a", "b"])
    times = pd.Series(random.permutation(pd.date_range("2024-01-01", periods=300, freq="min"))).mask(frame["a"] > 2)
    frame["born"] = (times.dt.tz_localize("UTC") if "UTC" in dtype else times).astype(dtype)
    later = frame.assign(born=frame["born"] + pd.Timedelta(days=7))
    detector = Detector().fit(frame)
    assert detector.summary["left_out"] == [{"name": "born", "reason": "time"}]
    assert detector.detect(later)["alert"].mean() < 0.05
    assert Detector(keep="born").fit(frame).detect(later)["alert"].mean() > 0.9
