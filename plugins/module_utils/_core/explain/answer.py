"""The whole answer about a job. Pure, as the planner is."""

from __future__ import annotations

from typing import Any

from ..cluster.model import Pending, Task
from ..cluster.snapshot import Snapshot
from ..cluster.units import iso
from ..preempt import planner
from ..preempt.ledger import Ledger, reconcile
from ..preempt.plan import Plan
from .dispatched import explain_task
from .facts import Finding, JobFacts
from .finished import explain_finished
from .history import JobId, in_ranges
from .pending import explain_pending

MAX_FINDINGS = 10
MAX_HISTORY = 20


def answer(known: JobFacts) -> dict[str, Any]:
    tasks, rows = find(known.snapshot, known.wanted)
    plan = _next_pass(known)
    # Of a large array, the tasks that something is happening to come first.
    touched = {*plan.ledger.suspensions, *(action.task.run for action in plan.actions if action.task)}
    shown = sorted(tasks, key=lambda task: (task.run not in touched, not task.suspended, task.number))[:MAX_FINDINGS]
    findings = [
        *(explain_task(known, plan, task) for task in shown),
        *(explain_pending(known, plan, row) for row in rows[:MAX_FINDINGS]),
    ]
    listed: list[Task | Pending] = [*tasks, *rows]
    finished = [] if listed else explain_finished(known)
    named = listed[0] if listed else known.endings[-1] if known.endings else None
    return {
        "job": str(known.wanted),
        "name": named.name if named else None,
        "user": named.user if named else None,
        "time": iso(known.snapshot.time),
        "running_tasks": sum(not task.suspended for task in tasks),
        "suspended_tasks": sum(task.suspended for task in tasks),
        "pending_tasks": sum(row.tasks for row in rows),
        "findings": [_as_dict(finding) for finding in findings or finished[:MAX_FINDINGS]],
        "more_findings": len(listed) - len(findings) + len(finished[MAX_FINDINGS:]),
        "history": list(known.journal[-MAX_HISTORY:]),
        "more_history": max(0, len(known.journal) - MAX_HISTORY),
        "warnings": [*known.warnings, *filter(None, [known.not_enforced, plan.alarm])],
    }


def find(snapshot: Snapshot, wanted: JobId) -> tuple[list[Task], list[Pending]]:
    tasks, rows = snapshot.tasks_of(wanted.job), snapshot.pending_of(wanted.job)
    if not wanted.task:
        return list(tasks), list(rows)
    rows = [row for row in rows if in_ranges(wanted.task, row.ranges.split(","))]
    rows = [row._replace(ranges=str(wanted.task), tasks=1) for row in rows]
    return [task for task in tasks if task.number == wanted.task], rows


def _next_pass(known: JobFacts) -> Plan:
    snapshot, ledger = known.snapshot, known.ledger or Ledger()
    if not known.policy:
        return Plan(reconcile(ledger, snapshot, snapshot.time))
    if known.not_enforced:
        return planner.plan_release(snapshot, ledger, snapshot.time)
    return planner.plan(snapshot, known.policy, ledger, snapshot.time)


def _as_dict(finding: Finding) -> dict[str, Any]:
    return {**{key: value for key, value in vars(finding).items() if key != "facts"}, **finding.facts}
