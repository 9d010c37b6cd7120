"""Whether a job fits, second half: slots and consumables, wherever Grid Engine counts them down."""

from __future__ import annotations

import math
from collections import Counter, deque
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cache, cached_property
from typing import NamedTuple

from .eligibility import EligibleInstances
from .model import Consumable, Job, Part, QueueInstance, Task
from .quotas import JobQuotas, Quotas
from .snapshot import Snapshot
from .units import ROUNDING, amount_or_none, is_true

CELL, HOST, QUEUE, PE, QUOTA = "cell", "host", "queue", "parallel_environment", "quota"
SLOTS = "slots"
# An exclusive resource counts as this many shares. A job that asks for it takes all, and any other one for each slot.
ALL_SHARES = 100_000
NEGLIGIBLE = 1e-6

Amounts = tuple[tuple[str, float], ...]


class Pool(NamedTuple):
    """Something that counts resources down."""

    level: str
    name: str = ""
    host: str = ""  # empty if hosts share it


class Resource(NamedTuple):
    pool: Pool
    name: str

    def __str__(self) -> str:
        level, pool = self.pool.level, self.pool.name
        places = {CELL: "in the cell", HOST: f"on {pool}", QUEUE: f"in {pool}", QUOTA: f"under the quota {pool}"}
        return f"{self.name} {places.get(level, f'of the parallel environment {pool}')}"


class Need(NamedTuple):
    """What one task takes."""

    slots: int
    slots_per_host: int  # 0 for any number
    pe: str = ""
    per_slot: Amounts = ((SLOTS, 1),)
    per_job: Amounts = ()  # on its master host
    per_host: Amounts = ()
    quotas: JobQuotas = ()
    on_master: tuple[str, ...] = ()  # what it asks for by the job, which only its master host must offer

    @property
    def slots_only(self) -> Need:
        return Need(self.slots, self.slots_per_host, self.pe)

    @property
    def amounts(self) -> Amounts:
        return self.per_slot + self.per_job + self.per_host

    def covers(self, other: Need) -> bool:
        """Of two needs that differ only in amounts, whether this one takes at least as much of everything."""
        return all(mine >= theirs for (_name, mine), (_same, theirs) in zip(self.amounts, other.amounts))

    def slots_within(self, left: Mapping[str, float], is_master: bool) -> float:
        for name, each in self.per_host + self.per_job if is_master else self.per_host:
            if name in left and each > left[name] + NEGLIGIBLE:
                return 0
        return min(((left[name] + NEGLIGIBLE) / each for name, each in self.per_slot if name in left), default=math.inf)


class Needs:
    """What the jobs of a snapshot take, and from which pools. Nothing here changes as jobs start."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot, rules = snapshot, snapshot.rules
        self.quotas = Quotas(snapshot)
        counted = {*rules.cell_free, *(name for host in snapshot.hosts.values() for name in host.free)}
        limited = {name for each in rules.quota_sets for rule in each.values() for name in rule.limits}
        limited.update(name for queue in rules.queues.values() for name in queue.complex_values)
        counted |= limited & snapshot.consumables.keys()
        # A saved qstat file does not say how a consumable is counted, so it is by the slot.
        self.consumables = {n: snapshot.consumables.get(n, Consumable(True, 0)) for n in sorted(counted - {SLOTS})}
        self._of = cache(self._work_out)

    def of(self, job: Job, slots: int) -> Need:
        return self._of(job.pe, slots, *map(job.requests.get, self.consumables))

    def with_quotas(self, job: Job, slots: int, user: str, group: str) -> Need:
        return self.of(job, slots)._replace(quotas=self.quotas.of(job, user, group))

    def consumed(self, need: Need) -> set[str]:
        """What it takes, without the shares of exclusive resources that go with any slot."""
        shares = {name for name, _each in need.per_slot if name != SLOTS and self.consumables[name].exclusive}
        return {name for name, _each in need.amounts} - shares

    @cached_property
    def held(self) -> dict[Pool, dict[str, float]]:
        """What the tasks hold. No list names a task's master host, so each part is given what the job holds once."""
        jobs = self.snapshot.jobs
        held: dict[Pool, dict[str, float]] = {}
        known = (task for task in self.snapshot.tasks if task.job in jobs)
        for (need, slots, parts), count in Counter((self.of(jobs[t.job], 1), t.slots, t.parts) for t in known).items():
            shares = [(Pool(CELL), slots), (Pool(PE, need.pe), slots)]
            shares += [(pool, part.slots) for part in parts for pool in _own_pools(part.queue, part.host)]
            for pool, here in shares:
                _add(held.setdefault(pool, {}), need.per_slot, here * count)
                _add(held[pool], need.per_job + need.per_host, count)
        return held

    def _work_out(self, pe: str, slots: int, *requests: str | None) -> Need:
        per_slot, per_host = [(SLOTS, 1.0)], []
        per_job: list[tuple[str, float]] = []
        for (name, consumable), request in zip(self.consumables.items(), requests):
            asked = amount_or_none(request)
            each = consumable.default if asked is None else asked
            if consumable.exclusive and is_true(request):
                per_host.append((name, float(ALL_SHARES)))
            elif consumable.exclusive:
                per_slot.append((name, 1))
            elif 0 < each < math.inf:
                (per_slot if consumable.per_slot else per_host if consumable.per_host else per_job).append((name, each))
        # A pattern that matches unlike parallel environments is given the benefit of the doubt.
        rules = {each.allocation_rule for name, each in self.snapshot.rules.pes.items() if fnmatchcase(name, pe)}
        rule = rules.pop() if len(rules) == 1 else ""
        on_each = int(rule) if rule.isdigit() else slots if rule == "$pe_slots" or slots == 1 else 0
        slots += -slots % (on_each or 1)  # the smallest number in its range that the rule allows
        asked_for = {name for name, request in zip(self.consumables, requests) if request}
        on_master = tuple(name for name, _each in per_job if name in asked_for)
        return Need(slots, on_each, pe, tuple(per_slot), tuple(per_job), tuple(per_host), on_master=on_master)


@dataclass
class _Search:
    """Room only shrinks, so a full host is not tried again, nor a need that is as large as one that failed."""

    hosts: deque[list[QueueInstance]]
    failed: dict[object, list[Need]] = field(default_factory=dict)
    # The most of each resource that any of the hosts had at the last failure.
    best: Mapping[str, float] = field(default_factory=dict)


class FreeResources:
    """What is free, less what is then taken. With `empty`, what would be free with no job in the cell."""

    def __init__(self, needs: Needs, empty: bool = False) -> None:
        self._needs, self._snapshot, self._empty = needs, needs.snapshot, empty
        self._left: dict[Pool, dict[str, float]] = {}
        self._searches: dict[tuple[EligibleInstances, Sequence[str]], _Search] = {}
        self.pools, self.held_by = cache(self._find_pools), cache(self._find_held)

    def find(self, eligible: EligibleInstances, need: Need, queues: Sequence[str] = ()) -> list[Part]:
        """Where one task could start, its master first; empty if nowhere. `queues` narrows the instances."""
        queues = queues or eligible.queues
        search = self._searches.get((eligible, queues))
        if search is None:
            hosts = ([each for each in found if each.queue in queues] for found in eligible.by_host.values())
            search = self._searches[eligible, queues] = _Search(deque(filter(None, hosts)))
        if not search.hosts or need.slots_within(search.best, False) < (need.slots_per_host or 1):
            return []
        names = tuple(name for name, _each in need.amounts)
        failed = search.failed.setdefault(
            (need.slots, need.pe, need.quotas, need.on_master, names, len(need.per_slot)), []
        )
        if any(map(need.covers, failed)) or not self.cell_allows(need) or not self.quotas_allow(need, queues):
            return []
        parts = self._place(search.hosts, need)
        if not parts:
            failed[:] = [need, *(other for other in failed[:8] if not other.covers(need))]
            search.best = self._best_of(search.hosts) if search.hosts else search.best
        return parts

    def cell_allows(self, need: Need) -> bool:
        return all(need.slots_within(self._left[pool], True) >= need.slots for pool in self.pools(need.pe, (), "", ""))

    def quotas_allow(self, need: Need, queues: Iterable[str]) -> bool:
        """Whether the quotas that apply on every host have room, in each of `queues` taken by itself."""
        if not need.quotas:
            return True
        counters = {tuple(p for p in self.pools("", need.quotas, queue, "") if p.level == QUOTA) for queue in queues}
        most = (min((need.slots_within(self._left[p], True) for p in pools), default=math.inf) for pools in counters)
        return sum(most) >= need.slots

    def slots_on(self, instances: Sequence[QueueInstance], need: Need) -> int:
        """The slots that one host could give a task, whatever the pools that hosts share have left."""
        return sum(part.slots for part in self.parts_on(instances, need, need.slots, {}, False, own_only=True))

    def parts_on(
        self,
        instances: Sequence[QueueInstance],
        need: Need,
        wanted: int,
        counted: dict[Pool, int],
        is_master: bool,
        own_only: bool = False,
    ) -> list[Part]:
        """Up to `wanted` slots on one host. `counted` has the task's slots so far in each pool, and is added to."""
        parts: list[Part] = []
        here: dict[Pool, int] = {}
        missing = need.slots_per_host or wanted
        for instance in instances:
            pools, slots = self.pools(need.pe, need.quotas, instance.queue, instance.host), missing
            if is_master and not parts and not all(self._is_offered(name, instance) for name in need.on_master):
                continue
            for pool in pools:
                if slots > 0 and (pool.host or not own_only):
                    most = need.slots_within(self._left[pool], is_master and not parts)
                    slots = int(min(slots, most - here.get(pool, counted.get(pool, 0))))
            if slots > 0:
                parts.append(Part(instance.queue, instance.host, slots))
                here.update({pool: here.get(pool, counted.get(pool, 0)) + slots for pool in pools})
                missing -= slots
        if missing and need.slots_per_host:
            return []
        counted.update(here)
        return parts

    def takes(self, need: Need, parts: Sequence[Part], master_known: bool = True) -> dict[Resource, float]:
        """Where the master is not known, what a job holds once is counted only in the pools of all its parts."""
        pools = [self.pools(need.pe, need.quotas, part.queue, part.host) for part in parts]
        taken = {}
        for pool in dict.fromkeys(pool for found in pools for pool in found):
            amounts: dict[str, float] = {}
            _add(amounts, need.per_slot, sum(part.slots for part, found in zip(parts, pools) if pool in found))
            is_master = pool in pools[0] if master_known else all(pool in found for found in pools)
            _add(amounts, need.per_host + need.per_job if is_master else need.per_host, 1)
            taken.update({Resource(pool, name): each for name, each in amounts.items() if name in self._left[pool]})
        return taken

    def _find_held(self, task: Task) -> dict[Resource, float]:
        job = self._snapshot.job(task.job)
        return self.takes(self._needs.with_quotas(job, 1, task.user, job.group), task.parts, master_known=False)

    def shortage(self, need: Need, parts: Sequence[Part]) -> dict[Resource, float]:
        lacking = {each: amount - self._left[each.pool][each.name] for each, amount in self.takes(need, parts).items()}
        return {each: amount for each, amount in lacking.items() if amount > NEGLIGIBLE}

    def take(self, amounts: Mapping[Resource, float]) -> None:
        for (pool, name), amount in amounts.items():
            self._left[pool][name] -= amount

    def give_back(self, amounts: Mapping[Resource, float]) -> None:
        self.take({each: -amount for each, amount in amounts.items()})
        self._searches.clear()

    @contextmanager
    def without(self, tasks: Collection[Task]) -> Iterator[None]:
        """For a moment, as if `tasks` had ended."""
        for task in tasks:
            self.give_back(self.held_by(task))
        yield
        for task in tasks:
            self.take(self.held_by(task))

    def close(self, instances: Iterable[QueueInstance]) -> None:
        for instance in instances:
            self._left_in(Pool(QUEUE, instance.name, instance.host))[SLOTS] = 0

    def _place(self, hosts: deque[list[QueueInstance]], need: Need) -> list[Part]:
        """Goes round from the host that took the last task: once for its master, and then for the rest."""
        parts: list[Part] = []
        counted: dict[Pool, int] = {}
        missing, turns = need.slots, len(hosts)
        while turns:
            turns -= 1
            if self._free_slots(hosts[0]) < 1:
                hosts.popleft()
                continue
            here = self.parts_on(hosts[0], need, missing, counted, is_master=not parts)
            turns = len(hosts) - 1 if here and not parts else turns
            parts += here
            missing -= sum(part.slots for part in here)
            if not missing:
                return parts
            hosts.rotate(-1)
        return []

    def _is_offered(self, name: str, instance: QueueInstance) -> bool:
        """qhost shows a load value in place of a consumable that has more left."""
        reported = self._snapshot.rules.host_values.get(instance.host, ())
        return name in reported or any(name in self._left[p] for p in self.pools("", (), instance.queue, instance.host))

    def _free_slots(self, instances: Sequence[QueueInstance]) -> float:
        pools = [_own_pools(each.queue, each.host) for each in instances]
        in_queues = sum(self._left_in(queue)[SLOTS] for queue, _host in pools)
        return min(in_queues, self._left_in(pools[0][1]).get(SLOTS, math.inf))

    def _best_of(self, hosts: Collection[list[QueueInstance]]) -> dict[str, float]:
        left = [self._left_in(Pool(HOST, found[0].host, found[0].host)) for found in hosts]
        best = {name: max(free.get(name, math.inf) for free in left) for name in left[0]}
        return {**best, SLOTS: max(map(self._free_slots, hosts))}

    def _find_pools(self, pe: str, quotas: JobQuotas, queue: str, host: str) -> tuple[Pool, ...]:
        """Those that count anything."""
        pools = [*(_own_pools(queue, host) if host else ()), Pool(PE, pe), Pool(CELL)]
        for name, is_hosts_own, left in self._needs.quotas.counters(quotas, queue, host):
            pools.append(Pool(QUOTA, name, host if is_hosts_own else ""))
            self._left.setdefault(pools[-1], _with_margin(left))
        return tuple(filter(self._left_in, pools))

    def _left_in(self, pool: Pool) -> dict[str, float]:
        if pool not in self._left:
            self._left[pool] = _with_margin(self._configured(pool) if pool.level in (QUEUE, PE) else self._shown(pool))
        return self._left[pool]

    def _configured(self, pool: Pool) -> dict[str, float]:
        """For queue instances and parallel environments, qconf gives the size and the tasks show what is in use."""
        rules, consumables = self._snapshot.rules, self._needs.consumables
        if pool.level == PE:
            left = {SLOTS: float(rules.pes[pool.name].slots)} if pool.name in rules.pes else {}
        else:
            values = rules.queues[pool.name].complex_values if pool.name in rules.queues else {}
            left = {
                name: ALL_SHARES if consumables[name].exclusive else amount_or_none(values[name].partition("(")[0]) or 0
                for name in values.keys() & consumables.keys()
            }
        if not self._empty:
            left = {name: size - self._needs.held.get(pool, {}).get(name, 0) for name, size in left.items()}
        instance = self._snapshot.instances.get(pool.name) if pool.level == QUEUE else None
        return {**left, SLOTS: instance.slots if self._empty else instance.free} if instance else left

    def _shown(self, pool: Pool) -> dict[str, float]:
        """For hosts and the cell, qhost shows what is left. An exclusive resource reads 0 while a job has it."""
        snapshot = self._snapshot
        left = dict(snapshot.hosts[pool.host].free if pool.host else snapshot.rules.cell_free)
        instances = snapshot.instances_on(pool.host) if pool.host else snapshot.instances.values()
        used = sum(instance.used for instance in instances) if left else 0
        for name, amount in left.items():
            if name != SLOTS and self._needs.consumables[name].exclusive:
                left[name] = ALL_SHARES if self._empty else ALL_SHARES - used if amount > 0 else 0
            elif self._empty:
                left[name] += used if name == SLOTS else self._needs.held.get(pool, {}).get(name, 0)
        return left


@cache
def _own_pools(queue: str, host: str) -> tuple[Pool, Pool]:
    return Pool(QUEUE, f"{queue}@{host}", host), Pool(HOST, host, host)


def _add(totals: dict[str, float], amounts: Amounts, times: int) -> None:
    for name, each in amounts:
        totals[name] = totals.get(name, 0) + each * times


def _with_margin(left: Mapping[str, float]) -> dict[str, float]:
    """Amounts this large are sizes, which were rounded."""
    return {name: amount * ROUNDING if amount > 2**20 else amount for name, amount in left.items()}
