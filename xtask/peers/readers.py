"""Times reading one format, and counts its records or calls. Usage: readers.py FORMAT PATH

No library reads the formats of traces, so those are split as a user's own script would, with no checks.
"""

from __future__ import annotations

import re
import sys
import zipfile
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from harness import report, timed

#: The process and the call on one line of a log.
CALLS = {
    "strace": rb"(?m)^(?P<pid>\d+) +(?P<call>\w+)\(",
    "auditd": rb"type=SYSCALL .*? syscall=(?P<call>\d+) .*? pid=(?P<pid>\d+)",
}
#: The lines that polars infers the types of the columns from.
INFERRED_FROM = 10_000


def table_reader(form: str, path: str) -> Callable[[], int]:
    import polars as pl

    if form == "zeek-json":
        return lambda: pl.read_ndjson(path, infer_schema_length=1000).height
    return lambda: (
        pl.read_csv(
            path,
            has_header=form == "csv",
            separator="\t" if form == "zeek" else ",",
            comment_prefix={"zeek": "#", "arff": "@"}.get(form),
            null_values="-" if form == "zeek" else None,
            infer_schema_length=INFERRED_FROM,
        ).height
    )


def log_calls(form: str, path: str) -> int:
    processes: dict[bytes, list[bytes]] = defaultdict(list)
    for match in re.finditer(CALLS[form], Path(path).read_bytes()):
        processes[match["pid"]].append(match["call"])
    return sum(map(len, processes.values()))


def archive_calls(path: str) -> int:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if re.search(r"_Master/.*\.txt$|/User\d+$", name)]
        return sum(map(len, [archive.read(name).split() for name in names]))


def reader(form: str, path: str) -> Callable[[], int]:
    if form == "libsvm":
        from sklearn.datasets import load_svmlight_file

        return lambda: len(load_svmlight_file(path)[1])
    if form in CALLS:
        return lambda: log_calls(form, path)
    return (lambda: archive_calls(path)) if path.endswith(".zip") else table_reader(form, path)


if __name__ == "__main__":
    seconds, count = timed(reader(*sys.argv[1:]))
    report(seconds, count=count)
