"""Slots, memory and other consumables: free now, not yet, or never.

Where it is unsure this errs toward "it fits", so that "not yet" and "never" can be trusted.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from ..cluster.model import Consumable, Job, Part, QueueInstance
from ..cluster.snapshot import grouped
from ..cluster.units import amount_or_none
from .view import COUNTER, Memory, View

_ROUNDING = 1.0005  # qhost prints sizes to three decimals
_SLOT = Consumable(per_slot=True, default=1)
_UNCOUNTED = Memory()
_SERIAL = Job(0)

Amounts = tuple[tuple[str, float], ...]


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
        return self._replace(per_slot=(("slots", 1),), per_job=(), memory=0)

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
        consumables, jobs = consumables_of(view), view.snapshot.jobs
        counted = view.global_free or any(self._hosts.values())
        for task in view.snapshot.tasks if counted else ():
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
        sizes = self._sizes[reach].items()
        usable = sum(count * need.slots_from(slots, dict(free), memory) for (slots, free, memory), count in sizes)
        return usable >= need.slots and _pools_allow(self._pools, need)

    def slots_on(self, host: str, instances: Iterable[QueueInstance], need: Need) -> int:
        return need.slots_from(sum(each.slots for each in instances), self._hosts.get(host, {}), self._memory(host))

    def counts_down(self, host: str, need: Need) -> bool:
        """Whether jobs in the host's other queues can take what `need` is waiting for."""
        shared = any(name in self._hosts.get(host, {}) for name, _each in need.per_slot + need.per_job)
        memory = self._view.memory.get(host, _UNCOUNTED)
        return shared or (need.memory > 0 and memory.now < memory.ever)

    def _memory(self, host: str) -> float:
        return self._view.memory.get(host, _UNCOUNTED).ever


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
        # Room only shrinks, so neither a full host nor a need that failed is tried again.
        self._open: dict[tuple[Reach, Sequence[str]], list[tuple[str, list[QueueInstance]]]] = {}
        self._failed: dict[object, list[Need]] = {}

    def find(self, reach: Reach, queues: Sequence[str], need: Need) -> list[Part]:
        """Where one task could start in `queues`; empty if nowhere."""
        hosts = self._open.get((reach, queues))
        if hosts is None:
            usable = ((host, [i for i in found if i.queue in queues]) for host, found in reach.by_host.items())
            hosts = self._open[reach, queues] = [entry for entry in usable if self._free(entry[1])][::-1]
        if not hosts:
            return []
        names = tuple(name for name, _each in need.per_slot + need.per_job)
        failed = self._failed.setdefault((reach, queues, need.slots, need.per_host, need.pool, names), [])
        if any(need.covers(other) for other in failed):
            return []
        parts = self._search(hosts, need) if self.pools_allow(need) else []
        if not parts:
            failed[:] = [need, *(other for other in failed[:8] if not other.covers(need))]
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

    def _search(self, hosts: list[tuple[str, list[QueueInstance]]], need: Need) -> list[Part]:
        parts, missing = [], need.slots
        for at in range(len(hosts) - 1, -1, -1):
            host, instances = hosts[at]
            if not self._free(instances) or self._hosts.get(host, {}).get("slots", 1) < 1:
                del hosts[at]
                continue
            here = min(missing, self.slots_on(host, instances, need))
            missing -= here
            for instance in instances if here else ():
                slots = min(here, self._slots[instance[:2]])
                parts += [Part(instance.queue, host, slots)] if slots else []
                here -= slots
            if not missing:
                return parts
        return []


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
    return (
        need.slots <= pools.get(_pool(need.pool), math.inf)
        and all(each * need.slots <= pools.get(name, math.inf) * _ROUNDING for name, each in need.per_slot)
        and all(each <= pools.get(name, math.inf) * _ROUNDING for name, each in need.per_job)
    )


def _debit(free: dict[str, float], amounts: Amounts, times: int) -> None:
    for name, each in amounts:
        if name in free:
            free[name] -= each * times
