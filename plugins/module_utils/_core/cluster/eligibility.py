"""Whether a job fits, first half: the queue instances that it may use, however full they are.

Jobs are many, so a set of instances is an integer with one bit for each, and every test is made once.
The sum of sets that have no instance in common is their union.
"""

from __future__ import annotations

import math
import operator
from bisect import bisect_left
from collections.abc import Callable, Hashable, Sequence
from fnmatch import fnmatchcase
from functools import cache, cached_property
from typing import NamedTuple, TypeVar

from . import expressions
from .model import Job, QueueInstance
from .names import host_matches
from .rules import Access, QueueRules
from .snapshot import Snapshot, grouped
from .units import ROUNDING, amount_or_none, is_true

Key = TypeVar("Key", bound=Hashable)

# Load values that rise as jobs end, each with the most that it can become.
FREE_MEMORY = {"mem_free": "mem_total", "virtual_free": "virtual_total", "swap_free": "swap_total"}
_RELOPS: dict[str, Callable[[float, float], bool]] = {
    "<=": operator.le, "<": operator.lt, ">=": operator.ge, ">": operator.gt, "==": operator.eq, "!=": operator.ne,
}  # fmt: skip
_OPEN_TO_ALL = QueueRules()


class EligibleInstances:
    """Jobs that may use the same instances share one of these, and caches go by its identity."""

    def __init__(self, instances: Sequence[QueueInstance]) -> None:
        self.instances = instances

    @cached_property
    def queues(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(instance.queue for instance in self.instances))

    @cached_property
    def by_host(self) -> dict[str, list[QueueInstance]]:
        return grouped(self.instances, lambda instance: instance.host)


class Eligible(NamedTuple):
    """Sets of instances, each within the one before."""

    admitted: int  # by -q, access lists, the parallel environment, forced complexes and time limits
    large_enough: int  # in memory
    matching: int  # its other requests, such as arch. A host that comes back up can change this.
    with_free_memory: int


class Eligibility:
    def __init__(self, snapshot: Snapshot, instances: Sequence[QueueInstance]) -> None:
        """Sets keep the order of `instances`."""
        self._snapshot, self._rules, self._instances = snapshot, snapshot.rules, instances
        self._all = (1 << len(instances)) - 1
        self._by_queue, self._by_host = self._split(lambda each: each.queue), self._split(lambda each: each.host)
        self._by_access = self._split(self._access_lists)
        self._by_kind_of_job = self._split(lambda each: (self._queue(each).pes, self._queue(each).serial))
        self._offers = cache(lambda name: self._split(lambda each: self._values(each, name)))
        # Only the master host of a parallel job must offer these.
        self._per_job = {name for name, each in snapshot.consumables.items() if not (each.per_slot or each.per_host)}
        self._forced = {
            name: sum(bits for values, bits in self._offers(name).items() if values)
            for name, found in self._rules.complexes.items()
            if found.forced
        }
        self._admitting, self._named, self._meeting = cache(self._admit), cache(self._name), cache(self._meet)
        self.listed, self._limits = cache(self._list), cache(self._find_limits)

    def of(self, job: Job, user: str, group: str) -> Eligible:
        admitted = self._admitting(user, group, job.project, job.pe) & self._named(job.queues)
        large_enough = matching = with_free_memory = self._all
        for name, bits in self._forced.items():
            if name not in job.requests:
                admitted &= ~bits
        for name, value in job.requests.items():
            kind = self._rules.complexes[name].type if name in self._rules.complexes else None
            if kind == "TIME":
                admitted &= self._meeting(name, self._rounded_up(name, value), True)
            elif name in FREE_MEMORY and kind:
                large_enough &= self._meeting(FREE_MEMORY[name], value, False)
                with_free_memory &= self._meeting(name, value, True)
            elif kind:
                large_enough &= self._meeting(name, value, False) if kind == "MEMORY" else self._all
                offering = self._meeting(name, value, True)
                matching &= (
                    self._meeting(name, value, False) if offering and job.pe and name in self._per_job else offering
                )
        large_enough &= admitted
        matching &= large_enough
        return Eligible(admitted, large_enough, matching, with_free_memory & matching)

    def where(self, test: Callable[[QueueInstance], object]) -> int:
        return self._split(lambda each: bool(test(each))).get(True, 0)

    def in_queue(self, queue: str) -> int:
        return self._by_queue[queue]

    def _list(self, bits: int) -> EligibleInstances:
        return EligibleInstances([each for each, bit in zip(self._instances, reversed(f"{bits:b}")) if bit == "1"])

    def _split(self, key: Callable[[QueueInstance], Key]) -> dict[Key, int]:
        found: dict[Key, int] = {}
        for position, value in enumerate(map(key, self._instances)):
            found[value] = found.get(value, 0) | 1 << position
        return found

    def _queue(self, instance: QueueInstance) -> QueueRules:
        return self._rules.queues.get(instance.name, _OPEN_TO_ALL)

    def _access_lists(self, instance: QueueInstance) -> tuple[Access, ...]:
        hosts = self._rules.host_access
        return self._queue(instance).access, *(hosts[host] for host in (instance.host, "global") if host in hosts)

    def _admit(self, user: str, group: str, project: str, pe: str) -> int:
        who, known = (user, group, project), self._rules.pes

        def is_usable(name: str) -> bool:
            return fnmatchcase(name, pe) and (name not in known or known[name].access.admits(*who))

        return sum(bits for lists, bits in self._by_access.items() if all(e.admits(*who) for e in lists)) & sum(
            bits
            for (pes, serial), bits in self._by_kind_of_job.items()
            if (pes is None or any(map(is_usable, pes)) if pe else serial)
        )

    def _name(self, requested: tuple[str, ...]) -> int:
        """The instances that a -q list names."""
        groups, named = self._snapshot.hostgroups, 0

        def is_host(host: str, pattern: str) -> bool:
            # A saved qstat file does not list a group's hosts.
            return host_matches(host, pattern, groups) or (pattern[0] == "@" and not groups and not self._rules.queues)

        for queue, _at, host in (entry.partition("@") for entry in requested or ("*",)):
            queues = sum(bits for name, bits in self._by_queue.items() if expressions.holds(queue or "*", name))
            hosts = (bits for name, bits in self._by_host.items() if expressions.holds(host, name, is_host))
            named |= queues & sum(hosts) if host else queues
        return named

    def _values(self, instance: QueueInstance, name: str) -> tuple[str | None, ...]:
        """The values that a request must meet. None stands for a consumable, whose amount resources.py judges."""
        queue, host = self._queue(instance), self._snapshot.hosts[instance.host]
        own = {"qname": instance.queue, "hostname": instance.host}
        fixed = [own, queue.limits, self._rules.host_values.get(instance.host, {})]
        if name not in self._snapshot.consumables:
            fixed.append(queue.complex_values)
        found = tuple(values[name] for values in fixed if name in values)
        counted = name == "slots" or name in host.free or name in self._rules.cell_free or name in queue.complex_values
        return found or ((None,) if counted else ())

    def _rounded_up(self, name: str, time: str) -> str:
        """To the next limit of a queue, since hardly two jobs ask for the same time."""
        limits = self._limits(name)
        at = bisect_left(limits, amount_or_none(time) or 0) if len(limits) > 1 else 0
        return str(limits[at]) if self._rules.complexes[name].relop == "<=" else time

    def _find_limits(self, name: str) -> list[float]:
        return sorted({math.inf, *(amount_or_none(value) or 0 for values in self._offers(name) for value in values)})

    def _meet(self, name: str, wanted: str, must_be_offered: bool) -> int:
        return sum(
            bits
            for values, bits in self._offers(name).items()
            if (values or not must_be_offered) and all(v is None or self._meets(name, wanted, v) for v in values)
        )

    def _meets(self, name: str, wanted: str, offered: str) -> bool:
        kind, relop, _forced = self._rules.complexes[name]
        compare = _RELOPS.get(relop, operator.eq)
        if kind == "HOST":
            return compare(True, expressions.holds(wanted, offered, lambda host, word: host_matches(host, word, {})))
        if "STRING" in kind:
            wanted, offered = (wanted.lower(), offered.lower()) if kind == "CSTRING" else (wanted, offered)
            return expressions.holds(wanted, offered) != (relop == "!=")
        if kind == "BOOL":
            return compare(is_true(wanted), is_true(offered))
        asked, there = amount_or_none(wanted), amount_or_none(offered)
        if asked is None or there is None:
            return True
        return compare(asked, there) or (kind == "MEMORY" and "." in offered and compare(asked, there * ROUNDING))
