"""The whole answer about a job. Pure, as the planner is."""

from __future__ import annotations

from typing import Any

from ..cluster.actions import REQUEUE, SUSPEND
from ..cluster.formatting import some, span
from ..cluster.model import Pending, Task
from ..cluster.snapshot import Snapshot
from ..cluster.units import iso
from ..preempt import planner
from ..preempt.ledger import Ledger, reconcile
from ..preempt.plan import Plan
from .dispatched import explain_task
from .facts import Finding, JobFacts
from .history import JobId, in_ranges, numbers
from .pending import explain_pending

MAX_FINDINGS = 10
MAX_HISTORY = 20
UNKNOWN = "unknown"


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
    return {
        "job": str(known.wanted),
        "name": listed[0].name if listed else None,
        "user": listed[0].user if listed else None,
        "time": iso(known.snapshot.time),
        "running_tasks": sum(not task.suspended for task in tasks),
        "suspended_tasks": sum(task.suspended for task in tasks),
        "pending_tasks": sum(row.tasks for row in rows),
        "findings": [_as_dict(finding) for finding in findings or [_gone(known)]],
        "more_findings": len(listed) - len(findings),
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


def _gone(known: JobFacts) -> Finding:
    name, where = str(known.wanted), "in the cluster" if known.live else "in this file"
    changes = [f"qacct -j {known.wanted.job} tells whether it ran, and how it ended."]
    if not known.journal:
        return Finding(name, "", UNKNOWN, f"is not {where}, and the journal has nothing on it", [], changes)
    done = [line for line in known.journal if line.get("outcome") in ("done", "seen")]
    own = [line for line in done if known.wanted.covers(str(line.get("job")))]
    facts: dict[str, Any] = {
        "suspensions": sum(line["action"] == SUSPEND for line in own),
        "frozen_seconds": sum(seconds for line in own for seconds in numbers(line, "frozen_seconds")),
        "requeues": sum(line["action"] == REQUEUE for line in own),
        "displaced": sorted(
            {str(line.get("job")) for line in done if line["action"] in (SUSPEND, REQUEUE)}
            - {str(line["job"]) for line in own}
        ),
    }
    sentences = {
        "suspensions": f"Suspensions: {facts['suspensions']}, for {span(facts['frozen_seconds'])} in all.",
        "requeues": f"Requeues: {facts['requeues']}.",
        "displaced": f"Stopped to make room for it: {some(facts['displaced'], 10)}.",
    }
    why = [sentence for fact, sentence in sentences.items() if facts[fact]]
    return Finding(name, "", "finished", f"is not {where} any more", why, changes, facts)


def _as_dict(finding: Finding) -> dict[str, Any]:
    return {**{key: value for key, value in vars(finding).items() if key != "facts"}, **finding.facts}
