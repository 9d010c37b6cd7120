"""Read a few hosts in a time that does not grow with the cell.

Every qstat list fetches all jobs. But the schedule log has just named the tasks on each host, `qstat -j` describes
those, and `qhost -q -h` counts their slots. The three make a snapshot only if they agree.
"""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from ..cluster.model import Job, Part, Task
from ..cluster.names import HostNames
from ..cluster.snapshot import Snapshot
from ..schedlog.records import Booking
from . import qconf
from .client import GridEngine
from .details import detail_replies, parse_details, tasks_in
from .document import says_job_is_gone
from .hosts import read_usage, start_usage

_PATIENCE = 2.0  # a STARTING line is the scheduler's intent, and may come to nothing
_SLAVES_DELIVERED = 10  # seconds; the qmaster then dates a parallel job's start anew, and the scheduler is not told
_HARMLESS_QUEUE_STATES = set("adD")  # they keep new tasks out, and do nothing to those that run

DescribedTasks = dict[tuple[int, int], Task]  # by job and task, numbered as in the log; they have no parts yet


def wait_until_started(engine: GridEngine, starting: Collection[Booking]) -> list[bytes]:
    """The scheduler writes its log before it tells the qmaster. Returns the last replies of `qstat -j`."""
    began = time.monotonic()
    while True:
        replies = list(detail_replies(engine, (each.job for each in starting)))
        tasks, waited = _by_booking(replies), time.monotonic() - began
        have_ended = all(map(says_job_is_gone, replies))
        if waited > _PATIENCE or have_ended or all((each.job, each.task) in tasks for each in starting):
            return replies
        time.sleep(waited / 20)


def read_booked(
    engine: GridEngine, earlier: Snapshot, hosts: Collection[str], bookings: Sequence[Booking], whole_placement: bool
) -> Snapshot | None:
    """The tasks on `hosts`, laid over an `earlier` snapshot of the cell. None where only a list can tell.

    Nothing here shows that a task is being deleted, or whether a suspended one is in `s`, `S` or `T`.
    """
    names = engine.cell.host_names(earlier.hosts)
    placed = [(each, _parts(each, names, None if whole_placement else hosts)) for each in bookings]
    in_use = {part.instance for _booking, parts in placed for part in parts}
    starting = [each for each in bookings if each.state == "starting"]
    if not (starting and in_use <= earlier.instances.keys()):
        return None
    settings = qconf.InstanceSettings(engine, [earlier.instances[name] for name in in_use])
    used_hosts = {earlier.instances[name].host for name in in_use}
    counting = start_usage(engine, used_hosts)
    replies = list(detail_replies(engine, {each.job for each in bookings}))
    if not {(each.job, each.task) for each in starting} <= _by_booking(replies).keys():
        replies += wait_until_started(engine, starting)
    jobs = {number: job for reply in replies for number, job in parse_details(reply).items()}
    described = _by_booking(replies)
    tasks = [task for each, parts in placed if (task := _agreed(each, parts, described, jobs))]
    usage = read_usage(engine, used_hosts, counting)
    if not _add_up(tasks, usage, hosts):  # qhost may have been there before the owner
        usage = read_usage(engine, used_hosts)
    if len(tasks) < len(placed) or not in_use <= usage.instances.keys() or not _add_up(tasks, usage, hosts):
        return None
    if any(queue.get("terminate_method", "NONE").upper() != "NONE" for queue in settings.attributes().values()):
        return None  # a task may be cleaning up after its qdel
    instances = {**earlier.instances, **usage.instances}
    for name, item in settings.apply().items():
        now = usage.instances[name]
        instances[name] = item._replace(slots=now.slots, used=now.used, reserved=now.reserved, state=now.state)
    cell = replace(usage, hosts={**earlier.hosts, **usage.hosts}, instances=instances, hostgroups=earlier.hostgroups)
    return replace(cell, tasks=sorted(tasks), jobs=jobs, examined=frozenset(hosts))


def _by_booking(replies: Iterable[bytes]) -> DescribedTasks:
    return {(task.job, task.number or 1): task for reply in replies for task in tasks_in(reply)}


def _parts(booking: Booking, names: HostNames, hosts: Collection[str] | None) -> tuple[Part, ...]:
    places = ((name.partition("@"), slots) for name, slots in booking.instances.items())
    parts = (Part(queue, names.resolve(host), slots) for (queue, _at, host), slots in places)
    return tuple(sorted(part for part in parts if hosts is None or part.host in hosts))


def _agreed(booking: Booking, parts: tuple[Part, ...], tasks: DescribedTasks, jobs: Mapping[int, Job]) -> Task | None:
    task, job, slots = tasks.get((booking.job, booking.task)), jobs.get(booking.job), sum(booking.instances.values())
    if not (task and job and parts) or slots != (booking.granted if job.pe else 1):
        return None
    is_same_start = 0 <= task.start - booking.start <= (_SLAVES_DELIVERED if job.pe else 0)
    is_same_run = booking.state == "starting" or (booking.state != "migrating" and is_same_start)
    state = "s" if booking.state == "suspended" else task.state
    return task._replace(state=state, slots=slots, parts=parts) if is_same_run else None


def _add_up(tasks: Iterable[Task], usage: Snapshot, hosts: Collection[str]) -> bool:
    booked: Counter[str] = Counter()
    for part in (part for task in tasks for part in task.parts):
        booked[part.instance] += part.slots
    return all(
        booked[item.name] == item.used and (not item.used or set(item.state) <= _HARMLESS_QUEUE_STATES)
        for host in hosts
        for item in usage.instances_on(host)
    )
