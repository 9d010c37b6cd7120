"""Remember the tasks of the hosts that a pass examined, so that the next pass need not list them again.

A host is read again when its used slots or its suspensions differ. That misses a job that replaces its like, which
matters only where a job's own traits count: on an overloaded host, and beside a login session, which is not load.
There `qstat -j` must show that each task still runs. What is remembered may only show that nothing is due: an action
needs a fresh read.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Set
from dataclasses import replace
from typing import NamedTuple

from ..cluster.model import LOGIN, UNKNOWN, Job, QueueInstance, Run, Task
from ..cluster.snapshot import Snapshot
from . import reader
from .client import GridEngine
from .details import detail_replies, tasks_in

MAX_AGE = 60
_RENEWED_AT_ONCE = 10


class _HostSeen(NamedTuple):
    time: int
    instances: list[QueueInstance]
    tasks: list[Task]
    jobs: Mapping[int, Job]
    elsewhere: list[QueueInstance]  # where its tasks have other parts; only their settings count


class Watcher:
    def __init__(self, engine: GridEngine) -> None:
        self._engine = engine
        self._seen: dict[str, _HostSeen] = {}
        self._fresh: set[str] = set()  # read in this pass

    def forget(self, hosts: Iterable[str] | None = None) -> None:
        for host in list(self._seen if hosts is None else hosts):
            self._seen.pop(host, None)

    def read(self, scope: reader.ReadScope, now: int, overloaded: Collection[str] = ()) -> Snapshot:
        """Begin a pass: take a snapshot, and forget the hosts that have changed."""
        suspended = reader.start_qstat(self._engine, "s") if self._seen else None
        snapshot = reader.read_snapshot(self._engine, scope, now)
        self.forget(self._with_ended_tasks(overloaded))
        states = {task.run: task.state for task in reader.collect(suspended).tasks.values()} if suspended else {}
        self.forget([host for host, seen in self._seen.items() if _differs(seen, snapshot.instances_on(host), states)])
        old = [host for host, seen in self._seen.items() if not 0 <= now - seen.time < MAX_AGE]
        self.forget(old[: max(_RENEWED_AT_ONCE, len(self._seen) // 5)])  # a few at a time, so that no read takes long
        self._fresh = set()
        return snapshot

    def examine(self, snapshot: Snapshot, hosts: Set[str], whole_placement: bool) -> Snapshot:
        """Add the tasks on `hosts`, with their details, to what `read` gave."""
        self.forget(self._seen.keys() - hosts)
        if unread := {host for host in hosts - self._seen.keys() if snapshot.instances_on(host)}:
            self._read_hosts(snapshot, unread, whole_placement)
            self._fresh |= unread
        return self._assemble(snapshot)

    def _with_ended_tasks(self, overloaded: Collection[str]) -> list[str]:
        in_doubt = {
            host: {task.run for task in seen.tasks if not task.suspended}
            for host, seen in self._seen.items()
            if host in overloaded or any(job.kind == LOGIN for job in seen.jobs.values())
        }
        replies = detail_replies(self._engine, {run.job for runs in in_doubt.values() for run in runs})
        running = {task.run for reply in replies for task in tasks_in(reply)}
        return [host for host, runs in in_doubt.items() if not runs <= running]

    def _read_hosts(self, usage: Snapshot, hosts: set[str], whole_placement: bool) -> None:
        for _attempt in range(2):  # a job that ends between the list and its details is not load
            fresh = reader.with_task_details(
                self._engine, reader.with_tasks(self._engine, usage, hosts, whole_placement)
            )
            if all(fresh.jobs[task.job].kind != UNKNOWN for task in fresh.tasks):
                break
        for host in hosts:
            tasks = list(fresh.tasks_on(host))
            outside = {part.instance for task in tasks for part in task.parts if part.host not in hosts}
            self._seen[host] = _HostSeen(
                usage.time,
                list(fresh.instances_on(host)),
                tasks,
                {task.job: fresh.jobs[task.job] for task in tasks},
                [fresh.instances[name] for name in outside if name in usage.instances],
            )

    def _assemble(self, usage: Snapshot) -> Snapshot:
        tasks: dict[Run, Task] = {}
        instances, jobs = dict(usage.instances), dict(usage.jobs)
        for seen in self._seen.values():  # oldest first, so the newest state of a spanning task wins
            instances.update((item.name, item) for item in seen.instances)
            for item in seen.elsewhere:
                if current := instances.get(item.name):
                    instances[item.name] = item._replace(used=current.used, state=current.state)
            jobs.update(seen.jobs)
            for task in seen.tasks:
                earlier = tasks.get(run := task.run)
                tasks[run] = task._replace(parts=tuple(sorted({*earlier.parts, *task.parts}))) if earlier else task
        return replace(
            usage,
            tasks=sorted(tasks.values()),
            instances=instances,
            jobs=jobs,
            examined=frozenset(self._seen),
            remembered=frozenset(self._seen.keys() - self._fresh),
        )


def _differs(seen: _HostSeen, instances: Iterable[QueueInstance], suspended: Mapping[Run, str]) -> bool:
    """Also true of a host that was read while a task came or went."""
    return sorted(map(_usage, seen.instances)) != sorted(map(_usage, instances)) or any(
        "t" in task.state
        or seen.jobs[task.job].kind == UNKNOWN
        or suspended.get(task.run) != (task.state if task.suspended else None)
        for task in seen.tasks
    )


def _usage(instance: QueueInstance) -> tuple[str, int, int, list[str]]:
    return instance.queue, instance.slots, instance.used, sorted(instance.state)
