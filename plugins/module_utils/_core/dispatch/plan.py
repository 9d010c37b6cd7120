"""What the planner decides."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from ..cluster.actions import Action
from ..cluster.plan import BasePlan
from ..cluster.reasons import Reason
from ..cluster.snapshot import grouped
from ..cluster.units import as_ranges
from .ledger import Ledger

NOTE_VARIABLE = "gridwarden_waiting"
MOST_ROWS = 1000  # Ansible is slow with many


@dataclass(frozen=True)
class Plan(BasePlan):
    ledger: Ledger
    notes: Mapping[int, str] = field(default_factory=dict)  # those to change; an empty text removes one
    period: str = ""
    order: Sequence[int] = ()
    reasons: Mapping[int, Reason] = field(default_factory=dict)
    starving: int | None = None
    unsatisfiable: Sequence[int] = ()

    def result(self, done: Sequence[Action]) -> dict[str, Any]:
        # The rare kinds first, so that a flood of holds does not hide a deletion.
        counts = Counter(action.kind for action in done)
        shown = done if len(done) <= MOST_ROWS else sorted(done, key=lambda action: counts[action.kind])[:MOST_ROWS]
        return {
            **super().result(shown),
            "action_counts": dict(counts),
            "period": self.period,
            "order": list(map(str, self.order)),
            "starving": str(self.starving or ""),
            "unsatisfiable": list(map(str, self.unsatisfiable)),
            "reasons": {str(job): str(reason) for job, reason in islice(self.reasons.items(), MOST_ROWS)},
            "waiting": [
                {"reason": str(reason), "count": len(jobs), "jobs": ",".join(as_ranges(jobs))}
                for reason, jobs in grouped(self.reasons, self.reasons.__getitem__).items()
            ],
        }
