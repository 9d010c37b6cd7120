"""Rules 1 and 2: bring an overloaded host down to its capacity with the least harm."""

from __future__ import annotations

from collections.abc import Iterator

from ..cluster.reasons import Reason
from ..cluster.snapshot import grouped
from . import reasons
from .choose import least_harm
from .requeueing import requeue_spanning
from .state import PlanningState, TaskOnHost


def relieve(state: PlanningState, host: str) -> list[TaskOnHost]:
    """Returns the victims that are still in `t`, where a suspension can be lost."""
    if not state.excess(host):
        return []
    guards = state.guards
    victims = [guest for guest in state.below(host, state.top_rank(host)) if not guards.spared(guest.task)]
    waited = state.now - state.overloaded_since(host) >= state.policy.protection_wait
    if state.policy.requeue_multi_host_jobs:
        requeue_spanning(state, host, victims, waited)
    need = state.excess(host)
    owners = state.owner_ids(host)
    reason = reasons.MAKES_ROOM.given(
        host=host, load=state.load(host), capacity=state.ranks.capacity(host), owners=state.displacers(host)
    )
    in_transfer = []
    classes = grouped(victims, lambda guest: (bool(guards.protected(guest.task)), state.ranks.victim_rank(guest.task)))
    for (protected, _rank), alike in sorted(classes.items()):
        if need <= 0 or (protected and not waited):
            break
        for position in least_harm([(guest.slots, guest.task.slots) for guest in alike], need):
            guest = alike[position]
            need -= guest.slots
            if "t" in guest.task.state:
                in_transfer.append(guest)
            else:
                state.suspend(guest.task, reason, owners)
    return in_transfer


def why_overloaded(state: PlanningState, host: str) -> Iterator[Reason]:
    """Name each task that an owner might expect to be stopped, and why it runs on."""
    guests = state.below(host, state.top_rank(host))
    for task in (guest.task for guest in guests):
        if spared := state.guards.spared(task):
            yield reasons.SPARED.given(job=task.id, why=spared[0])
        elif protected := state.guards.protected(task):
            yield reasons.PROTECTED.given(job=task.id, seconds=state.policy.protection_wait, why=protected[0])
        elif "t" in task.state:
            yield reasons.STARTING.given(job=task.id)
    fixed = state.load(host) - sum(guest.slots for guest in guests)
    if fixed > state.ranks.capacity(host):
        yield reasons.NO_GUESTS.given(slots=fixed)
