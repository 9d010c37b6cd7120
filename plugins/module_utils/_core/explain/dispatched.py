"""Why a task that has started is suspended, spared or running."""

from __future__ import annotations

from ..cluster.actions import RESUME
from ..cluster.formatting import some, span
from ..cluster.model import Task
from ..cluster.reasons import Reason
from ..cluster.units import counted, iso
from ..options import declared
from ..preempt import notes
from ..preempt.guards import unsignallable
from ..preempt.ledger import Suspension
from ..preempt.plan import Plan
from ..preempt.policy import PreemptPolicy
from ..preempt.ranks import BYSTANDER, GUEST
from ..preempt.state import PlanningState, age, named
from .facts import Finding, JobFacts
from .whatif import WhatIf, action_on

NO_POLICY = "No policy of preemption was given or is published, so what one would do with it is not known."
_OWNERS_NEEDED_IT = "the owners of its host needed the slots"
_OWNERS_TRIED = 8
_QUEUE_STATES = {
    "s": "a person suspended {0}; qmod -usq {0} ends that",
    "S": "{0} is subordinate to a queue that is in use",
    "C": "a calendar has suspended {0}",
}


def explain_task(known: JobFacts, plan: Plan, task: Task) -> Finding:
    """`plan` is that of the next pass."""
    entry = plan.ledger.suspensions.get(task.run)
    state = PlanningState(known.snapshot, known.policy, plan.ledger, known.snapshot.time) if known.policy else None
    if entry:
        finding = _suspended_by_us(known, plan, state, task, entry)
    elif task.suspended:
        finding = _suspended_by_others(known, task)
    elif state:
        finding = _running(known, plan, state, task)
    else:
        finding = Finding(task.id, task.state, "running", "is running", [NO_POLICY])
    runs_on = state.guards.runs_on(task) if state else None
    if "s" in task.state:
        finding.facts["runs_on"] = runs_on.code if runs_on else None
    if runs_on and "s" in task.state:
        finding.summary += ", but is not known to have stopped"
        finding.why.insert(0, f"Its slots count as active: {runs_on}.")
    elif runs_on and finding.status == "guest":
        finding.why.insert(0, f"Other guests go first, since suspension might not stop it: {runs_on}.")
    finding.summary += f", with {counted(task.slots, 'slot')} in {some([part.instance for part in task.parts])}"
    action = action_on(plan, task) if state else None
    if action:
        finding.changes.insert(0, f"The next pass will {action.kind} it: {action.reason}.")
    if plan.ledger.times_suspended(task.run) > bool(entry):
        times, seconds = (
            plan.ledger.times_suspended(task.run),
            plan.ledger.seconds_suspended(task.run, known.snapshot.time),
        )
        finding.why.append(f"Suspensions of this run so far: {times}, for {span(seconds)} in all.")
    finding.facts.update(slots=task.slots, hosts=list(task.hosts), next_action=action and action.kind)
    return finding


def _suspended_by_us(
    known: JobFacts, plan: Plan, state: PlanningState | None, task: Task, entry: Suspension
) -> Finding:
    finding = Finding(task.id, task.state, "frozen", "is suspended by gridwarden")
    finding.facts.update(since=iso(entry.since), displaced_by=list(entry.owners), resumes_by=None)
    finding.why += [
        f"Since {known.when(entry.since)}: {entry.reason or _OWNERS_NEEDED_IT}.",
        *(f"Displaced by {_owner(known, name)}." for name in entry.owners),
        *_queue_reasons(known, task),
    ]
    stuck = unsignallable(known.snapshot, task)
    if stuck:
        finding.changes.append(f"It cannot be resumed while {stuck}.")
    elif not state:
        finding.changes.append(NO_POLICY)
    elif not action_on(plan, task):
        _add_way_back(finding, known, state, task)
    if task.suspended_by_queue:
        finding.changes.append("Once gridwarden has resumed it, it still waits for its queue.")
    return finding


def _add_way_back(finding: Finding, known: JobFacts, state: PlanningState, task: Task) -> None:
    what_if = WhatIf(task, known.snapshot, state.policy, state.ledger)
    finding.why += [_host_load(state, host) for host in task.hosts]
    owners = sorted({owner for host in task.hosts for owner in state.owners(host)}, key=age, reverse=True)
    enough = [owner.id for owner in owners[:_OWNERS_TRIED] if what_if.resumes_without(owner)]
    finding.facts["resumes_after_any_of"] = enough
    finding.changes.append("It resumes when it fits beside the owners, or none is active; older guests go first.")
    if enough:
        which = f"job {enough[0]}" if len(enough) == 1 else f"any one of the jobs {', '.join(enough)}"
        finding.changes.append(f"The end of {which} is enough.")
    forecast = what_if.forecast()
    if forecast:
        moment, action = forecast
        finding.facts["resumes_by" if action.kind == RESUME else "requeued_at"] = iso(moment)
        finding.changes.append(
            f"If no job starts or ends, a pass will {action.kind} it at {known.when(moment)}: {action.reason}."
        )
    else:
        finding.changes.append("Time alone does not end this. See max_frozen_time and requeue_frozen_after.")


def _suspended_by_others(known: JobFacts, task: Task) -> Finding:
    by_queue = _queue_reasons(known, task)
    if "s" not in task.state:
        changes = ["It runs again when the queue lets it. gridwarden did not do this, and never undoes it."]
        return Finding(task.id, task.state, "suspended_by_queue", "is suspended by its queue", by_queue, changes)
    if known.ledger is None and known.live:
        why = ["gridwarden has published nothing that this host can see, so who suspended it is not known."]
        if note := known.snapshot.job(task.job).notes.get(notes.VARIABLE):
            why.append(f"Its note in qstat -j, which the job's user can edit: {note}.")
        return Finding(task.id, task.state, "suspended", "is suspended", why + by_queue)
    if known.ledger is None:
        why = ["A saved file does not say who suspended it. Give --state-dir, so that the ledger can."]
        return Finding(task.id, task.state, "suspended", "is suspended", why + by_queue)
    why = ["gridwarden did not do this: its user, an operator or another tool did. qstat does not say who."]
    changes = [f"qmod -usj {task.id} resumes it. gridwarden never undoes what it did not do."]
    return Finding(task.id, task.state, "suspended_by_person", "is suspended by someone else", why + by_queue, changes)


def _queue_reasons(known: JobFacts, task: Task) -> list[str]:
    reasons = ["Its queue's suspend_thresholds are exceeded (state T)."] if "T" in task.state else []
    if "S" in task.state:
        instances = filter(None, (known.snapshot.instances.get(part.instance) for part in task.parts))
        causes = [
            text.format(item.name) for item in instances for mark, text in _QUEUE_STATES.items() if mark in item.state
        ]
        reasons.append(
            f"Its queue holds it (state S): {'; '.join(causes) or 'look for a subordinate_list that names it'}."
        )
    return reasons


def _running(known: JobFacts, plan: Plan, state: PlanningState, task: Task) -> Finding:
    victim_rank = state.ranks.victim_rank(task)
    finding = Finding(task.id, task.state, "guest", "is running as a guest")
    if victim_rank == BYSTANDER:
        finding.status, finding.summary = "bystander", "is running, as neither owner nor guest"
        finding.why.append("A queue of it is in neither of the policy's lists, so it is never touched.")
        finding.changes.append("Listing that queue in guest_queues would let owners preempt it.")
    elif victim_rank > GUEST:
        finding.status, finding.summary = "owner", "is running as an owner"
        displaced = sorted(run.id for run, entry in state.ledger.suspensions.items() if task.id in entry.owners)
        finding.facts["displaced"] = displaced
        if displaced:
            finding.why.append(f"Suspended to make room for it: {some(displaced, 10)}.")
    if not state.guards.is_load(task):
        finding.why.append("It is a login session, which is not load unless count_login_sessions is set.")
    finding.why += [_host_load(state, host) for host in task.hosts[:5] if host in plan.loads]
    finding.why += [
        f"{item.host} stays over its capacity by {item.excess}: {item.reason}."
        for item in plan.unrelieved
        if item.host in task.hosts
    ]
    if GUEST <= victim_rank < len(state.policy.tiers):
        _add_exposure(finding, known, plan, state, task)
    return finding


def _add_exposure(finding: Finding, known: JobFacts, plan: Plan, state: PlanningState, task: Task) -> None:
    spared, protected = state.guards.spared(task), state.guards.protected(task)
    finding.facts["options"] = [reason.option for reason in spared or protected if reason.option]
    if spared:
        finding.status, finding.summary = "spared", "is running, and is spared"
        finding.why[:0] = [f"It is not suspended: {reason}." for reason in spared]
        finding.changes += _options(spared) if all(reason.option for reason in spared) else ["No option changes that."]
        return
    if protected:
        finding.status, finding.summary = "protected", "is running, and is protected"
        finding.why[:0] = [f"Other guests go first: {reason}." for reason in protected]
        wait = span(state.policy.protection_wait)
        finding.changes += [
            f"It is taken too if that is not enough after {wait} (protection_wait).",
            *_options(protected),
        ]
    elif not action_on(plan, task):
        finding.changes.append(
            "It can be suspended when an owner above it needs the slots. The fewest slots are taken."
        )
    settled = action_on(plan, task) or plan.alarm or known.not_enforced
    forecast = None if settled else WhatIf(task, known.snapshot, state.policy, state.ledger).forecast()
    if forecast:
        finding.facts["stopped_at"] = iso(forecast[0])
        finding.changes.append(
            f"If no job starts or ends, a pass will {forecast[1].kind} it at {known.when(forecast[0])}."
        )


def _options(reasons: list[Reason]) -> list[str]:
    options = declared(PreemptPolicy)
    return [f"The option {why.option} decides this: {options[why.option].description}" for why in reasons]


def _host_load(state: PlanningState, host: str) -> str:
    jobs = some(sorted(task.id for task in state.owners(host)))
    owners = f"owners there: job {jobs}" if jobs else "no owner runs there"
    return f"{host} now has {state.load(host)} slots active and room for {state.ranks.capacity(host)} ({owners})."


def _owner(known: JobFacts, name: str) -> str:
    task = next((task for task in known.snapshot.tasks if task.id == name), None)
    return f"{named(task)}, called {task.name}" if task else f"job {name}, which has ended"
