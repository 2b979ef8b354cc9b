"""Trains a scikit-learn learner on each set and scores its test part. Usage: detection.py LEARNER FOLDER

FOLDER has a numbered folder for each set. The evidence is each set's scores, where a higher one is more suspicious.
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from harness import load, report, timed
from sklearn.covariance import LedoitWolf
from sklearn.ensemble import HistGradientBoostingClassifier, IsolationForest, RandomForestClassifier
from sklearn.neighbors import NearestNeighbors
from sklearn.svm import OneClassSVM

#: The one-class SVM's time grows with the square of the rows, so it learns from a sample of at most this many.
SVM_ROWS = 20_000


def trees(model: Any, rows: Any, classes: Any, test: Any) -> Any:
    return model.fit(rows, classes).predict_proba(test)[:, 1]


def neighbours(normal: Any, test: Any) -> Any:
    """The mean distance to the five nearest normal rows."""
    return NearestNeighbors(n_neighbors=5, n_jobs=-1).fit(normal).kneighbors(test)[0].mean(axis=1)


def one_class(normal: Any, test: Any) -> Any:
    sample = np.random.default_rng(0).permutation(normal.shape[0])[:SVM_ROWS]
    return -OneClassSVM(nu=0.05).fit(normal[sample]).score_samples(test)


LABELLED: dict[str, Callable[[Any, Any, Any], Any]] = {
    "gradient boosting": lambda *data: trees(HistGradientBoostingClassifier(random_state=0), *data),
    "random forest": lambda *data: trees(RandomForestClassifier(random_state=0, n_jobs=-1), *data),
}
NORMAL_ONLY: dict[str, Callable[[Any, Any], Any]] = {
    "isolation forest": lambda normal, test: -IsolationForest(random_state=0).fit(normal).score_samples(test),
    "5 nearest neighbours": neighbours,
    "one-class SVM": one_class,
    "Mahalanobis distance": lambda normal, test: LedoitWolf().fit(normal.astype(np.float64)).mahalanobis(test),
}


def read(folder: Path) -> tuple[Any, Any, Any]:
    """The training rows, their classes and the test rows."""
    rows, classes = load(folder / "train")
    test, _ = load(folder / "test")
    if test.shape[1] > rows.shape[1]:
        # K-grams that training lacks have further sparse columns.
        rows.resize(rows.shape[0], test.shape[1])
    return rows, classes, test


def scores(learner: str, rows: Any, classes: Any, test: Any) -> Any:
    if learner in LABELLED:
        return LABELLED[learner](rows, classes, test)
    return NORMAL_ONLY[learner](rows[classes == 0], test)


def main(learner: str, folder: str) -> None:
    sets = [read(path) for path in sorted(Path(folder).iterdir(), key=lambda path: int(path.name))]
    seconds, found = timed(lambda: [scores(learner, *data) for data in sets])
    report(seconds, evidence=[each.tolist() for each in found])


if __name__ == "__main__":
    main(*sys.argv[1:])
