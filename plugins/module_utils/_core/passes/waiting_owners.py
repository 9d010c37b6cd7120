"""Read what it takes to judge pending owners. Each step is slower than the last, and runs only if any are left."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import chain, zip_longest

from ..cluster.model import Pending
from ..cluster.resources import FreeResources, Needs
from ..cluster.snapshot import Snapshot
from ..gridengine import reader
from ..gridengine.client import GridEngine
from ..gridengine.rules import has_shared_limit, users_admitted, with_host_access, with_rules
from ..gridengine.scheduler_queries import places_refused
from ..preempt import reasons
from ..preempt.blocked import live_claims, serve_owners
from ..preempt.ledger import Ledger
from ..preempt.plan import BlockedOwner
from ..preempt.policy import PreemptPolicy
from ..preempt.ranks import GUEST, RanksAndCapacities
from ..preempt.state import PlanningState, age
from ..preempt.waiting import WaitingOwners
from .site import Site

_OWNERS_DESCRIBED = 500
_GUESTS_DESCRIBED = 2000
_JOBS_ASKED = 50


def read_whole_cell(
    site: Site, usage: Snapshot, policy: PreemptPolicy, ledger: Ledger, only: Collection[int] = ()
) -> Snapshot:
    """`usage` has the queue instances with their used slots. With `only`, other pending jobs are left out."""
    engine = site.engine
    cell = Snapshot(usage.time, instances=usage.instances, hosts=usage.hosts, requeue_targets={})
    ranks = RanksAndCapacities(policy, cell)
    guests_run = any(
        each.used and GUEST <= ranks.rank(each.queue) < len(policy.tiers) for each in cell.instances.values()
    )
    if not (ledger.claims or (guests_run and has_shared_limit(engine, cell))):
        return cell
    cell = _with_owners_jobs(engine, cell, policy)
    if only:
        wanted = {*only, *(claim.job for claim in ledger.claims)}
        cell = replace(cell, pending=[row for row in cell.pending if row.job in wanted])
    if not (owners := WaitingOwners(cell, policy)).choices:
        return cell
    cell = _with_access(engine, cell, owners.choices)
    if not (owners := WaitingOwners(cell, policy)).choices:
        return cell
    before = with_host_access(engine, cell, owners.hosts_of(owners.choices))
    cell = reader.with_tasks(engine, before)
    if not (blocked := _blocked(cell, policy, ledger)):
        return cell
    cell = site.inspector.with_integration(_with_details(engine, cell, owners, blocked))
    if not policy.requeue_for_pending_owners:
        return cell
    # Where a job came or went during the read, qhost's amounts do not go with the tasks.
    changing = {each.host for name, each in before.instances.items() if each.used != cell.instances[name].used}
    due = [each for each in _blocked(cell, policy, ledger) if each.remedy.code == reasons.REQUEUE_DUE.code]
    asked = [job for job in _in_turn(due) if cell.job(job).described][:_JOBS_ASKED]
    return replace(cell, requeue_targets={job: _targets(engine, cell, job, changing) for job in asked})


def owners_by_queue(engine: GridEngine, usage: Snapshot, policy: PreemptPolicy) -> dict[str, list[Pending]]:
    """The pending jobs that may run in each priority queue, whatever they wait for."""
    cell = _with_owners_jobs(engine, Snapshot(usage.time, instances=usage.instances, hosts=usage.hosts), policy)
    if cell.pending:
        cell = _with_access(engine, cell, cell.pending)
    owners = WaitingOwners(replace(cell, requeue_targets={}), policy, full_too=True)
    waiting: dict[str, list[Pending]] = {q: [] for q in sorted(cell.queues) if owners.ranks.rank(q) > GUEST}
    for row, choices in owners.choices.items():
        for queue in {queue for choice in choices for queue in owners.listed(choice.instances).queues}:
            waiting[queue].append(row)
    return waiting


def _with_owners_jobs(engine: GridEngine, cell: Snapshot, policy: PreemptPolicy) -> Snapshot:
    """The pending jobs of those who may use a priority queue. Most pending jobs are other people's."""
    ranks = RanksAndCapacities(policy, cell)
    return reader.with_pending(engine, cell, users_admitted(engine, [q for q in cell.queues if ranks.rank(q) > GUEST]))


def _with_access(engine: GridEngine, cell: Snapshot, rows: Iterable[Pending]) -> Snapshot:
    """Add who may use each queue. Only qstat -j gives a user's Unix group, so one job of each is described."""
    return reader.with_job_details(engine, with_rules(engine, cell), {row.user: row.job for row in rows}.values())


def _blocked(cell: Snapshot, policy: PreemptPolicy, ledger: Ledger) -> list[BlockedOwner]:
    state = PlanningState(cell, policy, ledger, cell.time)
    state.claims = live_claims(state)
    return serve_owners(state, may_requeue=False) or []


def _in_turn(blocked: Sequence[BlockedOwner]) -> list[int]:
    """The first job of each kind, then the second, so that one user's flood hides nobody."""
    return [row.job for row in chain(*zip_longest(*(each.rows for each in blocked))) if row]


def _with_details(
    engine: GridEngine, cell: Snapshot, owners: WaitingOwners, blocked: Sequence[BlockedOwner]
) -> Snapshot:
    """Of the blocked jobs, and of the newest guests that may be in their way."""
    hosts = owners.hosts_of(each.rows[0] for each in blocked)
    shared = {resource for each in blocked for resource in each.lacking if not resource.pool.host}
    free = FreeResources(Needs(cell))
    guests = [
        task
        for task in sorted(cell.tasks, key=age)
        if not hosts.isdisjoint(task.hosts) or (shared and not shared.isdisjoint(free.held_by(task)))
    ]
    named = [task for each in blocked for task in each.guests]
    described = reader.with_task_details(engine, replace(cell, tasks=[*named, *guests[-_GUESTS_DESCRIBED:]]))
    pending = _in_turn(blocked)[:_OWNERS_DESCRIBED]
    return reader.with_job_details(engine, replace(described, tasks=cell.tasks), pending)


def _targets(engine: GridEngine, cell: Snapshot, job: int, changing: set[str]) -> tuple[str, ...]:
    """Requeueing costs work, so only the qmaster's positive answer counts."""
    refused = places_refused(engine, cell, job)
    if refused is None:
        return ()
    refused |= changing.union(map(engine.cell.host_names(cell.hosts).resolve, refused))
    return tuple(name for name, each in cell.instances.items() if refused.isdisjoint((name, each.queue, each.host)))
