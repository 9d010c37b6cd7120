"""The resident controller: sleep until something happens, then make a pass."""

from __future__ import annotations

import math
import os
import select
import sys
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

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
from .memory import Memory
from .schedule_tail import ScheduleTail
from .service import Signals, locked_pidfile, notify, watchdog_period
from .timing import Timing
from .work import DispatchResult, Work

_FIXED_AT_START = ("sge_root", "sge_cell", "state_dir", "pidfile")
_THREAD_TURN = 0.0002  # preemption waits this long for the dispatch thread, after each of its system calls
_LOG_PAUSE = 0.002  # the scheduler writes line by line


def run(path: Path) -> None:
    sys.setswitchinterval(_THREAD_TURN)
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
        self._timing = Timing(time.monotonic())
        self._memory = Memory()
        self._events = JobEvents(work.site.engine)
        self._tail: ScheduleTail | None = None
        self._owners_hosts: set[str] = set()  # where owners are starting, as the schedule log spells them
        self._woken_at = 0.0
        self._thread = ThreadPoolExecutor(1)
        self._dispatching: Future[DispatchResult] | None = None
        self._dispatch_began = self._pass_seconds = 0.0
        self._has_dispatched = False  # under this config, which until then is not known to be good

    def run(self) -> None:
        self._work.health.write()
        notify("READY=1")
        log.info("Started, with %s.", self._path)
        try:
            while not self._signals.stop:
                notify("WATCHDOG=1")
                with suppress(AbortedError):  # for an owner, who is next; what was due stays due
                    self._do_what_is_due()
                self._listen(min(self._idle_seconds(), watchdog_period()))
            notify("STOPPING=1")
        finally:
            self._signals.stop = True
            self._thread.shutdown()
        self._collect_dispatch()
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
        self._owners_hosts.clear()

    def _do_what_is_due(self) -> None:
        timing, now = self._timing, time.monotonic()
        if self._owners_hosts:
            self._react()
            if timing.pass_gives_way(now):
                return
        self._collect_dispatch()
        if self._signals.reload and not self._dispatching:
            self._reload()
        elif now >= timing.pass_due:
            self._pass()
        elif now >= timing.check_due:
            changed = self._work.has_usage_changed(self._owner_is_starting)
            timing.check_ended(now, time.monotonic(), changed)
        if now >= timing.dispatch_due and self._may_dispatch():
            self._start_dispatch()

    def _idle_seconds(self) -> float:
        timing = self._timing
        dispatch_due = timing.dispatch_due if self._may_dispatch() else math.inf
        due = 0 if self._owners_hosts else min(timing.pass_due, timing.check_due, dispatch_due)
        return max(0, due - time.monotonic())

    def _react(self) -> None:
        hosts, self._owners_hosts = self._owners_hosts, set()
        sufficed = self._work.react(self._woken_at, hosts, self._tail.bookings_on(hosts) if self._tail else [])
        self._timing.reacted(time.monotonic(), sufficed)

    def _pass(self) -> None:
        work, timing, began = self._work, self._timing, time.monotonic()
        timing.pass_began()
        if acting := work.is_acting():
            self._start_listening()
            gives_way = timing.pass_gives_way(began)
            work.preempt(self._woken_at or work.site.clock(), self._owner_is_starting if gives_way else None)
            if not self._owner_is_starting():
                work.publish()
        else:
            self.stop_listening()
        now, outcome = time.monotonic(), work.outcome
        if acting and not outcome:
            timing.pass_failed(began, now)
        else:
            suspended = bool(acting and outcome and outcome.plan.suspended_after(outcome.actions))
            in_transfer = bool(acting and outcome and outcome.plan.waiting)
            timing.pass_ended(began, now, work.config.poll_interval, suspended, in_transfer)
        self._pass_seconds = now - began
        if not self._owners_hosts:
            self._woken_at = 0.0
            self._write_health()
            self._memory.trim()

    def _write_health(self) -> None:
        work = self._work
        if self._has_dispatched or not self._tail:
            work.health.status["next_pass"] = work.site.clock() + max(0, self._timing.pass_due - time.monotonic())
            work.health.end_pass(self._pass_seconds)

    def _may_dispatch(self) -> bool:
        return bool(self._tail) and not (self._dispatching or self._signals.reload)

    def _start_dispatch(self) -> None:
        """In a thread of its own, so that preemption never waits for it."""
        signals, self._dispatch_began = self._signals, time.monotonic()
        self._dispatching = self._thread.submit(self._work.run_dispatch, lambda: signals.stop or signals.reload)
        self._dispatching.add_done_callback(lambda _future: signals.wake())

    def _collect_dispatch(self) -> None:
        if not (self._dispatching and self._dispatching.done()):
            return
        work, ended, self._dispatching = self._work, self._dispatching, None
        if not isinstance(ended.exception(), AbortedError):
            work.record_dispatch(ended.result)
            self._timing.dispatch_ended(self._dispatch_began, time.monotonic(), work.config.dispatch_interval)
            self._has_dispatched = True
            self._write_health()

    def _start_listening(self) -> None:
        config = self._work.config
        if not self._tail:
            named = config.schedlog and config.schedlog.src
            self._tail = ScheduleTail(Path(named or self._work.site.cell.common / "schedule"))
        if config.preempt and not self._timing.failures:
            self._events.keep_running()

    def _listen(self, seconds: float) -> None:
        sources = [self._signals.wakeup_fd, self._events.wakeup_fd, self._tail.wakeup_fd if self._tail else None]
        ready = select.select([source for source in sources if source is not None], [], [], seconds)[0]
        if self._signals.wakeup_fd in ready:
            os.read(self._signals.wakeup_fd, 4096)
        if self._events.wakeup_fd in ready and self._events.read():
            self._wake()
        if not self._tail:
            return
        news = self._tail.read()
        if news.dispatches and self._work.config.preempt:
            self._note(news.dispatches)
        elif news.marker and self._timing.failures:
            self._wake()  # the scheduler runs, so the qmaster is back
        elif news.marker and not self._owners_hosts:
            self._work.publish()
        elif self._tail.wakeup_fd in ready and not self._owners_hosts:
            time.sleep(_LOG_PAUSE)

    def _note(self, dispatches: list[Dispatch]) -> None:
        policy = self._work.config.preempt
        if policy and dispatches:
            ranks = RanksAndCapacities(policy, Snapshot(0))
            self._owners_hosts |= {item.host for item in dispatches if ranks.rank(item.queue) > GUEST}
            self._wake()

    def _owner_is_starting(self) -> bool:
        self._note(self._tail.read().dispatches if self._tail else [])
        return bool(self._owners_hosts)

    def _wake(self) -> None:
        self._woken_at = self._woken_at or self._work.site.clock()
        self._timing.wake(time.monotonic())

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
            self._timing.reloaded(time.monotonic())
            self._has_dispatched = False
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
