"""The time and memory of `urlgate audit`, on logs in which every target is distinct."""

import subprocess
import sys
import tempfile
from itertools import cycle, islice
from time import perf_counter

from . import traffic
from .timing import print_table

_LINE = '192.0.2.1 - - [17/May/2015:10:05:03 +0000] "GET /{}{} HTTP/1.1" 200 5 "-" "-"\n'
# Measured from a small parent, since a child's peak starts at its parent's size.
_MEASURE = """
import resource, subprocess, sys
subprocess.run([sys.executable, "-m", "urlgate", "audit", sys.argv[1]], stdout=-3, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
_BYTES_PER_UNIT = 1 if sys.platform == "darwin" else 1024


def _audit(lines):
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as log:
        targets = islice(cycle(traffic.log_targets()), lines)
        log.writelines(_LINE.format(number, target) for number, target in enumerate(targets))
        log.flush()
        started = perf_counter()
        peak = int(subprocess.check_output([sys.executable, "-c", _MEASURE, log.name]))
        return perf_counter() - started, peak * _BYTES_PER_UNIT


def run():
    results = {lines: _audit(lines) for lines in (100_000, 1_000_000)}
    first = results[100_000][0]
    rows = [
        [f"{lines:,}", f"{seconds:.1f} s", f"{seconds / first:.1f}", f"{peak / 1e6:.0f} MB"]
        for lines, (seconds, peak) in results.items()
    ]
    print_table(["lines", "time", "ratio", "peak memory"], rows)
