"""What a pass of preemption did or, in a preview, would do."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ..cluster.snapshot import Snapshot
from ..preempt.diff import host_diffs
from ..preempt.ledger import Ledger
from ..preempt.plan import REQUEUE, RESUME, SUSPEND, Action, Plan


def standby_notice(acting_qmaster: str) -> str:
    return f"Nothing was done: this host is not the acting qmaster, which is {acting_qmaster}."


@dataclass(frozen=True)
class Outcome:
    plan: Plan
    snapshot: Snapshot = field(default_factory=lambda: Snapshot(0))
    actions: Sequence[Action] = ()
    errors: Sequence[str] = ()
    warnings: Sequence[str] = ()
    released: bool = False
    standby: bool = False
    switched: bool = False
    unconfirmed: bool = False  # commands went out, and the second read failed
    stopped_at: float | None = None  # when qmod had accepted the suspensions

    @classmethod
    def on_standby(cls, acting_qmaster: str) -> Outcome:
        return cls(Plan(Ledger()), warnings=[standby_notice(acting_qmaster)], standby=True)

    @property
    def changed(self) -> bool:
        return bool(self.actions) or self.switched or self.unconfirmed

    @property
    def frozen(self) -> dict[str, int]:
        """The slots of each task that is suspended by us once the actions are done."""
        slots = {run.id: entry.slots for run, entry in self.plan.ledger.suspensions.items()}
        for action in self.actions:
            if action.task and action.kind == SUSPEND:
                slots[action.target] = action.task.slots
            elif action.kind in (RESUME, REQUEUE):
                slots.pop(action.target, None)
        return slots

    def naming_leftovers(self) -> Outcome:
        """A release that leaves a task frozen has failed, unless that task is being deleted."""
        frozen = self.frozen if self.released else {}
        stuck = (
            [task.id for task in self.snapshot.tasks if task.id in frozen and "d" not in task.state] if frozen else []
        )
        if not stuck or self.errors:
            return self
        message = (
            f"Still suspended, on unreachable hosts: job {', '.join(stuck[:20])}. Release again when they are back."
        )
        return replace(self, errors=[message])

    def as_dict(self) -> dict[str, Any]:
        frozen = self.frozen
        return {
            "changed": self.changed,
            "actions": [action.as_dict() for action in self.actions],
            "unrelieved": [item._asdict() for item in self.plan.unrelieved],
            "suspended_tasks": len(frozen),
            "suspended_slots": sum(frozen.values()),
            "standby": self.standby,
        }

    def diffs(self) -> list[dict[str, str]]:
        return host_diffs(self.plan, self.actions)
