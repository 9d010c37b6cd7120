"""Running, suspended and pending work, in all and by queue, user and host."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from functools import cache

from .model import Pending, Task
from .names import matches
from .snapshot import Snapshot, grouped


@dataclass
class Totals:
    running_tasks: int = 0
    running_slots: int = 0
    suspended_tasks: int = 0
    suspended_slots: int = 0
    pending_tasks: int = 0
    pending_slots: int = 0

    @property
    def used_slots(self) -> int:
        return self.running_slots + self.suspended_slots

    def add_task(self, task: Task, slots: int) -> None:
        if task.suspended:
            self.suspended_tasks += 1
            self.suspended_slots += slots
        else:
            self.running_tasks += 1
            self.running_slots += slots

    def add_pending(self, row: Pending) -> None:
        self.pending_tasks += row.tasks
        self.pending_slots += row.tasks * row.slots

    def as_dict(self) -> dict[str, int]:
        return {**vars(self), "used_slots": self.used_slots}


def sum_up(groups: dict[str, Totals]) -> Totals:
    return Totals(*map(sum, zip(*(vars(totals).values() for totals in groups.values()))))


def by_user(snapshot: Snapshot) -> dict[str, Totals]:
    users: dict[str, Totals] = defaultdict(Totals)
    for task in snapshot.tasks:
        users[task.user].add_task(task, task.slots)
    for row in snapshot.pending:
        users[row.user].add_pending(row)
    return dict(sorted(users.items()))


def by_queue(snapshot: Snapshot) -> dict[str, Totals]:
    """A pending job counts under each queue that its `-q` names, and under none without a `-q`."""
    queues: dict[str, Totals] = defaultdict(Totals, {queue: Totals() for queue in snapshot.queues})
    for task in snapshot.tasks:
        if len(task.parts) == 1:
            queues[task.parts[0].queue].add_task(task, task.parts[0].slots)
            continue
        for queue, parts in grouped(task.parts, lambda part: part.queue).items():
            queues[queue].add_task(task, sum(part.slots for part in parts))

    @cache
    def named(requested: tuple[str, ...]) -> set[str]:
        patterns = [entry.partition("@")[0] or "*" for entry in requested]
        return {queue for queue in snapshot.queues or {*queues, *patterns} - {"*"} if matches(queue, patterns)}

    for row in snapshot.pending:
        if row.job in snapshot.jobs:
            for queue in named(snapshot.jobs[row.job].queues):
                queues[queue].add_pending(row)
    return dict(sorted(queues.items()))


def on_host(snapshot: Snapshot, host: str) -> Totals:
    totals = Totals()
    for task in snapshot.tasks_on(host):
        totals.add_task(task, task.slots_on(host))
    return totals
