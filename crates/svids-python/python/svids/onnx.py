"""Importing this lets `skl2onnx.to_onnx` convert the estimators. Needs the extra: `pip install "svids[onnx]"`.

Each becomes the graph that its scikit-learn namesake would, so skl2onnx's options for those apply.
"""

from __future__ import annotations

from copy import copy
from typing import Any

import numpy as np
from skl2onnx import update_registered_converter
from skl2onnx._parse import _parse_sklearn_classifier, _parse_sklearn_simple_model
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


def _parse(scope: Any, model: Any, inputs: Any, custom_parsers: Any = None) -> Any:
    namesake = _as_namesake(model)
    if not is_classifier(model):
        return _parse_sklearn_simple_model(scope, namesake, inputs, custom_parsers)
    # Without probabilities there is no map from labels to them.
    scope.add_options(
        id(namesake), (scope.get_options(model) or {}) | ({} if len(namesake.probA_) else {"zipmap": False})
    )
    return _parse_sklearn_classifier(scope, namesake, inputs, custom_parsers)


def _register(estimator: Any) -> None:
    if is_classifier(estimator()):
        alias, convert, options = "SklearnSVC", convert_sklearn_svm_classifier, _CLASSIFIER_OPTIONS
    else:
        alias = "SklearnSVR" if is_regressor(estimator()) else "SklearnOneClassSVM"
        convert, options = convert_sklearn_svm_regressor, None
    shapes = calculate_sklearn_svm_output_shapes
    update_registered_converter(estimator, alias, shapes, convert, parser=_parse, options=options)


for _name in svids.__all__:
    if hasattr(getattr(svids, _name), "get_params"):
        _register(getattr(svids, _name))
