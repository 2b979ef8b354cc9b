"""Model files pass between the estimators and `svm-train` and `svm-predict`."""

import shutil
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import dump_svmlight_file

import svids

#: The widest margin between 1 and 3 is `x - 2`, and the label 1 comes first.
LINE = "svm_type c_svc\nkernel_type linear\nnr_class 2\ntotal_sv 2\nrho 2\nlabel 1 -1\nnr_sv 1 1\nSV\n0.5 1:3\n-0.5 1:1"


def test_a_hand_written_model_loads(tmp_path: Path) -> None:
    (path := tmp_path / "model").write_text(LINE)
    model = svids.SVC.load_libsvm(path, n_features=2)
    assert_array_equal(model.classes_, [-1, 1])
    assert_allclose(model.decision_function([[5, 9], [1.5, 0]]), [3, -0.5])
    assert_allclose(model.coef_.toarray(), [[1, 0]])
    assert_allclose(svids.SVC.load_libsvm(path, n_features=2, zero_based=True).decision_function([[5, 9]]), [7])
    with pytest.raises(ValueError, match="model: its svm_type is c_svc"):
        svids.OneClassSVM.load_libsvm(path, n_features=2)
    with pytest.raises(ValueError, match="needs 2 columns"):
        svids.SVC.load_libsvm(path, n_features=1, zero_based=True)
    with pytest.raises(ValueError, match="integers"):
        svids.SVC().fit([[0], [1]], ["a", "b"]).save_libsvm(path)
    assert path.read_text() == LINE


def test_the_infinite_rho_that_libsvm_writes_loads(tmp_path: Path) -> None:
    for rho, label in (("inf", 2), ("-inf", 1)):
        header = f"kernel_type linear\nnr_class 2\nrho {rho}\n"
        (path := tmp_path / "model").write_text(f"svm_type c_svc\n{header}total_sv 0\nlabel 1 2\nnr_sv 0 0\nSV\n")
        assert svids.SVC.load_libsvm(path, n_features=1).predict([[3]]) == [label]
        path.write_text(f"svm_type one_class\n{header}total_sv 1\nSV\n1 1:2\n")
        assert svids.OneClassSVM.load_libsvm(path, n_features=1).predict([[3]]) == [-np.sign(float(rho))]


def test_a_precomputed_kernel_survives_its_file(tmp_path: Path, data: Any) -> None:
    gram, classes = data[0] @ data[0].T, np.unique(data[1], return_inverse=True)[1]
    for model in (svids.SVC(kernel="precomputed"), svids.OneClassSVM(kernel="precomputed")):
        model.fit(gram, classes).save_libsvm(tmp_path / "model")
        loaded = type(model).load_libsvm(tmp_path / "model", n_features=len(gram))
        assert_array_equal(loaded.decision_function(gram), model.decision_function(gram))


@pytest.mark.skipif(not shutil.which("svm-train"), reason="needs LIBSVM's commands (libsvm-tools)")
@pytest.mark.parametrize(
    ("name", "flags"),
    [("SVC", "-s 0 -b 1 -t 1 -r 1"), ("NuSVC", "-s 1 -b 1"), ("OneClassSVM", "-s 2 -t 3 -g 0.01"), ("SVR", "-s 3")],
)
def test_models_pass_both_ways(name: str, flags: str, data: Any, tmp_path: Path) -> None:
    rows, labels = data[0], np.array([7, -2, 3, 1])[np.unique(data[1], return_inverse=True)[1]]
    for file, part in (("train", slice(200)), ("test", slice(200, None))):
        dump_svmlight_file(rows[part], labels[part], str(tmp_path / file), zero_based=False)
    probability = "-b 1" in flags
    subprocess.run(["svm-train", "-q", *flags.split(), "train", "theirs"], cwd=tmp_path, check=True)
    loaded = getattr(svids, name).load_libsvm(tmp_path / "theirs", n_features=8)
    ours = getattr(svids, name)(**loaded.get_params()).fit(rows[:200], labels[:200])
    ours.save_libsvm(tmp_path / "ours")
    for file, model in (("theirs", loaded), ("ours", ours)):
        subprocess.run(["svm-predict", "-q", "test", file, "out"], cwd=tmp_path, check=True)
        # LIBSVM gives a tied vote to the file's first label, and an estimator to its lowest.
        votes = (
            np.sort(model.decision_function(rows[200:]).round()) if len(getattr(model, "classes_", ())) > 2 else None
        )
        clear = slice(None) if votes is None else votes[:, -1] > votes[:, -2]
        assert_allclose(np.loadtxt(tmp_path / "out")[clear], model.predict(rows[200:])[clear], atol=1e-4)
        if probability:
            subprocess.run(["svm-predict", "-q", "-b", "1", "test", file, "out"], cwd=tmp_path, check=True)
            order = np.argsort(np.array((tmp_path / "out").read_text().splitlines()[0].split()[1:], dtype=int))
            found = np.loadtxt(tmp_path / "out", skiprows=1)[:, 1:][:, order]
            assert_allclose(found, model.predict_proba(rows[200:]), atol=5e-3)
