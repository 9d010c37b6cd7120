"""The agent's own folder: its lock, its sign of life for the load sensor, and the list of what it has stopped."""

from __future__ import annotations

import os
import signal
import time
from pathlib import Path

from ...module_utils._core.errors import BusyError, GridwardenError, explained
from ...module_utils._core.store.files import open_shared, replace_file, try_lock
from .stopping import StoppedProcesses

_LOCK_SECONDS = 5  # the guard of a killed agent holds the lock until it has finished
_ALIVE_SECONDS = 20


class RunFolder:
    def __init__(self, path: Path) -> None:
        """Takes the lock, and keeps it until the process ends."""
        self._alive, self._stopped = path / "alive", path / "stopped.json"
        with explained("create", path):
            path.mkdir(mode=0o755, exist_ok=True)
        status = path.lstat()
        if status.st_uid != 0 or status.st_mode & 0o022:
            raise GridwardenError(f"{path} must be a folder that only root can write in.")
        if not try_lock(open_shared(path / "lock", os.O_RDWR), _LOCK_SECONDS):
            raise BusyError(f"Another agent is running: it holds {path / 'lock'}. Stop it first.")

    def stopped_processes(self) -> StoppedProcesses:
        return StoppedProcesses(self._stopped)

    def show_alive(self, spool: Path) -> None:
        """One line for the load sensor: the pid, the uptime until which the line holds, and the spool folder."""
        until = time.clock_gettime(time.CLOCK_BOOTTIME) + _ALIVE_SECONDS
        replace_file(self._alive, [b"%d %d %s\n" % (os.getpid(), until, bytes(spool))], mode=0o644, durable=False)

    def show_not_working(self) -> None:
        self._alive.unlink(missing_ok=True)

    def release(self) -> None:
        """Continue everything, since without the agent nobody would when its job is resumed."""
        self.show_not_working()
        self.stopped_processes().continue_all()

    def start_guard(self) -> None:
        """Leave a child that sleeps until this process ends, however it ends, and then releases."""
        ended, held_open = os.pipe()
        if os.fork():
            os.close(ended)
            return
        try:
            os.close(held_open)
            os.setsid()
            for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
                signal.signal(number, signal.SIG_IGN)
            os.read(ended, 1)
            self.release()
        finally:
            os._exit(0)
