"""What an editor shows: the docstrings, and the types' complaints."""

import re
import subprocess
import sys
from pathlib import Path
from typing import Any

import pytest

import svids

NAMES = [name for name in svids.__all__ if hasattr(getattr(svids, name), "get_params")]


def entries(section: str) -> set[str]:
    return {name for names in re.findall(r"^\s*([\w, ]+) : ", section, re.MULTILINE) for name in names.split(", ")}


@pytest.mark.parametrize("name", NAMES)
def test_a_docstring_has_each_parameter_and_attribute(name: str, binary: Any) -> None:
    model = getattr(svids, name)(kernel="linear").fit(*binary)
    _, parameters, attributes = re.split(r"\n\s*(?:Parameters|Attributes)\n\s*-+\n", model.__doc__)
    assert entries(parameters) == set(model.get_params())
    assert entries(attributes) == {
        name for name in dir(model) if re.fullmatch(r"[a-z]\w*_", name) and hasattr(model, name)
    }


def test_mypy_catches_a_misspelt_keyword_or_choice(tmp_path: Path) -> None:
    pytest.importorskip("mypy")
    right = [f"svids.{name}(kernel='poly', gamma='auto').set_params(tol=0.1).fit([[0]], [0])" for name in NAMES]
    right += [
        "svids.SVC(kernel=lambda a, b: a, class_weight={1: 2}).score([[0]], [0])",
        "svids.SVC(kernel='precomputed')",
    ]
    wrong = [f"svids.{name}({argument})" for name in NAMES for argument in ("gama=1", "kernel='rfb'", "gamma='scal'")]
    wrong += ["svids.LASVM(kernel='precomputed')", "svids.SISVM(rule='kt')", "svids.SVC().predcit"]
    (tmp_path / "use.py").write_text("\n".join(["import svids", *right, *wrong]))
    command = [sys.executable, "-m", "mypy", "--ignore-missing-imports", "--follow-imports=silent", "use.py"]
    found = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    lines = {int(number) for number in re.findall(r"^use\.py:(\d+): error", found, re.MULTILINE)}
    assert lines == set(range(len(right) + 2, len(right) + len(wrong) + 2)), found
