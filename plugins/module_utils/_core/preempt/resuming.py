"""Rule 3: resume whatever fits. Rule 5: resume what may stay suspended no longer, fit or not."""

from __future__ import annotations

from collections import Counter

from ..cluster.actions import RESUME, Action
from ..cluster.model import Run, Task
from ..cluster.reasons import Reason
from . import reasons
from .guards import unsignallable
from .ranks import GUEST
from .state import PlanningState, age


def resume_overdue(state: PlanningState, may_stop: bool) -> None:
    for task in _in_turn(state):
        if not GUEST <= state.ranks.victim_rank(task) < len(state.policy.tiers):
            state.resume(task, reasons.LEFT_POLICY)
        elif why := state.guards.must_run(task):
            crowded = next((host for host in task.hosts if not _allows(state, host, task, 0, may_stop)), None)
            opted_in = state.policy.requeue_at_h_rt_share and _with_code(why, reasons.NO_TIME_TO_SPARE)
            if may_stop and crowded and opted_in and state.guards.may_requeue(task):
                reason = reasons.NO_ROOM_TO_RESUME.given(why=why[0], host=crowded)
                state.requeue(task, reason, state.owner_ids(crowded), fallback=Action(RESUME, why[0], task))
            else:
                state.resume(task, why[0])


def swap_long_suspended(state: PlanningState) -> None:
    """Let a task that has reached max_frozen_time go, where unprotected ones can take its place."""
    for task in _in_turn(state) if state.policy.max_frozen_time else ():
        why = _with_code(state.guards.protected(task), reasons.SUSPENDED_LONG)
        if why and all(_shortfall(state, host, task) <= _yielding(state, host, None) for host in task.hosts):
            state.resume(task, why)


def resume_what_fits(state: PlanningState, may_stop: bool) -> dict[Run, int]:
    """Returns the tasks that have room but sit out resume_delay, and since when they have had it."""
    delayed: dict[Run, int] = {}
    kept_for_them: Counter[str] = Counter()
    for task in _in_turn(state):
        if not all(_allows(state, host, task, kept_for_them[host], may_stop) for host in task.hosts):
            continue
        entry = state.ledger.suspensions.get(task.run)
        since = min(state.now, entry.room_since) if entry and entry.room_since is not None else state.now
        if entry and state.now - since < state.policy.resume_delay:
            delayed[task.run] = since
            kept_for_them.update({host: task.slots_on(host) for host in task.hosts})
        elif why := state.guards.runs_on(task):
            state.resume(task, reasons.REPLACED.given(hosts=task.hosts, why=why))
        elif any(state.top_rank(host) > state.ranks.victim_rank(task) for host in task.hosts):
            state.resume(task, reasons.FITS.given(hosts=task.hosts))
        else:
            state.resume(task, reasons.NO_OWNER.given(hosts=task.hosts))
    return delayed


def _with_code(found: list[Reason], wanted: Reason) -> Reason | None:
    return next((reason for reason in found if reason.code == wanted.code), None)


def _in_turn(state: PlanningState) -> list[Task]:
    tasks = (task for task in state.suspended.values() if not unsignallable(state.snapshot, task))
    return sorted(tasks, key=lambda task: (-state.ranks.victim_rank(task), age(task)))


def _allows(state: PlanningState, host: str, task: Task, kept_for_others: int, may_stop: bool) -> bool:
    victim_rank = state.ranks.victim_rank(task)
    if state.top_rank(host) <= victim_rank:
        return True
    # A middle tier resumes at the cost of lower ones, just as it would have started.
    yielding = _yielding(state, host, victim_rank) if may_stop and victim_rank > GUEST else 0
    return _shortfall(state, host, task) + kept_for_others <= yielding


def _shortfall(state: PlanningState, host: str, task: Task) -> int:
    load = state.load(host)
    if not task.suspended_by_queue and state.guards.runs_on(task):
        # It is in the load already. So are its like, but those are to give way in its place.
        load -= sum(guest.slots for guest in state.below(host, state.top_rank(host)) if guest.run in state.suspended)
    return load + task.slots_on(host) - state.ranks.capacity(host)


def _yielding(state: PlanningState, host: str, rank: int | None) -> int:
    """Slots that could be suspended at once below `rank`, which by default is the highest on the host."""
    guards = state.guards
    return sum(
        guest.slots
        for guest in state.below(host, state.top_rank(host) if rank is None else rank)
        if not (guards.spared(guest.task) or guards.protected(guest.task) or guards.is_starting(guest.task))
        and not guards.runs_on(guest.task)
    )
