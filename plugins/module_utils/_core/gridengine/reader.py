"""The one source of live snapshots. It runs the cheapest commands that give exactly what its caller needs.

`qstat -f` costs queue instances times tasks, so it is run only for a few hosts at a time.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace

from ..cluster.model import UNKNOWN, Job, QueueInstance
from ..cluster.names import is_pattern
from ..cluster.snapshot import Snapshot
from ..errors import DoubtfulViewError
from . import qconf
from .client import Call, GridEngine, batches
from .defaults import check_qstat_defaults
from .details import read_details
from .hosts import parse_hosts
from .listing import Listing, parse_listing
from .stale_states import with_true_states

_SOURCE = "qstat's reply"
_HOSTS_PER_CALL = 500
_HOSTS_FOR_ONE_CORE = 16  # the work is the client's, so more are shared between two calls
_FEW_INSTANCES = 160  # `qstat -f -q` walks every task for each; for more, listing the whole cluster is cheaper
_ATTEMPTS = 3
_PRIORITIES = ("-pri", "-ext")  # and projects and tickets; -ext alone drops the times


@dataclass(frozen=True)
class ReadScope:
    """What a snapshot holds beside the hosts and the queue instances with their used slots."""

    tasks: bool = False  # every dispatched task, with its slots on each host
    pending: bool = False
    job_details: bool = False  # `qstat -j` of every job in the snapshot, which is slow on a large cell
    queue_settings: bool = False  # of every queue instance
    consumables: bool = False  # and what is left of them on each host
    hostgroups: bool | Collection[str] = False  # all, or those named; groups that pending jobs ask for come anyway
    known_hostgroups: Mapping[str, frozenset[str]] | None = None  # in their place, where qconf may not be run


EVERYTHING = ReadScope(True, True, True, True, True, True)


def read_snapshot(engine: GridEngine, scope: ReadScope, now: int) -> Snapshot:
    # The waiting jobs come first: one that starts meanwhile is then seen twice, and not missed.
    waiting = _start_pending_list(engine) if scope.pending else None
    running = _start_whole_list(engine) if scope.tasks else None
    resources = () if scope.consumables else ("num_proc",)  # to learn whether it is a consumable
    hosts, instances = parse_hosts(engine.start("qhost", "-xml", "-q", "-F", *resources).output())
    snapshot = Snapshot(now, instances=instances, hosts=hosts, examined=frozenset())
    if waiting:
        snapshot = _with_pending(snapshot, waiting)
    if running:
        snapshot = _merged(engine, snapshot, _list_cluster(engine, snapshot, running), None)
    if scope.job_details:
        snapshot = with_job_details(engine, snapshot, snapshot.job_numbers)
    if scope.queue_settings:
        snapshot = replace(snapshot, instances=qconf.InstanceSettings(engine, snapshot.instances.values()).apply())
    return replace(
        snapshot,
        consumables=qconf.read_consumables(engine) if scope.consumables else {},
        hostgroups=_read_hostgroups(engine, snapshot, scope),
    )


def with_pending(engine: GridEngine, snapshot: Snapshot, users: Iterable[str] = "*") -> Snapshot:
    return _with_pending(snapshot, _start_pending_list(engine, users))


def with_tasks(
    engine: GridEngine, snapshot: Snapshot, hosts: Collection[str] | None = None, whole_placement: bool = False
) -> Snapshot:
    """Add the tasks on `hosts`, or all. One that spans further may have only its parts there, unless asked."""
    if hosts is None:
        return _merged(engine, snapshot, _list_cluster(engine, snapshot), None)
    few = sum(len(snapshot.instances_on(host)) for host in hosts) <= _FEW_INSTANCES
    listing = _list_hosts(engine, snapshot, hosts) if few else _list_cluster(engine, snapshot)
    if whole_placement and (spanning := {key: task for key, task in listing.tasks.items() if not task.placed}):
        users = sorted({task.user for task in spanning.values()})
        whole = _collect_respelled(engine, _start_whole_list(engine, users), snapshot).tasks
        listing.tasks.update(
            {key: whole[key] for key, task in spanning.items() if key in whole and whole[key].run == task.run}
        )
    listing.tasks = {key: task for key, task in listing.tasks.items() if any(part.host in hosts for part in task.parts)}
    return _merged(engine, snapshot, listing, frozenset(hosts))


def with_tasks_of_users(engine: GridEngine, snapshot: Snapshot, users: Collection[str], requests: bool) -> Snapshot:
    """Unchecked, and each task is all on its master host."""
    listing = collect(start_qstat(engine, "rs", *(["-r"] if requests else []), users=users))
    return _merged(engine, snapshot, listing, snapshot.examined)


def with_job_details(engine: GridEngine, snapshot: Snapshot, numbers: Collection[int]) -> Snapshot:
    """A job that the qmaster does not describe is of the kind UNKNOWN."""
    details = read_details(engine, numbers)
    described = {number: details.get(number) or Job(number, UNKNOWN) for number in numbers}
    for number, job in described.items():
        if is_pattern(job.pe) and number in snapshot.jobs:  # only a list names the one that a running job was granted
            described[number] = job._replace(pe=snapshot.jobs[number].pe)
    return replace(snapshot, jobs={**snapshot.jobs, **described})


def with_task_details(engine: GridEngine, snapshot: Snapshot) -> Snapshot:
    """Add what decides whether its tasks may be suspended: their jobs' details, and their queues' settings."""
    names = {part.instance for task in snapshot.tasks for part in task.parts}
    settings = qconf.InstanceSettings(engine, [item for name, item in snapshot.instances.items() if name in names])
    snapshot = with_job_details(engine, snapshot, {task.job for task in snapshot.tasks})
    return replace(snapshot, instances={**snapshot.instances, **settings.apply()})


def list_tasks_of_users(engine: GridEngine, users: Collection[str], hosts: Collection[str]) -> Snapshot:
    """Much cheaper than a snapshot, but unchecked: a task that is not in it may still exist."""
    where = ("-q", _on_hosts(hosts)) if len(hosts) <= _HOSTS_FOR_ONE_CORE else ()
    return collect(start_qstat(engine, "rs", *where, users=sorted(users))).snapshot(0)


def list_jobs(engine: GridEngine, states: str, now: int, priorities: bool = False) -> Snapshot:
    """The jobs in the states that qstat -s names, and no hosts."""
    return collect(start_qstat(engine, states, *(_PRIORITIES if priorities else ()))).snapshot(now)


def start_qstat(engine: GridEngine, states: str, *options: str, users: Iterable[str] = "*") -> Call:
    remedies = [option for option in check_qstat_defaults(engine.cell) if option not in options]
    return engine.start("qstat", "-xml", "-u", ",".join(users), "-s", states, *options, *remedies)


def collect(call: Call) -> Listing:
    listing = parse_listing(call.chunks(), _SOURCE)
    if not all(task.start for task in listing.tasks.values()):
        raise DoubtfulViewError(f"{_SOURCE} lacks start times, which tell runs apart. Check sge_qstat.")
    return listing


def _merged(engine: GridEngine, snapshot: Snapshot, listing: Listing, examined: frozenset[str] | None) -> Snapshot:
    merged = replace(
        snapshot,
        tasks=sorted(listing.tasks.values()),
        pending=[row for row in snapshot.pending if row.ranges or (row.job, 0) not in listing.tasks],
        instances={**snapshot.instances, **listing.instances},
        hosts={**listing.hosts, **snapshot.hosts},
        jobs={**listing.jobs, **snapshot.jobs},  # of an array, the pending list says more
        examined=examined,
    )
    return with_true_states(engine, merged)


def _read_hostgroups(engine: GridEngine, snapshot: Snapshot, scope: ReadScope) -> Mapping[str, frozenset[str]]:
    if scope.known_hostgroups is not None:
        return scope.known_hostgroups
    wanted = scope.hostgroups
    if wanted is True:
        return qconf.read_hostgroups(engine, snapshot.hosts)
    requests = {entry for row in snapshot.pending for entry in snapshot.job(row.job).queues if "@@" in entry}
    groups = {*(wanted or ()), *(entry.partition("@")[2] for entry in requests)}
    return qconf.read_hostgroups(engine, snapshot.hosts, groups) if groups else {}


def _start_pending_list(engine: GridEngine, users: Iterable[str] = "*") -> Call:
    return start_qstat(engine, "p", "-r", *_PRIORITIES, users=users)


def _with_pending(snapshot: Snapshot, begun: Call) -> Snapshot:
    listing = collect(begun)
    return replace(snapshot, pending=sorted(listing.pending), jobs={**snapshot.jobs, **listing.jobs})


def _start_whole_list(engine: GridEngine, users: Iterable[str] = "*") -> Call:
    # -t gives a row for each slot as -g t does, but without its walk over every queue instance.
    return start_qstat(engine, "rs", "-t", "-r", users=users)


def _list_cluster(engine: GridEngine, usage: Snapshot, begun: Call | None = None) -> Listing:
    listing = _collect_respelled(engine, begun or _start_whole_list(engine), usage)
    listed = listing.slots_listed()
    # On these, tasks came or went between qhost and qstat.
    unsettled = {item.host for item in usage.instances.values() if listed[item.queue, item.host] != item.used}
    for hosts in batches(sorted(unsettled), _HOSTS_PER_CALL):
        listing.replace_hosts(set(hosts), _list_hosts(engine, usage, hosts))
    return listing


def _list_hosts(engine: GridEngine, usage: Snapshot, hosts: Collection[str]) -> Listing:
    size = len(hosts) if len(hosts) <= _HOSTS_FOR_ONE_CORE else (len(hosts) + 1) // 2
    calls = [(some, _start_full_list(engine, some)) for some in batches(sorted(hosts), size or 1)]
    listing = Listing()
    for some, call in calls:
        listing.replace_hosts(set(some), _collect_checked(engine, call, usage, some))
    return listing


def _start_full_list(engine: GridEngine, hosts: Iterable[str]) -> Call:
    return start_qstat(engine, "rs", "-f", "-r", "-q", _on_hosts(hosts))


def _on_hosts(hosts: Iterable[str]) -> str:
    return ",".join(f"*@{host}" for host in sorted(hosts))


def _collect_checked(engine: GridEngine, call: Call, usage: Snapshot, hosts: Collection[str]) -> Listing:
    expected: list[QueueInstance] = [instance for host in hosts for instance in usage.instances_on(host)]
    attempt = 1
    while True:
        listing = _collect_respelled(engine, call, usage)
        try:
            listing.check_complete(_SOURCE, expected)
        except DoubtfulViewError:
            if attempt == _ATTEMPTS:  # a job that is just ending can make one reply disagree with itself
                raise
            attempt, call = attempt + 1, _start_full_list(engine, hosts)
        else:
            return listing


def _collect_respelled(engine: GridEngine, call: Call, usage: Snapshot) -> Listing:
    """With qhost's spelling of each host."""
    listing = collect(call)
    if not listing.hosts.keys() <= usage.hosts.keys():
        listing.rename_hosts(engine.cell.host_names(usage.hosts))
    return listing
