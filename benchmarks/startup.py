"""The time to import, in a fresh interpreter."""

import os
import subprocess
import sys
import tempfile

from .timing import against, print_table

_CODE = "from time import perf_counter as now; start = now(); import {}; print(now() - start)"


def _import_time(module, env):
    return float(subprocess.check_output([sys.executable, "-c", _CODE.format(module)], env=env))


def run():
    modules = ["urlgate", "starlette.applications"]
    with tempfile.TemporaryDirectory() as cache:
        # Both from bytecode, as installed packages are. The first round writes it.
        env = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": cache}
        rounds = [[_import_time(module, env) for module in modules] for _ in range(15)]
    ours, theirs = map(min, zip(*rounds, strict=True))
    figures = f"{ours * 1e3:.1f} ms", f"{theirs * 1e3:.1f} ms", f"{ours / theirs:.2f}"
    header = [*(f"`import {module}`" for module in modules), "ratio", "goal"]
    print_table(header, [[*figures, against(ours / theirs, 0.5)]])
