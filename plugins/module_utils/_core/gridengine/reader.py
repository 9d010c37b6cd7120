"""Read the live cluster by the cheapest questions that give exact facts.

`qstat -f` costs instances times tasks, so it is asked only about the few places that the plain list
and qhost leave open.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import replace

from ..cluster.model import UNKNOWN, Job, QueueInstance
from ..cluster.names import HostNames
from ..cluster.snapshot import Snapshot
from ..errors import DoubtfulViewError
from . import qconf
from .client import Call, GridEngine, batches
from .defaults import check_qstat_defaults
from .details import read_details
from .document import chunked
from .hosts import parse_hosts
from .listing import Listing, parse_listing

_SOURCE = "qstat's reply"
_NAMES_PER_CALL = 500
HOSTS_FOR_ONE_CORE = 16  # the work is the client's, so more are shared between two calls
_ATTEMPTS = 3


def start_qstat(engine: GridEngine, states: str, *options: str, users: Iterable[str] = "*") -> Call:
    remedies = [option for option in check_qstat_defaults(engine.cell) if option not in options]
    return engine.start("qstat", "-xml", "-u", ",".join(users), "-s", states, *options, *remedies)


def collect(call: Call) -> Listing:
    listing = parse_listing(chunked(call.output()), _SOURCE)
    if not all(task.start for task in listing.tasks.values()):
        raise DoubtfulViewError(f"{_SOURCE} lacks start times, which tell runs apart. Check sge_qstat.")
    return listing


def start_census(engine: GridEngine, consumables: bool = False) -> Call:
    return engine.start("qhost", "-xml", "-q", *(["-F"] if consumables else []))


def collect_census(call: Call, now: int) -> Snapshot:
    """Hosts and queue instances with their used slots, and no tasks."""
    hosts, instances = parse_hosts(call.output())
    return Snapshot(now, instances=instances, hosts=hosts, examined=frozenset())


def on_hosts(hosts: Iterable[str]) -> str:
    return ",".join(f"*@{host}" for host in sorted(hosts))


def start_hosts(engine: GridEngine, hosts: Iterable[str]) -> Call:
    return start_qstat(engine, "rs", "-f", "-r", "-q", on_hosts(hosts))


def read_hosts(engine: GridEngine, census: Snapshot, hosts: Collection[str], begun: Call | None = None) -> Listing:
    """The tasks on some hosts. One that spans further has only its parts on these."""
    if begun or len(hosts) <= HOSTS_FOR_ONE_CORE:
        return _read_part(engine, census, hosts, begun)
    first, second = sorted(hosts)[: len(hosts) // 2], sorted(hosts)[len(hosts) // 2 :]
    beside = start_hosts(engine, second)
    listing, rest = _read_part(engine, census, first, None), _read_part(engine, census, second, beside)
    _replace_hosts(listing, rest, set(second))
    listing.hosts.update(rest.hosts)
    return listing


def _read_part(engine: GridEngine, census: Snapshot, hosts: Collection[str], begun: Call | None) -> Listing:
    expected = {instance.name for host in hosts for instance in census.instances_on(host)}
    attempt = 1
    while True:
        listing = _respelled(collect(begun or start_hosts(engine, hosts)), census)
        try:
            listing.check_complete(_SOURCE)
            missing = expected - listing.instances.keys()
            if missing:
                raise DoubtfulViewError(
                    f"{_SOURCE} is filtered: it lacks {min(missing)}, which qhost shows. "
                    "Remove any filter from sge_qstat, and check that qstat is Grid Engine's own."
                )
        except DoubtfulViewError:
            if attempt == _ATTEMPTS:  # a job that is just ending can make one reply disagree with itself
                raise
            attempt, begun = attempt + 1, None
        else:
            return listing


def read_running(engine: GridEngine, census: Snapshot, begun: Call | None = None) -> Listing:
    """Every dispatched task, with its slots on each host."""
    listing = _respelled(collect(begun or _start_running(engine)), census)
    listing.instances = dict(census.instances)
    listed = listing.slots_listed()
    unsettled = {item.host for item in census.instances.values() if listed[item[:2]] != item.used}
    # Tasks that came or went between the two questions.
    for hosts in batches(sorted(unsettled), _NAMES_PER_CALL):
        _replace_hosts(listing, read_hosts(engine, census, hosts), set(hosts))
    return listing


def read_cluster(engine: GridEngine, now: int, describe: bool = False, hostgroups: bool = False) -> Snapshot:
    """The whole cluster. `describe` adds all else that the planners need, which costs a `qstat -j` of every job."""
    running = _start_running(engine)
    waiting = start_qstat(engine, "p", "-r")
    census = collect_census(start_census(engine, consumables=describe), now)
    pending = collect(waiting)
    listing = read_running(engine, census, running)
    listing.hosts = {**listing.hosts, **census.hosts}
    listing.jobs = {**pending.jobs, **listing.jobs}
    listing.pending = [row for row in pending.pending if row.ranges or (row.job, 0) not in listing.tasks]
    if describe:
        describe_listing(engine, listing, listing.instances.values())
    return replace(
        listing.snapshot(now),
        hostgroups=qconf.read_hostgroups(engine, census.hosts) if describe or hostgroups else {},
        consumables=qconf.read_consumables(engine) if describe else {},
    )


def describe_listing(engine: GridEngine, listing: Listing, instances: Collection[QueueInstance]) -> None:
    """Add the details of every listed job, and the settings of `instances`."""
    settings = qconf.InstanceSettings(engine, list(instances))
    numbers = {job for job, _number in listing.tasks} | {row.job for row in listing.pending}
    details = read_details(engine, numbers)
    listing.jobs = {number: details.get(number) or Job(number, UNKNOWN) for number in numbers}
    listing.instances.update(settings.apply())


def _start_running(engine: GridEngine) -> Call:
    # -t gives a row for each slot as -g t does, but without its walk over every queue instance.
    return start_qstat(engine, "rs", "-t", "-r")


def _replace_hosts(listing: Listing, fresh: Listing, hosts: set[str]) -> None:
    for key, task in list(listing.tasks.items()):
        if any(part.host in hosts for part in task.parts):
            elsewhere = tuple(part for part in task.parts if part.host not in hosts)
            if elsewhere and key in fresh.tasks:
                listing.tasks[key] = task._replace(parts=elsewhere)
            else:
                del listing.tasks[key]
    for key, task in fresh.tasks.items():
        earlier = listing.tasks.get(key)
        kept = earlier.parts if earlier and earlier.start == task.start else ()
        listing.tasks[key] = task._replace(parts=tuple(sorted(kept + task.parts)))
    listing.instances.update(fresh.instances)
    listing.jobs.update(fresh.jobs)


def _respelled(listing: Listing, census: Snapshot) -> Listing:
    """Use qhost's spelling of each host."""
    if not listing.hosts.keys() <= census.hosts.keys():
        listing.rename_hosts(HostNames(census.hosts))
    return listing
