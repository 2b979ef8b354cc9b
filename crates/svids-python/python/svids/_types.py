"""The types of the estimators' arguments and results."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

#: A NumPy array, a SciPy sparse matrix, a DataFrame or nested lists.
Matrix: TypeAlias = Any
Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]

KernelName: TypeAlias = Literal["linear", "poly", "rbf", "sigmoid"]
#: A kernel's name, `"precomputed"`, or a function from two sets of rows to their kernel matrix.
AnyKernel: TypeAlias = KernelName | Literal["precomputed"] | Callable[[Any, Any], Any]
Gamma: TypeAlias = float | Literal["scale", "auto"]
ClassWeight: TypeAlias = Mapping[Any, float] | Literal["balanced"] | None
RandomState: TypeAlias = int | np.random.RandomState | None
