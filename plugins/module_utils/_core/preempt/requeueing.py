"""Requeueing of tasks in the way of running owners. It loses work, so each kind is opt-in."""

from __future__ import annotations

from collections.abc import Container, Sequence

from ..cluster.model import Run, Task
from .board import Board, Seat
from .choose import least_loss
from .ledger import Claim


def work_lost(task: Task, now: int) -> int:
    """Slot-seconds. Never 0, so that a task which has only just started is not taken needlessly."""
    return task.slots * max(1, now - task.start)


def requeue_spanning(board: Board, host: str, suspendable: Sequence[Seat], waited: bool) -> None:
    """Free what suspension cannot, from guests that span hosts."""
    need = board.excess(host) - sum(seat.slots for seat in suspendable)
    rank = board.top_rank(host)
    seats = [
        seat
        for seat in board.below(host, rank)
        if seat.task.spans_hosts
        and seat not in suspendable
        and board.guards.may_requeue(seat.task)
        and (waited or not board.guards.protected(seat.task))
    ]
    if need <= 0 or not seats:
        return
    chosen = least_loss([((seat.slots,), work_lost(seat.task, board.now)) for seat in seats], (need,))
    owners = board.owner_ids(host)
    reason = f"it spans several hosts, and owner {', '.join(owners)} needs its slots on {host}"
    # Without a claim it would start here again, and lose its work again.
    board.claims.append(Claim(board.owners(host)[0].job, host, rank, board.now, waiting_tasks=0))
    for position in range(len(seats)) if chosen is None else chosen:
        board.requeue(seats[position].task, reason, owners)


def requeue_long_frozen(board: Board, about_to_resume: Container[Run]) -> None:
    limit = board.policy.requeue_frozen_after
    for run, task in sorted(board.frozen.items()):
        entry = board.ledger.suspensions.get(run)
        too_long = limit and entry and board.now - entry.since >= limit
        if entry and too_long and run not in about_to_resume and board.guards.may_requeue(task):
            board.requeue(task, f"it has been frozen for {limit} s or more", entry.owners)
