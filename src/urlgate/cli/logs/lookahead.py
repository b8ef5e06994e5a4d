"""Lines that can be looked at before they are taken."""

from collections import deque
from collections.abc import Iterator

from ..inputs import Line


class Lookahead(Iterator[Line]):
    def __init__(self, lines: Iterator[Line]) -> None:
        self._lines = lines
        self._ahead: deque[Line] = deque()

    def __next__(self) -> Line:
        return self._ahead.popleft() if self._ahead else next(self._lines)

    def put_back(self, line: Line) -> None:
        self._ahead.appendleft(line)

    def peek(self, most: int) -> Iterator[Line]:
        """The next lines, up to one that is too long to hold. It reads only as far as asked."""
        for index in range(most):
            if index == len(self._ahead):
                if (line := next(self._lines, None)) is None:
                    return
                self._ahead.append(line)
            if self._ahead[index].unfinished:
                return
            yield self._ahead[index]
