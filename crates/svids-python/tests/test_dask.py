"""On a cluster of separate processes, which listen on loopback only."""

import os
import signal
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest
from conftest import read_zeek
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_matrix
from sklearn.datasets import make_classification
from sklearn.model_selection import GridSearchCV

import svids

distributed = pytest.importorskip("distributed", reason="needs the dask extra")

import dask.array as da  # noqa: E402
import dask.dataframe as dd  # noqa: E402

import svids.dask  # noqa: E402

ROWS, TARGETS = make_classification(6000, 8, n_informative=5, flip_y=0.01, class_sep=2, random_state=2)


@pytest.fixture(scope="module")
def client() -> Iterator[Any]:
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def split(array: Any, rows: int = 1000) -> Any:
    return da.from_array(array, chunks=(rows, *array.shape[1:]))


def after_each_solve(monkeypatch: pytest.MonkeyPatch, watcher: Callable[[int], None]) -> None:
    """Tells `watcher` how many rows the client holds."""
    keep = svids.SVC._keep_pairs

    def watched(model: svids.SVC, rows: Any, fitted: Any) -> None:
        watcher(rows.shape[0])
        keep(model, rows, fitted)

    monkeypatch.setattr(svids.SVC, "_keep_pairs", watched)


def assert_same_optimum(spread: svids.SVC, local: svids.SVC, rows: Any) -> None:
    assert spread.objective_ == pytest.approx(local.objective_, rel=1e-5)
    assert_allclose(spread.decision_function(rows), local.decision_function(rows), atol=1e-2)


@pytest.mark.usefixtures("client")
def test_training_reaches_one_machines_optimum_without_gathering_the_rows(monkeypatch: pytest.MonkeyPatch) -> None:
    local = svids.SVC(C=3).fit(ROWS, TARGETS)
    held: list[int] = []
    after_each_solve(monkeypatch, held.append)
    spread = svids.dask.fit(svids.SVC(C=3), split(ROWS), split(TARGETS), batch=300)
    assert_same_optimum(spread, local, ROWS)
    assert_array_equal(spread.support_vectors_, ROWS[spread.support_])
    assert len(held) == spread.rounds_ > 2
    assert max(held) < len(ROWS) / 4


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs POSIX signals")
def test_training_survives_a_killed_worker(client: Any, monkeypatch: pytest.MonkeyPatch) -> None:
    local = svids.SVC(C=3).fit(ROWS, TARGETS)
    rounds, killed = [], []

    def kill(held: int) -> None:
        rounds.append(held)
        if len(rounds) == 2:
            holdings = client.has_what()
            killed.append(client.run(os.getpid)[max(holdings, key=lambda worker: len(holdings[worker]))])
            os.kill(killed[0], signal.SIGKILL)

    after_each_solve(monkeypatch, kill)
    assert_same_optimum(svids.dask.fit(svids.SVC(C=3), split(ROWS), split(TARGETS), batch=300), local, ROWS)
    client.wait_for_workers(2)
    assert len(rounds) > 2 and killed[0] not in client.run(os.getpid).values()


@pytest.mark.usefixtures("client")
def test_sorted_classes_weights_and_data_frames(data: Any) -> None:
    frame = pd.DataFrame(data[0], columns=list("abcdefgh")).assign(kind=data[1], weight=np.arange(300) % 3)
    frame = frame.sort_values("kind", ignore_index=True)
    features, parts = list("abcdefgh"), dd.from_pandas(frame, npartitions=5)
    # This leaves the first partition empty.
    frame, parts = frame[frame.index >= 60], parts[parts.index.to_series() >= 60]
    estimator = svids.SVC(class_weight="balanced", decision_function_shape="ovo")
    spread = svids.dask.fit(estimator, parts[features], parts["kind"], parts["weight"], batch=50)
    local = estimator.fit(frame[features], frame["kind"], frame["weight"])
    assert_same_optimum(spread, local, frame[features])
    assert_array_equal(svids.dask.score(local, parts[features]).compute(), local.decision_function(frame[features]))


@pytest.mark.usefixtures("client")
def test_parquet_files_whose_columns_dask_would_read_in_unlike_partitions(tmp_path: Path) -> None:
    features = list("abcdefgh")
    frame = pd.DataFrame(ROWS[:1200], columns=features).assign(kind=np.array(["normal", "scan"])[TARGETS[:1200]])
    frame = frame.assign(weight=np.resize([1, 2, -1], 1200))
    dd.from_pandas(frame, npartitions=12).to_parquet(tmp_path)
    parts = dd.read_parquet(tmp_path)
    spread = svids.dask.fit(svids.SVC(), parts[features], parts["kind"], parts["weight"], batch=200)
    local = svids.SVC().fit(frame[features], frame["kind"], frame["weight"])
    assert_same_optimum(spread, local, frame[features])
    assert_array_equal(spread.support_vectors_, ROWS[spread.support_])
    arrays = split(ROWS[:1200], 500), split(TARGETS[:1200], 700), split(frame["weight"].to_numpy(), 300)
    assert svids.dask.fit(svids.SVC(), *arrays).objective_ == pytest.approx(local.objective_, rel=1e-5)
    assert_array_equal(svids.dask.score(local, parts[features]).compute(), local.decision_function(frame[features]))


@pytest.mark.usefixtures("client")
def test_sparse_partitions(binary: Any) -> None:
    rows, targets = binary
    spread = svids.dask.fit(svids.SVC(), split(rows, 100).map_blocks(csr_matrix), split(targets, 100), batch=50)
    assert_same_optimum(spread, svids.SVC().fit(rows, targets), rows)
    assert_array_equal(svids.dask.score(spread, split(rows, 100)).compute(), spread.decision_function(rows))


def test_a_regression_is_scored_by_its_predictions(binary: Any) -> None:
    model = svids.SVR().fit(*binary)
    assert_array_equal(svids.dask.score(model, split(binary[0], 100)).compute(), model.predict(binary[0]))


@pytest.mark.usefixtures("client")
def test_unlike_lengths_are_refused() -> None:
    with pytest.raises(ValueError, match="partitioned alike"):
        svids.dask.fit(svids.SVC(), split(ROWS), split(TARGETS[:-1]))


def test_a_grid_search_runs_on_the_workers(client: Any, binary: Any) -> None:
    grid = {"C": [0.1, 10], "gamma": [0.05, 2]}
    scoring = {"accuracy": "accuracy", "process": lambda *_: os.getpid()}
    spread = svids.dask.grid_search(svids.SVC(), grid, *binary, cv=3, scoring=scoring, refit="accuracy").cv_results_
    assert_array_equal(
        spread["mean_test_accuracy"], GridSearchCV(svids.SVC(), grid, cv=3).fit(*binary).cv_results_["mean_test_score"]
    )
    assert set(spread["split0_test_process"]) <= set(client.run(os.getpid).values())


@pytest.mark.usefixtures("client")
def test_partitioned_logs_get_the_detectors_scores(flows: Any) -> None:
    detector = svids.Detector.load(flows.model)
    scored = svids.dask.score(detector, dd.read_csv(flows.log, blocksize=4000))
    assert scored.npartitions > 2
    assert_array_equal(scored.compute()["score"], detector.scores(pd.read_csv(flows.log)))


@pytest.mark.usefixtures("client")
def test_behaviour_and_series_go_on_across_partitions(network: Any, series: Any) -> None:
    for trained, frame in ((network, read_zeek("tuesday")), (series, pd.read_csv(series.log, header=None))):
        detector = svids.Detector.load(trained.model)
        scored = svids.dask.score(detector, dd.from_pandas(frame, npartitions=5))
        pd.testing.assert_frame_equal(scored.compute(), detector.detect(frame), check_index_type=False)
        assert len(scored.query("alert")) == sum(verdict["alert"] for verdict in trained.verdicts) > 0


@pytest.mark.parametrize("spelt", [None, "%Y-%m-%dT%H:%M:%S.%fZ", "%d/%m/%Y %I:%M:%S %p"])
def test_partitions_out_of_time_order_get_a_warning(network: Any, spelt: str | None) -> None:
    detector, frame = svids.Detector.load(network.model), read_zeek("tuesday")
    if spelt:
        frame["ts"] = pd.to_datetime(frame["ts"], unit="s").dt.strftime(spelt)
    for rows, is_sorted in ((frame, True), (frame.sort_values("id.orig_h", ignore_index=True), False)):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            svids.dask.score(detector, dd.from_pandas(rows, npartitions=6)).compute(scheduler="synchronous")
        assert any("time order" in str(warning.message) for warning in caught) != is_sorted
