"""One cell's part of the report, as plain data. Pure."""

from __future__ import annotations

from collections import Counter
from dataclasses import asdict
from typing import Any

from ..cluster import totals
from ..cluster.actions import Action
from ..cluster.model import Run
from ..cluster.snapshot import Snapshot, grouped
from ..preempt import planner
from ..preempt.journal_lines import overloads_before
from ..preempt.ledger import Ledger, Overload, reconcile
from ..preempt.plan import Plan
from ..preempt.ranks import GUEST
from ..preempt.state import PlanningState
from ..schedlog.records import Booking
from .blocked import blocked_owners
from .evidence import Evidence
from .slotmap import HOST_ORDERS, LOGIN, Block, HostLine, has_roles, host_lines, labels_of, letters, role_of
from .suspended import suspended_by_user

VERSION = 2
_TASKS_NAMED = 3
_OF_A_HOST = ("name", "capacity", "active", "suspended", "over", "unreachable", "disabled", "condition")

Row = dict[str, Any]


def cell_report(evidence: Evidence) -> Row:
    snapshot, policy, account, now = evidence.snapshot, evidence.policy, evidence.account, evidence.snapshot.time
    roles = has_roles(policy)
    plan = planner.plan(snapshot, policy, evidence.ledger, now) if roles else Plan(Ledger())
    state = PlanningState(snapshot, policy, reconcile(evidence.ledger, snapshot, now), now)
    overloads = {**overloads_before(plan, now), **evidence.ledger.overloads}
    account.add_ongoing(state.ledger.suspensions.values(), overloads)
    lines = host_lines(snapshot, policy, evidence.ledger)
    hosts = _hosts(lines, evidence, state, plan, overloads)
    users, queues = totals.by_user(snapshot), totals.by_queue(snapshot)
    bookings = evidence.bookings and sorted(evidence.bookings, key=lambda booking: (booking.start, booking.job))
    has_journal = account.first_line is not None or bool(account.guests or account.owners)
    return {
        "version": VERSION,
        "time": now,
        "group": "",
        "roles": roles,
        "shadow": evidence.shadow,
        "notices": list(filter(None, [plan.alarm, *evidence.notices])),
        "warnings": evidence.warnings,
        "summary": {
            **totals.sum_up(users).as_dict(),
            **count_hosts(hosts),
            "actions": len(plan.actions),
            "frozen_slot_seconds": sum(cost.frozen_slot_seconds for cost in account.guests.values()),
            "lost_slot_seconds": sum(cost.lost_slot_seconds for cost in account.guests.values()),
        },
        "hosts": hosts,
        "logins": any(block.state == LOGIN for line in lines for block in line.blocks),
        "letters": {"user": letters(users), "queue": letters(queues)},
        "users": _holders(users),
        "queues": [{**row, "role": role_of(state.ranks, row["name"])} for row in _holders(queues)],
        "action_counts": Counter(action.kind for action in plan.actions),
        "actions": list(map(_actions, grouped(plan.actions, lambda it: (it.kind, it.reason)).values())),
        "suspended": suspended_by_user(state, plan, _suspended_by_us(evidence, state.ledger), labels_of(lines)),
        "blocked": blocked_owners(plan, now) if evidence.blocked is None else evidence.blocked,
        "statement": evidence.statement,
        "reservations": None if bookings is None else [_reservation(snapshot, it) for it in bookings],
        "journal_since": max(account.since, min(now, account.first_line or now)) if has_journal else None,
        "shadowed": account.shadowed,
        "guests": _costs(account.guests, "frozen_slot_seconds", "lost_slot_seconds"),
        "owners": _costs(account.owners, "shared_seconds"),
    }


def count_hosts(hosts: list[Row]) -> dict[str, int]:
    return {
        "hosts": len(hosts),
        "capacity": sum(host["capacity"] or 0 for host in hosts),
        "overloaded_hosts": sum(host["over"] > 0 for host in hosts),
        "unreachable_hosts": sum(host["unreachable"] for host in hosts),
    }


def _hosts(
    lines: list[HostLine], evidence: Evidence, state: PlanningState, plan: Plan, overloads: dict[str, Overload]
) -> list[Row]:
    troubled = sorted((line for line in lines if line.in_trouble), key=HOST_ORDERS["trouble"])
    ranks, labels = {line.name: rank for rank, line in enumerate(troubled, 1)}, labels_of(lines)
    unrelieved = {item.host: item.reason for item in plan.unrelieved}
    rows = []
    for line in lines:
        instances, overload = state.snapshot.instances_on(line.name), overloads.get(line.name)
        # A plain qstat list has no queue instances, and shows a host's queues only by their tasks.
        queues = {each.queue for each in instances} or {block.queue for block in line.blocks}
        rows.append(
            {
                **{name: getattr(line, name) for name in _OF_A_HOST},
                "label": labels[line.name],
                "owners": sorted(q for q in queues if has_roles(state.policy) and state.ranks.rank(q) > GUEST),
                "trouble": ranks.get(line.name, 0),
                "span": sum(line.stretches),
                "blocks": [_block(block) for block in line.blocks],
                "over_seconds": max(0, state.now - overload.since) if overload else None,
                "unrelieved": unrelieved.get(line.name, ""),
                "drained": evidence.drained.get(line.name),
                "queue_errors": [each.queue for each in instances if "E" in each.state],
            }
        )
    return rows


def _actions(alike: list[Action]) -> Row:
    """Actions of one kind that have one reason, which is then said once."""
    first = alike[0]
    tasks = [[task.id, task.name, task.user, task.slots] for action in alike if (task := action.task)]
    others = [action.target for action in alike if not action.task]
    return {"action": first.kind, "reason": str(first.reason), "tasks": tasks, "others": others}


def _block(block: Block) -> list[Any]:
    """By far the most rows, so without their field names."""
    jobs = ", ".join(f"{task.id} {task.name[:40]}" for task in block.tasks[:_TASKS_NAMED])
    more = f" and {len(block.tasks) - _TASKS_NAMED} more" if len(block.tasks) > _TASKS_NAMED else ""
    return [block.state, block.role, block.user, block.queue, block.slots, jobs + more]


def _holders(work: dict[str, totals.Totals]) -> list[Row]:
    largest_first = sorted(work, key=lambda name: (-work[name].used_slots, -work[name].pending_slots))
    return [{"name": name, **work[name].as_dict()} for name in largest_first]


def _suspended_by_us(evidence: Evidence, ledger: Ledger) -> dict[Run, int] | None:
    """Since when. A task that was resumed after the cell was read has left the ledger, but the journal has it."""
    later = evidence.account.ended_later
    ours = {task.run: later[task.id] for task in evidence.snapshot.tasks if "s" in task.state and task.id in later}
    return {**ours, **{run: it.since for run, it in ledger.suspensions.items()}} if evidence.has_records else None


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
