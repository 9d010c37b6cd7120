"""Run commands with no shell, a time limit and a size limit.

AnsibleModule.run_command has no time limit and runs one command at a time, so the modules use this too.
"""

from __future__ import annotations

import contextlib
import os
import select
import signal
import time
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, Protocol

from ..errors import GridwardenError

MAX_OUTPUT = 512 * 2**20
_MEANWHILE_EVERY = 0.01


class Reply(NamedTuple):
    status: int
    out: bytes
    err: bytes

    @property
    def text(self) -> str:
        """Both streams, since Grid Engine's clients disagree on which one takes their messages."""
        return (self.out + self.err).decode(errors="replace")


class Started(Protocol):
    def finish(self, seconds: float, meanwhile: Callable[[], None]) -> Reply:
        """Wait for the reply, calling `meanwhile` often. Raises TimeoutError after `seconds`."""

    def cancel(self) -> None:
        """End the command, if it still runs."""


Runner = Callable[[Sequence[str], Mapping[str, str]], Started]


class Process:
    """A command that starts at once and works while its caller does something else."""

    def __init__(self, argv: Sequence[str], environment: Mapping[str, str]) -> None:
        self._name = argv[0]
        (out, out_end), (err, err_end) = os.pipe(), os.pipe()
        self._pipes = [out, err]
        self._pid = 0
        try:
            self._pid = os.posix_spawn(
                argv[0],
                list(argv),
                environment,
                file_actions=[
                    (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
                    (os.POSIX_SPAWN_DUP2, out_end, 1),
                    (os.POSIX_SPAWN_DUP2, err_end, 2),
                ],
                setpgroup=0,
            )
        except OSError as error:
            self.cancel()
            raise GridwardenError(f"Cannot run {argv[0]}: {error.strerror}. Check the installation.") from error
        finally:
            os.close(out_end)
            os.close(err_end)

    def finish(self, seconds: float, meanwhile: Callable[[], None] = lambda: None) -> Reply:
        deadline = time.monotonic() + seconds
        try:
            out, err = self._drain(deadline, meanwhile)
            while True:
                ended, status = os.waitpid(self._pid, os.WNOHANG)
                if ended:
                    self._pid = 0
                    return Reply(os.waitstatus_to_exitcode(status), out, err)
                if time.monotonic() > deadline:
                    raise TimeoutError
                time.sleep(0.0002)
        finally:
            self.cancel()

    def cancel(self) -> None:
        if self._pid:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self._pid, signal.SIGKILL)
            os.waitpid(self._pid, 0)
            self._pid = 0
        while self._pipes:
            os.close(self._pipes.pop())

    def _drain(self, deadline: float, meanwhile: Callable[[], None]) -> list[bytes]:
        chunks: dict[int, list[bytes]] = {pipe: [] for pipe in self._pipes}
        poller = select.poll()
        for pipe in self._pipes:
            poller.register(pipe, select.POLLIN)
        still_open, size = len(self._pipes), 0
        while still_open:
            left = deadline - time.monotonic()
            if left <= 0:
                raise TimeoutError
            meanwhile()
            for pipe, _event in poller.poll(min(left, _MEANWHILE_EVERY) * 1000):
                chunk = os.read(pipe, 65536)
                chunks[pipe].append(chunk)
                size += len(chunk)
                if not chunk:
                    poller.unregister(pipe)
                    still_open -= 1
            if size > MAX_OUTPUT:
                raise GridwardenError(f"{self._name} printed more than the limit of {MAX_OUTPUT >> 20} MiB.")
        return [b"".join(pieces) for pieces in chunks.values()]
