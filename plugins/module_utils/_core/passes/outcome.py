"""What a pass did or, in a preview, would do."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Generic

from ..cluster.actions import Action
from .section import Plan


def standby_notice(acting_qmaster: str) -> str:
    return f"Nothing was done: this host is not the acting qmaster, which is {acting_qmaster}."


@dataclass
class Outcome(Generic[Plan]):
    plan: Plan
    actions: list[Action] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    notes_changed: int | None = None  # None where notes do not count as changes
    released: bool = False
    standby: bool = False
    switched: bool = False  # it stopped or restarted a controller's enforcement
    unconfirmed: Sequence[Action] = ()  # their commands went out, and no read could show what they did
    first_sent_at: float | None = None  # when Grid Engine had accepted the first command

    @classmethod
    def foreseen(cls, plan: Plan, released: bool, notes_changed: int | None = None) -> Outcome[Plan]:
        return cls(plan, list(plan.actions), list(plan.errors), list(plan.warnings), notes_changed, released)

    @property
    def changed(self) -> bool:
        return bool(self.actions or self.notes_changed or self.switched or self.unconfirmed)

    def as_dict(self) -> dict[str, Any]:
        notes = {} if self.notes_changed is None else {"notes_changed": self.notes_changed}
        return {"changed": self.changed, **self.plan.result(self.actions), **notes, "standby": self.standby}

    def diffs(self) -> list[dict[str, str]]:
        return self.plan.diffs(self.actions)
