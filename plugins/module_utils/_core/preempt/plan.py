"""What the planner returns."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from ..cluster.model import Task
from .ledger import Ledger, Suspension

SUSPEND, DISABLE, REQUEUE, RESUME, ENABLE = ORDER = ("suspend", "disable", "requeue", "resume", "enable")


class Action(NamedTuple):
    """Done to a task, or else to a queue instance."""

    kind: str
    reason: str
    task: Task | None = None
    instance: str = ""
    owners: tuple[str, ...] = ()  # the tasks or pending jobs that it makes room for
    time_limit: int | None = None  # of a task that is suspended, for the ledger

    @property
    def target(self) -> str:
        return self.task.id if self.task else self.instance

    @property
    def hosts(self) -> tuple[str, ...]:
        return self.task.hosts if self.task else (self.instance.partition("@")[2],)

    def slots_gained(self, host: str) -> int:
        """The change in the host's active slots."""
        task = self.task
        if not task:
            return 0
        return task.slots_on(host) * ((self.kind == RESUME and not task.suspended_by_queue) - (not task.suspended))

    def as_dict(self) -> dict[str, Any]:
        task = self.task
        subject = {"job": task.id, "user": task.user, "name": task.name} if task else {"job": ""}
        return {
            "action": self.kind,
            **subject,
            **({"queue_instance": self.instance} if self.instance else {}),
            "slots": task.slots if task else 0,
            "hosts": list(self.hosts),
            "reason": self.reason,
            "owners": list(self.owners),
        }


class Unrelieved(NamedTuple):
    host: str
    excess: int
    reason: str


class Sharing(NamedTuple):
    """A stretch of time, now over, in which owners ran on an overloaded host."""

    host: str
    seconds: int
    owner_users: tuple[str, ...]


@dataclass(frozen=True)
class Plan:
    ledger: Ledger  # true of the snapshot, before any action
    actions: Sequence[Action] = ()
    unrelieved: Sequence[Unrelieved] = ()
    relieved: Sequence[Sharing] = ()
    loads: Mapping[str, tuple[int, int]] = field(default_factory=dict)  # host: active slots before, and capacity
    waiting: bool = False  # for a victim that is still in `t`
    alarm: str = ""
    errors: Sequence[str] = ()
    warnings: Sequence[str] = ()

    def intent(self, now: int) -> Ledger:
        """The ledger that must be durable before the first command."""
        suspensions = dict(self.ledger.suspensions)
        for action in self.actions:
            if action.kind == SUSPEND and action.task:
                task = action.task
                suspensions[task.run] = Suspension(
                    task.hosts, task.slots, task.user, now, action.reason, action.owners, time_limit=action.time_limit
                )
        shields = self.ledger.shields | {action.instance for action in self.actions if action.kind == DISABLE}
        return replace(self.ledger, suspensions=suspensions, shields=shields)
