"""Times `GridSearchCV` over a library's SVC. Usage: search.py LIBRARY PLAN_JSON_FILE DATA_FOLDER"""

import json
import sys
from pathlib import Path

import numpy as np
from harness import load, report, svm_module, timed
from joblib import parallel_config
from sklearn.model_selection import GridSearchCV


def main(library: str, plan_file: str, data: str) -> None:
    plan = json.loads(Path(plan_file).read_text())
    rows, classes = load(data)
    folds = [(np.array(train), np.array(test)) for train, test in plan["folds"]]
    # Fits run side by side, except those of intelex, which uses every core in each.
    jobs = None if library == "sklearnex" else -1
    search = GridSearchCV(svm_module(library).SVC(), plan["grid"], cv=folds, n_jobs=jobs, refit=False)
    # Its fits release the GIL. Worker processes would escape both the memory count and the time limit.
    with parallel_config(backend="threading"):
        seconds, _ = timed(lambda: search.fit(rows, classes))
    report(seconds, best_accuracy=search.best_score_)


if __name__ == "__main__":
    main(*sys.argv[1:])
