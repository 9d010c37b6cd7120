"""Rule 3: resume whatever fits. Rule 5: resume what may be frozen no longer, fit or not."""

from __future__ import annotations

from collections import Counter

from ..cluster.model import Run, Task
from .board import Board, age
from .guards import unsignallable
from .layout import GUEST


def resume_overdue(board: Board, may_stop: bool) -> None:
    for task in _in_turn(board):
        if not GUEST <= board.layout.standing(task) < len(board.policy.tiers):
            board.thaw(task, "its queue is no longer one that the policy preempts")
            continue
        why = board.guards.may_not_be_frozen(task)
        if not why:
            continue
        crowded = next((host for host in task.hosts if not _allows(board, host, task, 0, may_stop)), None)
        out_of_share = board.policy.requeue_at_h_rt_share and board.guards.used_up_share(task)
        if may_stop and crowded and out_of_share and board.guards.may_requeue(task):
            board.requeue(task, f"{why}, and {crowded} has no room for it", board.owner_ids(crowded))
        else:
            board.thaw(task, why)


def relieve_long_frozen(board: Board) -> None:
    """Let a task that has reached max_frozen_time go, where unprotected ones can take its place."""
    for task in _in_turn(board) if board.policy.max_frozen_time else ():
        why = board.guards.frozen_enough(task)
        if why and all(_shortfall(board, host, task) <= _yielding(board, host, None) for host in task.hosts):
            board.thaw(task, why)


def resume_what_fits(board: Board, may_stop: bool) -> dict[Run, int]:
    """Returns the tasks that have room but sit out resume_delay, and since when they have had it."""
    delayed: dict[Run, int] = {}
    kept_for_them: Counter[str] = Counter()
    for task in _in_turn(board):
        if not all(_allows(board, host, task, kept_for_them[host], may_stop) for host in task.hosts):
            continue
        entry = board.ledger.suspensions.get(task.run)
        since = min(board.now, entry.room_since) if entry and entry.room_since is not None else board.now
        if entry and board.now - since < board.policy.resume_delay:
            delayed[task.run] = since
            kept_for_them.update({host: task.slots_on(host) for host in task.hosts})
        elif any(board.top_rank(host) > board.layout.standing(task) for host in task.hosts):
            board.thaw(task, f"it fits beside the owners on {', '.join(task.hosts)}")
        else:
            board.thaw(task, f"no owner above it is active on {', '.join(task.hosts)}")
    return delayed


def _in_turn(board: Board) -> list[Task]:
    tasks = (task for task in board.frozen.values() if not unsignallable(board.snapshot, task))
    return sorted(tasks, key=lambda task: (-board.layout.standing(task), age(task)))


def _allows(board: Board, host: str, task: Task, kept_for_others: int, may_stop: bool) -> bool:
    standing = board.layout.standing(task)
    if board.top_rank(host) <= standing:
        return True
    # A middle tier resumes at the cost of lower ones, just as it would have started.
    yielding = _yielding(board, host, standing) if may_stop and standing > GUEST else 0
    return _shortfall(board, host, task) + kept_for_others <= yielding


def _shortfall(board: Board, host: str, task: Task) -> int:
    return board.load(host) + task.slots_on(host) - board.layout.capacity(host)


def _yielding(board: Board, host: str, rank: int | None) -> int:
    """Slots that could be frozen at once below `rank`, which by default is the highest on the host."""
    guards = board.guards
    return sum(
        seat.slots
        for seat in board.below(host, board.top_rank(host) if rank is None else rank)
        if not (guards.spared(seat.task) or guards.protected(seat.task) or "t" in seat.task.state)
    )
