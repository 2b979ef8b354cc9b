"""scikit-learn's layout of a one-against-one model, which has a row of `dual_coef_` for each rival of a class."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from scipy.sparse import csr_matrix

from ._base import Floats, Indices


def pack(machines: Sequence[tuple[Indices, Floats, float]], count: int) -> tuple[Indices, Indices, Floats, Floats]:
    """The support, its classes, `dual_coef_` and `intercept_` of the machines of each pair of `count` classes.

    A machine is its support rows, their coefficients and its bias, with the later class as the positive one.
    """
    pairs = list(combinations(range(count), 2))
    rows, values = (np.concatenate([machine[part] for machine in machines]) for part in (0, 1))
    first, second = np.repeat(pairs, [len(machine[0]) for machine in machines], axis=0).T
    own = first + (second - first) * (values > 0)
    rival = first + second - own
    stride = rows.max(initial=0) + 1
    keys, column = np.unique(own * stride + rows, return_inverse=True)
    # scikit-learn takes the later class as positive only when there are two.
    sign = 1.0 if count == 2 else -1.0
    coefficients = np.zeros((count - 1, len(keys)))
    coefficients[rival - (rival > own), column] = sign * values
    return keys % stride, keys // stride, coefficients, sign * np.array([machine[2] for machine in machines])


def unpack(coefficients: Floats, counts: Indices) -> csr_matrix:
    """`dual_coef_` with a row for each pair of classes."""
    count = len(counts)
    machine = np.zeros((count, count), dtype=np.intp)
    machine[np.triu_indices(count, 1)] = np.arange(count * (count - 1) // 2)
    slot, column = np.nonzero(coefficients)
    own = np.repeat(np.arange(count), counts)[column]
    entries = (coefficients[slot, column], ((machine + machine.T)[own, slot + (slot >= own)], column))
    return csr_matrix(entries, shape=(count * (count - 1) // 2, coefficients.shape[1]))
