"""What the planner returns."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..cluster.actions import DISABLE, ENABLE, REQUEUE, RESUME, SUSPEND, Action
from ..cluster.model import Part, Pending, Run, Task
from ..cluster.plan import BasePlan
from ..cluster.reasons import Reason
from ..cluster.resources import Resource
from ..cluster.snapshot import Snapshot, grouped
from ..cluster.units import counted, iso
from .ledger import Ledger

NAMED = 20  # hosts, guests or resources in one row
ORDER = (SUSPEND, DISABLE, REQUEUE, RESUME, ENABLE)
_AFTER = {SUSPEND: "suspended", RESUME: "running", REQUEUE: "requeued", DISABLE: "disabled", ENABLE: "enabled"}


class Unrelieved(NamedTuple):
    host: str
    excess: int
    reason: str


class Sharing(NamedTuple):
    """A stretch of time, now over, in which owners ran on an overloaded host."""

    host: str
    seconds: int
    owner_users: tuple[str, ...]


class BlockedOwner(NamedTuple):
    """One user's pending jobs that ask for the same, and that guests alone keep out."""

    rows: Sequence[Pending]  # the oldest first
    parts: Sequence[Part]  # where one task would run
    guests: Sequence[Task]  # those in its way there
    lacking: Sequence[Resource]
    remedy: Reason

    def as_dict(self) -> dict[str, Any]:
        oldest = self.rows[0]
        return {
            "job": str(oldest.job),
            "jobs": len({row.job for row in self.rows}),
            "tasks": sum(row.tasks for row in self.rows),
            "user": oldest.user,
            "queue": self.parts[0].queue,
            "slots": oldest.slots,
            "since": iso(oldest.submitted),
            "lacking": list(map(str, self.lacking[:NAMED])),
            "hosts": sorted({part.host for part in self.parts})[:NAMED],
            "guests": [{"job": task.id, "user": task.user} for task in self.guests[:NAMED]],
            "remedy_code": self.remedy.code,
            "remedy": str(self.remedy),
        }


@dataclass(frozen=True)
class Plan(BasePlan):
    ledger: Ledger
    unrelieved: Sequence[Unrelieved] = ()
    relieved: Sequence[Sharing] = ()
    loads: Mapping[str, tuple[int, int]] = field(default_factory=dict)  # host: active slots before, and capacity
    waiting: bool = False  # for a victim that is still in `t`
    alarm: str = ""
    blocked: Sequence[BlockedOwner] | None = None  # None if this pass did not look at pending jobs
    running_on: Mapping[Run, Reason] = field(default_factory=dict)  # of the tasks that are or will be in the ledger
    snapshot: Snapshot = field(default_factory=lambda: Snapshot(0))

    def suspended_after(self, done: Sequence[Action]) -> dict[str, int]:
        """The slots of each task that is suspended by us."""
        return {run.id: entry.slots for run, entry in self.ledger.after(done, 0).suspensions.items()}

    def unrelieved_after(self, done: Sequence[Action]) -> list[Unrelieved]:
        """The planned leftovers, and the hosts on which a suspension did not happen."""
        left = {item.host: item for item in self.unrelieved}
        missed = (action for action in set(self.actions).difference(done) if action.kind == SUSPEND)
        for host in {host for action in missed for host in action.hosts if host in self.loads}:
            excess = self._load_after(host, done) - self.loads[host][1]
            if excess > 0:
                left[host] = Unrelieved(host, excess, "a suspension failed")
        return sorted(left.values())

    def result(self, done: Sequence[Action]) -> dict[str, Any]:
        suspended = self.suspended_after(done)
        return {
            **super().result(done),
            "unrelieved": [item._asdict() for item in self.unrelieved_after(done)],
            "blocked_owners": [owner.as_dict() for owner in self.blocked or ()],
            "suspended_tasks": len(suspended),
            "suspended_slots": sum(suspended.values()),
        }

    def diffs(self, done: Sequence[Action]) -> list[dict[str, str]]:
        on_host = grouped(((host, action) for action in done for host in action.hosts), lambda pair: pair[0])
        return [self._diff(host, [action for _host, action in on_host[host]]) for host in sorted(on_host)]

    def _diff(self, host: str, actions: Sequence[Action]) -> dict[str, str]:
        before = after = ""
        if host in self.loads:
            load, capacity = self.loads[host]
            before, after = (f"{n} of {capacity} slots active\n" for n in (load, self._load_after(host, actions)))
        for action in actions:
            task = action.task
            if task:
                subject = f"job {task.id} ({task.user}, {task.name}), {counted(task.slots_on(host), 'slot')}"
                was = "suspended" if task.suspended else "running"
            else:
                subject, was = action.instance, "enabled" if action.kind == DISABLE else "disabled"
            before += f"{subject}: {was}\n"
            after += f"{subject}: {_AFTER[action.kind]} ({action.reason})\n"
        return {"before_header": host, "after_header": host, "before": before, "after": after}

    def _load_after(self, host: str, done: Sequence[Action]) -> int:
        felt = (a for a in done if a.task and (a.kind == REQUEUE or a.task.run not in self.running_on))
        return self.loads[host][0] + sum(action.slots_gained(host) for action in felt)
