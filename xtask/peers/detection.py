"""Trains a scikit-learn learner and scores a test set. Usage: detection.py LEARNER TRAIN_FOLDER TEST_FOLDER

The evidence is each test row's score less the learner's own threshold, so that a positive one is an alert.
"""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from harness import load, report, timed
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    IsolationForest,
    RandomForestClassifier,
)
from sklearn.svm import SVC, OneClassSVM

Scorer = Callable[[Any], Any]

FALSE_ALARMS = 0.01
# LIBSVM's time grows with the square of the rows, so the SVMs learn from a sample.
SVM_ROWS = 20_000


def shuffled(count: int) -> Any:
    return np.random.default_rng(0).permutation(count)


def trees(model: Any, rows: Any, classes: Any) -> Scorer:
    model.fit(rows, classes)
    return lambda test: model.predict_proba(test)[:, 1] - 0.5


def svm(rows: Any, classes: Any) -> Scorer:
    sample = shuffled(len(classes))[:SVM_ROWS]
    model = SVC().fit(rows[sample], classes[sample])
    return lambda test: model.decision_function(test)


def of_normal(model: Any, rows: Any, classes: Any, most: int | None = None) -> Scorer:
    """Learns from the normal rows, but for a fifth of them, which set the threshold."""
    normal = np.flatnonzero(classes == 0)
    normal = normal[shuffled(len(normal))[:most]]
    held, learnt = np.split(normal, [len(normal) // 5])
    model.fit(rows[learnt])
    threshold = np.quantile(-model.score_samples(rows[held]), 1 - FALSE_ALARMS)
    return lambda test: -model.score_samples(test) - threshold


LEARNERS: dict[str, Callable[[Any, Any], Scorer]] = {
    "gradient boosting": lambda *data: trees(HistGradientBoostingClassifier(random_state=0), *data),
    "random forest": lambda *data: trees(RandomForestClassifier(random_state=0, n_jobs=-1), *data),
    "isolation forest": lambda rows, classes: of_normal(IsolationForest(random_state=0), rows, classes),
    "SVM": svm,
    "one-class SVM": lambda rows, classes: of_normal(OneClassSVM(nu=0.05), rows, classes, SVM_ROWS),
}


def main(learner: str, train: str, test: str) -> None:
    rows, classes = load(train)
    test_rows, _ = load(test)
    if test_rows.shape[1] > rows.shape[1]:
        # K-grams that training lacks have further sparse columns.
        rows.resize(rows.shape[0], test_rows.shape[1])
    seconds, scorer = timed(lambda: LEARNERS[learner](rows, classes))
    report(seconds, evidence=scorer(test_rows).tolist())


if __name__ == "__main__":
    main(*sys.argv[1:])
