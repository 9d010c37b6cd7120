"""Requeueing of tasks in the way of running owners. It loses work, so each kind is opt-in."""

from __future__ import annotations

from collections.abc import Container, Sequence

from ..cluster.model import Run, Task
from . import reasons
from .choose import least_loss
from .ledger import Claim
from .state import PlanningState, TaskOnHost


def work_lost(task: Task, now: int) -> int:
    """Slot-seconds. Never 0, so that a task which has only just started is not taken needlessly."""
    return task.slots * max(1, now - task.start)


def requeue_spanning(state: PlanningState, host: str, suspendable: Sequence[TaskOnHost], waited: bool) -> None:
    """Free what suspension cannot, from guests that span hosts."""
    need = state.excess(host) - sum(each.slots for each in suspendable)
    rank = state.top_rank(host)
    tasks = [
        each
        for each in state.below(host, rank)
        if each.task.spans_hosts
        and each not in suspendable
        and state.guards.may_requeue(each.task)
        and (waited or not state.guards.protected(each.task))
    ]
    if need <= 0 or not tasks:
        return
    chosen = least_loss([((each.slots,), work_lost(each.task, state.now)) for each in tasks], (need,))
    owners = state.owner_ids(host)
    reason = reasons.SPANS_HOSTS.given(host=host, owners=state.displacers(host))
    # Without a claim it would start here again, and lose its work again.
    state.claims.append(Claim(state.owners(host)[0].job, host, rank, state.now, waiting_tasks=0))
    for position in range(len(tasks)) if chosen is None else chosen:
        state.requeue(tasks[position].task, reason, owners)


def requeue_long_suspended(state: PlanningState, about_to_resume: Container[Run]) -> None:
    limit = state.policy.requeue_frozen_after
    for run, task in sorted(state.suspended.items()):
        entry = state.ledger.suspensions.get(run)
        too_long = limit and entry and state.now - entry.since >= limit
        if entry and too_long and run not in about_to_resume and state.guards.may_requeue(task):
            state.requeue(task, reasons.SUSPENDED_TOO_LONG.given(seconds=limit), entry.owners)
