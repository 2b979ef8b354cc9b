"""`predict_proba` against scikit-learn's, and weights that remove rows or classes."""

import pickle
from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import svm
from sklearn.datasets import make_classification
from sklearn.ensemble import BaggingClassifier
from sklearn.metrics import log_loss
from sklearn.metrics.pairwise import rbf_kernel

import svids

# scikit-learn has deprecated its own `probability`.
pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")
needs_peer = pytest.mark.skipif("probability" not in svm.SVC().get_params(), reason="scikit-learn has no probability")


def blobs(*sizes: int) -> tuple[Any, Any]:
    classes = np.repeat(np.arange(len(sizes)), sizes)
    return np.random.default_rng(0).normal(size=(len(classes), 4)) + 3 * np.eye(4)[classes], classes


def losses(rows: Any, targets: Any, **params: Any) -> list[float]:
    """Ours and scikit-learn's, trained on the even rows and tested on the odd ones."""
    models = [lib.SVC(probability=True, random_state=0, **params).fit(rows[::2], targets[::2]) for lib in (svids, svm)]
    return [log_loss(targets[1::2], model.predict_proba(rows[1::2])) for model in models]


@needs_peer
@pytest.mark.parametrize("labels", [(0, 1), (2, 1), (1, -1), ("normal", "attack")], ids=str)
def test_a_class_weight_goes_to_its_label(labels: Any) -> None:
    rows, rare = make_classification(1600, 10, n_informative=6, weights=[0.9], class_sep=0.7, random_state=0)
    ours, theirs = losses(rows, np.array(labels)[rare], class_weight={labels[1]: 20})
    assert ours == pytest.approx(theirs, rel=0.05)


@needs_peer
def test_many_classes_are_calibrated_as_well_as_scikit_learns() -> None:
    rows, classes = make_classification(
        1200, 30, n_informative=20, n_classes=30, n_clusters_per_class=1, class_sep=2, flip_y=0, random_state=0
    )
    order = np.argsort(classes, kind="stable")
    ours, theirs = losses(rows[order], classes[order])
    assert 0.85 * theirs < ours < 1.02 * theirs


@pytest.mark.parametrize("rare", [1, 2, 4])
def test_a_class_of_few_rows_is_likeliest_at_home(rare: int) -> None:
    rows, classes = blobs(100, 100, rare)
    probabilities = svids.SVC(probability=True, random_state=0).fit(rows, classes).predict_proba(rows)
    assert_allclose(probabilities.sum(axis=1), 1)
    assert probabilities[200:, 2].mean() > 5 * probabilities[:200, 2].mean()
    assert np.mean(probabilities[:200].argmax(axis=1) == classes[:200]) > 0.95


def test_one_row_a_batch_a_pickle_and_a_precomputed_kernel_agree(data: Any) -> None:
    rows, targets = data
    model = svids.SVC(probability=True, gamma=0.1, tol=1e-6, random_state=0).fit(rows, targets)
    expected = model.predict_proba(rows)
    assert_array_equal(model.predict_proba(rows[7:8]), expected[7:8])
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(rows), expected)
    gram = rbf_kernel(rows, gamma=0.1)
    precomputed = svids.SVC(kernel="precomputed", probability=True, tol=1e-6, random_state=0).fit(gram, targets)
    assert_allclose(precomputed.predict_proba(gram), expected, atol=2e-3)
    assert not hasattr(svids.SVC(), "predict_proba")


@pytest.mark.parametrize("absent", [0, 1, 2])
def test_a_class_without_weight_is_never_predicted(absent: int) -> None:
    rows, classes = blobs(30, 30, 30)
    kept = classes != absent
    expected = svids.SVC(gamma=0.2).fit(rows[kept], classes[kept]).predict(rows)
    by_row = svids.SVC(gamma=0.2, probability=True).fit(rows, classes, np.where(kept, 1, [0, -1] * 45))
    for model in (by_row, svids.SVC(gamma=0.2, probability=True, class_weight={absent: 0}).fit(rows, classes)):
        assert_array_equal(model.predict(rows), expected)
        assert_array_equal(model.classes_[model.decision_function(rows).argmax(axis=1)], expected)
        assert model.n_support_[absent] == 0 and not model.predict_proba(rows)[:, absent].any()


@pytest.mark.parametrize("probability", [False, True])
def test_bagging_may_draw_no_row_of_a_class(probability: bool) -> None:
    rows, classes = blobs(250, 245, 5)
    bag = BaggingClassifier(svids.SVC(probability=probability), max_samples=50, random_state=0).fit(rows, classes)
    assert any(member.n_support_[2] == 0 for member in bag.estimators_)
    assert bag.score(rows, classes) > 0.95


@pytest.mark.parametrize("name", ["SVC", "NuSVC", "OneClassSVM", "SVDD", "FuzzySVC"])
def test_a_negative_weight_removes_its_row(name: str, binary: Any) -> None:
    rows, targets = binary
    weights, estimator = np.resize([1, -0.5, 1, 0], len(rows)), getattr(svids, name)(gamma=0.2, tol=1e-6)
    expected = estimator.fit(rows[::2], targets[::2]).decision_function(rows)
    assert_allclose(estimator.fit(rows, targets, weights).decision_function(rows), expected, atol=1e-3)
    with pytest.raises(ValueError, match="zero or negative weights"):
        estimator.fit(rows, targets, -np.ones(len(rows)))
