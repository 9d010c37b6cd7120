"""Read the hosts that a pass cares about, and remember them for the next pass.

A host is read again when its used slots or its suspensions differ. That can miss one job replacing its
like, so what is remembered may only show that nothing is due: actions need a fresh read.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

from ..cluster.model import UNKNOWN, Job, QueueInstance, Task
from ..cluster.snapshot import Snapshot
from . import qconf, reader
from .client import Call, GridEngine
from .listing import Listing

MAX_AGE = 60
_RENEWED_AT_ONCE = 10
_COMPARED_EVERY = 10  # seconds for which dispatches may put off the comparison of suspensions
_FEW_INSTANCES = 160  # `qstat -f -q` walks every task for each; for more, reading the whole cluster is cheaper


class Question(NamedTuple):
    """`focus` chooses the hosts to examine, from a snapshot that has no tasks yet."""

    focus: Callable[[Snapshot], set[str]]
    hostgroups: Collection[str] = ()
    whole_placement: bool = False
    pending: bool = False


class _Seen(NamedTuple):
    time: int
    instances: list[QueueInstance]
    tasks: list[Task]
    jobs: Mapping[int, Job]
    elsewhere: list[QueueInstance]  # where its tasks have other parts; only their settings count


class Watcher:
    def __init__(self, engine: GridEngine) -> None:
        self._engine = engine
        self._seen: dict[str, _Seen] = {}
        self._hostgroups: tuple[int, frozenset[str], dict[str, frozenset[str]]] = (0, frozenset(), {})
        self._census = Snapshot(0)
        self._compared_at = 0
        self._outdated: set[str] = set()  # to be read next, whether or not they are still remembered
        self.is_behind = False  # the last read saw changes, and left them for the next
        self.remembered: set[str] = set()  # the hosts that the last read did not ask about
        self.unchecked: set[str] = set()  # those of them whose suspensions may have changed

    @property
    def hosts(self) -> Collection[str]:
        return self._census.hosts

    def forget(self, hosts: Iterable[str] | None = None) -> None:
        for host in list(self._seen if hosts is None else hosts):
            if self._seen.pop(host, None):
                self._outdated.add(host)

    def read(self, question: Question, now: int, dispatched_to: Collection[str] = ()) -> Snapshot:
        """`dispatched_to` names hosts on which an owner is starting.

        Their read starts at once, and hosts that then turn out to have changed wait for the next one.
        """
        urgent = {host for host in dispatched_to if self._census.instances_on(host)}
        wanted = urgent | self._outdated
        self.forget(wanted)
        head_start = reader.start_hosts(self._engine, wanted) if urgent and self._are_few(wanted) else None
        compare = not urgent or not 0 <= now - self._compared_at < _COMPARED_EVERY
        suspended = reader.start_qstat(self._engine, "s") if self._seen and compare else None
        census = self._read_census(question, now)
        focus = {host for host in question.focus(census) | urgent if census.instances_on(host)}
        self.forget(self._seen.keys() - focus)
        changed = self._used_otherwise(census)
        if suspended:
            changed |= self._suspended_otherwise(suspended) | self._oldest(now)
        if compare:
            self._compared_at = now
        if not head_start:
            self.forget(changed)
        self.remembered = set(self._seen)
        if stale := focus - self.remembered:
            self._refresh(census, stale, question.whole_placement, head_start if stale <= wanted else None)
        self._outdated = changed & self.remembered
        self.unchecked = set(self._outdated if suspended else self.remembered)
        self.is_behind = bool(self._outdated)
        return self._assemble(census)

    def glance(self, hosts: Collection[str], users: Collection[str]) -> Snapshot:
        """Some users' tasks, at a fraction of the cost. What is not in it may still exist."""
        where = ("-q", reader.on_hosts(hosts)) if len(hosts) <= reader.HOSTS_FOR_ONE_CORE else ()
        return reader.collect(reader.start_qstat(self._engine, "rs", *where, users=users)).snapshot(self._census.time)

    def confirm(self, hosts: Collection[str]) -> Snapshot:
        """The tasks and instances of hosts that were just acted on."""
        self.forget(hosts)
        if not self._are_few(hosts):
            self._census = reader.collect_census(reader.start_census(self._engine), self._census.time)
        listing = self._list(self._census, hosts)
        return replace(listing.snapshot(self._census.time), hosts=self._census.hosts, examined=frozenset(hosts))

    def _read_census(self, question: Question, now: int) -> Snapshot:
        engine = self._engine
        waiting = reader.start_qstat(engine, "p", "-r") if question.pending else None
        census = self._census = reader.collect_census(reader.start_census(engine, question.pending), now)
        groups = frozenset(question.hostgroups)
        if waiting:
            listing = reader.collect(waiting)
            census = replace(census, pending=sorted(listing.pending), jobs=listing.jobs)
            census = replace(census, consumables=qconf.read_consumables(engine) if listing.pending else {})
            requested = {entry for job in listing.jobs.values() for entry in job.queues if "@@" in entry}
            groups |= {entry.partition("@")[2] for entry in requested}
        read_at, known, members = self._hostgroups
        if groups and (groups != known or not 0 <= now - read_at < MAX_AGE):
            members = qconf.read_hostgroups(engine, census.hosts, groups)
            self._hostgroups = (now, groups, members)
        return replace(census, hostgroups=members) if groups else census

    def _used_otherwise(self, census: Snapshot) -> set[str]:
        """The remembered hosts whose slots differ, or that were read while a task came or went."""
        return {
            host
            for host, seen in self._seen.items()
            if sorted(map(_usage, seen.instances)) != sorted(map(_usage, census.instances_on(host)))
            or any("t" in task.state or seen.jobs[task.job].kind == UNKNOWN for task in seen.tasks)
        }

    def _suspended_otherwise(self, suspended: Call) -> set[str]:
        states = {task[:3]: task.state for task in reader.collect(suspended).tasks.values()}
        return {
            host
            for host, seen in self._seen.items()
            if any(_suspension(task) != states.get(task[:3]) for task in seen.tasks)
        }

    def _oldest(self, now: int) -> set[str]:
        """A few at a time, so that no read takes long."""
        old = [host for host, seen in self._seen.items() if not 0 <= now - seen.time < MAX_AGE]
        return set(old[: max(_RENEWED_AT_ONCE, len(self._seen) // 5)])

    def _are_few(self, hosts: Collection[str]) -> bool:
        return sum(len(self._census.instances_on(host)) for host in hosts) <= _FEW_INSTANCES

    def _list(self, census: Snapshot, hosts: Collection[str], begun: Call | None = None) -> Listing:
        if not self._are_few(hosts):
            return reader.read_running(self._engine, census)
        return reader.read_hosts(self._engine, census, hosts, begun)

    def _refresh(self, census: Snapshot, hosts: set[str], whole_placement: bool, begun: Call | None) -> None:
        for _attempt in range(2):  # a job that ends between the list and its details is not load
            listing = self._list(census, hosts, begun)
            if whole_placement and not all(task.placed for task in listing.tasks.values()):
                listing = reader.read_running(self._engine, census)
            listing.tasks = {
                key: task for key, task in listing.tasks.items() if any(part.host in hosts for part in task.parts)
            }
            names = {part.instance for task in listing.tasks.values() for part in task.parts}
            in_use = [item for name, item in listing.instances.items() if name in names]
            reader.describe_listing(self._engine, listing, in_use)
            if all(job.kind != UNKNOWN for job in listing.jobs.values()):
                break
            begun = None
        fresh = listing.snapshot(census.time)
        for host in hosts:
            tasks = list(fresh.tasks_on(host))
            jobs = {task.job: listing.jobs[task.job] for task in tasks}
            outside = {part.instance for task in tasks for part in task.parts if part.host not in hosts}
            elsewhere = [fresh.instances[name] for name in outside & fresh.instances.keys() & census.instances.keys()]
            self._seen[host] = _Seen(census.time, list(fresh.instances_on(host)), tasks, jobs, elsewhere)

    def _assemble(self, census: Snapshot) -> Snapshot:
        tasks: dict[tuple[int, int, int], Task] = {}
        instances, jobs = dict(census.instances), dict(census.jobs)
        for seen in self._seen.values():  # oldest first, so the newest state of a spanning task wins
            instances.update((item.name, item) for item in seen.instances)
            for item in seen.elsewhere:
                if item.name in instances:
                    instances[item.name] = item._replace(
                        used=instances[item.name].used, state=instances[item.name].state
                    )
            jobs.update(seen.jobs)
            for task in seen.tasks:
                earlier = tasks.get(task[:3])
                parts = earlier and tuple(sorted({*earlier.parts, *task.parts}))
                tasks[task[:3]] = task._replace(parts=parts) if parts else task
        return replace(
            census, tasks=sorted(tasks.values()), instances=instances, jobs=jobs, examined=frozenset(self._seen)
        )


def _usage(instance: QueueInstance) -> tuple[str, int, int, list[str]]:
    return instance.queue, instance.slots, instance.used, sorted(instance.state)


def _suspension(task: Task) -> str | None:
    return task.state if task.suspended else None
