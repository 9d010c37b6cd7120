"""Call Grid Engine's commands for one cell, and turn their failures into advice."""

from __future__ import annotations

import copy
import os
import shutil
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from ..cluster.names import printable
from ..errors import AbortedError, GridwardenError
from .cell import Cell
from .document import chunked
from .process import Reply, Runner, Started

Item = TypeVar("Item")

_AT_ONCE = 4
_QMASTER_AWAY = ("unable to contact qmaster", "unable to send message to qmaster", "commlib error", "failed receiving")


def batches(items: Sequence[Item], size: int) -> Iterator[Sequence[Item]]:
    return (items[at : at + size] for at in range(0, len(items), size))


def failure(command: str, reply: Reply) -> GridwardenError:
    said = printable(" ".join((reply.err or reply.out).decode(errors="replace").split()))[:400]
    if any(sign in said for sign in _QMASTER_AWAY):
        return GridwardenError(f"{command} cannot reach the qmaster ({said}). Check that sge_qmaster is running.")
    return GridwardenError(
        f"{command} failed with status {reply.status}: {said or 'no message'}. Run it by hand as this user to see why."
    )


class Call:
    """A command under way. One that nobody waits for is ended."""

    def __init__(self, command: str, started: Started, engine: GridEngine) -> None:
        self._command, self._started, self._engine = command, started, engine
        self._reply: Reply | None = None
        weakref.finalize(self, started.cancel)

    def reply(self) -> Reply:
        try:
            self._reply = self._reply or self._started.finish(self._engine.timeout, self._engine.check_abort)
        except TimeoutError:
            raise GridwardenError(
                f"{self._command} timed out after {self._engine.timeout:g} s. "
                "Check the qmaster, or raise command_timeout."
            ) from None
        finally:
            self._engine.on_progress()
        return self._reply

    def output(self) -> bytes:
        reply = self.reply()
        if reply.status:
            raise failure(self._command, reply)
        return reply.out

    def chunks(self) -> Iterator[bytes]:
        """The output, for a parser. A large one takes long enough to be worth abandoning."""
        for chunk in chunked(self.output()):
            self._engine.check_abort()
            yield chunk

    def text(self) -> str:
        return self.output().decode(errors="replace")


class GridEngine:
    def __init__(self, cell: Cell, runner: Runner, timeout: float) -> None:
        self.cell = cell
        self.timeout = timeout
        self.environment = cell.environment()
        # The controller feeds its watchdog from here, so that a long pass is not taken for a hang.
        self.on_progress: Callable[[], None] = lambda: None
        self._runner = runner
        self._should_abort: Callable[[], bool] | None = None

    @contextmanager
    def giving_way(self, should_abort: Callable[[], bool] | None) -> Iterator[None]:
        """Abandon the commands within as soon as `should_abort` is true. Only for those that change nothing."""
        self._should_abort = should_abort
        try:
            yield
        finally:
            self._should_abort = None

    def for_another_thread(self) -> GridEngine:
        other = copy.copy(self)
        other.on_progress, other._should_abort = lambda: None, None
        return other

    def check_abort(self) -> None:
        if self._should_abort and self._should_abort():
            raise AbortedError

    def start(self, command: str, *arguments: str) -> Call:
        return self._start(command, *(self._qstat_options if command == "qstat" else ()), *arguments)

    def _start(self, command: str, *arguments: str) -> Call:
        return Call(command, self._runner([self.locate(command), *arguments], self.environment), self)

    def each(self, commands: Iterable[Sequence[str]]) -> Iterator[Call]:
        """Calls in order, with the next few already running."""
        ahead: list[Call] = []
        for command in commands:
            ahead.append(self.start(*command))
            if len(ahead) == _AT_ONCE:
                yield ahead.pop(0)
        yield from ahead

    def locate(self, command: str) -> str:
        """Prefer the cell's own binaries: Debian's wrappers on PATH cost ten times as much."""
        found = shutil.which(command, path=self._binaries) if self._binaries else shutil.which(command)
        if not found:
            where = self._binaries or f"{self.cell.root / 'bin'} or on PATH"
            raise GridwardenError(f"{command} not found in {where}. Install Grid Engine's clients, or check sge_root.")
        return found

    @cached_property
    def _qstat_options(self) -> tuple[str, ...]:
        """OCS 9.2 prints times in the qmaster's zone, not in ours, unless the client is told to do the work."""
        reply = self._start("qstat", "-help").reply()
        if reply.status and not reply.out:  # it needs the qmaster even for this
            raise failure("qstat", reply)
        return ("-ectx", "client") if b"-ectx" in reply.out else ()

    @cached_property
    def _binaries(self) -> Path | None:
        folders = {os.path.realpath(path.parent) for path in self.cell.root.glob("bin/*/qstat")}
        if len(folders) < 2:
            return Path(folders.pop()) if folders else None
        script = str(self.cell.root / "util" / "arch")
        return self.cell.root / "bin" / Call(script, self._runner([script], self.environment), self).text().strip()
