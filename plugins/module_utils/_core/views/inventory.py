"""Each execution host's variables and states, for the inventory plugin."""

from __future__ import annotations

from typing import Any

from ..cluster.model import QueueInstance
from ..cluster.rows import host_rows
from ..cluster.snapshot import Snapshot

STATES = ("idle", "partial", "full", "overloaded", "suspended", "reserved", "disabled", "alarm", "error", "unreachable")


def host_facts(snapshot: Snapshot) -> dict[str, dict[str, Any]]:
    facts = {}
    for row in host_rows(snapshot):
        name = row.pop("name")
        instances = list(snapshot.instances_on(name))
        # A host with no queue has no state, and only its silence shows that it is down.
        row["unreachable"] |= not instances and row["load"] is None
        row["reserved_slots"] = sum(item.reserved for item in instances)
        spare = (row["capacity"] or 0) - row["running_slots"]
        row["free_slots"] = 0 if row["unreachable"] else max(0, spare - row["reserved_slots"])
        row["queue_states"] = {item.queue: item.state for item in instances}
        row["hostgroups"] = sorted(group for group, members in snapshot.hostgroups.items() if name in members)
        row["states"] = _states(row, instances, spare)
        facts[name] = row
    return facts


def _states(row: dict[str, Any], instances: list[QueueInstance], spare: int) -> list[str]:
    """A play may reboot what is idle. So a suspended task or an advance reservation is use, and a doubt is not idle."""
    if row["unreachable"]:
        return ["unreachable"]
    letters = "".join(item.state for item in instances)
    in_use = row["used_slots"] or row["reserved_slots"] or any(item.used for item in instances)
    holds = {
        "idle": not in_use,
        "partial": in_use and spare > 0,
        "full": in_use and spare <= 0,
        "overloaded": spare < 0,
        "suspended": row["suspended_tasks"],
        "reserved": row["reserved_slots"],
        "disabled": instances and all("d" in item.state.lower() for item in instances),
        "alarm": "a" in letters.lower(),
        "error": "E" in letters,
    }
    return [state for state in STATES if holds.get(state)]
