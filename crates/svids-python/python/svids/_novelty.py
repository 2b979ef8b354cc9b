"""Models of normal data alone. As in scikit-learn, a positive score and the label +1 mean an inlier."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from . import _native
from ._arrays import dense, native_rows
from ._base import KernelMachine
from ._libsvm import LibsvmMachine
from ._sklearn import OutlierMixin
from ._types import Floats, Indices, KernelName, Matrix


@dataclass(kw_only=True, repr=False, eq=False)
class Novelty(OutlierMixin, KernelMachine):
    """What the two one-class formulations share."""

    nu: float = 0.5

    @property
    def offset_(self) -> Floats:
        """What `score_samples` exceeds for an inlier."""
        return -self.intercept_

    def decision_function(self, X: Matrix) -> Floats:
        """The decision value of each row, negative for an outlier."""
        return self._decide(X)

    def score_samples(self, X: Matrix) -> Floats:
        """`decision_function` before `offset_` is taken off."""
        return np.asarray(self.decision_function(X) + self.offset_)

    def predict(self, X: Matrix) -> Indices:
        """+1 for an inlier, which a row on the boundary is, and -1 for an outlier."""
        return np.where(self.decision_function(X) >= 0, 1, -1)

    def _solve(self, method: str, rows: Matrix, sample_weight: Any) -> None:
        job = self._job(method={method: self._number("nu")})
        coefficients, offset, report = _native.fit(job, native_rows(rows), None, self._weights(sample_weight, rows))
        self._keep_solution(rows, -coefficients, -offset, report)


@dataclass(kw_only=True, repr=False, eq=False)
class OneClassSVM(Novelty, LibsvmMachine):
    """The one-class SVM, in place of `sklearn.svm.OneClassSVM`.

    Parameters
    ----------
    nu : float in (0, 1], default=0.5
        An upper bound on the share of training rows left outside, and a lower bound on that of support vectors.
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
    offset_ : ndarray of shape (1,)
        `score_samples` less `decision_function`.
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

    _svm_type: ClassVar[str] = "one_class"

    def fit(self, X: Matrix, y: Any = None, sample_weight: Any = None) -> Self:
        """Learns where the rows of `X` lie; `y` is ignored."""
        self._solve("one-class", self._training_input(X), sample_weight)
        return self


@dataclass(kw_only=True, repr=False, eq=False)
class SVDD(Novelty):
    """Support vector data description (Tax and Duin): the smallest sphere in feature space around the normal rows.

    `score_samples` is minus the squared distance to the centre.

    Parameters
    ----------
    nu : float in (0, 1], default=0.5
        An upper bound on the share of training rows left outside, and a lower bound on that of support vectors.
    kernel : {"linear", "poly", "rbf", "sigmoid"}, default="rbf"
        The kernel function.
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

    Attributes
    ----------
    offset_ : ndarray of shape (1,)
        `score_samples` less `decision_function`.
    support_ : ndarray of shape (n_SV,)
        The training rows that are support vectors.
    support_vectors_ : ndarray or sparse matrix of shape (n_SV, n_features)
        The support vectors.
    n_support_ : ndarray
        The number of support vectors, for each class if there are classes.
    dual_coef_ : ndarray or sparse matrix of shape (1, n_SV)
        The centre's coefficients, which add up to 1.
    intercept_ : ndarray of shape (1,)
        The squared radius.
    coef_ : ndarray or sparse matrix of shape (1, n_features)
        The centre, for the linear kernel only.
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

    kernel: KernelName = "rbf"
    max_iter: int = -1

    def fit(self, X: Matrix, y: Any = None, sample_weight: Any = None) -> Self:
        """Learns where the rows of `X` lie; `y` is ignored."""
        rows = self._checked_for_fit(X)
        self._choose_kernel(rows)
        self._solve("svdd", rows, sample_weight)
        return self

    def _make_model(self, kernel: str) -> _native.Model:
        vectors, coefficients = native_rows(self.support_vectors_), dense(self.dual_coef_)[0]
        return _native.Model.sphere(kernel, vectors, coefficients, self.intercept_[0])

    def _decide(self, rows: Matrix) -> Floats:
        return -super()._decide(rows)
