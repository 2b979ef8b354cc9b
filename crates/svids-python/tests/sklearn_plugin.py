"""A pytest plugin that runs scikit-learn's own SVM tests on our estimators; see `test_sklearn_suite.py`."""

import pytest
import sklearn.svm

import svids

for name in ("SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM"):
    setattr(sklearn.svm, name, getattr(svids, name))

TOLERANCE = "it wants two solves to agree to six digits, where tol is 0.001"
ROUNDING = "it wants more digits than kernel values in float32 have"
EXPECTED_FAILURES = {
    "test_precomputed": TOLERANCE,
    "test_svc_clone_with_callable_kernel": TOLERANCE,
    "test_negative_weight_equal_coeffs[partial-mask-label-1-NuSVR]": "two weights differ by 0.1%, which tol allows",
    "test_sparse_decision_function": ROUNDING,
    "test_svr_predict": ROUNDING,
    "test_custom_kernel_not_array_input[SVR]": ROUNDING,
    "test_svr_errors": "a kernel matrix of the wrong shape is refused by fit, and not only by predict",
    "test_tweak_params": "it sets a private attribute",
    "test_svc_raises_error_internal_representation": "it sets a private attribute",
    "test_bad_input": "a model of dense rows predicts sparse ones too",
    "test_svc_nonfinite_params": "rows near the largest float64 get a finite model",
    "test_libsvm_convergence_warnings": "the problem is solved within max_iter",
    "test_timeout": "the problem is solved within max_iter",
    "test_probability_raises_futurewarning": "probability is not deprecated here",
    "test_svc_nusvc_probA_probB_deprecated": "probA_ and probB_ are not deprecated here",
}


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    for item in items:
        if reason := EXPECTED_FAILURES.get(item.name) or EXPECTED_FAILURES.get(item.name.partition("[")[0]):
            item.add_marker(pytest.mark.xfail(reason=reason))
