"""Why a job has not started."""

from __future__ import annotations

import re

from ..cluster.formatting import some
from ..cluster.model import Pending
from ..cluster.names import request_allows
from ..cluster.snapshot import grouped
from ..dispatch.plan import NOTE_VARIABLE
from ..preempt import reasons
from ..preempt.plan import BlockedOwner, Plan
from ..preempt.shield import shielded
from .facts import Finding, JobFacts

_HOLDS = {"u": "a user hold", "o": "an operator hold", "s": "a system hold"}
_SCHEDULER_LINES = 8


def explain_pending(case: JobFacts, plan: Plan, row: Pending) -> Finding:
    job = case.snapshot.job(row.job)
    finding = Finding(row.id, row.state, "pending", "is pending")
    finding.facts.update(slots=row.slots, tasks=row.tasks)
    if "E" in row.state:
        finding.status, finding.summary = "error", "is pending, in error"
        finding.why += [f"It failed to start: {error}" for error in case.waiting.errors[:3]] if case.waiting else []
        finding.changes.append(f"Mend the cause, then run qmod -cj {row.job}.")
    elif "h" in row.state:
        finding.status, finding.summary = "held", "is pending, and held"
    if "h" in row.state:
        _add_holds(finding, case, row)
    finding.summary += f", since {case.when(row.submitted)}"
    if "R" in row.state:
        finding.why.append("It has run before, and was requeued.")
    if job.not_before > case.snapshot.time:
        finding.why.append(f"It asked not to start before {case.when(job.not_before)}.")
    note = finding.facts["dispatch_note"] = job.notes.get(NOTE_VARIABLE)
    if note:
        finding.why.append(f"The dispatch policy's note, which the job's user can edit: {note}.")
    if row.eligible:
        _add_closed_queues(finding, case, plan, row)
        for owner in plan.blocked or ():
            if any(each.job == row.job for each in owner.rows):
                _add_guests_in_the_way(finding, case, owner)
        _add_scheduler(finding, case)
    if not case.live:
        finding.why.append("A saved file holds neither the scheduler's reasons nor those for a hold or an error.")
    return finding


def _add_holds(finding: Finding, case: JobFacts, row: Pending) -> None:
    holds = case.waiting.holds if case.waiting else ["o"] * case.held_by_dispatch
    for kind in holds:
        if kind == "o" and case.held_by_dispatch:
            finding.status = "held_by_dispatch"
            finding.why.append("gridwarden's dispatch policy has put an operator hold on it.")
            finding.changes.append(f"A pass lifts it when its reason ends. qrls -h o {row.job} lifts it for good.")
        else:
            finding.why.append(f"It has {_HOLDS[kind]}.")
            finding.changes.append(f"qrls -h {kind} {row.job} lifts {_HOLDS[kind]}.")
    if case.waiting:
        finding.why += [f"It waits for these jobs to end: {names}." for names in case.waiting.predecessors]


def _add_closed_queues(finding: Finding, case: JobFacts, plan: Plan, row: Pending) -> None:
    queues, groups = case.snapshot.job(row.job).queues, case.snapshot.hostgroups
    places = (name.partition("@") for name in sorted(shielded(plan.ledger)))
    closed = [f"{queue}@{host}" for queue, _at, host in places if request_allows(queues, queue, host, groups)]
    if closed:
        finding.why.append(f"gridwarden has closed {some(closed)}, to keep room for owners or suspended guests.")
        finding.changes.append("gridwarden opens each again when its host has room for guests.")
    for claim in plan.ledger.claims:
        if claim.job == row.job and claim.spent:
            finding.why.append(f"It did not take the room made on {claim.host}, so no more is requeued for it.")
        elif claim.job == row.job:
            finding.why.append(f"Room on {claim.host} is being kept for it.")


def _add_guests_in_the_way(finding: Finding, case: JobFacts, owner: BlockedOwner) -> None:
    facts = owner.as_dict()
    can_requeue = owner.remedy.code in (reasons.REQUEUE_DUE.code, reasons.REQUEUE_IS_OFF.code)
    victims = [task.id for task in owner.guests] if can_requeue else []
    finding.status = "blocked"
    finding.facts.update({key: facts[key] for key in ("hosts", "lacking", "guests", "remedy_code")}, requeue=victims)
    finding.why.append(
        f"It is an owner, and lacks {some(facts['lacking'])}. In its way is guest job "
        f"{some([f'{task.id} of {task.user}' for task in owner.guests])}. A suspended guest keeps what it holds."
    )
    if victims:
        enforced = owner.remedy.code == reasons.REQUEUE_DUE.code and not case.not_enforced
        who = "The next pass will" if enforced else "With requeue_for_pending_owners enforced, a pass would"
        finding.changes.append(f"{who} requeue {some(victims)}, whose work is lost.")
    else:
        finding.changes.append(f"It goes on waiting: {owner.remedy}.")


def _add_scheduler(finding: Finding, case: JobFacts) -> None:
    said = case.waiting.scheduler if case.waiting else []
    finding.facts["scheduler"] = said
    # A large cell gives the same reason once for each queue instance.
    kinds = list(grouped(said, lambda line: re.sub(r'"[^"]*"|[\d.]+', "", line)).values())
    for first, *alike in kinds[:_SCHEDULER_LINES]:
        finding.why.append(f"Grid Engine: {first}" + f" (and {len(alike)} more like it)" * bool(alike))
    if len(kinds) > _SCHEDULER_LINES:
        finding.why.append("Grid Engine gives more reasons; --json has them all.")
