"""What every peer script needs: the prepared data, a timer, and the report that `cargo xtask bench` reads."""

from __future__ import annotations

import json
import os
import statistics
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from scipy.sparse import csr_matrix

T = TypeVar("T")


def load(folder: str | Path) -> tuple[Any, Any]:
    """The rows and classes that the harness wrote to `folder`; the rows are `float32`, dense unless they are wide."""
    folder = Path(folder)
    rows, width = json.loads((folder / "shape").read_text())
    values = np.fromfile(folder / "values", dtype=np.float32)
    classes = np.fromfile(folder / "classes", dtype=np.uintp).astype(np.int32)
    if not (folder / "offsets").exists():
        return values.reshape(rows, width), classes
    columns = np.fromfile(folder / "columns", dtype=np.int32)
    offsets = np.fromfile(folder / "offsets", dtype=np.uintp).astype(np.int32)
    return csr_matrix((values, columns, offsets), shape=(rows, width)), classes


def svm_module(library: str) -> Any:
    """The module that has the estimators of `sklearn`, `sklearnex` or `svids`."""
    return import_module(library if library == "svids" else f"{library}.svm")


def timed(call: Callable[[], T]) -> tuple[float, T]:
    """Times `call`, repeating it while it is short, and returns the median with the last result."""
    budget = float(os.environ.get("SVIDS_BENCH_REPEAT", "0"))
    print("started", flush=True)
    times: list[float] = []
    spent = 0.0
    while True:
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
        if len(times) == 1:
            print("finished", flush=True)
        spent += times[-1]
        if spent >= budget:
            return statistics.median_low(times), result
        del result


def report(seconds: float, evidence: object = None, **figures: float) -> None:
    """Prints the result, which must be the last line. An underscore in a figure's name stands for a space."""
    named = {name.replace("_", " "): float(value) for name, value in figures.items()}
    print(json.dumps({"seconds": seconds, "figures": named, "evidence": evidence}))
