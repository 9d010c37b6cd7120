"""Why a job has not started."""

from __future__ import annotations

import re
from typing import Any

from ..cluster.formatting import quantity, some
from ..cluster.model import Pending
from ..cluster.names import request_allows
from ..cluster.snapshot import grouped
from ..dispatch.plan import NOTE_VARIABLE
from ..drain.quota_sets import describe_drains
from ..preempt import reasons
from ..preempt.plan import Plan
from ..preempt.shield import shielded
from .facts import Finding, JobFacts
from .history import in_ranges

_HOLDS = {"u": "a user hold", "o": "an operator hold", "s": "a system hold"}
_SCHEDULER_LINES = 8
_ERRORS_SHOWN = 3
_OFFER = re.compile(r"it offers only [ghq]([clfL]):([^=\s]+)=(-?\d+\.\d+)$")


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
        _add_queues_out_of_service(finding, case, row)
        blocked = [owner.as_dict() for owner in plan.blocked or () if any(each.job == row.job for each in owner.rows)]
        for owner in blocked or [each for each in case.blocked_owners if in_ranges(row.job, each["all_jobs"])]:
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


def _add_queues_out_of_service(finding: Finding, case: JobFacts, row: Pending) -> None:
    snapshot, queues = case.snapshot, case.snapshot.job(row.job).queues
    places = [
        each
        for each in snapshot.instances.values()
        if ("E" in each.state or each.host in case.drained)
        and request_allows(queues, each.queue, each.host, snapshot.hostgroups)
    ]
    errors = {each.name: case.queue_errors.get(each.name, "") for each in places if "E" in each.state}
    finding.facts["queue_errors"] = errors
    for cause, names in list(grouped(errors, errors.__getitem__).items())[:_ERRORS_SHOWN]:
        finding.why.append(f"It cannot use {some(names)}, in error (state E){f', because {cause}' if cause else ''}.")
    if errors:
        finding.changes.append(f"An administrator must mend the cause, and then run qmod -cq {min(errors)}.")
    drained = {each.host: case.drained[each.host] for each in places if each.host in case.drained}
    finding.why += [f"It cannot use these hosts, which are drained: {text}." for text in describe_drains(drained)]


def _add_guests_in_the_way(finding: Finding, case: JobFacts, owner: dict[str, Any]) -> None:
    """`owner` is as BlockedOwner.as_dict gives it."""
    can_requeue = owner["remedy_code"] in (reasons.REQUEUE_DUE.code, reasons.REQUEUE_IS_OFF.code)
    victims = [guest["job"] for guest in owner["guests"]] if can_requeue else []
    guests = some([f"{guest['job']} of {guest['user']}" for guest in owner["guests"]])
    finding.status = "blocked"
    finding.facts.update({key: owner[key] for key in ("hosts", "lacking", "guests", "remedy_code")}, requeue=victims)
    finding.why.append(
        f"It is an owner, and lacks {some(owner['lacking'])}. In its way is guest job {guests}. "
        "A suspended guest keeps what it holds."
    )
    if victims:
        enforced = owner["remedy_code"] == reasons.REQUEUE_DUE.code and not case.not_enforced
        who = "The next pass will" if enforced else "With requeue_for_pending_owners enforced, a pass would"
        finding.changes.append(f"{who} requeue {some(victims)}, whose work is lost.")
    else:
        finding.changes.append(f"It goes on waiting: {owner['remedy']}.")


def _add_scheduler(finding: Finding, case: JobFacts) -> None:
    said = case.waiting.scheduler if case.waiting else []
    finding.facts["scheduler"] = said
    in_error = {f'"{name}"' for name in finding.facts["queue_errors"]}  # of which it says "temporarily not available"
    said = [_OFFER.sub(_in_words, line) for line in said if in_error.isdisjoint(line.split())]
    # A large cell gives the same reason once for each queue instance.
    kinds = list(grouped(said, lambda line: re.sub(r'"[^"]*"|[\d.]+', "", line)).values())
    for first, *alike in kinds[:_SCHEDULER_LINES]:
        finding.why.append(f"Grid Engine: {first}" + f" (and {len(alike)} more like it)" * bool(alike))
    if len(kinds) > _SCHEDULER_LINES:
        finding.why.append("Grid Engine gives more reasons; --json has them all.")


def _in_words(offer: re.Match[str]) -> str:
    """Of `hc:h_vmem=2147483648.000000`, where c marks what is left of a consumable."""
    kind, name, amount = offer[1], offer[2], float(offer[3])
    if kind != "c":
        return f"its {name} is only {quantity(amount)}"
    return (
        f"only {quantity(amount)} of {name} {'is' if amount == 1 else 'are'} free"
        if amount > 0
        else f"no {name} {'are' if name == 'slots' else 'is'} free"
    )
