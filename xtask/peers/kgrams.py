"""Times reading UNM's archives and counting k-grams with `CountVectorizer`. Usage: kgrams.py K FOLDER..."""

import gzip
import sys
import tarfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from harness import report, timed
from sklearn.feature_extraction.text import CountVectorizer


def logs(path: Path) -> Iterator[bytes]:
    """The content of a file, or of each member of an archive."""
    if not tarfile.is_tarfile(path):
        yield gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        return
    with tarfile.open(path) as archive:
        for member in archive:
            if content := archive.extractfile(member):
                yield gzip.decompress(content.read()) if member.name.endswith(".gz") else content.read()


def traces(log: bytes) -> Iterable[list[bytes]]:
    """The calls of each process."""
    words = log.split()
    processes: dict[bytes, list[bytes]] = defaultdict(list)
    for pid, call in zip(words[::2], words[1::2], strict=True):
        processes[pid].append(call)
    return processes.values()


def featurise(k: int, folders: Iterable[str]) -> Any:
    def grams(calls: list[bytes]) -> Iterable[tuple[bytes, ...]]:
        # Tuples are faster than the joined strings of `ngram_range`.
        return zip(*(calls[start:] for start in range(min(k, len(calls)))), strict=False)

    files = [path for folder in folders for path in Path(folder).rglob("*") if path.is_file()]
    documents = (trace for path in files for log in logs(path) for trace in traces(log))
    return CountVectorizer(analyzer=grams).fit_transform(documents)


def main(k: str, *folders: str) -> None:
    seconds, counts = timed(lambda: featurise(int(k), folders))
    report(seconds, traces=counts.shape[0], columns=counts.shape[1], count=counts.sum())


if __name__ == "__main__":
    main(*sys.argv[1:])
