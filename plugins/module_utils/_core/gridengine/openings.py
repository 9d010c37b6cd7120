"""Ask the qmaster whether host consumables are all that keep a pending job out.

Requeueing costs work, so only positive evidence counts: a reply that is not understood gives no opening.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from ..cluster.model import Job, Opening, Pending, QueueInstance
from ..cluster.names import HostNames
from ..cluster.objects import PARALLEL_ENVIRONMENTS, SCHEDULER
from ..cluster.snapshot import Snapshot
from ..cluster.units import amount_or_none
from . import objects, reader
from .client import GridEngine
from .details import read_details
from .document import parse, reading

MAX_JOBS_ASKED = 50

_HOST_IS_SHORT = re.compile(r'(?:host|queue) "(?:[^"@]+@)?([^"]+)" because it offers only hc:')
_REFUSED = re.compile(r'(?:queue|queue instance|host) "([^"]+)"')


def find_openings(
    engine: GridEngine, snapshot: Snapshot, candidates: Sequence[tuple[Pending, Sequence[QueueInstance]]]
) -> dict[int, Opening]:
    usable: dict[str, set[str]] = {}
    hopeless: set[object] = set()
    openings: dict[int, Opening] = {}
    asked = 0
    for row, instances in candidates:
        if row.user not in usable:
            usable[row.user] = _select(engine, snapshot, "-U", row.user)
        allowed = [instance for instance in instances if instance.name in usable[row.user]]
        job = snapshot.job(row.job)
        shape = (row.user, row.slots, job.pe, job.queues, tuple(job.requests.items()))
        if not allowed or shape in hopeless or asked == MAX_JOBS_ASKED:
            continue
        asked += 1
        detailed = read_details(engine, [row.job]).get(row.job)
        tasks = _tasks_allowed(engine, row, detailed, snapshot.time) if detailed else 0
        if detailed and tasks > 0:
            names = _blocked_only_by_host(engine, snapshot, row, detailed, allowed)
            room = _quota_room(engine, snapshot, row, detailed) if names else 0
            if room:
                openings[row.job] = Opening(names, min(tasks, room))
            elif not detailed.project:
                hopeless.add(shape)
    return openings


def _tasks_allowed(engine: GridEngine, row: Pending, job: Job, now: int) -> int:
    """Limits that `qalter -w` does not look at: -a, -ar, -tc and maxujobs."""
    if job.not_before > now or job.advance_reservation:
        return 0
    running = reader.collect(reader.start_qstat(engine, "rs", users=[row.user])).tasks
    per_user = int(amount_or_none(objects.show(engine, SCHEDULER).get("maxujobs")) or 0)
    limits = [row.tasks]
    if per_user:
        limits.append(per_user - len(running))
    if job.max_tasks:
        limits.append(job.max_tasks - sum(number == job.number for number, _task in running))
    return min(limits)


def _blocked_only_by_host(
    engine: GridEngine, snapshot: Snapshot, row: Pending, job: Job, instances: Sequence[QueueInstance]
) -> tuple[str, ...]:
    # -w must stand alone: any other option beside it would be applied to the job.
    as_it_is = engine.start("qalter", "-w", "p", str(row.job)).reply()
    if not as_it_is.status or engine.start("qalter", "-w", "v", str(row.job)).reply().status:
        return ()  # it can start now, or could not even on an empty cluster
    names = HostNames(snapshot.hosts)
    lines = as_it_is.text.splitlines()
    short = {names.resolve(found[1]) for found in map(_HOST_IS_SHORT.search, lines) if found}
    refused = {name for line in lines if not _HOST_IS_SHORT.search(line) for name in _REFUSED.findall(line)}
    blocked = [item for item in instances if item.host in short and not refused & {item.name, item.queue, item.host}]
    # The reply gives only the first obstacle on a host, so the other requests are tried apart.
    selections: dict[tuple[str, ...], set[str]] = {}
    kept = []
    for instance in blocked:
        others = [f"{k}={v}" for k, v in job.requests.items() if k not in snapshot.hosts[instance.host].free]
        options = (*(("-l", ",".join(others)) if others else ()), *(("-pe", job.pe) if job.pe else ()))
        if options not in selections:
            selections[options] = _select(engine, snapshot, *options)
        if instance.name in selections[options]:
            kept.append(instance.name)
    return tuple(kept) if kept and _pe_has_room(engine, row, job) else ()


def _pe_has_room(engine: GridEngine, row: Pending, job: Job) -> bool:
    """The job must fit on one host, and its parallel environment must have the slots."""
    if not job.pe:
        return True
    if job.pe not in objects.names(engine, PARALLEL_ENVIRONMENTS):  # a pattern
        return False
    pe = objects.show(engine, PARALLEL_ENVIRONMENTS, job.pe)
    rule, total = pe.get("allocation_rule", ""), amount_or_none(pe.get("slots")) or 0
    if rule.isdigit() and int(rule) != row.slots:
        return False
    running = reader.collect(reader.start_qstat(engine, "rs", "-r"))
    used = sum(task.slots for task in running.tasks.values() if running.jobs.get(task.job, Job(0)).pe == job.pe)
    return used + row.slots <= total


def _quota_room(engine: GridEngine, snapshot: Snapshot, row: Pending, job: Job) -> int:
    """How many tasks the user's own quotas still take. For parallel jobs, `qalter -w p` hides these."""
    reply = engine.start("qquota", "-xml", "-u", row.user).output()
    room = row.tasks
    with reading("qquota's reply"):
        for rule in parse(reply, "qquota's reply", "qquota_result"):
            queues = [element.text for element in rule.iterchildren("{*}queues")]
            if queues and job.queues and not any(_may_name(job.queues, queue) for queue in queues):
                continue
            for limit in rule.iterchildren("{*}limit"):
                need = _need(limit.get("resource"), row, job.requests, snapshot)
                most, used = amount_or_none(limit.get("limit")), amount_or_none(limit.get("value"))
                if need and most is not None and used is not None:
                    room = int(min(room, max(0, most - used) // need))
    return room


def _may_name(requested: Sequence[str], queue: str) -> bool:
    return "*" in queue or any(entry.partition("@")[0] in (queue, "") or "*" in entry for entry in requested)


def _need(resource: str, row: Pending, requests: Mapping[str, str], snapshot: Snapshot) -> float:
    consumable = snapshot.consumables.get(resource)
    return consumable.held(requests.get(resource), row.slots) if consumable else 0


def _select(engine: GridEngine, snapshot: Snapshot, *options: str) -> set[str]:
    """qselect exits 1 when no instance is left."""
    reply = engine.start("qselect", *options).reply()
    names = HostNames(snapshot.hosts)
    found = (line.partition("@") for line in reply.out.decode(errors="replace").split() if not reply.status)
    return {f"{queue}@{names.resolve(host)}" for queue, _at, host in found}
