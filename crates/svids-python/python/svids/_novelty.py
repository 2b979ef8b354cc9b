"""Models of normal data alone. As in scikit-learn, a positive score and the label +1 mean an inlier."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import OutlierMixin

from . import _native
from ._base import Floats, Indices, KernelMachine, LibsvmMachine, Matrix, dense, native_rows


@dataclass(kw_only=True, repr=False, eq=False)
class Novelty(OutlierMixin, KernelMachine):
    nu: float = 0.5

    def decision_function(self, X: Matrix) -> Floats:
        """The score of each row, negative for an outlier."""
        return self._scores(X)[:, 0]

    def score_samples(self, X: Matrix) -> Floats:
        """`decision_function` before `offset_` is taken off."""
        return np.asarray(self.decision_function(X) + self.offset_)

    def predict(self, X: Matrix) -> Indices:
        """+1 for an inlier and -1 for an outlier."""
        return np.where(self.decision_function(X) > 0, 1, -1)

    def _solve(self, method: str, rows: Matrix, sample_weight: Any) -> None:
        job = self._job(method={method: self._number("nu")})
        coefficients, offset, report = _native.fit(job, native_rows(rows), None, self._weights(sample_weight, rows))
        support = np.flatnonzero(coefficients)
        self.n_support_ = np.array([len(support)], dtype=np.int32)
        self.offset_ = np.array([offset])
        self._keep(rows, support, -coefficients[None, support], -offset)
        self._note([report])
        self.n_iter_ = report.steps


@dataclass(kw_only=True, repr=False, eq=False)
class OneClassSVM(Novelty, LibsvmMachine):
    """The one-class SVM, with the parameters and attributes of `sklearn.svm.OneClassSVM`."""

    def fit(self, X: Matrix, y: Any = None, sample_weight: Any = None) -> Self:
        """Learns where the rows of `X` lie; `y` is ignored."""
        self._solve("one-class", self._training_input(X), sample_weight)
        return self


@dataclass(kw_only=True, repr=False, eq=False)
class SVDD(Novelty):
    """The smallest sphere in feature space that leaves out at most the share `nu` of the rows.

    `dual_coef_` holds the centre's coefficients, which add up to 1, and `intercept_` the squared radius.
    `score_samples` is minus the squared distance to the centre.
    """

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

    def _scores(self, rows: Matrix) -> Floats:
        return -super()._scores(rows)
