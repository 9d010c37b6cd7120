"""Slots, memory and other consumables: free now, not yet, or never.

Where it is unsure this errs toward "it fits", so that "not yet" and "never" can be trusted.
"""

from __future__ import annotations

import math
import sys
from collections import Counter, deque
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from ..cluster.model import NOTHING, Consumable, Job, Part, QueueInstance
from ..cluster.snapshot import grouped
from ..cluster.units import amount_or_none
from .view import COUNTER, Memory, View

_ROUNDING = 1.0005  # qhost prints sizes to three decimals
_SLOT = Consumable(per_slot=True, default=1)
_UNCOUNTED = Memory()
_SERIAL = Job(0)

Amounts = tuple[tuple[str, float], ...]
_Place = tuple[str, list[QueueInstance]]


class Need(NamedTuple):
    """What one task takes."""

    slots: int
    per_host: int  # the slots on each of its hosts, or 0 for any number
    per_slot: Amounts
    per_job: Amounts
    memory: float  # as requested, whether or not hosts count it down
    pool: str = ""  # its parallel environment, which has slots of its own

    @property
    def slots_only(self) -> Need:
        return Need(self.slots, self.per_host, (("slots", 1),), (), 0, self.pool)

    def amount(self, name: str) -> float:
        return dict(self.per_slot).get(name, 0) * self.slots + dict(self.per_job).get(name, 0)

    def covers(self, other: Need) -> bool:
        """Of two needs that differ only in amounts, whether this one takes at least as much of everything."""
        amounts = zip(self.per_slot + self.per_job, other.per_slot + other.per_job)
        return self.memory >= other.memory and all(mine[1] >= theirs[1] for mine, theirs in amounts)

    def slots_from(self, slots: int, free: Mapping[str, float], memory: float) -> int:
        """How many of a host's `slots` the task can use, given what else the host has."""
        if self.memory > memory * _ROUNDING:
            return 0
        for name, each in self.per_slot:
            if name in free and slots * each > free[name]:
                slots = min(slots, int(max(0, free[name]) * _ROUNDING / each))
        if not self.per_host:
            return slots
        if self.per_host == self.slots and any(each > free.get(name, each) * _ROUNDING for name, each in self.per_job):
            return 0
        return self.per_host if slots >= self.per_host else 0


class Reach:
    """Queue instances that some jobs may use. Jobs share one, and caches go by its identity."""

    def __init__(self, instances: Sequence[QueueInstance]) -> None:
        self.instances = instances  # those of the best queue first

    @cached_property
    def queues(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(instance.queue for instance in self.instances))

    @cached_property
    def by_host(self) -> dict[str, list[QueueInstance]]:
        return grouped(self.instances, lambda instance: instance.host)

    @cached_property
    def by_queue(self) -> dict[str, Reach]:
        return {queue: Reach(found) for queue, found in grouped(self.instances, lambda each: each.queue).items()}


def consumables_of(view: View) -> dict[str, Consumable]:
    """Those that a host or the cell counts down. A saved qstat file does not say how, so it is by the slot."""
    counted = {"slots", *view.global_free, *(name for host in view.snapshot.hosts.values() for name in host.free)}
    known = {**view.snapshot.consumables, "slots": _SLOT}
    return {name: known.get(name, Consumable(True, 0)) for name in sorted(counted - {COUNTER})}


class Capacity:
    """The cluster with no job on it and every host up."""

    def __init__(self, view: View) -> None:
        self._view = view
        self._sizes: dict[Reach, Counter[tuple[int, Amounts, float]]] = {}
        self._hosts = {name: dict(host.free) for name, host in view.snapshot.hosts.items()}
        self._pools = _pools_of(view)
        for instance in view.snapshot.instances.values():
            for free in (self._hosts.get(instance.host, {}), self._pools):
                if "slots" in free:
                    free["slots"] += instance.used
        jobs = view.snapshot.jobs
        consumables = {name: each for name, each in consumables_of(view).items() if name != "slots"}
        for task in view.snapshot.tasks if consumables else ():
            requests = jobs[task.job].requests if task.job in jobs else {}
            for name, consumable in consumables.items():
                if name in self._pools:
                    self._pools[name] += consumable.held(requests.get(name), task.slots)
                # Which part is the master is not known, so each is given what the job holds once.
                for part in task.parts:
                    host = self._hosts.get(part.host, {})
                    if name in host:
                        host[name] += consumable.held(requests.get(name), part.slots)

    def holds(self, reach: Reach, need: Need) -> bool:
        if reach not in self._sizes:
            self._sizes[reach] = Counter(
                (sum(each.slots for each in instances), tuple(self._hosts.get(host, {}).items()), self._memory(host))
                for host, instances in reach.by_host.items()
            )
        missing = need.slots
        for (slots, free, memory), count in self._sizes[reach].items():
            missing -= count * need.slots_from(slots, dict(free), memory)
            if missing <= 0:
                return _pools_allow(self._pools, need)
        return False

    def slots_on(self, host: str, instances: Iterable[QueueInstance], need: Need) -> int:
        return need.slots_from(sum(each.slots for each in instances), self._hosts.get(host, {}), self._memory(host))

    def counts_down(self, host: str, need: Need) -> bool:
        """Whether jobs in the host's other queues can take what `need` is waiting for."""
        shared = any(name in self._hosts.get(host, {}) for name, _each in need.per_slot + need.per_job)
        memory = self._view.memory.get(host, _UNCOUNTED)
        return shared or (need.memory > 0 and memory.now < memory.ever)

    def _memory(self, host: str) -> float:
        return self._view.memory.get(host, _UNCOUNTED).ever


@dataclass
class _Search:
    """Room only shrinks, so a full host is not tried again, nor a need that is as large as one that failed."""

    hosts: deque[_Place]
    failed: dict[object, list[Need]] = field(default_factory=dict)
    # A made-up host with the most slots, consumables and memory that any of them had at the last failure.
    best: tuple[int, Mapping[str, float], float] = (sys.maxsize, NOTHING, math.inf)


class Room:
    """What is free now, less what the jobs that went before have taken."""

    def __init__(self, view: View) -> None:
        snapshot = view.snapshot
        self._view = view
        self._slots = {instance[:2]: instance.free for instance in snapshot.instances.values()}
        self._hosts = {name: dict(host.free) for name, host in snapshot.hosts.items()}
        self._pools = _pools_of(view)
        for task in snapshot.tasks if view.pes else ():
            pool = _pool(snapshot.jobs.get(task.job, _SERIAL).pe)
            if pool in self._pools:
                self._pools[pool] -= task.slots
        self._searches: dict[tuple[Reach, Sequence[str]], _Search] = {}

    def find(self, reach: Reach, queues: Sequence[str], need: Need) -> list[Part]:
        """Where one task could start in `queues`; empty if nowhere."""
        search = self._searches.get((reach, queues))
        if search is None:
            usable = ((host, [i for i in found if i.queue in queues]) for host, found in reach.by_host.items())
            search = self._searches[reach, queues] = _Search(deque(entry for entry in usable if self._free(entry[1])))
        if not search.hosts or not need.slots_from(*search.best):
            return []
        names = tuple(name for name, _each in need.per_slot + need.per_job)
        failed = search.failed.setdefault((need.slots, need.per_host, need.pool, names), [])
        if any(need.covers(other) for other in failed) or not self.pools_allow(need):
            return []
        parts = self._place(search.hosts, need)
        if not parts:
            failed[:] = [need, *(other for other in failed[:8] if not other.covers(need))]
            search.best = self._best_of(search.hosts) if search.hosts else search.best
        return parts

    def take(self, parts: Sequence[Part], need: Need) -> None:
        for part in parts:
            self._slots[part[:2]] -= part.slots
            _debit(self._hosts.get(part.host, {}), need.per_slot, part.slots)
        _debit(self._hosts.get(parts[0].host, {}), need.per_job, 1)
        _debit(self._pools, (*need.per_slot, (_pool(need.pool), 1)), need.slots)
        _debit(self._pools, need.per_job, 1)

    def close(self, instances: Collection[QueueInstance]) -> None:
        self._slots.update({instance[:2]: 0 for instance in instances})

    def pools_allow(self, need: Need) -> bool:
        return _pools_allow(self._pools, need)

    def slots_on(self, host: str, instances: Iterable[QueueInstance], need: Need) -> int:
        memory = self._view.memory.get(host, _UNCOUNTED).now
        return need.slots_from(self._free(instances), self._hosts.get(host, {}), memory)

    def _free(self, instances: Iterable[QueueInstance]) -> int:
        return sum(self._slots[instance[:2]] for instance in instances)

    def _place(self, hosts: deque[_Place], need: Need) -> list[Part]:
        """Goes round from the host that took the last task."""
        parts, missing = [], need.slots
        for _turn in range(len(hosts)):
            host, instances = hosts[0]
            if not self._free(instances) or self._hosts.get(host, {}).get("slots", 1) < 1:
                hosts.popleft()
                continue
            here = min(missing, self.slots_on(host, instances, need))
            missing -= here
            for instance in instances if here else ():
                slots = min(here, self._slots[instance[:2]])
                parts += [Part(instance.queue, host, slots)] if slots else []
                here -= slots
            if not missing:
                return parts
            hosts.rotate(-1)
        return []

    def _best_of(self, hosts: Collection[_Place]) -> tuple[int, Mapping[str, float], float]:
        left = [self._hosts.get(host, {}) for host, _instances in hosts]
        return (
            max(self._free(instances) for _host, instances in hosts),
            {name: max(free.get(name, math.inf) for free in left) for name in left[0]},
            max(self._view.memory.get(host, _UNCOUNTED).now for host, _instances in hosts),
        )


def need_of(job: Job, slots: int, per_host: int, memory: str, consumables: Mapping[str, Consumable]) -> Need:
    per_slot: list[tuple[str, float]] = []
    per_job: list[tuple[str, float]] = []
    for name, consumable in consumables.items():
        each = consumable.held(job.requests.get(name), 1)
        if 0 < each < math.inf:
            (per_slot if consumable.per_slot else per_job).append((name, each))
    wanted = amount_or_none(job.requests.get(memory)) or 0
    return Need(slots, per_host, tuple(per_slot), tuple(per_job), wanted if wanted < math.inf else 0, job.pe)


def _pool(pe: str) -> str:
    return f"pe {pe}"


def _pools_of(view: View) -> dict[str, float]:
    """What all hosts share: the cell's consumables, and the slots of each parallel environment."""
    return {**view.global_free, **{_pool(name): pe.slots for name, pe in (view.pes or {}).items()}}


def _pools_allow(pools: Mapping[str, float], need: Need) -> bool:
    if need.slots > pools.get(_pool(need.pool), math.inf):
        return False
    return all(
        need.amount(name) <= pools[name] * _ROUNDING for name, _ in need.per_slot + need.per_job if name in pools
    )


def _debit(free: dict[str, float], amounts: Amounts, times: int) -> None:
    for name, each in amounts:
        if name in free:
            free[name] -= each * times
