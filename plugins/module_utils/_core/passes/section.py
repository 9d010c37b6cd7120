"""What a kind of pass supplies: what to read, a planner and a ledger. path.py does the rest."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Generic, TypeVar

from ..cluster.actions import Action
from ..cluster.ledger import BaseLedger
from ..cluster.owned import SETTINGS
from ..cluster.plan import BasePlan
from ..cluster.snapshot import grouped
from ..cluster.units import as_ranges
from ..gridengine import confirming, control
from ..store.journal import Line
from ..store.ledger import StoredLedger
from .site import Actor, Site

Ledger = TypeVar("Ledger", bound=BaseLedger)
Plan = TypeVar("Plan", bound=BasePlan)


class Section(ABC, Generic[Ledger, Plan]):
    """One pass of one section of the config. A `policy` of None means to undo everything."""

    name: ClassVar[str] = ""  # empty for a pass that no controller makes
    note_variable: ClassVar[str] = ""
    notes_are_changes: ClassVar[bool] = False
    file: StoredLedger[Ledger]
    idle_plan: Plan

    def __init__(self, site: Site, policy: Any, actor: Actor) -> None:
        self.site, self.policy, self.actor = site, policy, actor

    @abstractmethod
    def plan(self, ledger: Ledger) -> Plan:
        """Read the cluster, and plan."""

    def needs_manager(self) -> bool:
        """An operator may do everything but change the configuration."""
        return bool(self.file.load().objects)

    def send(self, alike: Sequence[Action]) -> control.Answers:
        self.site.watcher.forget({host for action in alike for host in action.hosts})
        return control.send(self.site.engine, alike)

    def confirm(self, actions: Sequence[Action]) -> confirming.Effects:
        return confirming.effects(self.site.engine, actions)

    def lines_found(self, stored: Ledger, plan: Plan) -> list[Line]:
        """For the journal: what has changed since the last pass."""
        return []

    def lines_done(self, plan: Plan, done: Sequence[Action]) -> list[Line]:
        return journal_lines(done, "done")

    def follow_up(self, plan: Plan, ledger: Ledger) -> Ledger:
        """Work that need not hold up the actions."""
        return ledger

    def note_changes(self, plan: Plan, ledger: Ledger) -> Mapping[int, str]:
        return {}


def journal_lines(actions: Sequence[Action], outcome: str) -> list[Line]:
    """Waiting jobs that are treated alike share a line, so that a long queue does not flush the journal."""
    lines = []
    for alike in grouped(actions, lambda action: (action.kind, action.reason) if action.job else action).values():
        first = alike[0]
        line = {**first.as_dict(), "outcome": outcome, **({"start": first.task.start} if first.task else {})}
        if first.change and first.change.item.kind in SETTINGS:
            line["before"] = first.change.before  # a person's setting, which must outlive a lost ledger
        if len(alike) > 1:
            line.pop("tickets", None)
            line.update(job="", object=f"{len(alike)} jobs", jobs=as_ranges(action.job for action in alike))
        lines.append(line)
    return lines
