"""One cell's part of the report, as plain data. Pure."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from ..cluster import totals
from ..cluster.names import printable
from ..cluster.snapshot import Snapshot
from ..preempt import planner
from ..preempt.ledger import Ledger, reconcile
from ..preempt.plan import Plan
from ..preempt.ranks import RanksAndCapacities
from ..schedlog.records import Booking
from .evidence import Evidence
from .slotmap import HOST_ORDERS, LOGIN, Block, HostLine, has_roles, host_lines, labels_of, letters, role_of

VERSION = 1
MAX_ROWS = 500  # of a list of tasks; totals count them all
_TASKS_NAMED = 3

Row = dict[str, Any]


def cell_report(evidence: Evidence) -> Row:
    snapshot, policy, account = evidence.snapshot, evidence.policy, evidence.account
    roles = has_roles(policy)
    plan = planner.plan(snapshot, policy, evidence.ledger, snapshot.time) if roles else Plan(Ledger())
    lines = host_lines(snapshot, policy, evidence.ledger)
    users, queues, ranks = totals.by_user(snapshot), totals.by_queue(snapshot), RanksAndCapacities(policy, snapshot)
    bookings = evidence.bookings and sorted(evidence.bookings, key=lambda booking: (booking.start, booking.job))
    return {
        "version": VERSION,
        "time": snapshot.time,
        "roles": roles,
        "notices": list(map(printable, filter(None, [plan.alarm, *evidence.notices, *evidence.warnings]))),
        "summary": {
            **totals.sum_up(users).as_dict(),
            "hosts": len(lines),
            "capacity": sum(line.capacity or 0 for line in lines),
            "overloaded_hosts": sum(line.over > 0 for line in lines),
            "unreachable_hosts": sum(line.unreachable for line in lines),
            "actions": len(plan.actions),
            "frozen_slot_seconds": sum(cost.frozen_slot_seconds for cost in account.guests.values()),
            "lost_slot_seconds": sum(cost.lost_slot_seconds for cost in account.guests.values()),
        },
        "hosts": _hosts(lines),
        "logins": any(block.state == LOGIN for line in lines for block in line.blocks),
        "letters": {"user": letters(users), "queue": letters(queues)},
        "users": _holders(users),
        "queues": [{**row, "role": role_of(ranks, row["name"])} for row in _holders(queues)],
        "action_counts": Counter(action.kind for action in plan.actions),
        "actions": _capped([action.as_dict() for action in plan.actions]),
        "unrelieved": _capped([item._asdict() for item in plan.unrelieved]),
        "suspended": _capped(_suspended(snapshot, reconcile(evidence.ledger, snapshot, snapshot.time))),
        "reservations": None if bookings is None else _capped([_reservation(snapshot, it) for it in bookings]),
        "journal_since": max(account.since, account.first_line or snapshot.time) if evidence.has_journal else None,
        "guests": _costs(account.guests, "frozen_slot_seconds", "lost_slot_seconds"),
        "owners": _costs(account.owners, "shared_seconds"),
    }


def _capped(rows: Sequence[Row]) -> Row:
    return {"rows": rows[:MAX_ROWS], "count": len(rows)}


def _hosts(lines: list[HostLine]) -> list[Row]:
    troubled = sorted((line for line in lines if line.in_trouble), key=HOST_ORDERS["trouble"])
    ranks, labels = {line.name: rank for rank, line in enumerate(troubled, 1)}, labels_of(lines)
    return [
        {
            **line._asdict(),
            "label": labels[line.name],
            "condition": line.condition,
            "trouble": ranks.get(line.name, 0),
            "span": sum(line.stretches),
            "blocks": [_block(block) for block in line.blocks],
        }
        for line in lines
    ]


def _block(block: Block) -> list[Any]:
    """By far the most rows, so without their field names."""
    jobs = ", ".join(f"{task.id} {task.name[:40]}" for task in block.tasks[:_TASKS_NAMED])
    more = f" and {len(block.tasks) - _TASKS_NAMED} more" if len(block.tasks) > _TASKS_NAMED else ""
    return [block.state, block.role, block.user, block.queue, block.slots, jobs + more]


def _holders(work: dict[str, totals.Totals]) -> list[Row]:
    largest_first = sorted(work, key=lambda name: (-work[name].used_slots, -work[name].pending_slots))
    return [{"name": name, **work[name].as_dict()} for name in largest_first]


def _suspended(snapshot: Snapshot, ledger: Ledger) -> list[Row]:
    """Every suspended task: ours first, the longest suspended at the top."""
    rows: list[Row] = []
    for task in snapshot.tasks:
        if task.suspended:
            entry = ledger.suspensions.get(task.run)
            rows.append(
                {
                    **{name: getattr(task, name) for name in ("id", "name", "user", "slots", "hosts", "state")},
                    "seconds": max(0, snapshot.time - entry.since) if entry else None,
                    "owners": entry.owners if entry else (),
                }
            )
    return sorted(rows, key=lambda row: 1 if row["seconds"] is None else -row["seconds"])


def _reservation(snapshot: Snapshot, booking: Booking) -> Row:
    waiting = next(iter(snapshot.pending_of(booking.job)), None)
    return {
        **{key: value for key, value in booking.as_dict().items() if key in ("start", "duration", "slots", "hosts")},
        "job": f"{booking.job}.{booking.task}" if waiting and waiting.ranges else str(booking.job or ""),
        "name": waiting.name if waiting else "",
        "user": waiting.user if waiting else "",
    }


def _costs(costs: dict[str, Any], *weights: str) -> list[Row]:
    rows = [{"user": user, **asdict(cost)} for user, cost in costs.items()]
    return sorted(rows, key=lambda row: (-sum(row[weight] for weight in weights), row["user"]))
