"""A snapshot as plain data, for module results and `--json`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from . import totals
from .snapshot import Snapshot
from .units import iso

Row = dict[str, Any]


def summary(snapshot: Snapshot) -> Row:
    users = totals.by_user(snapshot)
    return {
        **totals.sum_up(users).as_dict(),
        "time": iso(snapshot.time),
        "jobs": len({task.job for task in snapshot.tasks} | {row.job for row in snapshot.pending}),
        "hosts": len(snapshot.hosts),
        "unreachable_hosts": len({item.host for item in snapshot.instances.values() if item.unreachable}),
        "queue_instances": len(snapshot.instances),
        "by_queue": {name: work.as_dict() for name, work in totals.by_queue(snapshot).items()},
        "by_user": {name: work.as_dict() for name, work in users.items()},
    }


def host_rows(snapshot: Snapshot) -> list[Row]:
    rows = []
    for name, host in sorted(snapshot.hosts.items()):
        work = totals.on_host(snapshot, name).as_dict()
        rows.append(
            {
                "name": name,
                "processors": host.processors,
                "load": host.load,
                "capacity": snapshot.default_capacity(name),
                "unreachable": snapshot.unreachable(name),
                "queues": sorted(instance.queue for instance in snapshot.instances_on(name)),
                **{key: value for key, value in work.items() if not key.startswith("pending")},
            }
        )
    return rows


def queue_rows(snapshot: Snapshot) -> list[Row]:
    return [
        {
            "name": name,
            "queue": instance.queue,
            "host": instance.host,
            "state": instance.state,
            "slots": instance.slots,
            "used_slots": instance.used,
            "reserved_slots": instance.reserved,
            "free_slots": instance.free,
        }
        for name, instance in sorted(snapshot.instances.items())
    ]


def job_rows(snapshot: Snapshot) -> list[Row]:
    """One row for each dispatched task, then one for each pending job or range."""
    dispatched = [
        {
            "job": task.id,
            "name": task.name,
            "user": task.user,
            "state": task.state,
            "status": "suspended" if task.suspended else "running",
            "tasks": 1,
            "slots": task.slots,
            "since": iso(task.start),
            "queues": sorted({part.queue for part in task.parts}),
            "hosts": {host: task.slots_on(host) for host in task.hosts},
        }
        for task in sorted(snapshot.tasks)
    ]
    waiting = [
        {
            "job": row.id,
            "name": row.name,
            "user": row.user,
            "state": row.state,
            "status": "pending",
            "tasks": row.tasks,
            "slots": row.slots,
            "since": iso(row.submitted),
            "queues": list(snapshot.job(row.job).queues),
            "hosts": {},
        }
        for row in sorted(snapshot.pending)
    ]
    return dispatched + waiting


TABLES: dict[str, Callable[[Snapshot], list[Row]]] = {"hosts": host_rows, "queues": queue_rows, "jobs": job_rows}
