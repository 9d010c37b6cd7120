"""Keep every process of a task on this host stopped for as long as execd has the task as suspended."""

from __future__ import annotations

import logging
import os
import select
import time
from contextlib import suppress
from pathlib import Path

from ...module_utils._core.errors import GridwardenError
from .. import _inotify
from .._controller.service import Signals, notify, watchdog_period
from .run_folder import RunFolder
from .spool import Execd, Shepherd, Spool, UntrustedError, find_execd

_IDLE_SECONDS = 5.0
_SHEPHERD_SECONDS = 0.1  # Grid Engine goes first, so that what it can stop stays its own to continue
_FIRST_SEARCH_GAP, _LAST_SEARCH_GAP = 0.02, 2.0
_CLOCK_SKEW = 2  # between the qmaster, which dates a submission, and this host
log = logging.getLogger(__name__)


class Agent:
    def __init__(self, folder: RunFolder, spool: Path | None) -> None:
        self._folder, self._chosen_spool = folder, spool
        self._stopped = folder.stopped_processes()
        self._execd: Execd | None = None
        self._spool: Spool | None = None
        self._seen_running: set[str] = set()
        self._suspended_since: dict[str, float] = {}
        self._shepherds: dict[Shepherd, str] = {}
        self._next_search, self._search_gap = 0.0, _FIRST_SEARCH_GAP
        self._problems: set[str] = set()
        self._earlier_problems: set[str] = set()
        changes = _inotify.open_inotify()
        if changes is None:
            raise GridwardenError("Cannot use inotify. Raise fs.inotify.max_user_instances.")
        self._changes = changes

    def run(self) -> None:
        signals = Signals()
        notify("READY=1")
        while not signals.stop:
            seconds = min(self._step(), watchdog_period())
            notify("WATCHDOG=1")
            for descriptor in select.select([self._changes, signals.wakeup_fd], [], [], max(seconds, 0))[0]:
                with suppress(BlockingIOError):
                    os.read(descriptor, 65536)
                self._search_soon()  # a resume and a new suspension may both have passed since the last step

    def _step(self) -> float:
        """Returns the seconds until the next step is due."""
        self._earlier_problems, self._problems = self._problems, set()
        self._follow_execd()
        tasks = self._spool.tasks(self._report) if self._spool else {}
        now = time.monotonic()
        suspended = {name for name, is_suspended in tasks.items() if is_suspended}
        self._seen_running = (tasks.keys() - suspended) | (self._seen_running & suspended if self._execd else set())
        self._suspended_since = {
            name: self._suspended_since.get(name, now) for name in suspended if not self._may_have_missed_resume(name)
        }
        self._stopped.continue_all(but=self._suspended_since)
        due = self._stop_suspended(now)
        if self._execd and not self._problems:
            self._folder.show_alive(self._execd.spool)
        else:
            self._folder.show_not_working()
        return min(due - time.monotonic(), _IDLE_SECONDS)

    def _follow_execd(self) -> None:
        if self._execd and self._execd.is_running():
            return
        self._seen_running -= self._suspended_since.keys()
        self._execd = find_execd(self._chosen_spool)
        if self._execd:
            log.info("Following sge_execd in %s.", self._execd.spool)
            self._spool = Spool(self._execd.spool, self._watch)
        else:
            self._report("Waiting for sge_execd to start.")
        if self._spool:
            self._watch(self._spool.path)

    def _may_have_missed_resume(self, task: str) -> bool:
        """A resume that is sent while execd is down is lost, and the next execd still has the task as suspended."""
        if task in self._seen_running:
            return False
        since = self._execd.start + _CLOCK_SKEW if self._execd else float("inf")
        return all(shepherd.submitted <= since for shepherd in self._shepherds_of(task))

    def _stop_suspended(self, now: float) -> float:
        """Returns when to look again. Searches of /proc grow rarer while they find nothing."""
        shepherds, due = {}, float("inf")
        for task, since in self._suspended_since.items():
            for shepherd in self._shepherds_of(task):
                stop_at = since + shepherd.notify_seconds + _SHEPHERD_SECONDS
                if now >= stop_at:
                    shepherds[shepherd] = task
                else:
                    due = min(due, stop_at)
        if shepherds.keys() - self._shepherds.keys():
            self._search_soon()
        self._shepherds = shepherds
        if shepherds and now >= self._next_search:
            found = self._stopped.stop(shepherds)
            self._search_gap = _FIRST_SEARCH_GAP if found else min(2 * self._search_gap, _LAST_SEARCH_GAP)
            self._next_search = time.monotonic() + self._search_gap
        return min(due, self._next_search) if shepherds else due

    def _search_soon(self) -> None:
        self._next_search, self._search_gap = 0.0, _FIRST_SEARCH_GAP

    def _shepherds_of(self, task: str) -> list[Shepherd]:
        """A queue's own suspend_method is the administrator's choice of what a suspension does."""
        try:
            found = list(self._spool.shepherds(task)) if self._spool else []
        except UntrustedError as error:
            self._report(str(error))
            return []
        return [] if any(shepherd.has_suspend_method for shepherd in found) else found

    def _watch(self, folder: Path) -> None:
        events = _inotify.MOVED_IN | _inotify.CREATED | _inotify.DELETED
        if not _inotify.watch(self._changes, folder, events) and folder.exists():
            self._report(f"Cannot watch {folder}. Raise fs.inotify.max_user_watches.")

    def _report(self, problem: str) -> None:
        if problem not in self._earlier_problems | self._problems:
            log.warning("%s", problem)
        self._problems.add(problem)
