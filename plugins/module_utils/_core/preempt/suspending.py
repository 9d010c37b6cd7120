"""Rules 1 and 2: bring an overloaded host down to its capacity with the least harm."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ..cluster.model import Task
from ..cluster.reasons import Reason
from ..cluster.snapshot import grouped
from . import reasons
from .choose import least_harm
from .requeueing import requeue_spanning
from .state import PlanningState, TaskOnHost


class _Turn(NamedTuple):
    """Guests are taken in the order of these."""

    runs_on: bool
    protected: bool
    rank: int


def _turn(state: PlanningState, task: Task) -> _Turn:
    protected = task.run not in state.suspended and bool(state.guards.protected(task))
    return _Turn(bool(state.guards.runs_on(task)), protected, state.ranks.victim_rank(task))


def relieve(state: PlanningState, host: str) -> list[TaskOnHost]:
    """Returns the victims that are still starting, and so must be waited for."""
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
    starting = []
    # Guests that would run on go last. They give no relief that can be counted, but may stop in part, or later.
    classes = grouped(victims, lambda guest: _turn(state, guest.task))
    doubtful = sum(guest.slots for guest in victims if guest.run in state.suspended)
    for turn, members in sorted(classes.items()):
        if turn.runs_on:
            need, doubtful = need - doubtful, 0
        if need <= 0 or (turn.protected and not waited):
            break
        alike = [guest for guest in members if guest.run not in state.suspended]
        for position in least_harm([(guest.slots, guest.task.slots) for guest in alike], need):
            guest = alike[position]
            need -= guest.slots
            if guards.is_starting(guest.task):
                starting.append(guest)
            else:
                state.suspend(guest.task, reason, owners)
    return starting


def why_overloaded(state: PlanningState, host: str) -> Iterator[Reason]:
    """Name each task that an owner might expect to be stopped, and why it runs on."""
    guests, running_on = state.below(host, state.top_rank(host)), state.running_on(host)
    for task in (here.task for here in running_on):
        yield reasons.RUNS_ON.given(job=task.id, why=state.guards.runs_on(task))
    for task in (guest.task for guest in guests if guest not in running_on):
        if spared := state.guards.spared(task):
            yield reasons.SPARED.given(job=task.id, why=spared[0])
        elif protected := state.guards.protected(task):
            yield reasons.PROTECTED.given(job=task.id, seconds=state.policy.protection_wait, why=protected[0])
        elif state.guards.is_starting(task):
            yield reasons.STARTING.given(job=task.id)
    fixed = state.load(host) - sum(here.slots for here in {*guests, *running_on})
    if fixed > state.ranks.capacity(host):
        yield reasons.NO_GUESTS.given(slots=fixed)
