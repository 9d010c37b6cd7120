"""Keep newcomers off a host where they would only be frozen, or take room that is meant for another."""

from __future__ import annotations

from collections.abc import Iterator

from .board import Board
from .layout import GUEST
from .plan import DISABLE, ENABLE, Action


def shield_actions(board: Board) -> list[Action]:
    wanted: dict[str, str] = {}
    for host, rank, reason in _closures(board):
        for instance in board.snapshot.instances_on(host):
            if GUEST <= board.layout.rank(instance.queue) < rank:
                wanted.setdefault(instance.name, reason)
    actions = [
        Action(DISABLE, reason, instance=name)
        for name, reason in sorted(wanted.items())
        if "d" not in board.snapshot.instances[name].state  # ours already, or someone else's and to be left so
    ]
    lifted = sorted(board.ledger.shields - wanted.keys())
    return actions + [Action(ENABLE, "its host has room for guests again", instance=name) for name in lifted]


def _closures(board: Board) -> Iterator[tuple[str, int, str]]:
    """Each host that is closed, the rank below which it is closed, and why."""
    for claim in board.claims:
        if not claim.spent:
            yield claim.host, claim.rank, f"keeps the room that a requeue freed on {claim.host} for owner {claim.job}"
    if not board.policy.shield:
        return
    for host in board.owned_hosts():
        for rank in range(GUEST + 1, board.top_rank(host) + 1):
            if sum(seat.slots for seat in board.active(host) if seat.rank >= rank) >= board.layout.capacity(host):
                yield host, rank, f"owners fill {host}"
    for task in board.frozen.values():
        for host in task.hosts:
            yield host, GUEST + 1, f"frozen guests wait for {host}"
