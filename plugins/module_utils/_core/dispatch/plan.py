"""What the planner decides."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from .ledger import Ledger
from .view import Item

CREATE, MODIFY, REMOVE = "create", "modify", "remove"
ORDER, UNORDER = "order", "unorder"
HOLD, RELEASE = "hold", "release"
RESERVE, UNRESERVE = "reserve", "unreserve"
DELETE = "delete"
NOTE_VARIABLE = "gridwarden_waiting"


class JobAction(NamedTuple):
    kind: str
    job: int
    reason: str
    tickets: int = 0

    def as_dict(self) -> dict[str, object]:
        tickets = {"tickets": self.tickets} if self.tickets else {}
        return {"action": self.kind, "job": str(self.job), "object": "", "reason": self.reason, **tickets}


class Change(NamedTuple):
    item: Item
    before: str
    after: str
    reason: str

    @property
    def kind(self) -> str:
        return MODIFY if self.before and self.after else CREATE if self.after else REMOVE

    def as_dict(self) -> dict[str, object]:
        return {"action": self.kind, "job": "", "object": str(self.item), "reason": self.reason}


class Wanted(NamedTuple):
    text: str
    reason: str


@dataclass(frozen=True)
class Plan:
    ledger: Ledger = field(default_factory=Ledger)  # before the actions
    actions: Sequence[JobAction | Change] = ()  # in the order in which they are safe
    notes: Mapping[int, str] = field(default_factory=dict)  # those to change; an empty text removes one
    period: str = ""
    order: Sequence[int] = ()
    reasons: Mapping[int, str] = field(default_factory=dict)
    starving: int | None = None
    unsatisfiable: Sequence[int] = ()
    errors: Sequence[str] = ()
    warnings: Sequence[str] = ()
