"""The report's rows on owners that guests keep from starting. Pure."""

from __future__ import annotations

from typing import Any

from ..cluster.formatting import some
from ..preempt.plan import Plan

Row = dict[str, Any]

_OF_THE_OWNER = ("job", "jobs", "user", "queue", "slots", "seconds")


def blocked_owners(plan: Plan, now: int) -> list[Row]:
    return [
        {
            **owner.as_dict(),
            "seconds": max(0, now - owner.rows[0].submitted),
            "why": f"It lacks {some(list(map(str, owner.lacking)))}; {owner.remedy}.",
        }
        for owner in plan.blocked or ()
    ]


def without_guests(row: Row) -> Row:
    """What it lacks and the remedy name guests, hosts and quotas."""
    return {**{name: row[name] for name in _OF_THE_OWNER}, "why": ""}
