"""What the estimators share: scikit-learn's kernel parameters, input checks, and the fitted attributes."""

from __future__ import annotations

import json
import math
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix, issparse, vstack
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from . import _native

#: A NumPy array, a SciPy sparse matrix, a DataFrame or nested lists.
Matrix: TypeAlias = Any
Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]

#: How `validate_data` should leave rows. The solver looks for NaN itself, on every core.
ROWS: dict[str, Any] = {
    "accept_sparse": "csr",
    "dtype": [np.float64, np.float32],
    "order": "C",
    "ensure_all_finite": False,
}


def native_rows(rows: Matrix) -> _native.Matrix:
    """Checked rows in the form that the extension borrows."""
    if not issparse(rows):
        dense = np.require(rows, requirements=["C", "A"])
        return (dense.shape[0], dense.shape[1], dense.reshape(-1), None)
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    if rows.shape[1] > np.iinfo(np.uint32).max:
        raise ValueError(f"X has {rows.shape[1]} features, more than the limit of 2**32 - 1")
    pattern = (rows.indptr.astype(np.uintp), rows.indices[: rows.nnz].astype(np.uint32))
    return (rows.shape[0], rows.shape[1], np.ascontiguousarray(rows.data[: rows.nnz]), pattern)


def dense(matrix: Matrix) -> Floats:
    return np.asarray(matrix.toarray() if issparse(matrix) else matrix, dtype=np.float64)


def stack(blocks: list[Matrix]) -> Matrix:
    """One block of rows below another; sparse if any is."""
    return (
        vstack([csr_matrix(block) for block in blocks], format="csr")
        if any(map(issparse, blocks))
        else np.vstack(blocks)
    )


def pooled(parts: Iterable[tuple[int, Any, Any]]) -> tuple[float, float]:
    """The mean and variance of a whole, from the size, mean and variance of each part."""
    sizes, means, variances = np.array(list(parts), dtype=np.float64).T
    mean = sizes @ means / sizes.sum()
    return float(mean), float(sizes @ (variances + (means - mean) ** 2) / sizes.sum())


def mean_and_variance(rows: Matrix) -> tuple[float, float]:
    """Over all entries, as `gamma="scale"` asks."""
    if not issparse(rows):
        # Block by block, as a `float64` copy of all the rows would cost more than many a fit.
        blocks = np.array_split(rows.reshape(-1), 1 + rows.size // 2**16)
        return pooled([(len(block), block.mean(dtype=np.float64), block.var(dtype=np.float64)) for block in blocks])
    wide = rows.astype(np.float64)
    return float(wide.mean()), float(wide.multiply(wide).mean() - wide.mean() ** 2)


@dataclass(kw_only=True, repr=False, eq=False)
class KernelMachine(BaseEstimator):
    """An estimator whose fitted attributes are the whole model, so that it pickles as plain arrays."""

    kernel: Any = "rbf"
    degree: int = 3
    gamma: float | str = "scale"
    coef0: float = 0.0
    tol: float = 1e-3
    cache_size: float = 200

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.sparse = self.kernel != "precomputed"
        return tags

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_model"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "dual_coef_" in state:
            self._prepare()

    @property
    def coef_(self) -> Matrix:
        """The weight of each feature, for the linear kernel."""
        if self.kernel != "linear":
            raise AttributeError("coef_ is only available when using a linear kernel")
        check_is_fitted(self)
        weights = self._machine_coefficients() @ self.support_vectors_
        return csr_matrix(weights) if issparse(self.support_vectors_) else weights

    def _checked_for_fit(self, rows: Matrix) -> Matrix:
        self._forget()
        return validate_data(self, rows, **ROWS)

    def _forget(self) -> None:
        """Drops the old model, so that a fit that fails cannot leave it under new classes or a new kernel."""
        for name in ("_model", "dual_coef_", "_learner", "_calibrated"):
            self.__dict__.pop(name, None)

    def _number(self, name: str) -> float:
        value = getattr(self, name)
        if not isinstance(value, Real) or not math.isfinite(value):
            raise self._invalid(name, "a finite number")
        return float(value)

    def _count(self, name: str, least: int = 0) -> int:
        value = getattr(self, name)
        if not isinstance(value, Integral) or int(value) < least:
            raise self._invalid(name, f"an integer of at least {least}")
        return int(value)

    def _optional_count(self, name: str) -> int | None:
        return None if getattr(self, name) is None else self._count(name, 1)

    def _choice(self, name: str, *choices: str) -> str:
        value = getattr(self, name)
        if not isinstance(value, str) or value not in choices:
            raise self._invalid(name, f"one of {', '.join(map(repr, choices))}")
        return value

    def _invalid(self, name: str, expected: str) -> ValueError:
        found = getattr(self, name)
        return ValueError(f"The {name!r} parameter of {type(self).__name__} must be {expected}. Got {found!r} instead.")

    def _choose_kernel(self, rows: Matrix, variance: float | None = None) -> None:
        """Fixes the kernel for this fit. `variance` stands in for that of `rows`, where they are only a part."""
        kind = self._choice("kernel", "linear", "poly", "rbf", "sigmoid")
        if not isinstance(self.gamma, str):
            self._gamma = self._number("gamma")
        elif self._choice("gamma", "scale", "auto") == "auto" or kind == "linear":
            self._gamma = 1.0 / rows.shape[1]
        else:
            with np.errstate(invalid="ignore", over="ignore"):
                variance = mean_and_variance(rows)[1] if variance is None else variance
            self._gamma = 1.0 / (rows.shape[1] * variance) if 0 < variance < math.inf else 1.0
        gamma, coef0, degree = self._gamma, self._number("coef0"), self._count("degree")
        kernels: dict[str, dict[str, Any]] = {
            "linear": {"type": "linear"},
            "poly": {"type": "polynomial", "gamma": gamma, "coef0": coef0, "degree": degree},
            "rbf": {"type": "rbf", "gamma": gamma},
            "sigmoid": {"type": "sigmoid", "gamma": gamma, "coef0": coef0},
        }
        self._kernel: dict[str, Any] | None = kernels[kind]

    def _job(self, **more: object) -> str:
        """The settings of a fit, as the extension reads them."""
        limit = self._count("max_iter", -1) if hasattr(self, "max_iter") else -1
        if self._number("cache_size") <= 0:
            raise self._invalid("cache_size", "above 0")
        settings = {"tolerance": self._number("tol"), "cache_mb": self._number("cache_size")}
        return json.dumps({"kernel": self._kernel, "max_steps": None if limit < 0 else limit, **settings, **more})

    def _weights(self, sample_weight: Any, rows: Matrix) -> Floats | None:
        if sample_weight is None:
            return None
        return np.ascontiguousarray(_check_sample_weight(sample_weight, rows, dtype=np.float64))

    def _keep(self, rows: Matrix, support: Indices, coefficients: Floats, intercepts: Any) -> None:
        """Stores a model whose vectors are the rows `support` of `rows`."""
        self.shape_fit_ = rows.shape
        self.support_: NDArray[np.integer[Any]] = support.astype(np.int32)
        self._store(np.empty((0, 0)) if self._kernel is None else rows[support], coefficients, intercepts)

    def _store(self, vectors: Matrix, coefficients: Floats, intercepts: Any) -> None:
        self.support_vectors_ = vectors.astype(np.float64, copy=False)
        self.dual_coef_ = csr_matrix(coefficients) if issparse(vectors) else coefficients
        self.intercept_ = np.array(intercepts, dtype=np.float64, ndmin=1)
        self._prepare()

    def _note(self, reports: list[_native.Report]) -> None:
        """Stores how the solver ended, and warns if `max_iter` or rounding ended it."""
        self.n_iter_: Any = np.array([report.steps for report in reports])
        self.objective_ = sum(report.objective for report in reports)
        self.fit_status_ = int(not all(report.converged for report in reports))
        if getattr(self, "verbose", False):
            for report in reports:
                print(f"[svids] {report.steps} steps, objective {report.objective:.6f}, gap {report.gap:.3g}")
        if self.fit_status_:
            gap = max(report.gap for report in reports)
            message = f"Solver terminated early, with a gap of {gap:.3g}. Scale the features, or raise max_iter or tol."
            warnings.warn(message, ConvergenceWarning, stacklevel=3)

    def _prepare(self) -> None:
        """Lays the support vectors out for scoring."""
        self._model = None if self._kernel is None else self._make_model(json.dumps(self._kernel))

    def _make_model(self, kernel: str) -> _native.Model:
        vectors, coefficients = native_rows(self.support_vectors_), dense(self.dual_coef_)[0]
        return _native.Model.expansion(kernel, vectors, coefficients, self.intercept_[0])

    def _machine_coefficients(self) -> Matrix:
        """A row for each two-class machine, and a column for each support vector."""
        return dense(self.dual_coef_)

    def _scores(self, rows: Matrix) -> Floats:
        """A column for each machine."""
        checked = self._unseen(rows)
        assert self._model is not None
        return self._model.scores(checked)

    def _unseen(self, rows: Matrix) -> _native.Matrix:
        """Checks rows that are to be scored."""
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        # scikit-learn's checks take ten times as long as scoring one row, and a plain array needs none of them.
        plain = type(rows) is np.ndarray and rows.dtype in ROWS["dtype"] and rows.ndim == 2 and len(rows) > 0
        if not (plain and rows.shape[1] == self.n_features_in_ and not hasattr(self, "feature_names_in_")):
            rows = validate_data(self, rows, reset=False, **ROWS)
        return native_rows(rows)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")


@dataclass(kw_only=True, repr=False, eq=False)
class LibsvmMachine(KernelMachine):
    """Adds what scikit-learn's own SVMs take, such as a precomputed or callable kernel."""

    shrinking: bool = True
    verbose: bool | int = False
    max_iter: int = -1

    def _training_input(self, rows: Matrix) -> Matrix:
        """Checks `rows` and fixes the kernel. Without a kernel of the solver's own, the result is the Gram matrix."""
        if not callable(self.kernel) and self.kernel != "precomputed":
            rows = self._checked_for_fit(rows)
            self._choose_kernel(rows)
            return rows
        self._forget()
        self._kernel = None
        self._rows_fit = rows if callable(self.kernel) else None
        gram = self._gram(rows, reset=True)
        if gram.shape[0] != gram.shape[1]:
            raise ValueError(f"Precomputed matrix must be a square matrix. Input has the shape {gram.shape}.")
        return gram

    def _gram(self, rows: Matrix, *, reset: bool) -> Floats:
        if callable(self.kernel):
            return np.ascontiguousarray(dense(self.kernel(rows, self._rows_fit)))
        if issparse(rows):
            raise TypeError("Sparse precomputed kernels are not supported.")
        return np.asarray(validate_data(self, rows, reset=reset, dtype=np.float64, order="C"))

    def _scores(self, rows: Matrix) -> Floats:
        if not self.__sklearn_is_fitted__() or self._model is not None:
            return super()._scores(rows)
        similarities = self._gram(rows, reset=False)[:, self.support_]
        return np.asarray(similarities @ self._machine_coefficients().T + self.intercept_)
