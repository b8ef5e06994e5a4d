"""The time and memory of `urlgate audit` on Combined logs."""

import os
import subprocess
import sys
import tempfile
from itertools import cycle, islice
from pathlib import Path

from examples.processes import ROOT

from . import traffic
from .timing import print_table

_ROUNDS = 4
_LINE = '192.0.2.1 - - [17/May/2015:10:05:03 +0000] "GET {} HTTP/1.1" 200 5 "-" "{}"\n'
_AGENT = "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0"
# Measured from a small parent, since a child's peak starts at its parent's size.
_MEASURE = """
import resource, subprocess, sys
subprocess.run([sys.executable, "-m", "urlgate", "audit", sys.argv[1]], stdout=-3, check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""
_BYTES_PER_UNIT = 1 if sys.platform == "darwin" else 1024


def _audit(log):
    """Processor seconds and peak bytes."""
    # An installed package is compiled already, as this one is after the first round.
    cache = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(log.parent / "cache")}
    env = {**os.environ, **cache, "PYTHONPATH": str(ROOT / "src")}
    seconds, peak = subprocess.check_output([sys.executable, "-c", _MEASURE, log], env=env).split()
    return float(seconds), int(peak) * _BYTES_PER_UNIT


def _row(name, lines, log):
    targets = islice(cycle(traffic.log_targets()), lines)
    if name == "all different":
        targets = (f"/{number}{target}" for number, target in enumerate(targets))
    with log.open("w", encoding="utf-8") as file:
        file.writelines(_LINE.format(target, _AGENT) for target in targets)
    seconds, peak = min(_audit(log) for _ in range(_ROUNDS))
    return [name, f"{lines:,}", f"{seconds:.1f} s", f"{peak / 1e6:.0f} MB"]


def run():
    with tempfile.TemporaryDirectory() as folder:
        rows = [
            _row(targets, lines, Path(folder, "access.log"))
            for targets in ("as logged", "all different")
            for lines in (100_000, 500_000)
        ]
    print_table(["targets", "lines", "processor time", "peak memory"], rows)
