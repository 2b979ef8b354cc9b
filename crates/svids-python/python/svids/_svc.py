"""Stand-ins for scikit-learn's `SVC` and `NuSVC`."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import combinations
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import _ovr_decision_function
from sklearn.utils.validation import check_is_fitted

from . import _native, _pairs
from ._base import Floats, Indices, LibsvmMachine, Matrix, dense, native_rows
from ._classifier import Classifier


def _has_probabilities(estimator: OneAgainstOne) -> bool:
    if not estimator._calibrates():
        raise AttributeError("predict_proba is not available when probability=False")
    return True


@dataclass(kw_only=True, repr=False, eq=False)
class OneAgainstOne(Classifier, LibsvmMachine):
    """A machine for each pair of classes."""

    probability: bool | str = False
    class_weight: dict[Any, float] | str | None = None
    decision_function_shape: str = "ovr"
    break_ties: bool = False
    random_state: Any = None

    def fit(self, X: Matrix, y: Any, sample_weight: Any = None) -> Self:
        """Trains on `X`. A row's weight multiplies its bound, and a weight of 0 removes it."""
        self._choice("decision_function_shape", "ovr", "ovo")
        rows = self._training_input(X)
        classes = self._choose_classes(self._targets(rows, y))
        self._choose_class_weights(self.class_weight, classes)
        weights = self._row_weights(sample_weight, rows, classes)
        job = self._job(method=self._method())
        if len(self.classes_) == 2:
            coefficients, bias, report = _native.fit(job, native_rows(rows), classes == 1, weights)
            self._keep_two_classes(rows, coefficients, bias)
            self._note([report])
        else:
            self._fit_pairs(job, rows, classes, weights)
        if self._calibrates():
            self._calibrate(X, y, classes, sample_weight)
        return self

    def decision_function(self, X: Matrix) -> Floats:
        """Scores as scikit-learn gives them: one for two classes, else by `decision_function_shape`."""
        scores = self._scores(X)
        if len(self.classes_) == 2:
            return scores[:, 0]
        if self.decision_function_shape == "ovo":
            return scores
        return np.asarray(_ovr_decision_function(scores < 0, -scores, len(self.classes_)))

    def predict(self, X: Matrix) -> NDArray[Any]:
        """The class of each row, by the machines' votes."""
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        if self.break_ties and self.decision_function_shape == "ovo":
            raise ValueError("break_ties must be False when decision_function_shape is 'ovo'")
        if len(self.classes_) == 2:
            # LIBSVM gives a score of exactly 0 to the later class.
            chosen = (self._scores(X)[:, 0] >= 0).astype(np.intp)
        elif self.break_ties:
            chosen = self.decision_function(X).argmax(axis=1)
        elif self._model is not None:
            chosen = self._model.vote(self._unseen(X)).astype(np.intp)
        else:
            scores = self._scores(X)
            chosen = _ovr_decision_function(scores <= 0, 0 * scores, len(self.classes_)).argmax(axis=1)
        return np.asarray(self.classes_[chosen])

    @available_if(_has_probabilities)
    def predict_proba(self, X: Matrix) -> Floats:
        """Probabilities from sigmoids fitted to cross-validated scores."""
        check_is_fitted(self, "_calibrated")
        return np.asarray(self._calibrated.predict_proba(X))

    @available_if(_has_probabilities)
    def predict_log_proba(self, X: Matrix) -> Floats:
        """The logarithm of `predict_proba`."""
        return np.asarray(np.log(self.predict_proba(X)))

    def _calibrates(self) -> bool:
        # scikit-learn's own default is the word "deprecated", which comes along when its parameters are copied.
        return not isinstance(self.probability, str) and bool(self.probability)

    def _method(self) -> dict[str, Any]:
        raise NotImplementedError

    def _fit_pairs(self, job: str, rows: Matrix, classes: Indices, weights: Floats | None) -> None:
        count = len(self.classes_)
        if self._kernel is not None:
            fitted = _native.fit_multiclass(job, native_rows(rows), classes.astype(np.uintp), weights)
            chosen, by_vector, biases, reports = fitted
            # With more than two classes, scikit-learn takes the earlier of a pair as positive.
            support, coefficients, intercepts = np.array(chosen, np.intp), -by_vector.T.copy(), -np.array(biases)
        else:
            machines, reports = [], []
            for first, second in combinations(range(count), 2):
                part = np.flatnonzero((classes == first) | (classes == second))
                gram, shares = native_rows(rows[np.ix_(part, part)]), None if weights is None else weights[part]
                values, bias, report = _native.fit(job, gram, classes[part] == second, shares)
                machines.append((part[values != 0], values[values != 0], bias))
                reports.append(report)
            support, _, coefficients, intercepts = _pairs.pack(machines, count)
        self.n_support_ = np.bincount(classes[support], minlength=count).astype(np.int32)
        self._keep(rows, support, coefficients, intercepts)
        self._note(reports)

    def _calibrate(self, X: Matrix, y: Any, classes: Indices, sample_weight: Any) -> None:
        from sklearn.calibration import CalibratedClassifierCV
        from sklearn.model_selection import StratifiedKFold

        folds = StratifiedKFold(
            int(np.bincount(classes).min().clip(2, 5)), shuffle=True, random_state=self.random_state
        )
        plain = clone(self).set_params(probability=False, decision_function_shape="ovr")
        self._calibrated = CalibratedClassifierCV(plain, cv=folds, ensemble=False).fit(X, y, sample_weight)

    def _make_model(self, kernel: str) -> _native.Model:
        if len(self.classes_) == 2:
            return super()._make_model(kernel)
        vectors, coefficients = native_rows(self.support_vectors_), -dense(self.dual_coef_).T.ravel()
        return _native.Model.pairs(kernel, vectors, self.n_support_.tolist(), coefficients, (-self.intercept_).tolist())

    def _scores(self, rows: Matrix) -> Floats:
        scores = super()._scores(rows)
        return scores if self._model is None or len(self.classes_) == 2 else -scores

    def _machine_coefficients(self) -> Matrix:
        return _pairs.unpack(dense(self.dual_coef_), self.n_support_.astype(np.intp))


@dataclass(kw_only=True, repr=False, eq=False)
class SVC(OneAgainstOne):
    """C-support vector classification, with the parameters and attributes of `sklearn.svm.SVC`."""

    C: float = 1.0

    def _method(self) -> dict[str, Any]:
        # An infinite C asks for the hard margin, which a bound that nothing reaches gives too.
        return {"c": 1e30 if np.inf == self.C else self._number("C")}


@dataclass(kw_only=True, repr=False, eq=False)
class NuSVC(OneAgainstOne):
    """Nu-support vector classification, with the parameters and attributes of `sklearn.svm.NuSVC`."""

    nu: float = 0.5

    def _method(self) -> dict[str, Any]:
        return {"nu": self._number("nu")}

    def _row_weights(self, sample_weight: Any, rows: Matrix, classes: Indices) -> Floats | None:
        # Like its namesake, which has no C for a class weight to multiply.
        return self._weights(sample_weight, rows)
