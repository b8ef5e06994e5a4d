"""The progress bar, on a terminal only."""

import os
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import BinaryIO

from .terminal import is_terminal, printable

DELAY = 1
_LONG_RUN = 20_000


@contextmanager
def progress(source: BinaryIO, title: str, wanted: bool) -> Iterator[Callable[[int], object]]:
    """Gives a function to call with the number of lines read. It shows after a second."""
    if not (wanted and is_terminal(sys.stderr)):
        yield lambda lines: None
        return
    try:
        from tqdm import tqdm
    except ImportError:
        # Without the `cli` extra, a plain count.
        def count(lines: int) -> None:
            if lines >= _LONG_RUN:
                print(f"\r{lines:,} lines", end="", file=sys.stderr, flush=True)

        try:
            yield count
        finally:
            print("\r" + " " * 24 + "\r", end="", file=sys.stderr)
        return
    status = os.fstat(source.fileno())
    size = status.st_size if stat.S_ISREG(status.st_mode) else None
    unit = "B" if size else " lines"
    with tqdm(
        desc=printable(title), total=size, unit=unit, unit_scale=True, delay=DELAY, leave=False
    ) as bar:
        yield lambda lines: bar.update((source.tell() if size else lines) - bar.n)
