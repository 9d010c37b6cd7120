"""Rules 1 and 2: bring an overloaded host down to its capacity with the least harm."""

from __future__ import annotations

from ..cluster.snapshot import grouped
from .board import Board, Seat
from .choose import least_harm
from .requeueing import requeue_spanning


def relieve(board: Board, host: str) -> list[Seat]:
    """Returns the victims that are still in `t`, where a suspension can be lost."""
    if not board.excess(host):
        return []
    guards = board.guards
    victims = [seat for seat in board.below(host, board.top_rank(host)) if not guards.spared(seat.task)]
    waited = board.now - board.overloaded_since(host) >= board.policy.protection_wait
    if board.policy.requeue_multi_host_jobs:
        requeue_spanning(board, host, victims, waited)
    need = board.excess(host)
    owners = board.owner_ids(host)
    reason = (
        f"{host} has {board.load(host)} slots active and room for {board.layout.capacity(host)}; "
        f"makes room for owner {', '.join(owners)}"
    )
    in_transfer = []
    classes = grouped(victims, lambda seat: (bool(guards.protected(seat.task)), board.layout.standing(seat.task)))
    for (protected, _rank), seats in sorted(classes.items()):
        if need <= 0 or (protected and not waited):
            break
        for position in least_harm([(seat.slots, seat.task.slots) for seat in seats], need):
            seat = seats[position]
            need -= seat.slots
            if "t" in seat.task.state:
                in_transfer.append(seat)
            else:
                board.freeze(seat.task, reason, owners)
    return in_transfer


def explain_overload(board: Board, host: str) -> str:
    """Name each task that an owner might expect to be stopped, and why it runs on."""
    top = board.top_rank(host)
    guests = board.below(host, top)
    reasons = []
    for task in (seat.task for seat in guests):
        spared, protected = board.guards.spared(task), board.guards.protected(task)
        if spared:
            reasons.append(f"job {task.id} is spared: {spared}")
        elif protected:
            reasons.append(f"job {task.id} is protected for up to {board.policy.protection_wait} s: {protected}")
        elif "t" in task.state:
            reasons.append(f"waiting for job {task.id}, which is still being started (state t)")
    fixed = board.load(host) - sum(seat.slots for seat in guests)
    if fixed > board.layout.capacity(host):
        reasons.append(f"owners and tasks outside the guest queues alone hold {fixed} slots")
    return "; ".join(reasons)
