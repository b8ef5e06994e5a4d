"""Counts distinct values in bounded memory."""

from hashlib import blake2b

EXACT_UP_TO = 250_000


class Distinct:
    """Exact up to `limit`. Past it, it keeps a fair sample of the hashes, and scales that up."""

    def __init__(self, limit: int = EXACT_UP_TO) -> None:
        self._limit = limit
        self._hashes: set[int] = set()
        self._one_in = 1

    def add(self, value: bytes) -> None:
        hashed = int.from_bytes(blake2b(value, digest_size=7).digest())
        if hashed % self._one_in == 0:
            self._hashes.add(hashed)
            if len(self._hashes) > self._limit:
                self._one_in *= 2
                self._hashes = {kept for kept in self._hashes if kept % self._one_in == 0}

    @property
    def is_estimate(self) -> bool:
        return self._one_in > 1

    @property
    def count(self) -> int:
        return len(self._hashes) * self._one_in
