"""LASVM, the online SVM."""

from __future__ import annotations

import json
import warnings
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from . import _native
from ._arrays import ROWS, native_rows
from ._classifier import BinaryClassifier, seed_from
from ._types import ClassWeight, Matrix, RandomState


@dataclass(kw_only=True, repr=False, eq=False)
class LASVM(BinaryClassifier):
    """The online two-class SVM of Bordes, Ertekin, Weston and Bottou. It keeps only its support vectors.

    `partial_fit` takes rows in their order, and `finish` optimises what it has learnt.

    Parameters
    ----------
    epochs : int or None, default=1
        The passes that `fit` makes. None makes as many as reach `SVC`'s optimum.
    selection : {"random", "gradient", "active", "auto-active"}, default="random"
        How `fit` picks the next row: at random, the worst classified of 50, the nearest to the boundary of 50, or the
        nearest of as many as it takes to find five within the margin.
    label_budget : int, default=None
        `fit` stops once it has read this many labels.
    C : float, default=1.0
        The cost of a margin error. A larger C fits the training rows more closely.
    class_weight : dict or "balanced", default=None
        A factor on C for each label. "balanced" gives each class the same total weight.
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
    random_state : int or RandomState, default=None
        Draws the order of the rows in `fit`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    class_weight_ : ndarray of shape (n_classes,)
        Each class's factor on C.
    n_samples_seen_ : int
        The number of rows given so far.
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
    n_features_in_ : int
        The number of columns. A DataFrame's names are in `feature_names_in_`.
    """

    epochs: int | None = 1
    selection: Literal["random", "gradient", "active", "auto-active"] = "random"
    label_budget: int | None = None
    class_weight: ClassWeight = None
    random_state: RandomState = None

    def fit(self, X: Matrix, y: Any) -> Self:
        """Trains afresh on `X`, with the finishing step."""
        rows, classes = self._begin(X, y)
        self._choose_class_weights(self.class_weight, classes)
        schedule = {
            "epochs": "until-converged" if self.epochs is None else {"fixed": self._count("epochs", 1)},
            "selection": self.selection,
            "label_budget": self._optional_count("label_budget"),
            "seed": seed_from(self.random_state),
        }
        self._start(rows)
        converged = self._learner.train(native_rows(rows), classes == 1, json.dumps(schedule))
        if self.epochs is None and self.label_budget is None and not converged:
            warnings.warn("LASVM stopped short of the batch optimum.", ConvergenceWarning, stacklevel=2)
        self.n_samples_seen_ = rows.shape[0]
        return self._publish()

    def partial_fit(self, X: Matrix, y: Any, classes: Any = None) -> Self:
        """Learns from more rows. The first call needs both `classes`, and fixes the parameters and `gamma`."""
        first = not hasattr(self, "_learner")
        rows = validate_data(self, X, reset=first, **ROWS)
        targets = self._targets(rows, y)
        if first:
            if classes is None:
                raise ValueError("classes must be passed on the first call to partial_fit.")
            if self.class_weight == "balanced":
                raise ValueError("class_weight='balanced' needs all the rows; give partial_fit the weights themselves")
            self._choose_class_weights(self.class_weight, self._choose_classes(np.asarray(classes)))
            self._choose_kernel(rows)
        self._check_known(targets, classes)
        if first:
            self._start(rows)
        self.n_samples_seen_ += rows.shape[0]
        first_id = self.n_samples_seen_ - rows.shape[0]
        self._learner.learn(native_rows(rows), targets == self.classes_[1], first_id)
        return self._publish()

    def finish(self) -> Self:
        """Optimises the rows that are held, as `fit` does at its end. Learning can go on afterwards."""
        check_is_fitted(self)
        self._learner.finish()
        return self._publish()

    def _start(self, rows: Matrix) -> None:
        job = self._job(method={"c": self._number("C"), "class_weights": self.class_weight_.tolist()})
        self._learner = _native.Lasvm.start(job, rows.shape[1])
        self._sparse = not isinstance(rows, np.ndarray)
        self.n_samples_seen_ = 0

    def _publish(self) -> Self:
        self._store_parts(self._learner.model(), sparse=self._sparse)
        return self
