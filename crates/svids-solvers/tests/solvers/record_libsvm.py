"""Prints libsvm.json: what LIBSVM (`pip install libsvm-official`) finds for the cases of libsvm.rs."""

import json

import numpy as np
from libsvm import svmutil

RBF = {"type": "rbf", "gamma": 0.5}
CASES = {
    "rbf": {"kernel": RBF, "c": 4.0},
    "nested": {"kernel": RBF, "c": 10.0, "rows": 6000},
    "linear": {"kernel": {"type": "linear"}, "c": 1.0},
    "polynomial": {"kernel": {"type": "polynomial", "gamma": 0.5, "coef0": 1.0, "degree": 3}, "c": 2.0},
    "sigmoid": {"kernel": {"type": "sigmoid", "gamma": 0.05, "coef0": -1.0}, "c": 2.0},
    "large C": {"kernel": RBF, "c": 1e5},
    "small C": {"kernel": RBF, "c": 1e-3},
    "unscaled rbf": {"kernel": {"type": "rbf", "gamma": 1e-3}, "c": 10.0, "unscaled": True},
    "unscaled linear": {"kernel": {"type": "linear"}, "c": 0.01, "unscaled": True},
    "class weights": {"kernel": RBF, "c": 1.0, "attack_weight": 7.0},
    "zero weights": {"kernel": RBF, "c": 4.0, "skip_every": 3},
    "opposite labels": {"kernel": RBF, "c": 100.0, "contradicted": 50},
    "one-row class": {"kernel": RBF, "c": 10.0, "lone_attack": True},
    "nu-svc": {"kernel": RBF, "nu": 0.4},
    "one-class": {"kernel": RBF, "nu": 0.1, "one_class": True},
}


def data(case: dict) -> tuple[np.ndarray, np.ndarray]:
    """The case's rows and labels, by the formulas that libsvm.rs uses."""
    row = np.arange(case.get("rows", 400))[:, None]
    x = ((row * row * np.array([31, 57, 83, 101]) + row * np.array([7919, 104729, 1299709, 611953])) % 8191) / 4096 - 1
    y = np.where(x[:, 0] + x[:, 1] * x[:, 2] + (row[:, 0] % 7 - 3) / 8 > 0.25, 1, -1)
    if case.get("lone_attack"):
        y = np.where(row[:, 0] == 5, 1, -1)
    if case.get("unscaled"):
        x = x * np.array([1, 16, 128, 2]) + np.array([0, 0, 256, 64])
    again = case.get("contradicted", 0)
    x, y = np.vstack([x, x[:again]]), np.concatenate([y, -y[:again]])
    kept = (np.arange(len(y)) + 1) % case.get("skip_every", len(y) + 1) != 0
    return x[kept], y[kept]


def record(case: dict) -> dict:
    """The objective in f64, and the scores of the first rows with attack or outlier as positive."""
    x, y = data(case)
    kernel = {"gamma": 1.0, "coef0": 0.0, "degree": 3} | case["kernel"]
    kind = ["linear", "polynomial", "rbf", "sigmoid"].index(kernel["type"])
    machine = 2 if case.get("one_class") else int("nu" in case)
    options = f"-q -e 1e-6 -s {machine} -t {kind} -g {kernel['gamma']} -r {kernel['coef0']} -d {kernel['degree']}"
    options += f" -c {case.get('c', 1)} -n {case.get('nu', 0.5)} -w1 {case.get('attack_weight', 1)}"
    model = svmutil.svm_train(y.tolist(), x.tolist(), options)
    vectors, alpha = x[np.array(model.get_sv_indices()) - 1], np.array(model.get_sv_coef())[:, 0]
    dots = vectors @ vectors.T
    inner = kernel["gamma"] * dots + kernel["coef0"]
    distances = np.diag(dots)[:, None] + np.diag(dots) - 2 * dots
    gram = [dots, inner ** kernel["degree"], np.exp(-kernel["gamma"] * distances), np.tanh(inner)][kind]
    objective = alpha @ gram @ alpha / 2 - (np.abs(alpha).sum() if machine == 0 else 0)
    scores = np.array(svmutil.svm_predict([], x[:2].tolist(), model, "-q")[2])[:, 0] * (-1 if machine == 2 else 1)
    return case | {"objective": round(objective, 8), "scores": scores.round(5).tolist()}


print("{\n" + ",\n".join(f'  "{name}": {json.dumps(record(case))}' for name, case in CASES.items()) + "\n}")
