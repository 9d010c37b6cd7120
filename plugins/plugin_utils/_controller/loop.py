"""The resident controller: sleep until something happens, then make a pass."""

from __future__ import annotations

import math
import os
import select
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from ...module_utils._core.cluster.names import HostNames, same_host
from ...module_utils._core.cluster.snapshot import Snapshot
from ...module_utils._core.errors import AbortedError, GridwardenError, PolicyError
from ...module_utils._core.passes import preempt
from ...module_utils._core.passes.site import Actor
from ...module_utils._core.preempt.ranks import GUEST, RanksAndCapacities
from ...module_utils._core.schedlog.records import Dispatch
from ...module_utils._core.store.status import presence_lock
from . import config as config_file
from .health import Health, log
from .job_events import JobEvents
from .schedule_tail import ScheduleTail
from .service import Signals, locked_pidfile, notify, watchdog_period
from .work import Work

_FIXED_AT_START = ("sge_root", "sge_cell", "state_dir", "pidfile")
_STARTING_PATIENCE = 2.0  # a STARTING line is the scheduler's intent, and may come to nothing
_POLL_WHILE_FROZEN = 1.0
_POLL_WHILE_IN_TRANSFER = 0.1
_POLL_SHARE, _DISPATCH_SHARE, _EVENT_SHARE = 0.1, 0.25, 0.5  # of the time, the most that passes may take for each cause
_DISPATCH_GIVES_WAY_FOR = 10.0  # or a stream of owners would keep that section from ever running
_MAX_BACKOFF = 15.0
_LOG_PAUSE = 0.002  # the scheduler writes line by line


def run(path: Path) -> None:
    signals = Signals()
    config = config_file.load(path)
    site = config.site()
    site.folder.create()
    with ExitStack() as held:
        held.enter_context(locked_pidfile(presence_lock(site.folder), remove=False))
        if config.pidfile:
            held.enter_context(locked_pidfile(Path(config.pidfile), remove=True))
        site.engine.on_progress = lambda: notify("WATCHDOG=1")
        loop = _Loop(path, Work(site, config, Health(site, path, "resident"), Actor.RESIDENT), signals)
        held.callback(loop.stop_listening)
        loop.run()


class _Loop:
    def __init__(self, path: Path, work: Work, signals: Signals) -> None:
        self._path, self._work, self._signals = path, work, signals
        self._events = JobEvents(work.site.engine)
        self._tail: ScheduleTail | None = None
        self._expected: dict[Dispatch, float] = {}  # owners' dispatches that the qmaster has not shown yet
        self._woken_at = 0.0
        self._due = self._rested = self._dispatch_due = 0.0
        self._failures = 0

    def run(self) -> None:
        self._work.health.write()
        notify("READY=1")
        log.info("Started, with %s.", self._path)
        while not self._signals.stop:
            notify("WATCHDOG=1")
            if self._signals.reload:
                self._reload()
            if time.monotonic() >= self._due:
                with suppress(AbortedError):  # hearing of the owner has made the next pass due
                    self._pass()
            self._listen(min(max(0, self._due - time.monotonic()), watchdog_period()))
        notify("STOPPING=1")
        self._work.stop()
        suspended = self._work.health.status["suspended_tasks"]
        if suspended:
            log.info("Stopped. %d tasks stay suspended until it runs again, or: gridwarden release", suspended)
        else:
            log.info("Stopped.")

    def stop_listening(self) -> None:
        self._events.close()
        if self._tail:
            self._tail.close()
        self._tail = None
        self._expected.clear()

    def _pass(self) -> None:
        work, started = self._work, time.monotonic()
        self._due = math.inf
        acting, urgent = work.is_acting(), bool(self._expected)
        if acting:
            self._start_listening()
            should_abort = None if urgent else self._owner_is_starting
            work.preempt(self._woken_at or work.site.clock(), self._expected_hosts(), should_abort)
            self._strike_off_dispatches()
            if not self._expected:
                work.publish()
        else:
            self.stop_listening()
        seconds = time.monotonic() - started
        self._failures = self._failures + 1 if acting and work.outcome is None else 0
        self._rested = time.monotonic() + seconds * (1 / _EVENT_SHARE - 1)
        more_to_read = self._due < math.inf
        self._due = min(time.monotonic() + self._pause(seconds), self._rested if more_to_read else math.inf)
        if acting and not self._expected:
            with suppress(AbortedError):
                self._dispatch_if_due()
        if not self._expected:
            self._woken_at = 0.0
            work.health.status["next_pass"] = work.site.clock() + self._due - time.monotonic()
            work.health.end_pass(seconds)

    def _dispatch_if_due(self) -> None:
        started = time.monotonic()
        if started >= self._dispatch_due:
            overdue = started > self._dispatch_due + _DISPATCH_GIVES_WAY_FOR
            self._work.dispatch(self._owner_is_starting, overdue)
            seconds = time.monotonic() - started
            self._dispatch_due = started + max(self._work.config.dispatch_interval, seconds / _DISPATCH_SHARE)
        if self._work.config.dispatch and not self._failures:
            self._due = min(self._due, self._dispatch_due)

    def _pause(self, last_pass: float) -> float:
        outcome, poll = self._work.outcome, self._work.config.poll_interval
        if self._failures:
            return min(_MAX_BACKOFF, 2.0 ** min(self._failures - 2, 10))
        if self._expected:
            return (time.monotonic() - max(self._expected.values())) / 8
        if outcome and outcome.plan.waiting:
            return _POLL_WHILE_IN_TRANSFER
        if outcome and outcome.plan.suspended_after(outcome.actions):
            poll = min(poll, _POLL_WHILE_FROZEN)
        return max(poll, min(last_pass * (1 / _POLL_SHARE - 1), 5 * poll))

    def _start_listening(self) -> None:
        config = self._work.config
        if not self._tail:
            named = config.schedlog and config.schedlog.src
            self._tail = ScheduleTail(Path(named or self._work.site.cell.common / "schedule"))
        if config.preempt and not self._failures:
            self._events.keep_running()

    def _listen(self, seconds: float) -> None:
        bells = [self._signals.wakeup_fd, self._events.wakeup_fd, self._tail.wakeup_fd if self._tail else None]
        rung = select.select([bell for bell in bells if bell is not None], [], [], seconds)[0]
        if self._signals.wakeup_fd in rung:
            os.read(self._signals.wakeup_fd, 4096)
        if self._events.wakeup_fd in rung and self._events.read():
            self._wake(self._rested)
        if not self._tail:
            return
        news = self._tail.read()
        if news.dispatches and self._work.config.preempt:
            self._note(news.dispatches)
        elif news.marker and self._failures:
            self._wake(self._rested)  # the scheduler runs, so the qmaster is back
        elif news.marker and not self._expected:
            self._work.publish()
        elif self._tail.wakeup_fd in rung:
            time.sleep(_LOG_PAUSE)

    def _note(self, dispatches: list[Dispatch]) -> None:
        policy = self._work.config.preempt
        if policy and dispatches:
            ranks = RanksAndCapacities(policy, Snapshot(0))
            owners = [item for item in dispatches if ranks.rank(item.queue) > GUEST]
            self._expected.update(dict.fromkeys(owners, time.monotonic()))
            self._wake(0 if owners else self._rested)

    def _owner_is_starting(self) -> bool:
        self._note(self._tail.read().dispatches if self._tail else [])
        return bool(self._expected)

    def _expected_hosts(self) -> set[str]:
        """The log and qhost can spell a host differently."""
        known = HostNames(self._work.outcome.plan.snapshot.hosts if self._expected and self._work.outcome else ())
        return {known.resolve(item.host) for item in self._expected}

    def _wake(self, not_before: float) -> None:
        self._woken_at = self._woken_at or self._work.site.clock()
        self._due = min(self._due, not_before)

    def _strike_off_dispatches(self) -> None:
        outcome, oldest = self._work.outcome, time.monotonic() - _STARTING_PATIENCE
        self._expected = {
            item: heard
            for item, heard in self._expected.items()
            if outcome and not outcome.released and heard > oldest and not _shows(outcome.plan.snapshot, item)
        }

    def _reload(self) -> None:
        self._signals.reload = False
        work = self._work
        notify(f"RELOADING=1\nMONOTONIC_USEC={time.monotonic_ns() // 1000}")
        try:
            config = config_file.load(self._path)
            for name in _FIXED_AT_START:
                if getattr(config, name) != getattr(work.config, name):
                    raise PolicyError(f"{name} has changed, which takes a restart.")
            self._try_on_cell(config)
        except PolicyError as error:
            work.health.report("reload", [f"Keeping the old policy: {error}"])
        else:
            work.health.report("reload", [])
            if (config.schedlog, bool(config.preempt)) != (work.config.schedlog, bool(work.config.preempt)):
                self.stop_listening()
            work.adopt(config)
            self._due = self._dispatch_due = 0
            log.info("Reloaded %s.", self._path)
        work.health.status["reloads"] += 1
        work.health.write()
        notify("READY=1")

    def _try_on_cell(self, config: config_file.Config) -> None:
        """A misspelt queue is a bad file too. A qmaster that is away is no reason to refuse one."""
        try:
            preempt.run(self._work.site, config.preempt, Actor.PREVIEW, patient=False)
        except (GridwardenError, OSError) as error:
            if isinstance(error, PolicyError):
                raise


def _shows(snapshot: Snapshot, dispatch: Dispatch) -> bool:
    return any(
        (task.number or 1) == dispatch.task and any(same_host(host, dispatch.host) for host in task.hosts)
        for task in snapshot.tasks_of(dispatch.job)
    )
