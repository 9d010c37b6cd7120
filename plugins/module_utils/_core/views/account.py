"""What preemption has cost each guest, and how long each owner has shared its cores."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from ..cluster.actions import REQUEUE, SUSPEND
from ..cluster.units import timestamp
from ..preempt.ledger import Overload, Suspension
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
    """Counts what falls from `since` to `until`, and of a stretch that crosses either only that part."""

    def __init__(self, since: int, until: int) -> None:
        self.since, self.until = since, until
        self.guests: dict[str, GuestCost] = defaultdict(GuestCost)
        self.owners: dict[str, OwnerCost] = defaultdict(OwnerCost)
        self.first_line: int | None = None
        self.unreadable = 0
        self.shadowed = 0  # suspensions and requeues that shadow mode only journalled
        self.ended_later: dict[str, int] = {}  # when each task was suspended that was still so at `until`
        self.shared_later: set[str] = set()  # the hosts whose overload at `until` the journal has already given

    def add_journal(self, lines: Iterable[Line]) -> None:
        for line in lines:
            try:
                self._add_line(line)
            except (LookupError, TypeError, ValueError, AttributeError):
                self.unreadable += 1

    def add_ongoing(self, suspensions: Iterable[Suspension], overloads: Mapping[str, Overload]) -> None:
        """The journal hears of a stretch only when it ends."""
        for entry in suspensions:
            self._add_suspended(entry.user, entry.slots, entry.since, self.until)
        for host in overloads.keys() - self.shared_later:
            self._add_shared(overloads[host].owner_users, overloads[host].since, self.until)

    def _add_line(self, line: Line) -> None:
        time, outcome = timestamp(line["time"]), line.get("outcome")
        self.first_line = min(time, self.first_line or time)
        if time < self.since or outcome not in ("done", "seen", "shadow"):
            return
        if "shared_seconds" in line and (start := time - whole(line["shared_seconds"])) <= self.until:
            self._add_shared(list(map(text, line["owner_users"])), start, time)
            if time > self.until:
                self.shared_later.add(text(line["shared_host"]))
        if "frozen_seconds" in line and (start := time - whole(line["frozen_seconds"])) <= self.until:
            self._add_suspended(text(line["user"]), whole(line["slots"]), start, time)
            if time > self.until:
                self.ended_later[text(line["job"])] = start
        if time > self.until:
            return
        if outcome == "shadow":
            self.shadowed += line["action"] in (SUSPEND, REQUEUE)
        elif line["action"] == SUSPEND:
            self.guests[text(line["user"])].suspensions += 1
        elif line["action"] == REQUEUE:
            cost = self.guests[text(line["user"])]
            cost.lost_slot_seconds += whole(line["lost_slot_seconds"])
            cost.requeues += 1

    def _add_suspended(self, user: str, slots: int, start: int, end: int) -> None:
        cost, seconds = self.guests[user], self._within(start, end)
        cost.frozen_slot_seconds += slots * seconds
        cost.longest_seconds = max(cost.longest_seconds, seconds)

    def _add_shared(self, users: Iterable[str], start: int, end: int) -> None:
        seconds = self._within(start, end)
        for cost in (self.owners[user] for user in users):
            cost.times += 1
            cost.shared_seconds += seconds
            cost.longest_seconds = max(cost.longest_seconds, seconds)

    def _within(self, start: int, end: int) -> int:
        return max(0, min(end, self.until) - max(start, self.since))
