"""What every planner returns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .actions import Action
from .ledger import BaseLedger


@dataclass(frozen=True)
class BasePlan:
    ledger: BaseLedger  # true of what was read, before any action
    actions: Sequence[Action] = ()  # in the order in which they are safe
    errors: Sequence[str] = ()
    warnings: Sequence[str] = ()

    def result(self, done: Sequence[Action]) -> dict[str, Any]:
        """What a module returns, and `--json` prints, once `done` have taken effect."""
        return {"actions": [action.as_dict() for action in done]}

    def diffs(self, done: Sequence[Action]) -> list[dict[str, str]]:
        """In the form that Ansible shows under --diff."""
        return [
            {
                "before_header": str(change.item),
                "after_header": str(change.item),
                "before": change.before and f"{change.before}\n",
                "after": change.after and f"{change.after}\n",
            }
            for change in dict.fromkeys(action.change for action in done if action.change)
        ]
