"""Keep newcomers off a host where they would only be suspended, or take room that is meant for another."""

from __future__ import annotations

from collections.abc import Iterator

from ..cluster.actions import DISABLE, ENABLE, Action
from .ranks import GUEST
from .state import PlanningState


def shield_actions(state: PlanningState) -> list[Action]:
    wanted: dict[str, str] = {}
    for host, rank, reason in _closures(state):
        for instance in state.snapshot.instances_on(host):
            if GUEST <= state.ranks.rank(instance.queue) < rank:
                wanted.setdefault(instance.name, reason)
    actions = [
        Action(DISABLE, reason, instance=name)
        for name, reason in sorted(wanted.items())
        if "d" not in state.snapshot.instances[name].state  # ours already, or someone else's and to be left so
    ]
    lifted = sorted(state.ledger.shields - wanted.keys())
    return actions + [Action(ENABLE, "its host has room for guests again", instance=name) for name in lifted]


def _closures(state: PlanningState) -> Iterator[tuple[str, int, str]]:
    """Each host that is closed, the rank below which it is closed, and why."""
    for claim in state.claims:
        if not claim.spent:
            yield claim.host, claim.rank, f"keeps the room that a requeue freed on {claim.host} for owner {claim.job}"
    if not state.policy.shield:
        return
    for host in state.owned_hosts():
        for rank in range(GUEST + 1, state.top_rank(host) + 1):
            if sum(each.slots for each in state.active(host) if each.rank >= rank) >= state.ranks.capacity(host):
                yield host, rank, f"owners fill {host}"
    for task in state.suspended.values():
        for host in task.hosts:
            yield host, GUEST + 1, f"suspended guests wait for {host}"
