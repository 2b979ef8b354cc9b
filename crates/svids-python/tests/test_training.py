"""`Detector.fit`, `update`, `evaluate` and `save` against the command."""

import json
import os
import pickle
import struct
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from conftest import NETWORK, read_zeek, run_svids
from numpy.testing import assert_array_equal
from sklearn.exceptions import NotFittedError

import svids
from svids import Detector

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def verdicts(model: Path, log: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in run_svids("detect", "--all", model, log).splitlines()]


def assert_same(result: pd.DataFrame, lines: list[dict[str, Any]]) -> None:
    assert result["score"].tolist() == pytest.approx([line["score"] for line in lines], rel=1e-5)
    assert result["p_value"].tolist() == pytest.approx(
        [line.get("p_value", np.nan) for line in lines], rel=1e-2, nan_ok=True
    )
    assert result["alert"].tolist() == [line["alert"] for line in lines]
    assert result["family"].tolist() == [line.get("family") for line in lines]
    assert result["kind"].tolist() == [line.get("kind") for line in lines]
    names = [[reason.get("field", reason.get("kgram")) for reason in line.get("reasons", [])] for line in lines]
    assert [[reason.get("field", reason.get("kgram")) for reason in row or []] for row in result["reasons"]] == names
    assert any(names)


def test_every_form_of_labelled_data_trains_the_commands_detector(flows: Any) -> None:
    frame = pd.read_csv(flows.log)
    for data in (flows.log, frame, pa.Table.from_pandas(frame), pytest.importorskip("polars").read_csv(flows.log)):
        assert_same(Detector().fit(data).detect(data), flows.verdicts)
    assert_same(Detector().fit(frame.drop(columns="label"), frame["label"]).detect(frame), flows.verdicts)
    renamed = frame.rename(columns={"label": "finding"}).replace({"finding": {"normal": "fine"}})
    assert_same(Detector(label="finding", normal_label="fine").fit(renamed).detect(frame), flows.verdicts)
    is_attack, features = frame["label"] != "normal", frame.drop(columns="label")
    for detector in (
        Detector().fit(frame, is_attack),
        Detector().fit(normal=features[~is_attack], attack=features[is_attack]),
    ):
        assert detector.summary["counts"]["attack"] == is_attack.sum()
        assert detector.evaluate(features, is_attack.to_numpy())["auc"] > 0.99


def test_data_without_labels_is_normal_and_the_model_serves_the_command(flows: Any, tmp_path: Path) -> None:
    frame = pd.read_csv(flows.log)
    normal = frame[frame.pop("label") == "normal"]
    normal.to_csv(tmp_path / "normal.csv", index=False)
    (tmp_path / "config.toml").write_text("seed = 3\nfar = 0.2\n")
    options = ["--method", "svdd", "--far", "0.05", "--ignore", "encrypted", "--config", str(tmp_path / "config.toml")]
    run_svids("train", "--normal", tmp_path / "normal.csv", *options, "-o", tmp_path / "theirs")
    detector = Detector(method="svdd", far=0.05, ignore="encrypted", config=tmp_path / "config.toml")
    pickle.loads(pickle.dumps(detector)).fit(normal).save(tmp_path / "ours")
    assert verdicts(tmp_path / "ours", flows.log) == verdicts(tmp_path / "theirs", flows.log)
    assert Detector.load(tmp_path / "ours", far=0.3).threshold < Detector.load(tmp_path / "ours").threshold
    with pytest.raises(OSError, match="not a svids model"):
        detector.fit(normal).save(tmp_path / "normal.csv")


def test_labels_under_an_unusual_name_are_not_silently_learnt_as_normal(flows: Any) -> None:
    frame = pd.read_csv(flows.log).rename(columns={"label": "truth"})
    with pytest.warns(UserWarning, match="label='truth'"):
        assert Detector().fit(frame).summary["counts"]["attack"] == 0


def test_a_boolean_y_keeps_its_meaning_under_a_normal_label(flows: Any) -> None:
    frame = pd.read_csv(flows.log)
    labels = frame.pop("label").replace("normal", "fine")
    detector = Detector(normal_label="fine", config={"c": np.array([1, 10])}).fit(frame, labels)
    assert detector.evaluate(frame, labels != "fine")["auc"] > 0.99
    detector = Detector(normal_label=True).fit(frame, is_fine := labels == "fine")
    with pytest.raises(ValueError, match="boolean y is ambiguous"):
        detector.evaluate(frame, is_fine)
    assert detector.evaluate(frame, is_fine, normal_label=True)["auc"] > 0.99
    assert detector.evaluate(frame, ~is_fine, normal_label=False)["auc"] > 0.99
    detector = Detector(normal_label=1.0).fit(frame, is_fine)
    assert detector.evaluate(normal=frame[is_fine], attack=frame[~is_fine])["auc"] > 0.99


def test_update_and_evaluate_give_the_commands_results(flows: Any, tmp_path: Path) -> None:
    detector, frame = Detector.load(flows.model), pd.read_csv(flows.log)
    assert detector.evaluate(frame) == json.loads(run_svids("eval", "--json", flows.model, flows.log))
    backup = frame[frame["label"] == "normal"].assign(service="rsync", bytes=lambda rows: rows["bytes"] + 5000)
    backup.to_csv(tmp_path / "backup.csv", index=False)
    run_svids("update", flows.model, tmp_path / "backup.csv", "-o", tmp_path / "updated")
    report = detector.update(backup)
    assert report["new_before"]["false_alarm_rate"] > 0.9 > 0.1 > report["new_after"]["false_alarm_rate"]
    assert_same(detector.detect(frame), verdicts(tmp_path / "updated", flows.log))


def test_a_harmful_update_is_refused_unless_forced(flows: Any) -> None:
    frame = pd.read_csv(flows.log)
    detector = Detector(method="lasvm").fit(frame)
    scores, flipped = detector.scores(frame), pd.concat([frame.assign(bytes=frame["bytes"] + k) for k in range(1, 5)])
    with pytest.raises(ValueError, match="force=True"):
        detector.update(flipped, flipped["label"] == "normal")
    assert_array_equal(detector.scores(frame), scores)
    assert detector.update(flipped, flipped["label"] == "normal", force=True)["worsening"]
    assert detector.summary["updates"] == 1


def test_flows_are_judged_by_their_hosts_behaviour_from_frames_and_folders(network: Any) -> None:
    monday, tuesday = read_zeek("monday"), read_zeek("tuesday")
    detector = Detector().fit(monday.drop(columns="label"))
    assert detector.is_sequential
    assert_same(detector.detect(tuesday), network.verdicts)
    result = Detector().fit(normal=NETWORK / "monday").detect(NETWORK / "tuesday")
    assert_same(result, network.verdicts)
    alerts = [line for line in network.verdicts if line["alert"]]
    for key in ("line", "host", "destination"):
        assert result[result["alert"]][key].tolist() == [line[key] for line in alerts]
    history = svids.History()
    first = detector.scores(tuesday[:3000], history=history)
    rest = detector.scores(tuesday[3000:], history=pickle.loads(pickle.dumps(history)))
    assert_array_equal(np.r_[first, rest], detector.scores(tuesday))
    assert not np.array_equal(rest, detector.scores(tuesday[3000:]))


def test_false_alarms_teach_what_a_host_may_do(network: Any) -> None:
    detector, tuesday = Detector.load(network.model), read_zeek("tuesday")
    before, is_attack = detector.detect(tuesday), tuesday["label"] != "normal"
    backup = before["alert"] & (tuesday["id.orig_h"] == "10.0.0.7")
    assert before[backup]["behaviour"].notna().any()
    detector.update(normal=tuesday[backup], false_alarms=before[backup])
    after = detector.detect(tuesday)
    assert not after["alert"][backup].any()
    assert after["alert"][is_attack].sum() > 0.9 * before["alert"][is_attack].sum()


def test_alerts_of_a_series_are_not_taken_for_a_stretch_of_it(tmp_path: Path) -> None:
    def load(rows: int) -> pd.DataFrame:
        return pd.DataFrame({"cpu": 20 + np.arange(rows) ** 2 % 7, "disk": 50 + np.arange(rows) ** 2 % 11})

    backups, overload = load(12_000), load(300)
    backups.loc[49::50, "disk"] += 300 + backups.index[49::50] % 900
    overload.loc[290:, "cpu"] += 40
    Detector(series=True).fit(load(3000)).save(model := tmp_path / "model")
    result = Detector.load(model).detect(backups)
    alerts, rows = result[result["alert"]], backups[result["alert"]]
    rows.to_csv(tmp_path / "rows.csv", index=False)

    def scores_after(**feedback: Any) -> list[float]:
        (detector := Detector.load(model)).update(**feedback, force=True)
        return list(detector.scores(overload))

    backups.to_csv(tmp_path / "backups.csv", index=False)
    (tmp_path / "alerts.jsonl").write_text(run_svids("detect", model, tmp_path / "backups.csv"))
    run_svids("update", model, "--normal", tmp_path / "alerts.jsonl", "-o", tmp_path / "theirs")
    expected, as_a_stretch = list(Detector.load(tmp_path / "theirs").scores(overload)), scores_after(normal=rows)
    assert scores_after(normal=rows, false_alarms=alerts) == expected != as_a_stretch
    assert scores_after(normal=tmp_path / "rows.csv", are_alerts=True) == expected
    assert scores_after(normal=rows, false_alarms=alerts[:5]) == as_a_stretch
    assert scores_after(normal=rows, false_alarms=alerts.assign(alert=False)) == as_a_stretch


def test_false_alarms_that_are_fed_back_twice_do_not_hide_another_host(network: Any) -> None:
    detector, tuesday = Detector.load(network.model), read_zeek("tuesday")
    result = detector.detect(tuesday)
    mistaken = result["alert"] & tuesday["label"].str.contains("DNS flood|sweep|guessing")
    for _ in range(2):
        detector.update(normal=tuesday[mistaken].drop(columns="label"), false_alarms=result[mistaken])
    logs = tuesday, tuesday.replace("10.0.0.25", "10.0.0.26")
    taught, other = (detector.detect(log)["alert"][log["label"] == "DNS flood"].sum() for log in logs)
    assert taught == 0 and other > 450


def test_a_flows_columns_can_be_named_and_behaviour_turned_off() -> None:
    names = {"ts": "when", "id.orig_h": "caller", "id.resp_h": "callee", "id.resp_p": "door"}
    monday = read_zeek("monday")[:1500]
    assert not Detector(behaviour=False).fit(monday).is_sequential
    named = Detector(time="when", source="caller", destination="callee", port="door")
    assert named.fit(monday.rename(columns=names)).is_sequential


def write_capture(path: Path, packets: list[tuple[float, int, int]]) -> Path:
    """Raw IPv4 with a UDP packet for each time, source host and destination port."""
    data = struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 101)
    for number, (time, host, port) in enumerate(packets):
        size = 20 + number % 9
        udp = struct.pack("!HHHH", 20_000 + number, port, 8 + size, 0) + bytes(size)
        ip = struct.pack("!BBHIBBH8B", 0x45, 0, 20 + len(udp), 0, 64, 17, 0, 10, 0, 0, host, 10, 0, 0, 1) + udp
        data += struct.pack("<IIII", 1_700_000_000 + int(time), int(time % 1 * 1e6), len(ip), len(ip)) + ip
    path.write_bytes(data)
    return path


def test_a_scan_in_a_capture_alerts(tmp_path: Path) -> None:
    usual = [(7.0 * k, 20 + k % 5, 53) for k in range(600)]
    detector = Detector().fit(write_capture(tmp_path / "usual.pcap", usual))
    result = detector.detect(write_capture(tmp_path / "scan.pcap", [(k / 50, 21, 100 + k) for k in range(200)]))
    assert len(result) == 200 and result["alert"].mean() > 0.9
    assert set(result["host"].dropna()) == {"10.0.0.21"}


def test_a_log_of_calls_is_judged_window_by_window(traces: Any, tmp_path: Path) -> None:
    (odd := tmp_path / "odd.int").write_text("".join(f"7 {call}\n" for call in [5, 11, 23, 11, 6] * 9))
    result = Detector(format="unm").fit(traces.log).detect(odd)
    assert_same(result, verdicts(traces.model, odd))
    assert set(result["pid"].dropna()) == {7}


def test_a_bad_line_of_a_file_is_left_out_with_a_warning(flows: Any, tmp_path: Path) -> None:
    (tmp_path / "log.csv").write_text(flows.log.read_text() + "many,1,dns,True,normal\n")
    with pytest.warns(UserWarning, match=r"log.csv:602: .*many"):
        assert len(Detector.load(flows.model).detect(tmp_path / "log.csv")) == 600


def test_one_thread_is_enough(flows: Any) -> None:
    script = f"import svids; log = {str(flows.log)!r}; assert len(svids.Detector().fit(log).scores(log)) == 600"
    subprocess.run(
        [sys.executable, "-c", script], env={**os.environ, "RAYON_NUM_THREADS": "1"}, check=True, timeout=120
    )


def test_mistakes_are_named(flows: Any, tmp_path: Path) -> None:
    frame, trained = pd.read_csv(flows.log), Detector.load(flows.model)
    long = pd.concat([frame] * 8, ignore_index=True).astype({"bytes": object})
    long.loc[4321, "bytes"] = "many"
    frame.assign(bytes="many").to_csv(tmp_path / "words.csv", index=False)
    for error, words, call in [
        (NotFittedError, "fit", lambda: Detector().detect(frame)),
        (TypeError, "Detector.load", lambda: Detector(flows.model)),
        (TypeError, "no data", lambda: Detector().fit()),
        (TypeError, "not ndarray", lambda: Detector().fit(frame.to_numpy())),
        (TypeError, "not dict", lambda: trained.detect({"bytes": [1]})),
        (TypeError, "one table", lambda: trained.detect([frame, frame])),
        (TypeError, "y needs one table", lambda: Detector().fit(flows.log, [0, 1])),
        (ValueError, "each of the 600 rows", lambda: Detector().fit(frame, [0, 1])),
        (ValueError, "far", lambda: Detector(far=2)),
        (ValueError, "far=nan", lambda: Detector(far=np.nan)),
        (ValueError, "seed=-1", lambda: Detector(seed=-1)),
        (ValueError, "method in config", lambda: Detector(config={"method": "svm"}, method="svm")),
        (ValueError, "number 2.*label", lambda: Detector().fit([frame, frame.drop(columns="label")])),
        (ValueError, "words.csv:2: .*many", lambda: trained.detect(tmp_path / "words.csv")),
        (ValueError, "smv", lambda: Detector(method="smv")),
        (ValueError, "gama", lambda: Detector(config={"gama": 1})),
        (ValueError, "finding", lambda: Detector(label="finding").fit(frame)),
        (ValueError, "label=", lambda: Detector().fit(frame.set_axis(range(5), axis=1))),
        (ValueError, "normal=", lambda: trained.update(frame.drop(columns="label"))),
        (TypeError, "detect's result", lambda: trained.update(normal=frame, false_alarms=frame)),
        (ValueError, "row 4321 .*many", lambda: trained.evaluate(long)),
        (FileNotFoundError, "absent.csv", lambda: trained.detect(tmp_path / "absent.csv")),
        (FileNotFoundError, "absent.csv", lambda: Detector().fit(tmp_path / "absent.csv")),
    ]:
        with pytest.raises(error, match=words):
            call()
