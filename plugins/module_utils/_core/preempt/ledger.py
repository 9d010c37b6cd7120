"""What we did and must undo, as values. store/ledger.py keeps them on disk."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ..cluster.model import Run
from ..cluster.snapshot import Snapshot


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


class Tally(NamedTuple):
    """A run's past suspensions."""

    hosts: tuple[str, ...]
    times: int = 0
    seconds: int = 0
    time_limit: int | None = None


class Overload(NamedTuple):
    since: int
    owner_users: tuple[str, ...]


class Claim(NamedTuple):
    """Keeps a host closed to lower ranks, so that the room which a requeue freed goes to its owner."""

    job: int
    host: str
    rank: int
    since: int
    waiting_tasks: int  # 0 where the owner was already running
    spent: bool = False  # the owner did not take the room, so nothing more is requeued for it


@dataclass(frozen=True)
class Ledger:
    suspensions: Mapping[Run, Suspension] = field(default_factory=dict)
    tallies: Mapping[Run, Tally] = field(default_factory=dict)
    shields: frozenset[str] = frozenset()
    claims: tuple[Claim, ...] = ()
    overloads: Mapping[str, Overload] = field(default_factory=dict)
    notes: Mapping[int, str] = field(default_factory=dict)  # empty text: a note may or may not be there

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
        return not (self.hosts or self.notes or self.claims)

    def times_frozen(self, run: Run) -> int:
        return (self.tallies[run].times if run in self.tallies else 0) + (run in self.suspensions)

    def seconds_frozen(self, run: Run, now: int) -> int:
        past = self.tallies[run].seconds if run in self.tallies else 0
        return past + (max(0, now - self.suspensions[run].since) if run in self.suspensions else 0)


def without(ledger: Ledger, runs: set[Run], now: int) -> Ledger:
    """End some suspensions, and add those that really happened to their runs' tallies."""
    tallies = dict(ledger.tallies)
    for run in runs & ledger.suspensions.keys():
        entry = ledger.suspensions[run]
        if entry.confirmed:
            tallies[run] = Tally(
                entry.hosts, ledger.times_frozen(run), ledger.seconds_frozen(run, now), entry.time_limit
            )
    kept = {run: entry for run, entry in ledger.suspensions.items() if run not in runs}
    return replace(ledger, suspensions=kept, tallies=tallies)


def reconcile(ledger: Ledger, snapshot: Snapshot, now: int) -> Ledger:
    """Rule 4: keep only what is still so. The snapshot must have examined `ledger.hosts`."""
    tasks = {run: snapshot.task(run) for run in ledger.suspensions}
    ledger = without(ledger, {run for run, task in tasks.items() if not task or "s" not in task.state}, now)
    disabled = {name for name in ledger.shields if name in snapshot.instances and "d" in snapshot.instances[name].state}
    return replace(
        ledger,
        suspensions={
            run: entry if entry.confirmed else entry._replace(confirmed=True)
            for run, entry in ledger.suspensions.items()
        },
        tallies={
            run: tally
            for run, tally in ledger.tallies.items()
            if snapshot.task(run) or not any(map(snapshot.has_examined, tally.hosts))
        },
        shields=frozenset(disabled),
    )
