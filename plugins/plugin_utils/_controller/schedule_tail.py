"""Follow the schedule log through rotation, truncation and half-written lines."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ...module_utils._core.schedlog.interval import MARKER
from ...module_utils._core.schedlog.records import Booking, Dispatch, bookings_on, dispatches
from .. import _inotify

_MAX_BACKLOG = 16 * 2**20  # older lines are of no use: any pass sees what they started
_MAX_LINE = 4096


class News(NamedTuple):
    dispatches: list[Dispatch]
    marker: bool


class ScheduleTail:
    """`wakeup_fd` becomes readable when the log's folder changes. It is None where inotify is not to be had."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.wakeup_fd = _watch(path.parent)
        self._file: int | None = None
        self._offset = 0
        self._unfinished = b""
        self._run: list[bytes] = []  # the lines of the scheduling run that is under way
        self._run_size = 0
        self._last_dispatching_run = self._run
        self._reopen()
        if self._file is not None:
            self._offset = os.fstat(self._file).st_size

    def read(self) -> News:
        if self.wakeup_fd is not None:
            with suppress(BlockingIOError):
                os.read(self.wakeup_fd, 65536)
        data = self._new_lines()
        if self._reopen():
            data += self._new_lines()
        started = []
        for markers, lines in enumerate(data.split(MARKER) if data else ()):
            if markers or self._run_size > _MAX_BACKLOG:
                self._run, self._run_size = [], 0
            self._run.append(lines)
            self._run_size += len(lines)
            if found := dispatches(lines):
                started += found
                self._last_dispatching_run = self._run
        return News(started, MARKER in data)

    def bookings_on(self, hosts: Iterable[str]) -> list[Booking]:
        """By the last run that dispatched something. It lacks the lines from before the log was followed."""
        return bookings_on(b"".join(self._last_dispatching_run), hosts)

    def close(self) -> None:
        for descriptor in (self._file, self.wakeup_fd):
            if descriptor is not None:
                os.close(descriptor)

    def _reopen(self) -> bool:
        try:
            if self._file is not None and os.path.samestat(os.fstat(self._file), self.path.stat()):
                return False
            fresh = os.open(self.path, os.O_RDONLY | os.O_NONBLOCK)
        except OSError:
            return False
        if self._file is not None:
            os.close(self._file)
        self._file, self._offset, self._unfinished = fresh, 0, b""
        return True

    def _new_lines(self) -> bytes:
        if self._file is None:
            return b""
        try:
            size = os.fstat(self._file).st_size
            if not 0 <= size - self._offset <= _MAX_BACKLOG:
                self._offset, self._unfinished = max(0, size - _MAX_BACKLOG), b""
            data = os.pread(self._file, size - self._offset, self._offset)
        except OSError:  # a stale NFS handle
            os.close(self._file)
            self._file = None
            return b""
        self._offset += len(data)
        lines, line_break, rest = (self._unfinished + data).rpartition(b"\n")
        self._unfinished = rest[:_MAX_LINE]
        return lines + line_break


def _watch(folder: Path) -> int | None:
    descriptor = _inotify.open_inotify()
    if descriptor is None or _inotify.watch(
        descriptor, folder, _inotify.MODIFIED | _inotify.MOVED_IN | _inotify.CREATED
    ):
        return descriptor
    os.close(descriptor)
    return None
