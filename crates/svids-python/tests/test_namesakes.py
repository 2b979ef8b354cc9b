"""The estimators that have a namesake, against scikit-learn's own."""

from typing import Any

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csc_array, csr_matrix, issparse
from sklearn import svm
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.metrics.pairwise import rbf_kernel

import svids

NAMES = ["SVC", "NuSVC", "OneClassSVM"]
KERNELS: list[dict[str, Any]] = [
    {},
    {"gamma": "auto"},
    {"kernel": "linear"},
    {"kernel": "poly", "degree": 2, "coef0": 1.0, "gamma": 0.1},
    {"kernel": "sigmoid", "gamma": 0.002},
]


def both(name: str, rows: Any, targets: Any, weights: Any = None, **params: Any) -> list[Any]:
    return [getattr(module, name)(tol=1e-6, **params).fit(rows, targets, weights) for module in (svids, svm)]


def by_row(model: Any) -> Any:
    """`dual_coef_` with a column for each training row, since a coefficient near 0 may be in either support or not."""
    values = model.dual_coef_.toarray() if issparse(model.dual_coef_) else model.dual_coef_
    spread = np.zeros((len(values), model.shape_fit_[0]))
    spread[:, model.support_] = values
    return spread


def assert_same_scores(ours: Any, theirs: Any, rows: Any) -> None:
    expected = theirs.decision_function(rows)
    assert_allclose(ours.decision_function(rows), expected, atol=2e-3 * max(1, np.abs(expected).max()))


@pytest.mark.parametrize("name", [*NAMES, "SVR", "NuSVR"])
def test_takes_the_same_parameters_with_the_same_defaults(name: str) -> None:
    expected = getattr(svm, name)().get_params()
    if "probability" in expected:
        expected["probability"] = False
    assert getattr(svids, name)().get_params() == expected


@pytest.mark.parametrize("kernel", KERNELS, ids=str)
@pytest.mark.parametrize("name", NAMES)
def test_scores_and_predictions_agree(name: str, kernel: dict[str, Any], data: Any) -> None:
    rows, targets = data
    shape = {} if name == "OneClassSVM" else {"decision_function_shape": "ovo"}
    nu = {"nu": 0.757} if name == "NuSVC" else {}
    ours, theirs = both(name, rows[:200] + 1, targets[:200], **kernel, **shape, **nu)
    assert_same_scores(ours, theirs, rows[200:] + 1)
    assert np.mean(ours.predict(rows[200:] + 1) == theirs.predict(rows[200:] + 1)) >= 0.99


@pytest.mark.parametrize("layout", [np.asarray, csr_matrix])
@pytest.mark.parametrize("name", NAMES)
def test_attributes_agree(name: str, layout: Any, data: Any) -> None:
    rows, targets = data
    ours, theirs = both(name, layout(rows), targets, gamma=0.3)
    assert_allclose(by_row(ours), by_row(theirs), atol=5e-3)
    assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-3)
    assert_array_equal(ours.support_, theirs.support_)
    assert_array_equal(ours.n_support_, theirs.n_support_)
    assert (ours.support_vectors_ != layout(rows)[ours.support_]).sum() == 0
    assert issparse(ours.dual_coef_) == issparse(theirs.dual_coef_)
    assert (np.shape(ours.n_iter_), ours.fit_status_) == (np.shape(theirs.n_iter_), 0)
    if name == "OneClassSVM":
        assert_allclose(ours.score_samples(rows), theirs.score_samples(rows), atol=1e-3)
    else:
        assert_array_equal(ours.classes_, theirs.classes_)
        assert_same_scores(ours, theirs, layout(rows))


@pytest.mark.parametrize("kernel", ["rbf", "linear", rbf_kernel])
@pytest.mark.parametrize("name", ["SVR", "NuSVR"])
def test_regressions_agree(name: str, kernel: Any, binary: Any) -> None:
    rows, weights = binary[0][:200], np.resize([1, 2, 0.5], 200)
    ours, theirs = both(name, rows, np.sin(rows[:, 0]) + rows[:, 1] * rows[:, 2], weights, kernel=kernel, C=2)
    assert_allclose(ours.predict(binary[0]), theirs.predict(binary[0]), atol=2e-3)
    assert_allclose(ours.intercept_, theirs.intercept_, atol=2e-3)
    assert ours.n_support_[0] == len(ours.support_) == pytest.approx(len(theirs.support_), abs=2)


def test_linear_weights_agree(data: Any) -> None:
    ours, theirs = both("SVC", *data, kernel="linear")
    assert_allclose(ours.coef_, theirs.coef_, atol=2e-3)
    assert not hasattr(svids.SVC().fit(*data), "coef_")


@pytest.mark.parametrize("class_weight", ["balanced", {"udp": 5.0}])
@pytest.mark.parametrize("name", NAMES)
def test_weights_agree(name: str, class_weight: Any, data: Any) -> None:
    rows, targets = data
    weights = np.random.default_rng(0).uniform(0.2, 3, len(rows))
    params = {} if name == "OneClassSVM" else {"class_weight": class_weight, "decision_function_shape": "ovo"}
    ours, theirs = both(name, rows, targets, weights, **params)
    assert_same_scores(ours, theirs, rows)


@pytest.mark.parametrize("name", NAMES)
def test_precomputed_and_callable_kernels_agree(name: str, data: Any) -> None:
    rows, targets = data
    ours, theirs = both(name, rbf_kernel(rows[:200]), targets[:200], kernel="precomputed")
    assert_same_scores(ours, theirs, rbf_kernel(rows[200:], rows[:200]))
    assert_allclose(by_row(ours), by_row(theirs), atol=2e-2)
    assert_same_scores(*both(name, rows[:200], targets[:200], kernel=rbf_kernel), rows[200:])


def test_duplicates_keep_their_own_indices_and_bounds(binary: Any) -> None:
    rows, targets = np.tile(binary[0][:80], (4, 1)), np.tile(binary[1][:80], 4)
    weights = np.random.default_rng(1).choice([0, 0.5, 2], len(rows))
    ours = svids.SVC(C=0.3, gamma=0.2, tol=1e-6).fit(rows, targets, weights)
    coefficients = by_row(ours)[0]
    assert np.all(np.abs(coefficients) <= 0.3 * weights + 1e-12)
    assert np.all(coefficients * (2 * targets - 1) >= 0)
    assert_allclose(
        rbf_kernel(rows, gamma=0.2) @ coefficients + ours.intercept_, ours.decision_function(rows), atol=1e-4
    )
    assert_same_scores(ours, svm.SVC(C=0.3, gamma=0.2, tol=1e-6).fit(rows, targets, weights), rows)


def test_every_kind_of_input_gives_one_model(binary: Any) -> None:
    rows, targets = np.where(np.abs(binary[0]) < 1, 0, binary[0]), binary[1]
    expected = svids.SVC(tol=1e-6).fit(rows, targets).decision_function(rows)
    frame = pd.DataFrame(rows, columns=list("abcdef"))
    for form in (rows.tolist(), np.asfortranarray(rows), rows.astype(np.float32), csc_array(rows), frame):
        assert_allclose(svids.SVC(tol=1e-6).fit(form, targets).decision_function(form), expected, atol=1e-4)
    with pytest.raises(ValueError, match="feature names"):
        svids.SVC().fit(frame, targets).predict(frame[list("fedcba")])


@pytest.mark.parametrize("layout", [np.asarray, csr_matrix])
def test_a_large_offset_costs_no_precision(layout: Any, binary: Any) -> None:
    rows, targets = binary
    moved = layout(rows + np.array([1.7e9, 0, 0, -4e7, 0, 0]))
    expected = svm.SVC(gamma=0.2, tol=1e-6).fit(rows, targets).decision_function(rows)
    assert_allclose(svids.SVC(gamma=0.2, tol=1e-6).fit(moved, targets).decision_function(moved), expected, atol=1e-3)


def test_an_unfinished_fit_says_so(binary: Any) -> None:
    with pytest.warns(ConvergenceWarning):
        assert svids.SVC(max_iter=3).fit(*binary).fit_status_ == 1


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"C": -1}, "(?i)c must be"),
        ({"C": "1"}, "'C' parameter"),
        ({"gamma": "wide"}, "'gamma' parameter"),
        ({"kernel": "cubic"}, "'kernel' parameter"),
        ({"degree": -1}, "'degree' parameter"),
        ({"tol": 0}, "tolerance"),
        ({"cache_size": 0}, "cache_size"),
    ],
)
def test_a_bad_parameter_is_named(params: dict[str, Any], message: str, binary: Any) -> None:
    with pytest.raises(ValueError, match=message):
        svids.SVC(**params).fit(*binary)


def test_scikit_learns_own_parameters_carry_over(binary: Any) -> None:
    assert not hasattr(svids.SVC(**svm.SVC().get_params()).fit(*binary), "predict_proba")


def test_a_failed_fit_leaves_no_model(binary: Any) -> None:
    model = svids.SVC().fit(*binary)
    with pytest.raises(ValueError, match="row 1, column 0 is NaN"):
        model.fit([[0.0], [np.nan]], ["a", "b"])
    with pytest.raises(NotFittedError):
        model.predict([[0.0]])


def test_gamma_scale_is_scikit_learns_on_many_rows() -> None:
    rows = np.random.default_rng(0).normal(np.linspace(5, 9, 4000)[:, None], size=(4000, 40))
    assert svids.SVC().fit(rows, np.arange(4000) > 2000)._gamma == pytest.approx(1 / (40 * rows.var()), rel=1e-12)


def test_an_infinite_c_gives_the_hard_margin() -> None:
    model = svids.SVC(kernel="linear", C=float("inf"), tol=1e-6).fit([[1.0], [1.5], [4.0]], [0, 1, 1])
    assert_allclose([model.coef_[0, 0], model.intercept_[0]], [4, -5], atol=1e-4)


@pytest.mark.parametrize("form", [np.asarray, csr_matrix])
def test_many_rows_are_predicted_in_parts_and_a_bad_one_keeps_its_number(form: Any, binary: Any) -> None:
    model, rows = svids.SVC(kernel="linear").fit(*binary), np.tile(binary[0], (50, 1))
    assert_allclose(model.decision_function(form(rows)), rows @ model.coef_[0] + model.intercept_[0], atol=1e-5)
    rows[12_345, 2] = np.nan
    with pytest.raises(ValueError, match="row 12345, column 2"):
        model.predict(form(rows))


@pytest.mark.parametrize("seed", range(10))
def test_rounding_does_not_choose_the_intercept_of_nu_svr(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(20, 2)).round(1), rng.normal(size=20).round(1)
    params = {"nu": 0.4, "kernel": "linear", "tol": 1e-8}

    def primal(model):
        errors = np.abs(y - model.predict(X))
        loss = min(0.4 * 20 * epsilon + np.maximum(errors - epsilon, 0).sum() for epsilon in errors)
        return np.sum(model.coef_**2) / 2 + loss

    forward, backward = (svids.NuSVR(**params).fit(X[::step], y[::step]) for step in (1, -1))
    assert_allclose(forward.intercept_, backward.intercept_, atol=1e-5)
    # An interval of intercepts is optimal here, and rounding often puts LIBSVM's at an end.
    assert_allclose(primal(forward), primal(svm.NuSVR(**params).fit(X, y)), rtol=1e-6)


@pytest.mark.parametrize(("seed", "kernel", "C"), [(153, "rbf", 1e-5), (200, "linear", 1e-5), (1717, "poly", 1e-4)])
def test_the_intercept_is_midway_when_every_coefficient_is_bounded(seed, kernel, C):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(100, 1))
    noisy = X[:, 0] + rng.normal(size=100)
    y = noisy > np.quantile(noisy, 0.3)
    decisions = svids.SVC(C=C, kernel=kernel, class_weight="balanced").fit(X, y).decision_function(X)
    # The intercept can rise until a positive row leaves the margin, and fall until a negative one does.
    assert_allclose(1 - decisions[y].max(), 1 + decisions[~y].min(), atol=1e-6)
