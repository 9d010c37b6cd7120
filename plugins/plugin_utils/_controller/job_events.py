"""Hear of job starts and ends from `qevent -ts`, which needs no scheduler setting."""

from __future__ import annotations

import ctypes
import os
import signal
import subprocess
import time

from ...module_utils._core.errors import GridwardenError
from ...module_utils._core.gridengine.client import GridEngine

_RETRY_SECONDS = 5
_SILENCE_SECONDS = 60  # it prints a line every few seconds while it is connected
_PR_SET_PDEATHSIG = 1
_EVENTS = (b"JOB_START", b"JOB_FINISH", b"JOB_DEL")


class JobEvents:
    def __init__(self, engine: GridEngine) -> None:
        self._engine = engine
        self._process: subprocess.Popen[bytes] | None = None
        self._next_try = 0.0
        self._last_heard = 0.0
        self._tail = b""

    @property
    def wakeup_fd(self) -> int | None:
        return self._process.stdout.fileno() if self._process and self._process.stdout else None

    def keep_running(self) -> None:
        now = time.monotonic()
        if self._process and now - self._last_heard > _SILENCE_SECONDS:
            self.close()
        if self._process or now < self._next_try:
            return
        self._next_try, self._last_heard = now + _RETRY_SECONDS, now
        prctl = ctypes.CDLL(None).prctl
        try:
            self._process = subprocess.Popen(
                [self._engine.locate("qevent"), "-ts"],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=self._engine.environment,
                cwd="/proc",  # it drops qevent.pid where it starts, and does without where it cannot
                start_new_session=True,
                preexec_fn=lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGKILL),  # noqa: PLW1509  # it takes no lock
            )
        except (GridwardenError, OSError):
            self._process = None  # polling is the backstop

    def read(self) -> bool:
        """Call when the wakeup_fd is readable. Returns whether a job started or ended."""
        data = os.read(self.wakeup_fd, 65536) if self.wakeup_fd is not None else b""
        if not data:
            self.close()
        self._last_heard = time.monotonic()
        lines, _break, self._tail = (self._tail[:200] + data).rpartition(b"\n")
        return any(event in lines for event in _EVENTS)

    def close(self) -> None:
        if self._process:
            with self._process:
                self._process.kill()
            self._process = None
