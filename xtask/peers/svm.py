"""Fits one SVM with a peer, or with the svids package, and reports the model for the harness to judge.

Usage: svm.py LIBRARY CACHE_MB TASK_JSON TRAIN_FOLDER [TEST_FOLDER]
"""

from __future__ import annotations

import itertools
import json
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from harness import load, report, svm_module, timed
from scipy.sparse import csr_matrix, issparse

#: Rows that are predicted one call at a time; the harness uses as many.
SINGLE_ROWS = 100


@dataclass
class Fitted:
    """A model in LIBSVM's layout, which scikit-learn shares."""

    seconds: float
    support: Any
    coefficients: Any
    counts: Any
    biases: Any
    #: Given rows, makes the call that predicts them, so that conversions stay outside the timing.
    predictor: Callable[[Any], Callable[[], object]]

    def machines(self) -> list[dict[str, Any]]:
        """The rows, coefficients and bias of each pair of classes."""
        if len(self.biases) == 1:
            return [self.machine(self.support, self.coefficients[0], self.biases[0])]
        spans = np.split(np.arange(len(self.support)), np.cumsum(self.counts)[:-1])
        return [
            self.machine(
                self.support[np.r_[spans[a], spans[b]]],
                np.r_[self.coefficients[b - 1, spans[a]], self.coefficients[a, spans[b]]],
                bias,
            )
            for (a, b), bias in zip(itertools.combinations(range(len(spans)), 2), self.biases, strict=True)
        ]

    @staticmethod
    def machine(rows: Any, coefficients: Any, bias: float) -> dict[str, Any]:
        used = coefficients != 0
        return {"rows": rows[used].tolist(), "coefficients": coefficients[used].tolist(), "bias": float(bias)}


def estimator(library: str, cache_mb: int, task: dict[str, Any]) -> Any:
    """The estimator that does `task`, from `sklearn`, `sklearnex` or `svids`."""
    ((formulation, value),) = task["formulation"].items()
    name, parameter = {"c": ("SVC", "C"), "nu": ("NuSVC", "nu"), "one-class": ("OneClassSVM", "nu")}[formulation]
    kernel = {"type": "precomputed"} if task["precomputed"] else dict(task["kernel"])
    kernel["kernel"] = kernel.pop("type").replace("polynomial", "poly")
    cache = {"cache_size": cache_mb} if cache_mb else {}
    calibration = {"probability": True} if task["probability"] else {}
    return getattr(svm_module(library), name)(**{parameter: value}, **kernel, **cache, **calibration)


def fit_estimator(model: Any, rows: Any, classes: Any) -> Fitted:
    seconds, _ = timed(lambda: model.fit(rows, classes))
    coefficients = model.dual_coef_.toarray() if issparse(model.dual_coef_) else model.dual_coef_
    support = model.support_.astype(np.int64).ravel()
    counts = np.bincount(classes[support])
    predict = model.predict_proba if getattr(model, "probability", None) is True else model.predict
    return Fitted(seconds, support, coefficients, counts, model.intercept_, lambda x: lambda: predict(x))


def fit_liblinear(task: dict[str, Any], rows: Any, classes: Any) -> Fitted:
    """`LinearSVC` keeps no dual coefficients, so it has no machines to judge."""
    from sklearn.svm import LinearSVC

    model = LinearSVC(C=task["formulation"]["c"], loss="hinge", random_state=0)
    seconds, _ = timed(lambda: model.fit(rows, classes))
    return Fitted(seconds, None, None, None, model.intercept_, lambda x: lambda: model.predict(x))


def as_input(task: dict[str, Any], rows: Any, training_rows: Any) -> Any:
    if task["precomputed"]:
        from sklearn.metrics.pairwise import rbf_kernel

        return rbf_kernel(rows.astype(np.float64), training_rows.astype(np.float64), task["kernel"]["gamma"])
    return rows.astype(np.float64) if task["float64"] else rows


def fit_libsvm(cache_mb: int, task: dict[str, Any], rows: Any, classes: Any) -> Fitted:
    from libsvm.svm import libsvm, svm_parameter, svm_problem
    from libsvm.svmutil import svm_train

    ((formulation, value),) = task["formulation"].items()
    kernel = task["kernel"]
    options = {"c": "-s 0 -c", "nu": "-s 1 -n", "one-class": "-s 2 -n"}[formulation] + f" {value} -m {cache_mb} -q"
    options += f" -t {['linear', 'polynomial', 'rbf', 'sigmoid'].index(kernel['type'])}"
    options += f" -g {kernel.get('gamma', 1)} -r {kernel.get('coef0', 0)} -d {kernel.get('degree', 3)}"
    problem, parameter = svm_problem(classes, csr_matrix(rows)), svm_parameter(options)
    seconds, model = timed(lambda: svm_train(problem, parameter))

    def predictor(test: Any) -> Callable[[], object]:
        nodes = svm_problem(np.zeros(test.shape[0]), csr_matrix(test))
        return lambda: [libsvm.svm_predict(model, nodes.x[row]) for row in range(nodes.l)]

    count = model.nr_class
    return Fitted(
        seconds,
        np.array(model.get_sv_indices()) - 1,
        np.array(model.get_sv_coef()).T,
        model.nSV[:count] if model.nSV else [],
        -np.array(model.rho[: count * (count - 1) // 2]),
        predictor,
    )


def main(library: str, cache_mb: str, task_json: str, train: str, test: str | None = None) -> None:
    task = json.loads(task_json)
    training_rows, classes = load(train)
    rows = as_input(task, training_rows, training_rows)
    if library == "libsvm":
        fitted = fit_libsvm(int(cache_mb), task, rows, classes)
    elif library == "liblinear":
        fitted = fit_liblinear(task, rows, classes)
    else:
        fitted = fit_estimator(estimator(library, int(cache_mb), task), rows, classes)
    figures: dict[str, float] = {"cache_MB": int(cache_mb)} if library == "libsvm" else {}
    if test is not None:
        unseen = as_input(task, load(test)[0], training_rows)
        figures["prediction_seconds"], _ = timed(fitted.predictor(unseen))
        calls = [fitted.predictor(unseen[row : row + 1]) for row in range(SINGLE_ROWS)]
        figures["one_row_seconds"] = timed(lambda: [call() for call in calls])[0] / SINGLE_ROWS
    report(fitted.seconds, None if fitted.support is None else fitted.machines(), **figures)


if __name__ == "__main__":
    main(*sys.argv[1:])
