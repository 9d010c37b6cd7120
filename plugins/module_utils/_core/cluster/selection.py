"""Narrow a snapshot to some hosts, queues, users or states."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ..options import option
from .model import Pending, Task
from .names import host_matches, matches, request_allows
from .snapshot import Snapshot


@dataclass(frozen=True)
class Selection:
    hosts: tuple[str, ...] = option(
        "list", "Keep only these hosts, given as names, shell patterns or host groups, and the work on them.", ()
    )
    queues: tuple[str, ...] = option("list", "Keep only these queues, given as names or shell patterns.", ())
    users: tuple[str, ...] = option("list", "Keep only the jobs of these users, given as names or shell patterns.", ())
    states: tuple[str, ...] = option(
        "list", "Keep only the tasks in these states.", (), choices=("running", "suspended", "pending", "held", "error")
    )


def state_names(row: Task | Pending) -> set[str]:
    main = "pending" if isinstance(row, Pending) else "suspended" if row.suspended else "running"
    return {main} | {name for letter, name in (("h", "held"), ("E", "error")) if letter in row.state}


def select(snapshot: Snapshot, wanted: Selection) -> Snapshot:
    """A task on several hosts keeps only its slots in the selection.

    Under a host or queue filter, a pending job stays only if its `-q` names a selected instance.
    """
    if wanted == Selection():
        return snapshot
    hosts = {
        name: host
        for name, host in snapshot.hosts.items()
        if not wanted.hosts or any(host_matches(name, pattern, snapshot.hostgroups) for pattern in wanted.hosts)
    }

    def in_place(queue: str, host: str) -> bool:
        return host in hosts and matches(queue, wanted.queues or ["*"])

    def in_view(row: Task | Pending) -> bool:
        return matches(row.user, wanted.users or ["*"]) and bool(
            not wanted.states or state_names(row).intersection(wanted.states)
        )

    instances = {name: item for name, item in snapshot.instances.items() if in_place(item.queue, item.host)}
    tasks = []
    for task in filter(in_view, snapshot.tasks):
        parts = tuple(part for part in task.parts if in_place(part.queue, part.host))
        if parts:
            tasks.append(task._replace(parts=parts, slots=sum(part.slots for part in parts)))
    pending = list(filter(in_view, snapshot.pending))
    if wanted.hosts or wanted.queues:
        places = [(item.queue, item.host) for item in instances.values()]
        places = places or [(queue, host) for queue in wanted.queues or ["*"] for host in hosts]
        admitted = {
            requested
            for requested in {snapshot.job(row.job).queues for row in pending}
            if requested and any(request_allows(requested, *place, snapshot.hostgroups) for place in places)
        }
        pending = [row for row in pending if snapshot.job(row.job).queues in admitted]
    if wanted.queues:
        serving = {item.host for item in instances.values()} | {host for task in tasks for host in task.hosts}
        hosts = {name: host for name, host in hosts.items() if name in serving}
    filtered = snapshot.filtered or bool(wanted.queues or wanted.users or wanted.states)
    return replace(snapshot, tasks=tasks, pending=pending, instances=instances, hosts=hosts, filtered=filtered)
