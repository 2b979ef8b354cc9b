"""Stand-ins for scikit-learn's `SVC` and `NuSVC`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from sklearn.exceptions import NotFittedError
from sklearn.utils.metaestimators import available_if

from . import _native
from ._arrays import dense, native_rows
from ._classifier import Classifier, seed_from
from ._libsvm import LibsvmMachine
from ._types import ClassWeight, Floats, Indices, Matrix, RandomState


def _has_probabilities(estimator: OneAgainstOne) -> bool:
    if not estimator._calibrates():
        raise AttributeError("predict_proba is not available when probability=False")
    return True


@dataclass(kw_only=True, repr=False, eq=False)
class OneAgainstOne(Classifier, LibsvmMachine):
    """A machine for each pair of classes."""

    probability: bool = False
    class_weight: ClassWeight = None
    decision_function_shape: Literal["ovr", "ovo"] = "ovr"
    break_ties: bool = False
    random_state: RandomState = None

    def fit(self, X: Matrix, y: Any, sample_weight: Any = None) -> Self:
        """Trains on `X`. A row's weight multiplies its C, and a weight of 0 or less removes it.

        A class that has no weight stays in `classes_`, but is never predicted and has the probability 0.
        """
        rows, classes = self._begin(X, y)
        weights = self._weights(sample_weight, rows)
        if weights is not None:
            self._check_weighted_classes(classes[weights > 0])
        job = self._pairs_job()
        fitted = _native.fit_multiclass(job, native_rows(rows), classes.astype(np.uintp), weights)
        self._keep_pairs(rows, fitted)
        self._note(fitted[-1])
        return self

    def decision_function(self, X: Matrix) -> Floats:
        """For two classes, one value a row, positive for `classes_[1]`. For more, see `decision_function_shape`."""
        rows = self._unseen(X)
        if len(self.classes_) == 2:
            return np.asarray(self._model.decision_function(rows)[:, 0])
        if self.decision_function_shape == "ovo":
            return np.asarray(-self._model.decision_function(rows))
        return np.asarray(self._model.class_scores(rows))

    def predict(self, X: Matrix) -> NDArray[Any]:
        """The class of each row, by the machines' votes."""
        if self.break_ties and self.decision_function_shape == "ovo":
            raise ValueError("break_ties must be False when decision_function_shape is 'ovo'")
        rows = self._unseen(X)
        if self.break_ties and len(self.classes_) > 2:
            return np.asarray(self.classes_[self._model.class_scores(rows).argmax(axis=1)])
        return np.asarray(self.classes_[self._model.predict(rows)])

    @available_if(_has_probabilities)
    def predict_proba(self, X: Matrix) -> Floats:
        """The probability of each of `classes_`, for each row."""
        rows = self._unseen(X)
        if not len(self.probA_):
            raise NotFittedError("predict_proba is not available when fitted with probability=False")
        return np.asarray(self._model.probabilities(rows))

    @available_if(_has_probabilities)
    def predict_log_proba(self, X: Matrix) -> Floats:
        """The logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(self.predict_proba(X)))

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A pickle of version 0.1 has no sigmoids.
        super().__setstate__(
            {"probA_": np.empty(0), "probB_": np.empty(0), **state} if "dual_coef_" in state else state
        )

    def _begin(self, X: Matrix, y: Any) -> tuple[Matrix, Indices]:
        """Checks the training data, and fixes the kernel, the classes and their weights."""
        self._choice("decision_function_shape", "ovr", "ovo")
        rows = self._training_input(X)
        classes = self._choose_classes(self._targets(rows, y))
        self._choose_class_weights(self.class_weight, classes)
        return rows, classes

    def _calibrates(self) -> bool:
        # scikit-learn's own default is the word "deprecated", which comes along when its parameters are copied.
        return not isinstance(self.probability, str) and bool(self.probability)

    def _method(self) -> dict[str, Any]:
        raise NotImplementedError

    def _pairs_job(self) -> str:
        seed = seed_from(self.random_state) if self._calibrates() else None
        return self._job(method={**self._method(), "classes": len(self.classes_), "probability_seed": seed})

    def _check_weighted_classes(self, classes: Indices) -> None:
        if classes.min() == classes.max():
            effect = ", so the specified nu is infeasible" if isinstance(self, NuSVC) else ""
            raise ValueError(f"Invalid input - all samples with positive weights belong to the same class{effect}.")

    def _sign(self) -> float:
        """The solver takes the later class of a pair as positive, and scikit-learn does so only among two classes."""
        return 1.0 if len(self.classes_) == 2 else -1.0

    def _keep_pairs(self, rows: Matrix, fitted: _native.MulticlassFit) -> None:
        support, (counts, coefficients, biases, slopes, offsets), model, _ = fitted
        self.n_support_ = np.array(counts, dtype=np.int32)
        self.probA_: Floats = slopes
        self.probB_: Floats = -offsets
        by_class = np.multiply(coefficients.reshape(len(support), len(counts) - 1).T, self._sign(), order="C")
        self._keep(rows, support.astype(np.intp), by_class, self._sign() * biases, model)

    def _pairwise(self) -> _native.Pairwise:
        """The decision functions, with the solver's signs and layout."""
        coefficients, biases = self._sign() * dense(self.dual_coef_).T.ravel(), self._sign() * self.intercept_
        return self.n_support_.tolist(), coefficients, biases, self.probA_, -self.probB_

    def _make_model(self, kernel: str) -> _native.Multiclass:
        if self._kernel is None:
            return _native.Multiclass.precomputed(self.support_.tolist(), self._pairwise())
        return _native.Multiclass.of_rows(kernel, native_rows(self.support_vectors_), self._pairwise())

    def _machine_coefficients(self) -> Matrix:
        pairs, vectors, coefficients = self._model.terms()
        return self._sign() * csr_matrix(
            (coefficients, (pairs, vectors)), shape=(len(self.intercept_), self.dual_coef_.shape[1])
        )

    def _file_fields(self) -> dict[str, Any]:
        if self.classes_.dtype.kind not in "biuf" or np.any(self.classes_ != self.classes_.astype(np.int32)):
            raise ValueError(f"LIBSVM's labels are integers of 32 bits, and these are {self.classes_!r}")
        counts, coefficients, biases, _, _ = self._pairwise()
        fields = {"labels": self.classes_.astype(np.int32).tolist(), "counts": counts, "rho": biases.tolist()}
        fields |= {"coefficients": (-coefficients).tolist()}
        return fields | ({"prob_a": self.probA_.tolist(), "prob_b": self.probB_.tolist()} if len(self.probA_) else {})

    def _load_fields(self, fields: dict[str, Any], vectors: Matrix) -> None:
        self._choose_classes(np.array(fields["labels"]))
        self.n_support_ = np.array(fields["counts"], dtype=np.int32)
        self.probA_, self.probB_ = (np.array(fields[key] or []) for key in ("prob_a", "prob_b"))
        self.probability = bool(fields["prob_a"])
        by_class = np.reshape(fields["coefficients"], (-1, len(self.classes_) - 1)).T
        self._store(vectors, -self._sign() * by_class, self._sign() * np.array(fields["rho"]))


@dataclass(kw_only=True, repr=False, eq=False)
class SVC(OneAgainstOne):
    """C-support vector classification, in place of `sklearn.svm.SVC`. More than two classes go one against one.

    Parameters
    ----------
    C : float, default=1.0
        The cost of a margin error. A larger C fits the training rows more closely.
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
    class_weight : dict or "balanced", default=None
        A factor on C for each label. "balanced" gives each class the same total weight.
    probability : bool, default=False
        Enables `predict_proba`, by Platt scaling on five folds and pairwise coupling.
    decision_function_shape : {"ovr", "ovo"}, default="ovr"
        Whether `decision_function` has a column for each class or for each pair of classes.
    break_ties : bool, default=False
        Whether `predict` settles a tied vote by the decision values, and not for the earliest class.
    random_state : int or RandomState, default=None
        Draws the folds for `probability`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    class_weight_ : ndarray of shape (n_classes,)
        Each class's factor on C.
    support_ : ndarray of shape (n_SV,)
        The training rows that are support vectors.
    support_vectors_ : ndarray or sparse matrix of shape (n_SV, n_features)
        The support vectors.
    n_support_ : ndarray
        The number of support vectors, for each class if there are classes.
    dual_coef_ : ndarray or sparse matrix of shape (n_classes - 1, n_SV)
        Each support vector's coefficient against each other class, in LIBSVM's layout.
    intercept_ : ndarray of shape (n_pairs,)
        The constant in each pair's decision function.
    probA_, probB_ : ndarray of shape (n_pairs,)
        The slope and offset of each pair's sigmoid; empty without `probability`.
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

    _svm_type: ClassVar[str] = "c_svc"

    C: float = 1.0

    def _method(self) -> dict[str, Any]:
        return {"c": self._cost(), "class_weights": np.maximum(self.class_weight_, 0).tolist()}

    def _has_path(self) -> bool:
        """Whether fits at several values of C can go on from each other, and still give the models of `fit`."""
        # With an indefinite kernel, the start decides which local optimum is reached.
        is_convex = self.kernel in ("linear", "rbf") or (self.kernel == "poly" and self.coef0 >= 0)
        return is_convex and self.max_iter == -1 and not self._calibrates()

    def _fit_path(
        self, X: Matrix, y: Any, costs: list[float], cancellation: _native.Cancellation, on_fit: Callable[[], None]
    ) -> None:
        """Fits this estimator with each of `costs` as C, and calls `on_fit` after each."""
        rows, classes = self._begin(X, y)
        checked = [self.set_params(C=cost)._cost() for cost in costs]
        remaining = iter(costs)

        def receive(fitted: _native.MulticlassFit) -> None:
            self.C = next(remaining)
            self._keep_pairs(rows, fitted)
            self._note(fitted[-1])
            on_fit()

        _native.fit_path(self._pairs_job(), native_rows(rows), classes.astype(np.uintp), checked, cancellation, receive)


@dataclass(kw_only=True, repr=False, eq=False)
class NuSVC(OneAgainstOne):
    """Nu-support vector classification, in place of `sklearn.svm.NuSVC`.

    Parameters
    ----------
    nu : float in (0, 1], default=0.5
        An upper bound on the share of margin errors, and a lower bound on the share of support vectors.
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
    class_weight : dict or "balanced", default=None
        Has no effect, as in scikit-learn: nu-SVC has no C to multiply.
    probability : bool, default=False
        Enables `predict_proba`, by Platt scaling on five folds and pairwise coupling.
    decision_function_shape : {"ovr", "ovo"}, default="ovr"
        Whether `decision_function` has a column for each class or for each pair of classes.
    break_ties : bool, default=False
        Whether `predict` settles a tied vote by the decision values, and not for the earliest class.
    random_state : int or RandomState, default=None
        Draws the folds for `probability`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    class_weight_ : ndarray of shape (n_classes,)
        Each class's factor on C.
    support_ : ndarray of shape (n_SV,)
        The training rows that are support vectors.
    support_vectors_ : ndarray or sparse matrix of shape (n_SV, n_features)
        The support vectors.
    n_support_ : ndarray
        The number of support vectors, for each class if there are classes.
    dual_coef_ : ndarray or sparse matrix of shape (n_classes - 1, n_SV)
        Each support vector's coefficient against each other class, in LIBSVM's layout.
    intercept_ : ndarray of shape (n_pairs,)
        The constant in each pair's decision function.
    probA_, probB_ : ndarray of shape (n_pairs,)
        The slope and offset of each pair's sigmoid; empty without `probability`.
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

    _svm_type: ClassVar[str] = "nu_svc"

    nu: float = 0.5

    def _method(self) -> dict[str, Any]:
        return {"nu": self._number("nu")}
