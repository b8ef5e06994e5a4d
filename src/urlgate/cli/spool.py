"""Keeps requests for another pass, since a pipe can be read only once."""

import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import SpooledTemporaryFile
from typing import IO

from .logs import Entry
from .terminal import UsageError

_IN_MEMORY = 1 << 22


class Spool:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._count = 0

    def add(self, entry: Entry) -> None:
        try:
            pickle.dump(tuple(entry._replace(blind_spots=())), self._file)
        except OSError as error:
            raise UsageError(
                f"cannot write a temporary file: {error.strerror}; set TMPDIR to another folder"
            ) from None
        self._count += 1

    def __iter__(self) -> Iterator[Entry]:
        self._file.seek(0)
        return (Entry(*pickle.load(self._file)) for _ in range(self._count))


@contextmanager
def spooling() -> Iterator[Spool]:
    with SpooledTemporaryFile(_IN_MEMORY) as file:
        yield Spool(file)
