"""Rules 1 and 2: bring an overloaded host down to its capacity with the least harm."""

from __future__ import annotations

from ..cluster.snapshot import grouped
from .choose import least_harm
from .requeueing import requeue_spanning
from .state import PlanningState, TaskOnHost


def relieve(state: PlanningState, host: str) -> list[TaskOnHost]:
    """Returns the victims that are still in `t`, where a suspension can be lost."""
    if not state.excess(host):
        return []
    guards = state.guards
    victims = [each for each in state.below(host, state.top_rank(host)) if not guards.spared(each.task)]
    waited = state.now - state.overloaded_since(host) >= state.policy.protection_wait
    if state.policy.requeue_multi_host_jobs:
        requeue_spanning(state, host, victims, waited)
    need = state.excess(host)
    owners = state.owner_ids(host)
    reason = (
        f"{host} has {state.load(host)} slots active and room for {state.ranks.capacity(host)}; "
        f"makes room for owner {', '.join(owners)}"
    )
    in_transfer = []
    classes = grouped(victims, lambda each: (bool(guards.protected(each.task)), state.ranks.victim_rank(each.task)))
    for (protected, _rank), tasks in sorted(classes.items()):
        if need <= 0 or (protected and not waited):
            break
        for position in least_harm([(each.slots, each.task.slots) for each in tasks], need):
            each = tasks[position]
            need -= each.slots
            if "t" in each.task.state:
                in_transfer.append(each)
            else:
                state.suspend(each.task, reason, owners)
    return in_transfer


def explain_overload(state: PlanningState, host: str) -> str:
    """Name each task that an owner might expect to be stopped, and why it runs on."""
    top = state.top_rank(host)
    guests = state.below(host, top)
    reasons = []
    for task in (each.task for each in guests):
        spared, protected = state.guards.spared(task), state.guards.protected(task)
        if spared:
            reasons.append(f"job {task.id} is spared: {spared}")
        elif protected:
            reasons.append(f"job {task.id} is protected for up to {state.policy.protection_wait} s: {protected}")
        elif "t" in task.state:
            reasons.append(f"waiting for job {task.id}, which is still being started (state t)")
    fixed = state.load(host) - sum(each.slots for each in guests)
    if fixed > state.ranks.capacity(host):
        reasons.append(f"owners and tasks outside the guest queues alone hold {fixed} slots")
    return "; ".join(reasons)
