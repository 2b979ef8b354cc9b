"""LASVM, the online SVM."""

from __future__ import annotations

import json
import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from . import _native
from ._base import ROWS, Matrix, native_rows
from ._classifier import BinaryClassifier, seed_from


@dataclass(kw_only=True, repr=False, eq=False)
class LASVM(BinaryClassifier):
    """An SVM that learns from one row at a time, and keeps only its support vectors.

    `fit` makes `epochs` passes, or with `None` as many as reach `SVC`'s optimum. It picks rows by `selection`:
    `"random"`, `"gradient"`, `"active"` or `"auto-active"`, and stops after `label_budget` of them. `partial_fit` takes
    rows in their order. The training rows are not kept, so there is no `support_`.
    """

    epochs: int | None = 1
    selection: str = "random"
    label_budget: int | None = None
    class_weight: dict[Any, float] | str | None = None
    random_state: Any = None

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
