"""`Detector` against the command that wrote its model."""

import json
import pickle
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import run_svids
from numpy.testing import assert_array_equal

from svids import Detector


def test_a_data_frame_scores_as_its_file_does(flows: Any) -> None:
    detector, frame = Detector.load(flows.model), pd.read_csv(flows.log)
    expected = pd.DataFrame(flows.verdicts)
    assert expected["alert"].any() and not expected["alert"].all()
    shuffled = frame[frame.columns[::-1]].rename(columns=str.upper).drop(columns="LABEL")
    for form in (frame, shuffled, frame.convert_dtypes(), frame.astype({"service": "category"})):
        result = detector.detect(form.set_axis(form.index + 7))
        assert list(result.index) == list(frame.index + 7)
        assert result["score"].to_numpy() == pytest.approx(expected["score"].to_numpy(), rel=1e-5)
        assert_array_equal(result["alert"], expected["alert"])
    assert_array_equal(pickle.loads(pickle.dumps(detector)).scores(frame), detector.scores(frame))
    assert len(detector.detect(frame[:0])) == 0
    assert set(detector.summary["columns"]) == {"bytes", "seconds", "service", "encrypted"}


def test_other_dtypes_and_libraries_score_alike(flows: Any) -> None:
    detector, frame = Detector.load(flows.model), pd.read_csv(flows.log)
    forms = [
        frame.convert_dtypes(dtype_backend="pyarrow"),
        frame.astype("category"),
        frame.astype(object),
        frame.assign(seconds=pd.to_timedelta(frame["seconds"], unit="s")).set_index("service"),
        frame.assign(encrypted=np.where(frame["encrypted"], "T", "F")),
        pa.Table.from_pandas(frame),
        pytest.importorskip("polars").read_csv(flows.log),
    ]
    for form in forms:
        assert detector.detect(form)["score"].to_numpy() == pytest.approx(detector.scores(frame), rel=1e-5)
    with pytest.raises(TypeError, match="pandas, polars or pyarrow"):
        detector.detect(frame.to_numpy())


@pytest.mark.parametrize("unit", ["ms", "us", "ns"])
def test_durations_in_parquet_are_seconds_whoever_wrote_them(flows: Any, tmp_path: Path, unit: str) -> None:
    frame = pd.read_csv(flows.log)
    frame["seconds"] = pd.to_timedelta((1000 * frame["seconds"]).round(), unit="ms").astype(f"m8[{unit}]")
    frame.to_parquet(tmp_path / "pandas")
    pq.write_table(pa.Table.from_pandas(frame).replace_schema_metadata(None), tmp_path / "arrow")
    pytest.importorskip("polars").from_pandas(frame).write_parquet(tmp_path / "polars")
    scores = [json.loads(line)["score"] for line in run_svids("detect", "--all", flows.model, tmp_path).splitlines()]
    assert scores == 3 * [verdict["score"] for verdict in flows.verdicts]


def test_a_series_without_a_header_keeps_its_windows_across_batches(series: Any) -> None:
    scores = Detector.load(series.model).scores(pd.read_csv(series.log, header=None))
    assert scores == pytest.approx([verdict["score"] for verdict in series.verdicts], rel=1e-5)


def test_an_unusual_trace_alerts(traces: Any) -> None:
    detector = Detector.load(traces.model)
    usual, unusual = detector.score_traces([[5, 3, 4, 6] * 6, [5, 11, 23, 11, 6] * 5])
    assert usual <= detector.threshold < unusual


def test_bad_input_is_named(flows: Any, tmp_path: Path) -> None:
    detector, frame = Detector.load(flows.model), pd.read_csv(flows.log)
    with pytest.raises(ValueError, match="seconds"):
        detector.scores(frame.drop(columns="seconds"))
    long = pd.concat([frame] * 8, ignore_index=True).astype({"bytes": object})
    long.loc[4321, "bytes"] = "many"
    with pytest.raises(ValueError, match=r"row 4321 .*many"):
        detector.scores(long)
    (tmp_path / "cut").write_bytes(flows.model.read_bytes()[:-9])
    with pytest.raises(ValueError, match="cut: "):
        Detector.load(tmp_path / "cut")
