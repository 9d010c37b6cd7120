"""What a pass of dispatch did or, in a preview, would do."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, Union

from ..cluster.snapshot import grouped
from ..cluster.units import as_ranges
from ..dispatch.plan import Change, JobAction, Plan

Action = Union[JobAction, Change]

MOST_ROWS = 1000  # Ansible is slow with many


@dataclass(frozen=True)
class Outcome:
    plan: Plan = field(default_factory=Plan)
    actions: Sequence[Action] = ()
    notes_changed: int = 0
    errors: Sequence[str] = ()
    warnings: Sequence[str] = ()
    released: bool = False
    standby: bool = False
    switched: bool = False

    @property
    def changed(self) -> bool:
        return bool(self.actions or self.notes_changed) or self.switched

    def as_dict(self) -> dict[str, Any]:
        plan, reasons = self.plan, self.plan.reasons
        # The rare kinds first, so that a flood of holds does not hide a deletion.
        counts = Counter(action.kind for action in self.actions)
        shown = self.actions if len(self.actions) <= MOST_ROWS else sorted(self.actions, key=lambda a: counts[a.kind])
        return {
            "changed": self.changed,
            "period": plan.period,
            "order": list(map(str, plan.order)),
            "starving": str(plan.starving or ""),
            "unsatisfiable": list(map(str, plan.unsatisfiable)),
            "reasons": {str(job): reason for job, reason in islice(reasons.items(), MOST_ROWS)},
            "waiting": [
                {"reason": reason, "count": len(jobs), "jobs": ",".join(as_ranges(jobs))}
                for reason, jobs in grouped(reasons, reasons.__getitem__).items()
            ],
            "actions": [action.as_dict() for action in shown[:MOST_ROWS]],
            "action_counts": dict(counts),
            "notes_changed": self.notes_changed,
            "standby": self.standby,
        }

    def diffs(self) -> list[dict[str, str]]:
        return [
            {
                "before_header": str(change.item),
                "after_header": str(change.item),
                "before": change.before and f"{change.before}\n",
                "after": change.after and f"{change.after}\n",
            }
            for change in self.actions
            if isinstance(change, Change)
        ]
