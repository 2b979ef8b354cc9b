"""What scikit-learn's own SVMs have from LIBSVM: precomputed and callable kernels, and its model file."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from scipy.sparse import csr_matrix, issparse
from sklearn.utils.validation import assert_all_finite, check_is_fitted, validate_data

from . import _native
from ._arrays import dense, native_rows
from ._base import KernelMachine
from ._types import Floats, Matrix


@dataclass(kw_only=True, repr=False, eq=False)
class LibsvmMachine(KernelMachine):
    """An estimator that has a namesake in `sklearn.svm`."""

    #: The estimator's name in a model file.
    _svm_type: ClassVar[str]

    shrinking: bool = True
    verbose: bool | int = False
    max_iter: int = -1

    def save_libsvm(self, path: str | os.PathLike[str], *, zero_based: bool = False) -> None:
        """Writes a model file for `svm-predict`. Column 0 has the index 1 there, or 0 with `zero_based`."""
        check_is_fitted(self)
        if self._kernel is None:
            vectors = [[(0, int(row) + 1)] for row in self.support_]
        else:
            rows = csr_matrix(self.support_vectors_).sorted_indices()
            entries = list(zip((rows.indices + (not zero_based)).tolist(), rows.data.tolist(), strict=True))
            vectors = [entries[start:end] for start, end in zip(rows.indptr, rows.indptr[1:], strict=False)]
        fields = {"svm_type": self._svm_type, "kernel": self._kernel, "vectors": vectors, **self._file_fields()}
        Path(path).write_text(_native.write_libsvm(json.dumps(fields)), encoding="ascii")

    @classmethod
    def load_libsvm(cls, path: str | os.PathLike[str], *, n_features: int, zero_based: bool = False) -> Self:
        """A fitted estimator from a model file of `svm-train`.

        The file does not tell `n_features`, the width of the rows to score; for a precomputed kernel, that is the
        number of training rows. Nor does it tell `C`, `nu` or `support_`. A tied vote goes to the lowest label, where
        `svm-predict` takes the file's first.
        """
        try:
            fields = json.loads(_native.read_libsvm(Path(path).read_text(encoding="utf-8")))
            if fields["svm_type"] != cls._svm_type:
                raise ValueError(f"its svm_type is {fields['svm_type']}, and {cls.__name__}'s is {cls._svm_type}")
            estimator = cls()
            estimator._load(fields, n_features, zero_based)
        except ValueError as error:
            raise ValueError(f"{os.fspath(path)}: {error}") from None
        return estimator

    def _load(self, fields: dict[str, Any], width: int, zero_based: bool) -> None:
        self._kernel, self.n_features_in_ = fields["kernel"], width
        params = dict(self._kernel or {"type": "precomputed"})
        self.set_params(kernel=params.pop("type").replace("polynomial", "poly"), **params)
        indices, values = np.array([entry for vector in fields["vectors"] for entry in vector]).reshape(-1, 2).T
        columns = (values - 1 if self._kernel is None else indices - (not zero_based)).astype(np.intp)
        if np.any(columns < 0):
            raise ValueError("it has the index 0, which needs zero_based=True")
        if np.any(columns >= width):
            raise ValueError(f"it needs {columns.max() + 1} columns, and n_features is {width}")
        if self._kernel is None:
            self.support_, vectors = columns.astype(np.int32), np.empty((0, 0))
        else:
            offsets = np.cumsum([0, *map(len, fields["vectors"])])
            vectors = csr_matrix((values, columns, offsets), shape=(len(offsets) - 1, width))
        self._load_fields(fields, vectors)

    def _file_fields(self) -> dict[str, Any]:
        """The parts of a model file that depend on the type of model."""
        coefficients = dense(self.dual_coef_)[0].tolist()
        return {"labels": [], "counts": [], "rho": (-self.intercept_).tolist(), "coefficients": coefficients}

    def _load_fields(self, fields: dict[str, Any], vectors: Matrix) -> None:
        """The reverse of `_file_fields`."""
        self.n_support_ = np.array([len(fields["vectors"])], dtype=np.int32)
        self._store(vectors, np.array([fields["coefficients"]]), -fields["rho"][0])

    def _training_input(self, rows: Matrix) -> Matrix:
        """Checks `rows` and fixes the kernel. Without a kernel of the solver's own, the result is the Gram matrix."""
        if not callable(self.kernel) and self.kernel != "precomputed":
            rows = self._checked_for_fit(rows)
            self._choose_kernel(rows)
            return rows
        self._forget()
        self._kernel = None
        self._rows_fit: Matrix = rows if callable(self.kernel) else None
        gram = self._gram(rows, reset=True)
        if gram.shape[0] != gram.shape[1]:
            raise ValueError(f"Precomputed matrix must be a square matrix. Input has the shape {gram.shape}.")
        return gram

    def _gram(self, rows: Matrix, *, reset: bool) -> Floats:
        if callable(self.kernel):
            gram = np.ascontiguousarray(dense(self.kernel(rows, self._rows_fit)))
            expected = tuple(part.shape[0] if issparse(part) else len(part) for part in (rows, self._rows_fit))
            if gram.shape != expected:
                raise ValueError(f"The kernel gave a matrix of the shape {gram.shape}, not {expected}.")
            return gram
        if issparse(rows):
            raise TypeError("Sparse precomputed kernels are not supported.")
        # The values that count are checked where they are used.
        return np.asarray(validate_data(self, rows, reset=reset, dtype=np.float64, order="C", ensure_all_finite=False))

    def _unseen(self, rows: Matrix) -> _native.Matrix:
        if self.__sklearn_is_fitted__() and self._kernel is None:
            return native_rows(self._gram(rows, reset=False))
        return super()._unseen(rows)

    def _decide(self, rows: Matrix) -> Floats:
        if not self.__sklearn_is_fitted__() or self._kernel is not None:
            return super()._decide(rows)
        values = self._gram(rows, reset=False)[:, self.support_]
        assert_all_finite(values, input_name="X")
        return np.asarray(values @ self.dual_coef_[0] + self.intercept_[0])
