"""What a pass of preemption writes in the journal. docs/formats.md describes the lines."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ..cluster.actions import REQUEUE, SUSPEND, Action
from ..cluster.model import Run
from .ledger import Ledger, Overload, Suspension
from .plan import Plan, Sharing
from .requeueing import work_lost

Line = dict[str, Any]


def with_costs(plan: Plan, actions: Sequence[Action], lines: list[Line]) -> list[Line]:
    """The time that owners shared a host rides on the action that ended it, if there was one."""
    shared = {item.host: _sharing_fields(item) for item in plan.relieved}
    now = plan.snapshot.time
    for action, line in zip(actions, lines):
        entry = plan.ledger.suspensions.get(action.task.run) if action.task else None
        if entry:
            line["frozen_seconds"] = max(0, now - entry.since)
        if action.task and action.kind == REQUEUE:
            line["lost_slot_seconds"] = work_lost(action.task, now)
        host = next((host for host in action.hosts if host in shared), None)
        if host and action.kind in (SUSPEND, REQUEUE):
            line.update(shared.pop(host))
    undone = {host for action in set(plan.actions) - set(actions) for host in action.hosts}
    left = shared.keys() - undone
    return lines + [_relieved_line(item, "seen") for item in plan.relieved if item.host in left]


def overloads_before(plan: Plan, now: int) -> dict[str, Overload]:
    """Those that the plan would relieve, and those that it would not."""
    relieved = {item.host: Overload(now - item.seconds, item.owner_users) for item in plan.relieved}
    return {**relieved, **plan.ledger.overloads}


def ended_in_shadow(ended: Mapping[str, Overload], now: int) -> list[Line]:
    """Shadow mode suspends nothing, so owners share their cores until a job ends."""
    sharings = (Sharing(host, max(0, now - past.since), past.owner_users) for host, past in ended.items())
    return [_relieved_line(item, "shadow") for item in sharings]


def found(loaded: Ledger, plan: Plan) -> list[Line]:
    """What changed between passes: suspensions that ended without us, and intents that a crash left unconfirmed."""
    reconciled, snapshot, lines = plan.ledger, plan.snapshot, []
    for run, entry in loaded.suspensions.items():
        if run in reconciled.suspensions and not entry.confirmed:
            lines.append(_entry_line(SUSPEND, "done", run, entry, entry.reason))
        elif run not in reconciled.suspensions and entry.confirmed:
            reason = "it was found running" if snapshot.task(run) else "it ended while suspended"
            seconds = max(0, snapshot.time - entry.since)
            lines.append({**_entry_line("forget", "seen", run, entry, reason), "frozen_seconds": seconds})
    for host, excess, why in plan.unrelieved:
        overload, known = reconciled.overloads[host], loaded.overloads.get(host)
        line = {"action": "unrelieved", "outcome": "seen", "slots": excess, "hosts": [host], "reason": why}
        lines += [{**line, "job": job} for job in overload.running_on if not known or job not in known.running_on]
    return lines


def _sharing_fields(item: Sharing) -> Line:
    return {"shared_host": item.host, "shared_seconds": item.seconds, "owner_users": list(item.owner_users)}


def _relieved_line(item: Sharing, outcome: str) -> Line:
    line = {"action": "relieved", "outcome": outcome, "job": "", "slots": 0, "reason": "the overload is over"}
    return {**line, "hosts": [item.host], **_sharing_fields(item)}


def _entry_line(kind: str, outcome: str, run: Run, entry: Suspension, reason: str) -> Line:
    return {
        "action": kind,
        "job": run.id,
        "user": entry.user,
        "slots": entry.slots,
        "hosts": list(entry.hosts),
        "reason": reason,
        "owners": list(entry.owners),
        "outcome": outcome,
        "start": run.start,
    }
