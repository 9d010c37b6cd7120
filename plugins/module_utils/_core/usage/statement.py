"""The statement of each owner group: a priority queue, with its hosts. docs/statement.md describes the fields."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from itertools import accumulate
from typing import Any

from ..cluster.names import HostNames
from ..cluster.snapshot import Snapshot
from ..cluster.units import counted, iso
from ..errors import PolicyError
from ..gridengine.accounting import Record, on_each_host
from ..gridengine.listing import MAX_SLOTS
from ..preempt.policy import PreemptPolicy
from ..preempt.ranks import GUEST, RanksAndCapacities
from .period import Period
from .preemptions import Preemptions
from .runs import AccountingFiles
from .tally import UNKNOWN_HOST, InstanceUse, Tally


class Statement:
    """`cell` may be empty. `access_lists` gives each queue's users and @groups."""

    def __init__(
        self,
        files: AccountingFiles,
        preemptions: Preemptions,
        policy: PreemptPolicy,
        cell: Snapshot,
        access_lists: Mapping[str, Collection[str]],
        period: Period,
    ) -> None:
        self._files, self._preemptions, self._policy, self._cell, self._period = (
            files,
            preemptions,
            policy,
            cell,
            period,
        )
        self._ranks, self._names = RanksAndCapacities(policy, cell), HostNames(cell.hosts)
        self._days = period.days()
        self._edges = [*self._days, period.until]
        self._tally = Tally(self._edges, preemptions.suspensions, self._describe)
        self._tally.add(self._runs())

        self._names = HostNames(cell.hosts or [host for _queue, host in self._tally.instances])
        self._on_host: dict[str, list[tuple[str, InstanceUse]]] = defaultdict(list)
        self._hosts: dict[str, set[str]] = defaultdict(set)  # of each owners' queue
        self._members: dict[str, set[str]] = defaultdict(set)
        self._guest_use: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)  # of each user, by host
        for instance in cell.instances.values():
            if self._ranks.rank(instance.queue) > GUEST:
                self._hosts[instance.queue].add(instance.host)
        for (queue, host), use in self._tally.instances.items():
            self._sort_in(queue, self._names.resolve(host), use)
        for queue, entries in access_lists.items():
            self._members[queue].update(entries)

    def as_dict(self) -> dict[str, Any]:
        return {
            "since": iso(self._period.since),
            "until": iso(self._period.until),
            "time_zone": str(self._period.zone),
            "runs": self._tally.runs,
            "queues": [self._group(queue) for queue in sorted(self._hosts)],
            "notes": list(self._notes()),
        }

    def _runs(self) -> Iterator[tuple[Record, int]]:
        """Those that have ended, and then those that the cell still ran, which no accounting file holds."""
        running = {(task.job, task.number): task for task in self._cell.tasks if task.start < self._period.until}
        for placed in on_each_host(self._files.runs(self._period)):
            if running and (task := running.get((placed[0].job, placed[0].number))) and placed[0].end > task.start:
                del running[task.job, task.number]
            yield placed
        for task in running.values():
            end, group = max(task.start, self._cell.time), self._cell.job(task.job).group
            for at, part in enumerate(task.parts):
                place = (part.host, part.queue, task.job, task.number, 0, task.start, end, task.slots, task.user, group)
                yield Record(*place, "", task.name, "", "", False, at > 0, False), part.slots

    def _describe(self, queue: str, host: str) -> tuple[int, int]:
        host = self._names.resolve(host)
        instance = self._cell.instances.get(f"{queue}@{host}")
        return self._ranks.rank(queue), (instance and instance.slots) or self._capacity(host) or MAX_SLOTS

    def _capacity(self, host: str) -> int:
        with suppress(PolicyError):
            return self._ranks.capacity(host)
        return 0

    def _sort_in(self, queue: str, host: str, use: InstanceUse) -> None:
        self._on_host[host].append((queue, use))
        if use.rank > GUEST:
            self._hosts[queue].update({host} - {UNKNOWN_HOST})
            self._members[queue].update(user for user, _group in use.by_user)
        elif use.rank == GUEST and host != UNKNOWN_HOST:
            for user, seconds in use.by_user.items():
                self._guest_use[user][host] += seconds

    def _group(self, queue: str) -> dict[str, Any]:
        hosts, members = self._hosts[queue], self._members[queue]
        capacities = list(map(self._capacity, hosts))
        slots = sum(capacities) if all(capacities) else None
        here = [(name, use) for host in hosts for name, use in self._on_host[host]]
        guests = [use for _name, use in here if use.rank == GUEST]
        users = {
            "owner": [use for name, use in (*here, *self._on_host[UNKNOWN_HOST]) if name == queue],
            "guest": guests,
            "other": [use for name, use in here if name != queue and use.rank != GUEST],
        }
        days = []
        for day, (start, end) in enumerate(zip(self._edges, self._edges[1:])):
            used = {who: sum(use.by_day[day] for use in uses) for who, uses in users.items()}
            offered = slots and slots * (end - start)
            days.append({"offered": offered, **used, "idle": offered and max(0, offered - sum(used.values()))})
        elsewhere = sum(
            seconds
            for (user, group), by_host in self._guest_use.items()
            if user in members or f"@{group}" in members
            for host, seconds in by_host.items()
            if host not in hosts
        )
        totals = {
            name: None if first is None else sum(day[name] or 0 for day in days) for name, first in days[0].items()
        }
        return {
            "queue": queue,
            "hosts": sorted(hosts),
            "slots": slots,
            **_in_hours({**totals, "guest_suspended": sum(use.suspended for use in guests), "elsewhere": elsewhere}),
            **_waits(self._tally.waits[queue]),
            "held_jobs": self._tally.held[queue],
            "shared_seconds": self._shared_seconds(queue),
            "days": [{"date": str(date), **_in_hours(day)} for date, day in zip(self._days.values(), days)],
        }

    def _shared_seconds(self, queue: str) -> int | None:
        """Summed over hosts. Where groups have a host in common, it counts for those whose members ran there."""
        total = 0
        for name, spans in self._preemptions.sharing.items():
            host, counted_to = self._names.resolve(name), self._period.since
            if host not in self._hosts[queue]:
                continue
            groups = [other for other, hosts in self._hosts.items() if host in hosts]
            for (start, end), owners in sorted(spans.items()):
                if queue in ([other for other in groups if owners & self._members[other]] or groups):
                    total += max(0, min(end, self._period.until) - max(start, counted_to))
                    counted_to = max(counted_to, end)
        known_since = self._preemptions.known_since
        return total if total or (known_since is not None and known_since < self._period.until) else None

    def _notes(self) -> Iterator[str]:
        """What the files cannot tell. No note names a group, so that each can be shown to any of them."""
        files, since, known_since = self._files, self._period.since, self._preemptions.known_since
        if self._cell.instances:
            yield f"Hosts and their slots are as they were at {iso(self._cell.time)}, and count as up throughout."
        else:
            yield (
                "The cell was not read, so jobs that are still running are missing, and a group's hosts and members "
                "are only those on which and by whom its queue was used in this period."
            )
        if not all(self._capacity(host) for hosts in self._hosts.values() for host in hosts):
            yield (
                "Where the size of a host is unknown, so are the group's offered and idle hours. "
                "Set slots_per_host or slots_per_host_overrides."
            )
        if not files.last_end:
            yield "The accounting files hold no run."
        elif files.first_end > since:
            yield f"The accounting files begin at {iso(files.first_end)}. Runs that ended earlier show as idle time."
        if 0 < files.last_end < self._period.until - 86400:
            yield f"The accounting files end at {iso(files.last_end)}. Runs that ended later show as idle time."
        if known_since is None:
            yield "There is no journal, so suspended time counts as use, and the time of shared cores is unknown."
        elif known_since > since:
            yield f"The journal begins at {iso(known_since)}. Earlier suspensions and shared cores are not known."
        if self._preemptions.unreadable:
            yield f"{counted(self._preemptions.unreadable, 'line')} of the journal could not be read."
        if self._tally.estimated_runs:
            yield (
                f"For {counted(self._tally.estimated_runs, 'run')} on several hosts, the files do not say how "
                "the slots were spread. They were shared evenly among the known hosts, as far as those have room."
            )
        yield "Only gridwarden's own suspensions are known. Time suspended by a person or by a queue counts as use."
        yield "A wait includes time on hold or for another job, unless the record has the qsub line that asked for it."


def _in_hours(seconds: Mapping[str, int | None]) -> dict[str, float | None]:
    return {f"{name}_slot_hours": None if value is None else round(value / 3600, 4) for name, value in seconds.items()}


def _waits(waits: Counter[int]) -> dict[str, int | None]:
    """Each figure is the wait of a real job: the shortest that is as long as that share of all the waits."""
    lengths = sorted(waits)
    up_to = list(accumulate(waits[length] for length in lengths))
    jobs = sum(waits.values())
    return {
        "started_jobs": jobs,
        **{
            f"wait_{name}_seconds": lengths[bisect_left(up_to, math.ceil(jobs * percent / 100))] if jobs else None
            for name, percent in (("median", 50), ("p95", 95), ("longest", 100))
        },
    }
