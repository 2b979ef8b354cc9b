"""Stand-ins for scikit-learn's `SVR` and `NuSVR`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils import check_array

from . import _native
from ._arrays import native_rows
from ._libsvm import LibsvmMachine
from ._sklearn import RegressorMixin
from ._types import Floats, Matrix


@dataclass(kw_only=True, repr=False, eq=False)
class Regressor(RegressorMixin, LibsvmMachine):
    """What the two formulations of regression share."""

    C: float = 1.0

    def fit(self, X: Matrix, y: Any, sample_weight: Any = None) -> Self:
        """Trains on `X`. A row's weight multiplies its C, and a weight of 0 or less removes it."""
        rows = self._training_input(X)
        targets = check_array(self._column(rows, y), ensure_2d=False, dtype=np.float64, order="C", input_name="y")
        job, weights = self._job(method=self._method()), self._weights(sample_weight, rows)
        self._keep_solution(rows, *_native.fit_regression(job, native_rows(rows), targets, weights))
        return self

    def predict(self, X: Matrix) -> Floats:
        """The estimated target of each row."""
        return self._decide(X)

    def _method(self) -> dict[str, Any]:
        raise NotImplementedError


@dataclass(kw_only=True, repr=False, eq=False)
class SVR(Regressor):
    """Epsilon-support vector regression, in place of `sklearn.svm.SVR`.

    Parameters
    ----------
    C : float, default=1.0
        The cost of each unit of error beyond the tube.
    epsilon : float, default=0.1
        The half-width of the tube around the targets, within which an error costs nothing.
    kernel : {"linear", "poly", "rbf", "sigmoid", "precomputed"} or callable, default="rbf"
        With "precomputed", `X` holds kernel values against the training rows; a callable `k(A, B)` returns them.
    degree : int, default=3
        The power in the polynomial kernel, `(gamma * <x, z> + coef0) ** degree`.
    gamma : {"scale", "auto"} or float, default="scale"
        The kernel's coefficient: "scale" is `1 / (n_features * X.var())`, and "auto" is `1 / n_features`.
    coef0 : float, default=0.0
        The offset in the polynomial and sigmoid kernels.
    tol : float, default=1e-3
        The largest violation of the KKT conditions at which the solver stops.
    cache_size : float, default=200
        The memory for kernel values, in MB.
    max_iter : int, default=-1
        The most SMO steps, or -1 for the solver's own limit.
    shrinking : bool, default=True
        Has no effect: the solver chooses its own working sets.
    verbose : bool, default=False
        Prints how each solve ended.

    Attributes
    ----------
    support_ : ndarray of shape (n_SV,)
        The training rows that are support vectors.
    support_vectors_ : ndarray or sparse matrix of shape (n_SV, n_features)
        The support vectors.
    n_support_ : ndarray
        The number of support vectors, for each class if there are classes.
    dual_coef_ : ndarray or sparse matrix of shape (1, n_SV)
        The support vectors' coefficients in the decision function.
    intercept_ : ndarray of shape (1,)
        The constant in the decision function.
    coef_ : ndarray or sparse matrix with n_features columns
        The weight of each feature, for the linear kernel only.
    objective_ : float
        The dual objective at the solution.
    n_iter_ : int or ndarray
        The SMO steps that each solve took.
    fit_status_ : int
        0 if the solver reached `tol`, else 1.
    shape_fit_ : tuple of int
        The shape of the training rows.
    n_features_in_ : int
        The number of columns. A DataFrame's names are in `feature_names_in_`.
    """

    _svm_type: ClassVar[str] = "epsilon_svr"

    epsilon: float = 0.1

    def _method(self) -> dict[str, Any]:
        return {"c": self._cost(), "epsilon": self._number("epsilon")}


@dataclass(kw_only=True, repr=False, eq=False)
class NuSVR(Regressor):
    """Nu-support vector regression, in place of `sklearn.svm.NuSVR`.

    Parameters
    ----------
    C : float, default=1.0
        The cost of each unit of error beyond the tube.
    nu : float in (0, 1], default=0.5
        An upper bound on the share of rows outside the tube, and a lower bound on the share of support vectors.
    kernel : {"linear", "poly", "rbf", "sigmoid", "precomputed"} or callable, default="rbf"
        With "precomputed", `X` holds kernel values against the training rows; a callable `k(A, B)` returns them.
    degree : int, default=3
        The power in the polynomial kernel, `(gamma * <x, z> + coef0) ** degree`.
    gamma : {"scale", "auto"} or float, default="scale"
        The kernel's coefficient: "scale" is `1 / (n_features * X.var())`, and "auto" is `1 / n_features`.
    coef0 : float, default=0.0
        The offset in the polynomial and sigmoid kernels.
    tol : float, default=1e-3
        The largest violation of the KKT conditions at which the solver stops.
    cache_size : float, default=200
        The memory for kernel values, in MB.
    max_iter : int, default=-1
        The most SMO steps, or -1 for the solver's own limit.
    shrinking : bool, default=True
        Has no effect: the solver chooses its own working sets.
    verbose : bool, default=False
        Prints how each solve ended.

    Attributes
    ----------
    support_ : ndarray of shape (n_SV,)
        The training rows that are support vectors.
    support_vectors_ : ndarray or sparse matrix of shape (n_SV, n_features)
        The support vectors.
    n_support_ : ndarray
        The number of support vectors, for each class if there are classes.
    dual_coef_ : ndarray or sparse matrix of shape (1, n_SV)
        The support vectors' coefficients in the decision function.
    intercept_ : ndarray of shape (1,)
        The constant in the decision function.
    coef_ : ndarray or sparse matrix with n_features columns
        The weight of each feature, for the linear kernel only.
    objective_ : float
        The dual objective at the solution.
    n_iter_ : int or ndarray
        The SMO steps that each solve took.
    fit_status_ : int
        0 if the solver reached `tol`, else 1.
    shape_fit_ : tuple of int
        The shape of the training rows.
    n_features_in_ : int
        The number of columns. A DataFrame's names are in `feature_names_in_`.
    """

    _svm_type: ClassVar[str] = "nu_svr"

    nu: float = 0.5

    def _method(self) -> dict[str, Any]:
        return {"c": self._cost(), "nu": self._number("nu")}
