"""Passes made in this process on a real cell, through a runner and a disk that fail at a chosen step."""

import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

from plugins.module_utils._core.errors import GridwardenError
from plugins.module_utils._core.gridengine.process import Reply
from plugins.module_utils._core.store import journal
from plugins.module_utils._core.store.folder import StateFolder

from .product import site_of

FAILS, HANGS, LATE, DISK_FULL, KILLED = FAULTS = ("fails", "hangs", "late", "disk full", "killed")


class Killed(BaseException):
    pass


def changes_cell(argv):
    command, switch = Path(argv[0]).name, "".join(argv[1:2])
    if command == "qconf":
        return not switch.startswith("-s")
    return command in ("qmod", "qhold", "qrls", "qdel") or (command == "qalter" and switch != "-w")


class Faults:
    """A step is a command that changes the cell, the first read after a change, or a write to the state folder."""

    def __init__(self, cluster, monkeypatch):
        self._cluster, self._late, self._fault = cluster, [], None
        self._real_runner = site_of(cluster).engine._runner
        self.struck = False
        monkeypatch.setattr(type(site_of(cluster).cell), "is_acting_here", lambda _cell: True)
        write, append = StateFolder.write, journal.append
        monkeypatch.setattr(StateFolder, "write", lambda *given, **more: self._disk() or write(*given, **more))
        monkeypatch.setattr(journal, "append", lambda *given: (given[2] and self._disk()) or append(*given))

    def run(self, make_pass, fault=None, step=0, seconds_later=0):
        """`make_pass(site)` with `fault` at `step`, which is a number or a test of a command line.

        Commands that were late in the pass before take effect once this one has read the cell.
        """
        self._fault, self._step, self._steps, self._reading = fault, step, 0, False
        self._due, self._late, self.struck = self._late, [], False
        site = site_of(self._cluster)
        site.engine._runner, site.clock = self._start, lambda: time.time() + seconds_later
        try:
            with suppress(Killed, *[GridwardenError] if fault else ()):
                return make_pass(site)
        finally:
            self._fault = None
            self._catch_up()
        return None

    def _strikes(self, argv=()):
        self._steps += 1
        if not self.struck and (self._step(argv) if callable(self._step) else self._steps == self._step):
            self.struck = True
            if self._fault == KILLED:
                raise Killed
            return True
        return False

    def _disk(self):
        if self._fault in (DISK_FULL, KILLED) and (self._strikes() or self.struck):
            raise GridwardenError("No space left on device")

    def _start(self, argv, environment):
        writes = changes_cell(argv)
        counts = writes or (not self._reading and self._fault != LATE)
        self._reading = not writes
        if writes:
            self._catch_up()
        if not (counts and self._fault not in (None, DISK_FULL) and self._strikes(argv)):
            return self._real_runner(argv, environment)
        if self._fault == FAILS:
            return _answering(Reply(1, b"", b"error: it went wrong"))
        if self._fault == LATE:
            self._late.append(([argv[0], *map(self._kept, argv[1:])], environment))
            return _answering(Reply(0, b"", b""))
        self._real_runner(argv, environment).finish(60)
        return SimpleNamespace(finish=_time_out, cancel=lambda: None)

    def _kept(self, argument):
        """qconf's input files last only as long as the call."""
        if argument.startswith(tempfile.gettempdir()) and Path(argument).is_file():
            return shutil.copy(argument, tempfile.mkdtemp(dir=self._cluster.folder))
        return argument

    def _catch_up(self):
        while self._due:
            self._real_runner(*self._due.pop()).finish(60)


def _answering(reply):
    return SimpleNamespace(finish=lambda *_arguments: reply, cancel=lambda: None)


def _time_out(*_arguments):
    raise TimeoutError
