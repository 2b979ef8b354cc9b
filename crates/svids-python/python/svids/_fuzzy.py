"""The SVDD-based fuzzy SVM and its rivals."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Self

from . import _native
from ._base import Matrix, native_rows
from ._classifier import BinaryClassifier


@dataclass(kw_only=True, repr=False, eq=False)
class FuzzySVC(BinaryClassifier):
    """An SVM that trusts each row only as far as its membership of its class, and so resists wrong labels.

    `membership` is `"hyperplane"` (from each class's SVDD, at `nu`, with the exponent `p`), `"centre"`, `"affinity"` or
    `"uniform"`, measured in `space`: `"input"` or `"kernel"`. `preselect` drops the rows that lie behind their class's
    centre, and `beta` weighs a within-class scatter term. A parameter left at `None` has the method's own default.
    After `fit`, `memberships_` has a value for each row, 0 for a dropped one.
    """

    membership: str = "hyperplane"
    space: str | None = None
    nu: float | None = None
    p: float | None = None
    preselect: bool | None = None
    beta: float | None = None
    class_weight: dict[Any, float] | str | None = None

    def fit(self, X: Matrix, y: Any, sample_weight: Any = None) -> Self:
        """Trains on `X`. A row's bound is C times its class weight, its weight and its membership."""
        rows, classes = self._begin(X, y)
        self._choose_class_weights(self.class_weight, classes)
        params: dict[str, Any] = {"membership": self.membership, "space": self.space}
        params |= {name: self._number(name) for name in ("nu", "p", "beta") if getattr(self, name) is not None}
        params |= {} if self.preselect is None else {"preselect": bool(self.preselect)}
        job = self._job(method={"c": self._number("C"), "class_weights": self.class_weight_.tolist(), "params": params})
        fitted = _native.fit_fuzzy(job, native_rows(rows), classes == 1, self._weights(sample_weight, rows))
        self.memberships_, (coefficients, bias, report) = fitted
        self._keep_two_classes(rows, coefficients, bias)
        self._note([report])
        return self
