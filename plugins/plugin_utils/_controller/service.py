"""Being a good daemon: one instance, a pidfile, signals and systemd's notices."""

from __future__ import annotations

import os
import signal
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ...module_utils._core.errors import BusyError, GridwardenError
from ...module_utils._core.store.files import open_shared, try_lock

_PROBE_SECONDS = 0.5  # whoever asks if a controller lives takes its lock for an instant


@contextmanager
def locked_pidfile(path: Path, remove: bool) -> Iterator[None]:
    descriptor = open_shared(path, os.O_RDWR)
    try:
        found = os.fstat(descriptor)
        if found.st_nlink > 1 or found.st_uid not in (0, os.geteuid(), path.parent.stat().st_uid):
            raise GridwardenError(f"{path} belongs to another user. Keep the pidfile in a folder such as /run.")
        if not try_lock(descriptor, _PROBE_SECONDS):
            other = os.pread(descriptor, 20, 0).decode(errors="replace").strip()
            raise BusyError(f"Another controller (pid {other}) is already running: it holds {path}.")
        try:
            with suppress(OSError):  # a full disk must not keep a controller from resuming guests
                os.ftruncate(descriptor, os.pwrite(descriptor, b"%d\n" % os.getpid(), 0))
            yield
        finally:
            if remove:
                with suppress(OSError):
                    path.unlink()
    finally:
        os.close(descriptor)


def notify(message: str) -> None:
    address = os.environ.get("NOTIFY_SOCKET")
    if address:
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
            systemd.sendto(message.encode(), socket.MSG_DONTWAIT, "\0" + address[1:] if address[0] == "@" else address)


def watchdog_period() -> float:
    """How often to report, which is four times within systemd's limit."""
    return int(os.environ.get("WATCHDOG_USEC") or 0) / 4e6 or float("inf")


class Signals:
    """Signals only set flags, so a pass is never left between its intent and its outcome."""

    def __init__(self) -> None:
        self.stop = self.reload = False
        self.wakeup_fd, self._ring = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.set_wakeup_fd(self._ring)
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, self._note)

    def wake(self) -> None:
        """Make `wakeup_fd` readable, from any thread."""
        with suppress(BlockingIOError):
            os.write(self._ring, b"\0")

    def _note(self, number: int, _frame: object) -> None:
        if number == signal.SIGHUP:
            self.reload = True
        else:
            self.stop = True
