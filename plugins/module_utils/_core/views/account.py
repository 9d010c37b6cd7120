"""What preemption has cost each guest, and how long each owner has shared its cores."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from ..cluster.actions import REQUEUE, SUSPEND
from ..cluster.units import timestamp
from ..preempt.ledger import Ledger
from ..store.journal import Line
from ..store.records import text, whole


@dataclass
class GuestCost:
    suspensions: int = 0
    frozen_slot_seconds: int = 0
    longest_seconds: int = 0
    requeues: int = 0
    lost_slot_seconds: int = 0


@dataclass
class OwnerCost:
    """Summed over hosts: a minute on each of two hosts is two minutes."""

    times: int = 0
    shared_seconds: int = 0
    longest_seconds: int = 0


class Account:
    """Counts what falls after `since`, and of a stretch that began earlier only that part."""

    def __init__(self, since: int) -> None:
        self.since = since
        self.guests: dict[str, GuestCost] = defaultdict(GuestCost)
        self.owners: dict[str, OwnerCost] = defaultdict(OwnerCost)
        self.first_line: int | None = None
        self.unreadable = 0

    def add_journal(self, lines: Iterable[Line]) -> None:
        for line in lines:
            try:
                self._add_line(line)
            except (LookupError, TypeError, ValueError, AttributeError):
                self.unreadable += 1

    def add_ongoing(self, ledger: Ledger, now: int) -> None:
        """The journal hears of a stretch only when it ends."""
        for entry in ledger.suspensions.values():
            self._add_suspended(entry.user, entry.slots, now - entry.since, now)
        for overload in ledger.overloads.values():
            self._add_shared(overload.owner_users, now - overload.since, now)

    def _add_line(self, line: Line) -> None:
        time = timestamp(line["time"])
        self.first_line = min(time, self.first_line or time)
        if time < self.since or line.get("outcome") not in ("done", "seen"):
            return
        if "frozen_seconds" in line:
            self._add_suspended(text(line["user"]), whole(line["slots"]), whole(line["frozen_seconds"]), time)
        if "shared_seconds" in line:
            self._add_shared(list(map(text, line["owner_users"])), whole(line["shared_seconds"]), time)
        if line["action"] == SUSPEND:
            self.guests[text(line["user"])].suspensions += 1
        elif line["action"] == REQUEUE:
            cost = self.guests[text(line["user"])]
            cost.lost_slot_seconds += whole(line["lost_slot_seconds"])
            cost.requeues += 1

    def _add_suspended(self, user: str, slots: int, seconds: int, end: int) -> None:
        cost, seconds = self.guests[user], self._within(seconds, end)
        cost.frozen_slot_seconds += slots * seconds
        cost.longest_seconds = max(cost.longest_seconds, seconds)

    def _add_shared(self, users: Iterable[str], seconds: int, end: int) -> None:
        seconds = self._within(seconds, end)
        for cost in (self.owners[user] for user in users):
            cost.times += 1
            cost.shared_seconds += seconds
            cost.longest_seconds = max(cost.longest_seconds, seconds)

    def _within(self, seconds: int, end: int) -> int:
        return max(0, min(seconds, end - self.since))
