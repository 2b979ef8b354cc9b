"""The SVM tests that the installed scikit-learn ships, with our estimators in place of its own."""

import os
import re
import subprocess
import sys
from pathlib import Path

import sklearn


def test_only_the_listed_tests_fail(tmp_path: Path) -> None:
    root = Path(sklearn.__file__).parent
    files = [root / "svm" / "tests" / name for name in ("test_svm.py", "test_sparse.py")]
    # These are about LIBLINEAR, for which nothing here stands in.
    others = "not (linearsv or liblinear or linear_svm or lsvc or crammer or dual_auto)"
    options = ["-q", "-c", os.devnull, "--rootdir", root, "--confcutdir", root, "-p", "no:cacheprovider", "-k", others]
    path = os.pathsep.join([str(Path(__file__).parent), *sys.path])
    # A process of its own keeps the replaced classes from the other tests.
    ran = subprocess.run(
        [sys.executable, "-B", "-m", "pytest", "-p", "sklearn_plugin", "--tb=line", *options, *files],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": path},
        capture_output=True,
        text=True,
    )
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert int(re.findall(r"(\d+) passed", ran.stdout)[-1]) >= 200
