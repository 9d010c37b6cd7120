"""What a planner can ask for. gridengine/control.py has the command for each kind, and confirming.py its check."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any, NamedTuple

from .model import Task
from .reasons import Reason

SUSPEND, RESUME, REQUEUE = "suspend", "resume", "requeue"  # a task
DISABLE, ENABLE, CLEAR_ERROR = "disable", "enable", "clear_error"  # a queue instance
DRAIN, RETURN = "drain", "return"  # a host
HOLD, RELEASE, ORDER, UNORDER = "hold", "release", "order", "unorder"  # a waiting job
RESERVE, UNRESERVE, DELETE = "reserve", "unreserve", "delete"
CREATE, MODIFY, REMOVE = "create", "modify", "remove"  # an object of the configuration

LOSES_WORK = (REQUEUE, DELETE)
_UNDOING = (RESUME, ENABLE, RELEASE, UNORDER, UNRESERVE)
_LEDGER_FIELDS = {
    **dict.fromkeys((SUSPEND, RESUME, REQUEUE), "suspensions"),
    **dict.fromkeys((DISABLE, ENABLE), "shields"),
    **dict.fromkeys((HOLD, RELEASE), "holds"),
    **dict.fromkeys((ORDER, UNORDER), "tickets"),
    **dict.fromkeys((RESERVE, UNRESERVE), "reserved"),
}


class Item(NamedTuple):
    """An object of Grid Engine's configuration, or one setting: a queue's calendar, a scheduler parameter."""

    kind: str
    name: str

    def __str__(self) -> str:
        return f"{self.kind} {self.name}".rstrip()


class Change(NamedTuple):
    """An item's text before and after. An empty text means that it does not exist."""

    item: Item
    before: str
    after: str
    restores: bool = False  # it puts back what was there before us

    def action(self, reason: Reason) -> Action:
        return Action(MODIFY if self.before and self.after else CREATE if self.after else REMOVE, reason, change=self)


class EntryKey(NamedTuple):
    """Names one thing in a ledger that must be undone."""

    field: str
    key: Hashable


class Action(NamedTuple):
    """Done to a `task`, a queue `instance` or a waiting `job`, or else by a `change` of the configuration."""

    kind: str
    reason: Reason
    task: Task | None = None
    instance: str = ""
    job: int = 0
    change: Change | None = None
    owners: tuple[str, ...] = ()  # the tasks or pending jobs that it makes room for
    time_limit: int | None = None  # of a task that is suspended, for the ledger
    tickets: int = 0
    fallback: Action | None = None  # sent in its place if it must be withheld

    @property
    def target(self) -> str:
        return self.task.id if self.task else self.instance or str(self.change.item if self.change else self.job)

    @property
    def hosts(self) -> tuple[str, ...]:
        return self.task.hosts if self.task else (self.instance.partition("@")[2],) if self.instance else ()

    @property
    def undoes(self) -> bool:
        return self.change.restores if self.change else self.kind in _UNDOING

    @property
    def entry(self) -> EntryKey | None:
        """The entry of the ledger that it makes, alters or ends."""
        if self.change:
            return EntryKey("objects", self.change.item)
        field = _LEDGER_FIELDS.get(self.kind)
        return EntryKey(field, self.task.run if self.task else self.instance or self.job) if field else None

    def slots_gained(self, host: str) -> int:
        """The change in the host's active slots."""
        task = self.task
        if not task:
            return 0
        return task.slots_on(host) * ((self.kind == RESUME and not task.suspended_by_queue) - (not task.suspended))

    def as_dict(self) -> dict[str, Any]:
        row: dict[str, Any] = {"action": self.kind, "job": "", "reason": str(self.reason)}
        if self.task:
            row.update(job=self.task.id, user=self.task.user, name=self.task.name, slots=self.task.slots)
        elif self.instance:
            row.update(queue_instance=self.instance, slots=0)
        elif self.change:
            row.update(object=self.target)
        else:
            row.update(job=self.target, object="", **({"tickets": self.tickets} if self.tickets else {}))
        if self.hosts:
            row.update(hosts=list(self.hosts), owners=list(self.owners))
        return row
