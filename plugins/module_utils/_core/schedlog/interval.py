"""Find the last complete scheduling interval in a schedule log, from its end.

The marker opens a run in SGE and closes one in newer OCS. What lies between two markers is complete in all.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import NamedTuple

MARKER = b"::::::::"
MAX_INTERVAL = 256 * 2**20
_BLOCK = 2**16
_LINE_END = 2  # room for CRLF


class Span(NamedTuple):
    start: int
    end: int


class TooLongError(ValueError):
    pass


def last_interval(descriptor: int) -> Span | None:
    size = os.fstat(descriptor).st_size
    markers = _markers_backwards(descriptor, size)
    closing, opening = next(markers, None), next(markers, None)
    return Span(opening[1], closing[0]) if closing and opening else None


def read_span(descriptor: int, span: Span) -> Iterator[bytes]:
    for at in range(span.start, span.end, _BLOCK):
        wanted = min(_BLOCK, span.end - at)
        block = os.pread(descriptor, wanted, at)
        if len(block) < wanted:
            raise OSError("the schedule log was truncated while it was being read")
        yield block


def _markers_backwards(descriptor: int, size: int) -> Iterator[tuple[int, int]]:
    """The start and end of each whole marker line."""
    end = last = size
    while end > 0:
        if last - end > MAX_INTERVAL:
            raise TooLongError
        start = max(0, end - _BLOCK)
        before = min(start, 3)  # to see the line break, or a byte order mark, ahead of a marker
        block = os.pread(descriptor, before + end - start + len(MARKER) + _LINE_END, start - before)
        at = before + end - start + len(MARKER) - 1
        while (found := block.rfind(MARKER, before, at)) >= 0:
            position = start - before + found
            begins_line = block[found - 1 : found] == b"\n" or position == 0 or block[:found] == b"\xef\xbb\xbf"
            ending = block[found + len(MARKER) :][:_LINE_END]
            if begins_line and (ending[:1] == b"\n" or ending == b"\r\n"):
                last = position
                yield position, position + len(MARKER) + ending.index(b"\n") + 1
            at = found + len(MARKER) - 1
        end = start
