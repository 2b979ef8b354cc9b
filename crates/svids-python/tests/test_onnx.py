"""onnxruntime gives the answers of the converted estimator."""

from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_matrix
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.datasets import make_classification
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import svids

skl2onnx = pytest.importorskip("skl2onnx", reason="needs the onnx extra")
onnxruntime = pytest.importorskip("onnxruntime")

import svids.onnx  # noqa: E402

ESTIMATORS = [getattr(svids, name)() for name in svids.__all__ if hasattr(getattr(svids, name), "get_params")]


def run(model: Any, rows: Any, **options: Any) -> list[Any]:
    rows = rows.astype(np.float32)
    graph = skl2onnx.to_onnx(model, rows[:1], **options).SerializeToString()
    return list(onnxruntime.InferenceSession(graph, providers=["CPUExecutionProvider"]).run(None, {"X": rows}))


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_each_estimator_converts_in_a_pipeline(estimator: Any, binary: Any) -> None:
    rows, targets = binary
    model, unseen = make_pipeline(StandardScaler(), clone(estimator)).fit(rows[:300], targets[:300]), rows[300:]
    outputs = run(model, unseen)
    assert_allclose(outputs[0].ravel(), model.predict(unseen), atol=1e-4)
    if not is_regressor(estimator):
        assert_allclose(outputs[1][:, 0], model.decision_function(unseen), atol=1e-4)
    assert len(outputs) == 1 or outputs[1].shape[1] == 1 + is_classifier(estimator)


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf", "sigmoid"])
def test_any_number_of_classes_keeps_its_labels_and_probabilities(kernel: Any, data: Any) -> None:
    rows, targets = data
    plain = svids.SVC(kernel=kernel, gamma=0.05).fit(csr_matrix(rows), targets)
    assert_array_equal(run(plain, rows)[0], plain.predict(rows))
    model = svids.SVC(kernel=kernel, gamma=0.05, probability=True, random_state=0).fit(rows, targets)
    assert_allclose(run(model, rows, options={id(model): {"zipmap": False}})[1], model.predict_proba(rows), atol=5e-3)
    assert sorted(run(model, rows)[1][0]) == list(model.classes_)


def test_what_onnx_cannot_express_is_refused(binary: Any) -> None:
    for model in (svids.SVDD(kernel="linear"), svids.SVC(kernel=lambda a, b: a @ b.T)):
        with pytest.raises(ValueError, match="ONNX"):
            run(model.fit(*binary), binary[0])


@pytest.mark.parametrize("estimator", [svids.SVC(), svids.FuzzySVC(), svids.LASVM()], ids=repr)
def test_one_against_the_rest_keeps_its_labels(estimator: Any) -> None:
    rows, targets = make_classification(200, 6, n_informative=4, n_classes=3, random_state=0)
    model = OneVsRestClassifier(estimator).fit(rows, targets)
    assert_array_equal(run(model, rows)[0].ravel(), model.predict(rows))


def test_raw_scores_put_the_decision_value_in_the_second_column(binary: Any) -> None:
    model = svids.SVC().fit(*binary)
    scores = run(model, binary[0], options={"raw_scores": True})[1]
    assert_allclose(scores[:, 1], model.decision_function(binary[0]), atol=1e-4)


def test_a_regression_without_vectors_is_its_constant() -> None:
    rows = np.array([[0.0], [1.0]])
    assert_allclose(run(svids.SVR(epsilon=5).fit(rows, [1, 3]), rows)[0].ravel(), [2, 2])
