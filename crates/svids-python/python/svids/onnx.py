"""Importing this lets `skl2onnx.to_onnx` convert the estimators. Needs the extra: `pip install "svids[onnx]"`.

Each becomes the graph that its scikit-learn namesake would, so skl2onnx's options for those apply.
"""

from __future__ import annotations

from copy import copy
from types import SimpleNamespace
from typing import Any

import numpy as np
from skl2onnx import update_registered_converter
from skl2onnx._parse import _parse_sklearn_classifier
from skl2onnx.operator_converters.support_vector_machines import (
    convert_sklearn_svm_classifier,
    convert_sklearn_svm_regressor,
)
from skl2onnx.shape_calculators.support_vector_machines import calculate_sklearn_svm_output_shapes
from sklearn.base import is_classifier, is_regressor
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.utils.validation import check_is_fitted

import svids

from ._arrays import dense

_CLASSIFIER_OPTIONS = {
    "zipmap": [True, False, "columns"],
    "nocl": [True, False],
    "output_class_labels": [False, True],
    "raw_scores": [True, False],
}


def _as_namesake(model: Any) -> Any:
    """A copy with the attributes that skl2onnx reads."""
    check_is_fitted(model)
    if model._kernel is None:
        raise ValueError("ONNX has no precomputed or callable kernels")
    namesake = copy(model)
    namesake.support_vectors_, namesake.dual_coef_ = dense(model.support_vectors_), dense(model.dual_coef_)
    if not len(namesake.support_vectors_) and is_regressor(model):
        # A tube that holds every target leaves no vectors, and ONNX needs one.
        namesake.support_vectors_, namesake.dual_coef_ = np.zeros((1, model.n_features_in_)), np.zeros((1, 1))
    namesake.support_, namesake._gamma = np.arange(len(namesake.support_vectors_)), model._kernel.get("gamma", 1.0)
    namesake.probA_, namesake.probB_ = (getattr(model, name, np.empty(0)) for name in ("probA_", "probB_"))
    if isinstance(model, svids.SVDD):
        if model.kernel != "rbf":
            raise ValueError("ONNX can express SVDD only with the RBF kernel")
        # Under this kernel every row has the length 1, so the sphere cuts them as a hyperplane does.
        squared_length = (
            namesake.dual_coef_ @ rbf_kernel(namesake.support_vectors_, gamma=namesake._gamma) @ namesake.dual_coef_[0]
        )
        namesake.dual_coef_, namesake.intercept_ = 2 * namesake.dual_coef_, model.intercept_ - 1 - squared_length
    return namesake


def _as_theirs(operator: Any) -> Any:
    """`operator` as skl2onnx's functions for the namesake expect it."""
    model = operator.raw_operator
    alias = "SklearnSVC" if is_classifier(model) else "SklearnSVR" if is_regressor(model) else "SklearnOneClassSVM"
    wiring = {name: getattr(operator, name) for name in ("inputs", "outputs", "input_full_names", "output_full_names")}
    return SimpleNamespace(type=alias, raw_operator=_as_namesake(model), **wiring)


def _parse_classifier(scope: Any, model: Any, inputs: Any, custom_parsers: Any = None) -> Any:
    if not len(getattr(model, "probA_", ())):
        # Without probabilities there is no map from labels to them.
        scope.add_options(id(model), {"zipmap": False})
    return _parse_sklearn_classifier(scope, model, inputs, custom_parsers)


def _shapes(operator: Any) -> None:
    calculate_sklearn_svm_output_shapes(_as_theirs(operator))


def _convert(scope: Any, operator: Any, container: Any) -> None:
    model, theirs = operator.raw_operator, _as_theirs(operator)
    if not is_classifier(model):
        convert_sklearn_svm_regressor(scope, theirs, container)
        return
    is_raw = container.get_options(model, {"raw_scores": False})["raw_scores"]
    if len(theirs.raw_operator.probA_):
        # The option would only turn the probabilities' signs.
        is_raw = False
    elif "zipmap" not in (scope.options or {}).get(id(model), {}):
        # The parser was passed over, as by `OneVsRestClassifier`. That takes the second column for the positive class's
        # score, which it is only with this option.
        is_raw = True
    container.add_options(id(theirs.raw_operator), {"raw_scores": is_raw})
    convert_sklearn_svm_classifier(scope, theirs, container)


def _register(estimator: Any) -> None:
    more = {"parser": _parse_classifier, "options": _CLASSIFIER_OPTIONS} if is_classifier(estimator()) else {}
    update_registered_converter(estimator, f"Svids{estimator.__name__}", _shapes, _convert, **more)


for _name in svids.__all__:
    if hasattr(getattr(svids, _name), "get_params"):
        _register(getattr(svids, _name))
