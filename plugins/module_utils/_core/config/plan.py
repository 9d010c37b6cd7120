"""The planner's changes as the actions of a pass, with a diff by object and attribute."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..cluster.actions import Action, Change, Item
from ..cluster.ledger import BaseLedger
from ..cluster.objects import Attributes
from ..cluster.plan import BasePlan
from ..cluster.reasons import Reason
from .cell import CellConfig
from .planner import ObjectChange

_ASKS = Reason("configured", "sge_config asks for it")
_SETS = Reason("reconfigured", "sge_config sets {attributes}")


@dataclass(frozen=True)
class Plan(BasePlan):
    changes: Mapping[Action, ObjectChange] = field(default_factory=dict)

    @classmethod
    def of(cls, cell: CellConfig, changes: Iterable[ObjectChange]) -> Plan:
        by_action = {_action(cell, change): change for change in changes}
        return cls(BaseLedger(), list(by_action), changes=by_action)

    def result(self, done: Sequence[Action]) -> dict[str, Any]:
        changes = ((action.kind, self.changes[action]) for action in done)
        rows = [
            {"action": verb, "kind": each.kind, "name": each.name, "attributes": list(each.attributes)}
            for verb, each in changes
        ]
        return {"actions": rows}


def _action(cell: CellConfig, change: ObjectChange) -> Action:
    def text(attributes: Attributes | None) -> str:
        if attributes is None:
            return ""
        attributes = cell.as_site_has_it(change.kind, change.name, attributes)
        shown = (name for name in change.attributes or attributes if name in attributes)
        lines = [f"{name} {line}" for name in shown for line in attributes[name].splitlines()]
        return "\n".join([f"{change.name or change.kind}:", *(f"  {line}" for line in lines)])

    reason = _SETS.given(attributes=change.attributes) if change.attributes else _ASKS
    return Change(Item(change.kind, change.name), text(change.before), text(change.after)).action(reason)
