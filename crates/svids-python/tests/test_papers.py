"""The estimators that scikit-learn has no namesake for."""

import pickle
from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_matrix
from sklearn import svm
from sklearn.metrics.pairwise import rbf_kernel

import svids


def expansion(model: Any, rows: Any) -> Any:
    """The scores that a model's attributes stand for."""
    return (model.dual_coef_ @ rbf_kernel(model.support_vectors_, rows, gamma=model.gamma))[0] + model.intercept_


def test_svdd_finds_the_circle_through_a_squares_corners() -> None:
    model = svids.SVDD(kernel="linear", nu=0.01, tol=1e-8).fit([[0, 0], [2, 0], [0, 2], [2, 2], [1, 1.5]])
    assert_allclose(model.coef_, [[1, 1]], atol=1e-5)
    assert_allclose(model.decision_function([[1, 1], [4, 1]]), [2, -7], atol=1e-5)
    assert_allclose(model.score_samples([[4, 1]]), [-9], atol=1e-5)
    assert_array_equal(model.predict([[1, 1], [4, 1]]), [1, -1])


def test_fuzzy_svc_is_an_svm_weighted_by_its_memberships(binary: Any) -> None:
    rows, targets = binary
    model = svids.FuzzySVC(C=5, gamma=0.2, tol=1e-6).fit(rows, targets)
    kept = model.memberships_ > 0
    assert np.ptp(model.memberships_[kept]) > 0.05 and kept[model.support_].all()
    weighted = svm.SVC(C=5, gamma=0.2, tol=1e-6).fit(rows[kept], targets[kept], model.memberships_[kept])
    assert_allclose(model.decision_function(rows), weighted.decision_function(rows), atol=1e-3)


def test_the_scatter_term_changes_the_fuzzy_model(binary: Any) -> None:
    plain, scatter = (svids.FuzzySVC(membership="affinity", beta=beta).fit(*binary) for beta in (0, 0.05))
    assert scatter.score(*binary) > 0.9
    assert np.abs(plain.decision_function(binary[0]) - scatter.decision_function(binary[0])).max() > 0.05


def test_the_scatter_term_is_an_svm_on_whitened_rows(binary: Any) -> None:
    rows, targets = binary
    deviations = np.vstack([rows[targets == label] - rows[targets == label].mean(0) for label in np.unique(targets)])
    whitened = rows @ np.linalg.cholesky(np.linalg.inv(np.eye(rows.shape[1]) + 0.5 * deviations.T @ deviations))
    model = svids.FuzzySVC(membership="uniform", beta=0.5, kernel="linear", C=10, tol=1e-6).fit(rows, targets)
    expected = svm.SVC(kernel="linear", C=10, tol=1e-6).fit(whitened, targets).decision_function(whitened)
    assert_allclose(model.decision_function(rows), expected, atol=1e-3)


@pytest.mark.parametrize("layout", [np.asarray, csr_matrix])
def test_lasvm_run_to_convergence_is_the_batch_svm(layout: Any, binary: Any) -> None:
    rows, targets = binary
    model = svids.LASVM(gamma=0.2, epochs=None, random_state=0).fit(layout(rows), targets)
    expected = svm.SVC(gamma=0.2).fit(rows, targets).decision_function(rows)
    assert_allclose(model.decision_function(rows), expected, atol=1e-2)
    assert_allclose(expansion(model, rows), expected, atol=1e-2)


def test_lasvm_learns_alike_from_any_batches_and_across_a_pickle(binary: Any) -> None:
    rows, targets = binary
    whole = svids.LASVM(gamma=0.2).partial_fit(rows, targets, classes=[0, 1])
    pieces = svids.LASVM(gamma=0.2).partial_fit(rows[:1], targets[:1], classes=[0, 1])
    assert pieces.predict(rows[5:6]) == targets[0]
    for part in np.array_split(np.arange(1, len(rows)), 4):
        pieces = pickle.loads(pickle.dumps(pieces)).partial_fit(rows[part], targets[part])
    assert_array_equal(pieces.finish().decision_function(rows), whole.finish().decision_function(rows))
    assert whole.score(rows, targets) > 0.9
    with pytest.raises(ValueError, match="not among the classes"):
        whole.partial_fit(rows[:1], [7])


@pytest.mark.parametrize("rule", ["sisvm", "kkt"])
def test_sisvm_is_the_svm_of_the_rows_that_it_chose(rule: str, binary: Any) -> None:
    rows, targets = binary
    model = svids.SISVM(gamma=0.2, rule=rule, tol=1e-6).fit(rows[:40], targets[:40])
    chosen = list(range(40))
    for first in (40, 220):
        model.partial_fit(rows[first : first + 180], targets[first : first + 180])
        chosen += [first + row for step in model.history_ for row in step.added]
    assert 40 < len(chosen) < 300
    expected = svm.SVC(gamma=0.2, tol=1e-6).fit(rows[chosen], targets[chosen]).decision_function(rows)
    assert_allclose(model.decision_function(rows), expected, atol=1e-3)
    assert_array_equal(model.support_vectors_, rows[model.support_])


def test_dctsvm_labels_the_rows_marked_minus_one(binary: Any) -> None:
    rows, targets = binary
    marks = np.where(np.arange(len(rows)) % 4 == 0, np.array(["normal", "probe"], dtype=object)[targets], -1)
    model = svids.DCTSVM(gamma=0.2, random_state=0).fit(rows, marks)
    assert list(model.classes_) == ["normal", "probe"]
    assert_array_equal(model.transduction_[::4], marks[::4])
    assert np.mean((model.transduction_ == "probe") == targets) > 0.85
    guessed = {row for step in model.history_ for row in step.added}
    assert guessed and all(row % 4 for row in guessed)
    assert_allclose(expansion(model, rows), model.decision_function(rows), atol=1e-4)
