"""What we did and must undo, as values. store/ledger.py keeps them on disk."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from ..cluster.actions import REQUEUE, SUSPEND, Action, EntryKey, Item
from ..cluster.ledger import BaseLedger, Owned
from ..cluster.model import Run
from ..cluster.snapshot import Snapshot

ESCAPES_FORGOTTEN_AFTER = 300
_CPU_ROUNDING = 1  # qstat gives whole seconds


class Suspension(NamedTuple):
    hosts: tuple[str, ...]
    slots: int
    user: str
    since: int
    reason: str = ""
    owners: tuple[str, ...] = ()
    confirmed: bool = False
    room_since: int | None = None  # for resume_delay
    time_limit: int | None = None
    repeat_at: int | None = None  # when to send it again, in case it was lost; 0 for never
    cpu: float | None = None  # its processor time, once the load reports have caught up with the suspension
    cpu_seen: int = 0  # when that was first read


class Tally(NamedTuple):
    """A run's past suspensions, and what it had at the first: qalter and qconf change only what qstat shows."""

    hosts: tuple[str, ...]
    times: int = 0
    seconds: int = 0
    time_limit: int | None = None
    requeue_refused: bool = False
    extra_time: int = 0
    notify: int = 0
    resumed_at: int = 0
    ran_on: bool = False  # its processor time grew in state s
    escapes: int = 0  # how often in a row someone else has resumed it
    escaped_at: int = 0
    doubted_since: int = 0  # its execd may not have heard of its last resume
    pinged_at: int = 0


class Overload(NamedTuple):
    since: int
    owner_users: tuple[str, ...]
    running_on: tuple[str, ...] = ()  # the suspended tasks that are not known to have stopped


class Claim(NamedTuple):
    """Keeps a host closed to lower ranks, so that the room which a requeue freed goes to its owner."""

    job: int
    host: str
    rank: int
    since: int
    waiting_tasks: int  # 0 where the owner was already running
    spent: bool = False  # the owner did not take the room, so nothing more is requeued for it
    guests: tuple[str, ...] = ()  # the tasks that were to be requeued
    resources: tuple[str, ...] = ()  # the consumables that are kept from lower ranks on every host
    pe: str = ""  # the parallel environment that is kept from them


@dataclass(frozen=True)
class Ledger(BaseLedger):
    ENTRY_FIELDS = ("objects", "suspensions", "shields")

    suspensions: Mapping[Run, Suspension] = field(default_factory=dict)
    tallies: Mapping[Run, Tally] = field(default_factory=dict)
    shields: frozenset[str] = frozenset()  # queue instances that release 1 disabled; see shield.py
    claims: tuple[Claim, ...] = ()
    overloads: Mapping[str, Overload] = field(default_factory=dict)
    copies_sought_at: int = 0  # these two are set after a slow search; see passes/copied_notes.py
    copies_pause: int = 0

    @property
    def hosts(self) -> set[str]:
        """Those that a pass must look at, whatever else goes on there."""
        return {
            *(host for entry in self.suspensions.values() for host in entry.hosts),
            *(instance.partition("@")[2] for instance in self.shields),
            *(claim.host for claim in self.claims if not claim.spent),
            *self.overloads,
        }

    @property
    def is_clear(self) -> bool:
        return super().is_clear and not (self.overloads or self.claims)

    @property
    def doubtful_resumes(self) -> list[Run]:
        return [run for run, tally in self.tallies.items() if tally.doubted_since]

    @property
    def needs_pass(self) -> bool:
        return not self.is_clear or bool(self.doubtful_resumes)

    def value_for(self, action: Action, now: int, confirmed: bool) -> Any:
        task = action.task
        if not task:
            return super().value_for(action, now, confirmed)
        reason, limit = str(action.reason), action.time_limit
        return Suspension(task.hosts, task.slots, task.user, now, reason, action.owners, confirmed, time_limit=limit)

    def after(self, done: Collection[Action], now: int) -> Ledger:
        ended = {action.task.run for action in done if action.task and action.kind != SUSPEND}
        return BaseLedger.after(without(self, ended, now) if ended else self, done, now)

    def undone(self, entries: Collection[EntryKey], when: int) -> Ledger:
        runs = {run for run in self.suspensions if EntryKey("suspensions", run) in entries}
        return BaseLedger.undone(without(self, runs, when), entries, when)

    def refusing(self, failed: Collection[Action]) -> Ledger:
        tasks = (action.task for action in failed if action.task and action.kind == REQUEUE)
        refused = {t.run: self.tallies.get(t.run, Tally(t.hosts))._replace(requeue_refused=True) for t in tasks}
        return replace(self, tallies={**self.tallies, **refused})

    def is_settled(self, run: Run) -> bool:
        """Its suspension took effect, and no resume of ours is under way."""
        return self.suspensions[run].confirmed and EntryKey("suspensions", run) not in self.unsettled

    def escapes(self, run: Run, now: int) -> int:
        tally = self.tallies.get(run)
        return tally.escapes if tally and 0 <= now - tally.escaped_at < ESCAPES_FORGOTTEN_AFTER else 0

    def times_suspended(self, run: Run) -> int:
        return (self.tallies[run].times if run in self.tallies else 0) + (run in self.suspensions)

    def seconds_suspended(self, run: Run, now: int) -> int:
        past = self.tallies[run].seconds if run in self.tallies else 0
        return past + (max(0, now - self.suspensions[run].since) if run in self.suspensions else 0)


def without(ledger: Ledger, runs: set[Run], now: int) -> Ledger:
    """End some suspensions, and add those that really happened to their runs' tallies."""
    tallies = dict(ledger.tallies)
    for run in runs & ledger.suspensions.keys():
        entry = ledger.suspensions[run]
        if entry.confirmed:
            tallies[run] = tallies.get(run, Tally(entry.hosts))._replace(
                times=ledger.times_suspended(run),
                seconds=ledger.seconds_suspended(run, now),
                time_limit=entry.time_limit,
                resumed_at=now,
            )
        elif entry.time_limit:  # it may have taken effect and been undone since, so its time counts as spent
            tally = tallies.get(run, Tally(entry.hosts))
            seconds = tally.seconds + max(0, now - max(entry.since, tally.resumed_at))
            tallies[run] = tally._replace(seconds=seconds, resumed_at=now)
    kept = {run: entry for run, entry in ledger.suspensions.items() if run not in runs}
    return replace(ledger, suspensions=kept, tallies=tallies)


def reconcile(ledger: Ledger, snapshot: Snapshot, now: int) -> Ledger:
    """Rule 4: keep only what is still so. The snapshot must have examined `ledger.hosts`."""
    tasks = {run: snapshot.task(run) for run in ledger.suspensions}
    ended = {run for run, task in tasks.items() if not task or "s" not in task.state}
    escaped = [run for run in ended if tasks[run] and ledger.is_settled(run)]
    ledger = _with_processor_times(without(ledger, ended, now), snapshot, now)
    escapes = {
        run: ledger.tallies[run]._replace(escapes=ledger.escapes(run, now) + 1, escaped_at=now) for run in escaped
    }
    disabled = {name for name in ledger.shields if name in snapshot.instances and "d" in snapshot.instances[name].state}
    return replace(
        ledger,
        suspensions={
            run: entry if entry.confirmed else entry._replace(confirmed=True)
            for run, entry in ledger.suspensions.items()
        },
        tallies={
            run: tally
            for run, tally in {**ledger.tallies, **escapes}.items()
            if snapshot.task(run) or not any(map(snapshot.has_examined, tally.hosts))
        },
        shields=frozenset(disabled),
        objects=ledger.objects if snapshot.our_objects is None else _as_found(ledger, snapshot.our_objects),
    )


def _as_found(ledger: Ledger, texts: Mapping[Item, str]) -> dict[Item, Owned]:
    found = {item: entry._replace(written=texts.get(item, entry.written)) for item, entry in ledger.objects.items()}
    return {item: entry for item, entry in found.items() if entry.written}


def _with_processor_times(ledger: Ledger, snapshot: Snapshot, now: int) -> Ledger:
    """A task that runs on in state s has a processor time that grows with each load report."""
    entries, tallies = dict(ledger.suspensions), dict(ledger.tallies)
    for run, entry in ledger.suspensions.items() if snapshot.runs else ():
        facts = snapshot.runs.get(run)
        if not facts or facts.cpu is None:
            continue
        tally, lag = tallies.get(run) or Tally(entry.hosts), 2 * facts.report_time + 3
        if entry.cpu is None:
            if now >= entry.since + tally.notify + lag:  # earlier reports add the time from before the stop
                entries[run] = entry._replace(cpu=facts.cpu, cpu_seen=now)
        elif facts.cpu > entry.cpu + _CPU_ROUNDING:
            entries[run], tallies[run] = entry._replace(cpu=facts.cpu, cpu_seen=now), tally._replace(ran_on=True)
        elif tally.ran_on and now >= entry.cpu_seen + 2 * lag:
            tallies[run] = tally._replace(ran_on=False)
    return replace(ledger, suspensions=entries, tallies=tallies)
