"""The incremental SISVM and the transductive DC-TSVM."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.utils import column_or_1d
from sklearn.utils.validation import check_consistent_length, validate_data

from . import _native
from ._base import ROWS, Floats, Matrix, native_rows, stack
from ._classifier import BinaryClassifier, seed_from


class Round(NamedTuple):
    """What one round did. Row numbers refer to the `X` of that call."""

    added: list[int]
    reset: list[int]
    support_vectors: int


@dataclass(kw_only=True, repr=False, eq=False)
class SISVM(BinaryClassifier):
    """An SVM that takes further batches, and retrains on only those rows that surprise it.

    `fit` trains the first SVM. Each `partial_fit` after it examines a batch, `k` rows a round, and adds at most
    `budget` of them by `rule`: `"sisvm"`, `"sisvm-margin"`, `"pisvm"`, `"kkt"` or `"random"`. `history_` has the last
    batch's rounds, and `support_` counts through all rows in the order in which they were given.
    """

    rule: str = "sisvm"
    k: int | None = None
    budget: int | None = None
    random_state: Any = None

    def fit(self, X: Matrix, y: Any) -> Self:
        """Trains afresh on all of `X`."""
        rows, classes = self._begin(X, y)
        coefficients, bias, report = _native.fit(
            self._job(method={"c": self._number("C")}), native_rows(rows), classes == 1, None
        )
        self._note([report])
        self.history_: list[Round] = []
        self.n_samples_seen_ = len(classes)
        return self._hold(rows.astype(np.float64), classes == 1, np.arange(len(classes)), coefficients, bias)

    def partial_fit(self, X: Matrix, y: Any, classes: Any = None) -> Self:
        """Takes in a batch. The first is trained on whole, and must hold both classes."""
        if not self.__sklearn_is_fitted__():
            self.fit(X, y)
            self._check_known(self.classes_, classes)
            return self
        rows = validate_data(self, X, reset=False, **ROWS)
        targets = self._targets(rows, y)
        self._check_known(targets, classes)
        positive = targets == self.classes_[1]
        params = {"rule": self.rule, "k": self._optional_count("k"), "budget": self._optional_count("budget")}
        job = self._job(method={"c": self._number("C"), "seed": seed_from(self.random_state), "params": params})
        kept, kept_positive, ids, start = self._kept
        coefficients, bias, rounds = _native.learn_batch(
            job, (native_rows(kept), kept_positive, start), native_rows(rows), positive
        )
        self.history_ = [Round(*parts) for parts in rounds]
        added = np.array([row for step in self.history_ for row in step.added], dtype=np.intp)
        ids = np.concatenate([ids, self.n_samples_seen_ + added])
        self.n_samples_seen_ += len(positive)
        return self._hold(
            stack([kept, rows[added]]), np.concatenate([kept_positive, positive[added]]), ids, coefficients, bias
        )

    def _hold(self, rows: Matrix, positive: Any, ids: Any, coefficients: Floats, bias: float) -> Self:
        self._kept = (rows, positive, ids, coefficients)
        self._keep_two_classes(rows, coefficients, bias)
        self.support_ = ids[self.support_]
        return self


@dataclass(kw_only=True, repr=False, eq=False)
class DCTSVM(BinaryClassifier):
    """A committee of `members` cost-sensitive SVMs that labels unlabelled rows, `batch` a round, and learns from them.

    As in `sklearn.semi_supervised`, the label -1 marks an unlabelled row, unless the labels are just -1 and 1. `costs`
    is `"dynamic"`, `"initial"` or `"plain"`, and `guess_weight` is the cost of a guessed label beside a true one's.
    After `fit`, `transduction_` has a label for each row, `labeled_` tells which were given or guessed rather than
    predicted, and `history_` has the rounds. The model is the members' sum, so there is no `support_`.
    """

    members: int = 3
    batch: int | None = None
    costs: str = "dynamic"
    guess_weight: float = 1.0
    max_rounds: int | None = None
    random_state: Any = None

    def fit(self, X: Matrix, y: Any) -> Self:
        """Trains on labelled and unlabelled rows together."""
        rows = self._checked_for_fit(X)
        marks = self._targets(rows, y) if y is None else column_or_1d(y, warn=True)
        check_consistent_length(rows, marks)
        unknown = np.asarray(marks == -1) & (set(marks.tolist()) != {-1, 1})
        known, pool = np.flatnonzero(~unknown), np.flatnonzero(unknown)
        classes = self._choose_classes(self._targets(known, marks[known]))
        self._choose_kernel(rows)
        params = {"members": self._count("members"), "costs": self.costs, "guess_weight": self._number("guess_weight")}
        params |= {name: self._optional_count(name) for name in ("batch", "max_rounds")}
        job = self._job(method={"c": self._number("C"), "seed": seed_from(self.random_state), "params": params})
        parts, guesses, rounds = _native.transduce(job, native_rows(rows[known]), classes == 1, native_rows(rows[pool]))
        self._store_parts(parts, sparse=not isinstance(rows, np.ndarray))
        self.history_ = [Round(pool[added].tolist(), pool[reset].tolist(), count) for added, reset, count in rounds]

        assert self._model is not None
        positive = np.zeros(len(marks), dtype=np.intp)
        predicted = self._model.scores(native_rows(rows[pool]))[:, 0] > 0
        positive[known] = classes
        positive[pool] = [late if guess is None else guess for guess, late in zip(guesses, predicted, strict=True)]
        self.transduction_, self.labeled_ = self.classes_[positive], ~unknown
        self.labeled_[pool] = [guess is not None for guess in guesses]
        return self
