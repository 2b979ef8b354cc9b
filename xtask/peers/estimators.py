"""Times one of the svids package's own estimators. Usage: estimators.py NAME PARAMETERS_JSON FOLDER"""

import json
import sys
from typing import Any

from harness import load, report, timed

import svids

#: The strategies start from the first of this many parts of the rows; the harness uses as many.
PARTS = 10


def main(name: str, parameters: str, folder: str) -> None:
    rows, classes = load(folder)
    first = len(classes) // PARTS
    if name == "DCTSVM":
        classes[first:] = -1

    def fit() -> Any:
        model = getattr(svids, name)(**json.loads(parameters))
        if name == "SISVM":
            return model.fit(rows[:first], classes[:first]).partial_fit(rows[first:], classes[first:])
        return model.fit(rows, classes)

    seconds, model = timed(fit)
    report(seconds, support_vectors=len(model.support_vectors_))


if __name__ == "__main__":
    main(*sys.argv[1:])
