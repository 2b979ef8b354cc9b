"""Class labels and class weights, as scikit-learn's classifiers treat them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from sklearn.utils import check_random_state, compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import assert_all_finite

from . import _native
from ._base import KernelMachine
from ._sklearn import ClassifierMixin
from ._types import Floats, Indices, KernelName, Matrix, RandomState


@dataclass(kw_only=True, repr=False, eq=False)
class Classifier(ClassifierMixin, KernelMachine):
    """Of two classes, the later in `classes_` is the positive one."""

    def _targets(self, rows: Matrix, y: Any) -> NDArray[Any]:
        targets = self._column(rows, y)
        if targets.dtype.kind not in "biu":
            assert_all_finite(targets, input_name="y")
            check_classification_targets(targets)
        return targets

    def _choose_classes(self, targets: NDArray[Any]) -> Indices:
        """Sets `classes_`, and returns the place of each target in it."""
        classes = np.unique(targets)
        if len(classes) < 2:
            raise ValueError(f"The number of classes has to be greater than one; got {len(classes)} class")
        if len(classes) > 2 and not self.__sklearn_tags__().classifier_tags.multi_class:
            raise ValueError(f"Only binary classification is supported. Got {len(classes)} classes.")
        self.classes_: NDArray[Any] = classes
        return np.searchsorted(classes, targets)

    def _choose_class_weights(self, class_weight: Any, classes: Indices, counts: Any = None) -> None:
        """Sets `class_weight_`. With `counts`, each of `classes` stands for that many rows."""
        self.class_weight_: Floats = np.ones(len(self.classes_))
        if class_weight is not None:
            targets = self.classes_[classes]
            self.class_weight_ = compute_class_weight(
                class_weight, classes=self.classes_, y=targets, sample_weight=counts
            )


@dataclass(kw_only=True, repr=False, eq=False)
class BinaryClassifier(Classifier):
    """A method that tells normal from attack. `OneVsRestClassifier` takes it to more classes."""

    kernel: KernelName = "rbf"
    C: float = 1.0

    def decision_function(self, X: Matrix) -> Floats:
        """The decision value of each row, positive for `classes_[1]`."""
        return self._decide(X)

    def predict(self, X: Matrix) -> NDArray[Any]:
        """The class of each row."""
        positive = self._decide(X) > 0
        return np.asarray(self.classes_[positive.astype(np.intp)])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _begin(self, X: Matrix, y: Any) -> tuple[Matrix, Indices]:
        """Checks the training data, and fixes the kernel and the classes."""
        rows = self._checked_for_fit(X)
        classes = self._choose_classes(self._targets(rows, y))
        self._choose_kernel(rows)
        return rows, classes

    def _check_known(self, targets: NDArray[Any], classes: Any) -> None:
        """Checks a further batch against the classes of the first."""
        if classes is not None and not np.array_equal(np.unique(classes), self.classes_):
            raise ValueError(f"classes={classes!r} is not the same as on the first call: {self.classes_!r}")
        if len(unknown := np.setdiff1d(targets, self.classes_)):
            raise ValueError(f"y has labels that are not among the classes: {unknown!r}")

    def _keep_two_classes(self, rows: Matrix, coefficients: Floats, bias: float) -> None:
        """Stores a model that has a coefficient for each of `rows`."""
        sides = [np.flatnonzero(coefficients < 0), np.flatnonzero(coefficients > 0)]
        self.n_support_ = np.array([len(side) for side in sides], dtype=np.int32)
        support = np.concatenate(sides)
        self._keep(rows, support, coefficients[None, support], bias)

    def _store_parts(self, parts: _native.Parts, *, sparse: bool) -> None:
        """Stores a model that comes with its own vectors."""
        values, columns, offsets, coefficients, bias = parts
        vectors = csr_matrix((values, columns, offsets), shape=(len(coefficients), self.n_features_in_))
        order = np.argsort(coefficients > 0, kind="stable")
        self.n_support_ = np.bincount(coefficients > 0, minlength=2).astype(np.int32)
        self._store(vectors[order] if sparse else vectors[order].toarray(), coefficients[None, order], bias)


def seed_from(random_state: RandomState) -> int:
    return int(check_random_state(random_state).randint(2**31 - 1))
