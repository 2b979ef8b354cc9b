"""Times one library's `GridSearchCV` over another's SVC.

Usage: search.py SEARCH_LIBRARY SVC_LIBRARY PLAN_JSON_FILE DATA_FOLDER
"""

import json
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
from harness import load, report, svm_module, timed
from joblib import parallel_config


def main(search_library: str, library: str, plan_file: str, data: str) -> None:
    plan = json.loads(Path(plan_file).read_text())
    rows, classes = load(data)
    folds = [(np.array(train), np.array(test)) for train, test in plan["folds"]]
    # Fits run side by side, except those of intelex, which uses every core in each.
    jobs = None if library == "sklearnex" else -1
    grid_search = import_module(f"{search_library}.model_selection").GridSearchCV
    search = grid_search(svm_module(library).SVC(), plan["grid"], cv=folds, n_jobs=jobs, refit=False)
    # Its fits release the GIL. Worker processes would escape both the memory count and the time limit.
    with parallel_config(backend="threading"):
        seconds, _ = timed(lambda: search.fit(rows, classes))
    report(seconds, best_accuracy=search.best_score_)


if __name__ == "__main__":
    main(*sys.argv[1:])
