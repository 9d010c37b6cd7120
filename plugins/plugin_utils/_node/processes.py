"""Read processes from /proc, and signal one only while it is still the process that was read."""

from __future__ import annotations

import errno
import os
import signal
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from . import pidfd


class ProcessId(NamedTuple):
    """The kernel reuses a pid, but not with the same start."""

    pid: int
    start: int


class Process(NamedTuple):
    id: ProcessId
    parent: int
    stopped: bool
    uid: int
    groups: frozenset[int]


def pids() -> Iterator[int]:
    return (int(name) for name in os.listdir("/proc") if name.isdigit())


def read_entry(pid: int, name: str) -> bytes:
    """Empty if the process has gone."""
    try:
        with open(f"/proc/{pid}/{name}", "rb", buffering=0) as entry:
            return entry.read()
    except (FileNotFoundError, ProcessLookupError):
        return b""


def read_process(pid: int, in_groups: frozenset[int] | None = None) -> Process | None:
    """None if it has gone, or has none of `in_groups`."""
    status = read_entry(pid, "status")
    groups = frozenset(map(int, _status_line(status, b"Groups")))
    if not status or (in_groups is not None and groups.isdisjoint(in_groups)):
        return None
    fields = read_entry(pid, "stat").rpartition(b") ")[2].split()  # a name may hold brackets
    if not fields:
        return None
    uid = int(_status_line(status, b"Uid")[0])
    return Process(ProcessId(pid, int(fields[19])), int(fields[1]), fields[0] == b"T", uid, groups)


def send(target: ProcessId, number: signal.Signals, group: int | None = None) -> None:
    """Checks the process after opening its pidfd, through which no later holder of the pid can be reached."""
    try:
        descriptor = pidfd.open_process(target.pid)
    except OSError as error:
        if error.errno in (errno.ESRCH, errno.EINVAL, errno.ENOENT):  # it has gone, or a thread has its number now
            return
        raise
    try:
        found = read_process(target.pid)
        if found and found.id == target and (group is None or group in found.groups):
            with suppress(ProcessLookupError):
                pidfd.send_signal(descriptor, number)
    finally:
        os.close(descriptor)


def _status_line(status: bytes, name: bytes) -> list[bytes]:
    return status.partition(b"\n%s:" % name)[2].partition(b"\n")[0].split()
