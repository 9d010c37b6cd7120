"""The rank that a policy gives each queue, and the capacity that it gives each host."""

from __future__ import annotations

import difflib
from collections.abc import Collection
from functools import lru_cache

from ..cluster.model import Part, Task
from ..cluster.names import host_matches, is_pattern, matches
from ..cluster.snapshot import Snapshot
from ..errors import PolicyError
from .policy import PreemptPolicy

BYSTANDER = -1  # load that is never touched
GUEST = 0  # owners' tiers count up from 1


class RanksAndCapacities:
    def __init__(self, policy: PreemptPolicy, snapshot: Snapshot) -> None:
        self._policy = policy
        self._snapshot = snapshot
        self._ranks: dict[str, int] = {}
        self._victim_ranks: dict[tuple[Part, ...], int] = {}
        self._capacities: dict[str, int] = {}

    def rank(self, queue: str) -> int:
        if queue not in self._ranks:
            self._ranks[queue] = _rank(queue, self._policy.tiers, self._policy.guest_queues)
        return self._ranks[queue]

    def rank_on(self, task: Task, host: str) -> int:
        """The claim that a task has to one host."""
        return max(self.rank(part.queue) for part in task.parts if part.host == host)

    def victim_rank(self, task: Task) -> int:
        """The rank that must be beaten to stop a task."""
        victim_rank = self._victim_ranks.get(task.parts)
        if victim_rank is None:
            ranks = [self.rank(part.queue) for part in task.parts]
            victim_rank = self._victim_ranks[task.parts] = BYSTANDER if BYSTANDER in ranks else max(ranks)
        return victim_rank

    def capacity(self, host: str) -> int:
        if host not in self._capacities:
            self._capacities[host] = self._capacity(host)
        return self._capacities[host]

    def _capacity(self, host: str) -> int:
        overrides = self._policy.slots_per_host_overrides or {}
        matching = [
            (key.startswith("@") or is_pattern(key), slots)
            for key, slots in overrides.items()
            if host_matches(host, key, self._snapshot.hostgroups)
        ]
        capacity = min(matching)[1] if matching else self._policy.slots_per_host
        capacity = capacity or self._snapshot.default_capacity(host)
        if capacity is None:
            raise PolicyError(
                f"The capacity of {host} is unknown: the file lists no queue instances. "
                "Set slots_per_host, or save the file with qstat -f."
            )
        return capacity


@lru_cache(maxsize=1024)
def _rank(queue: str, tiers: tuple[tuple[str, ...], ...], guest_queues: tuple[str, ...] | None) -> int:
    ranks = (len(tiers) - at for at, queues in enumerate(tiers) if matches(queue, queues))
    return next(ranks, GUEST if matches(queue, guest_queues or ["*"]) else BYSTANDER)


def unmatched(wanted: Collection[str], queues: Collection[str]) -> list[str]:
    return [name for name in wanted if not any(matches(queue, [name]) for queue in queues)]


def mismatches(policy: PreemptPolicy, queues: Collection[str], groups: Collection[str]) -> tuple[list[str], list[str]]:
    """Errors and warnings about names that a cell lacks. One policy may serve a fleet, so a pattern may miss."""
    wanted = [name for tier in policy.tiers for name in tier]
    missing = unmatched(wanted, queues)
    errors: list[str] = []
    warnings = [f"The guest queue {name} matches no queue." for name in unmatched(policy.guest_queues or (), queues)]
    for name in missing:
        near = difflib.get_close_matches(name.lower(), queues, 1)
        remedy = f"Did you mean {near[0]}?" if near else f"The cell has: {', '.join(sorted(queues)[:20]) or 'none'}."
        serious = not is_pattern(name) or len(missing) == len(wanted)
        (errors if serious else warnings).append(f"The priority queue {name} matches no queue. {remedy}")
    errors += [
        f"The host group {group} in slots_per_host_overrides is unknown. Check qconf -shgrpl; "
        "a saved qstat file holds no host groups, but a snapshot from sge_snapshot does."
        for group in policy.hostgroups
        if group not in groups
    ]
    return errors, warnings
