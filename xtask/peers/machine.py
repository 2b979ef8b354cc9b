"""Prints one line on the processor and the peers' versions, for the benchmark record."""

import platform
import re
from importlib.metadata import distributions
from pathlib import Path

from joblib import cpu_count

PEERS = {"libsvm-official", "pandas", "polars", "scikit-learn", "scikit-learn-intelex"}

cpuinfo = Path("/proc/cpuinfo")
details = cpuinfo.read_text() if cpuinfo.exists() else ""
model = re.search(r"^model name\s*: (.*)$", details, re.MULTILINE)
vectors = " with AVX-512" if "avx512f" in details else " with AVX2" if "avx2" in details else ""
versions = sorted({f"{package.name} {package.version}" for package in distributions() if package.name in PEERS})
processor = model[1] if model else platform.machine()
print(f"{cpu_count()} cores of {processor}{vectors}, {platform.system()}; {', '.join(versions)}")
