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
_FEW_HOSTS = 80  # for more, reading the whole cluster is cheaper than `qstat -f -q`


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
        self._unread: set[str] = set()  # forgotten since the last read, and so likely to be in the next
        self.remembered: set[str] = set()  # the hosts that the last read did not ask about
        # The controller's way to add the hosts of dispatches that come while a read is under way.
        self.heard_meanwhile: Callable[[], Collection[str]] = tuple

    @property
    def hosts(self) -> Collection[str]:
        return self._census.hosts

    def forget(self, hosts: Iterable[str] | None = None) -> None:
        for host in list(self._seen if hosts is None else hosts):
            if self._seen.pop(host, None):
                self._unread.add(host)

    def read(self, question: Question, now: int, dispatched_to: Collection[str] = ()) -> Snapshot:
        """`dispatched_to` names hosts on which an owner is starting. Nothing else may delay their read."""
        engine = self._engine
        urgent = {host for host in dispatched_to if self._census.instances_on(host)}
        expected = urgent | self._unread
        head_start = reader.start_hosts(engine, expected) if urgent and len(expected) <= _FEW_HOSTS else None
        suspended = reader.start_qstat(engine, "s") if self._seen and not urgent else None
        census = self._read_census(question, now)
        focus = {host for host in question.focus(census) | urgent if census.instances_on(host)}
        self.forget(urgent | (self._seen.keys() - focus))
        if suspended:
            self._forget_changed(census, suspended)
            # A few at a time, so that no pass keeps a dispatch waiting for long.
            old = [host for host, seen in self._seen.items() if not 0 <= now - seen.time < MAX_AGE]
            self.forget(old[: max(_RENEWED_AT_ONCE, len(self._seen) // 5)])
        late = self._late(census, urgent)
        self.remembered = set(self._seen)
        stale = (focus | late) - self.remembered
        if stale:
            self._refresh(
                census, stale, question.whole_placement, head_start if stale <= expected and not late else None
            )
            if later := self._late(census, urgent | late):  # sooner than a pass of their own
                self._refresh(census, later, question.whole_placement, None)
        self._unread = set()
        return self._assemble(census)

    def glance(self, hosts: Collection[str], users: Collection[str]) -> Snapshot:
        """Some users' tasks, at a fraction of the cost. What is not in it may still exist."""
        where = ("-q", reader.on_hosts(hosts)) if len(hosts) <= reader.HOSTS_FOR_ONE_CORE else ()
        return reader.collect(reader.start_qstat(self._engine, "rs", *where, users=users)).snapshot(self._census.time)

    def confirm(self, hosts: Collection[str]) -> Snapshot:
        """The tasks and instances of hosts that were just acted on."""
        self.forget(hosts)
        if len(hosts) > _FEW_HOSTS:
            self._census = reader.collect_census(reader.start_census(self._engine), self._census.time)
        listing = self._list(self._census, hosts)
        return replace(listing.snapshot(self._census.time), hosts=self._census.hosts, examined=frozenset(hosts))

    def _late(self, census: Snapshot, known: set[str]) -> set[str]:
        hosts = {host for host in self.heard_meanwhile() if census.instances_on(host)} - known
        self.forget(hosts)
        self.remembered = self.remembered - hosts
        return hosts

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

    def _forget_changed(self, census: Snapshot, suspended: Call) -> None:
        states = {task[:3]: task.state for task in reader.collect(suspended).tasks.values()}
        for host, seen in list(self._seen.items()):
            same = (
                sorted(map(_usage, seen.instances)) == sorted(map(_usage, census.instances_on(host)))
                and all("t" not in task.state and seen.jobs[task.job].kind != UNKNOWN for task in seen.tasks)
                and all(_suspension(task) == states.get(task[:3]) for task in seen.tasks)
            )
            if not same:
                del self._seen[host]

    def _list(self, census: Snapshot, hosts: Collection[str], begun: Call | None = None) -> Listing:
        if len(hosts) > _FEW_HOSTS:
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
