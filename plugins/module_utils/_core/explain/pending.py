"""Why a job has not started."""

from __future__ import annotations

import re
from dataclasses import replace

from ..cluster.actions import REQUEUE
from ..cluster.formatting import some
from ..cluster.model import Pending
from ..cluster.names import request_allows
from ..cluster.snapshot import Snapshot, grouped
from ..dispatch.plan import NOTE_VARIABLE
from ..preempt import planner
from ..preempt.plan import Plan
from ..preempt.policy import PreemptPolicy
from ..preempt.ranks import GUEST, RanksAndCapacities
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
        if case.policy:
            _add_guests_in_the_way(finding, case, case.policy, plan, row)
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
    shields = (case.snapshot.instances[name] for name in sorted(plan.ledger.shields))
    closed = [item.name for item in shields if request_allows(queues, item.queue, item.host, groups)]
    if closed:
        finding.why.append(f"gridwarden has disabled {some(closed)}, to keep room for owners or suspended guests.")
        finding.changes.append("gridwarden enables each again when its host has room for guests.")
    for claim in plan.ledger.claims:
        if claim.job == row.job and claim.spent:
            finding.why.append(f"It did not take the room made on {claim.host}, so no more is requeued for it.")
        elif claim.job == row.job:
            finding.why.append(f"Room on {claim.host} is being kept for it.")


def _add_guests_in_the_way(finding: Finding, case: JobFacts, policy: PreemptPolicy, plan: Plan, row: Pending) -> None:
    snapshot = replace(case.snapshot, pending=[row])
    opted_in = policy.requeue_for_pending_owners and not case.not_enforced
    if not opted_in:
        plan = planner.plan(snapshot, replace(policy, requeue_for_pending_owners=True), plan.ledger, snapshot.time)
    requeues = [action for action in plan.actions if action.kind == REQUEUE and action.owners == (str(row.job),)]
    hosts = sorted({host for action in requeues for host in action.hosts} or _hosts_short(snapshot, policy, row))
    if not hosts:
        return
    victims = [action.target for action in requeues]
    finding.status = "blocked"
    finding.facts.update(hosts=hosts, requeue=victims)
    finding.why.append(
        f"It is an owner, and too little of a consumable is left on {some(hosts)}, where guests run. "
        "A suspended guest keeps what it holds."
    )
    if requeues:
        who = "The next pass will" if opted_in else "With requeue_for_pending_owners enforced, a pass would"
        finding.changes.append(f"{who} requeue {some(victims)}, whose work is lost: {requeues[0].reason}.")
    else:
        finding.changes.append("No guests that may be requeued now hold enough of it. It waits for jobs there to end.")


def _hosts_short(snapshot: Snapshot, policy: PreemptPolicy, row: Pending) -> set[str]:
    """Those with guests, on which the qmaster says that only a consumable is lacking."""
    snapshot = snapshot.whole_cell or snapshot
    targets, ranks = (snapshot.requeue_targets or {}).get(row.job, ()), RanksAndCapacities(policy, snapshot)
    return {
        item.host
        for item in (snapshot.instances[name] for name in targets)
        if any(GUEST <= ranks.victim_rank(task) < ranks.rank(item.queue) for task in snapshot.tasks_on(item.host))
    }


def _add_scheduler(finding: Finding, case: JobFacts) -> None:
    said = case.waiting.scheduler if case.waiting else []
    finding.facts["scheduler"] = said
    # A large cell gives the same reason once for each queue instance.
    kinds = list(grouped(said, lambda line: re.sub(r'"[^"]*"|[\d.]+', "", line)).values())
    for first, *alike in kinds[:_SCHEDULER_LINES]:
        finding.why.append(f"Grid Engine: {first}" + f" (and {len(alike)} more like it)" * bool(alike))
    if len(kinds) > _SCHEDULER_LINES:
        finding.why.append("Grid Engine gives more reasons; --json has them all.")
