"""Read what it takes to judge pending owners. Each step is slower than the last, and runs only if any are left."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from ..cluster.snapshot import Snapshot
from ..gridengine import reader
from ..gridengine.client import GridEngine
from ..gridengine.rules import with_rules
from ..gridengine.scheduler_queries import places_refused
from ..preempt.blocked import WaitingOwners
from ..preempt.policy import PreemptPolicy

_JOBS_ASKED = 50


def read_whole_cell(engine: GridEngine, usage: Snapshot, policy: PreemptPolicy, only: Collection[int] = ()) -> Snapshot:
    """`usage` has the queue instances. With `only`, other pending jobs are left out."""
    cell = reader.with_pending(engine, Snapshot(usage.time, instances=usage.instances, hosts=usage.hosts))
    cell = replace(cell, pending=[row for row in cell.pending if not only or row.job in only], requeue_targets={})
    if not (owners := WaitingOwners(cell, policy)).choices:
        return cell
    cell = reader.with_job_details(
        engine, with_rules(engine, cell), {row.user: row.job for row in owners.choices}.values()
    )
    if not (owners := WaitingOwners(cell, policy)).choices:
        return cell
    asked = [row.job for row in owners.choices][:_JOBS_ASKED]
    cell = reader.with_task_details(engine, reader.with_tasks(engine, reader.with_job_details(engine, cell, asked)))
    return replace(cell, requeue_targets={job: _targets(engine, cell, job) for job in asked})


def _targets(engine: GridEngine, cell: Snapshot, job: int) -> tuple[str, ...]:
    """Requeueing costs work, so only the qmaster's positive answer counts."""
    refused = places_refused(engine, job)
    if refused is None:
        return ()
    refused |= set(map(engine.cell.host_names(cell.hosts).resolve, refused))
    return tuple(name for name, each in cell.instances.items() if refused.isdisjoint((name, each.queue, each.host)))
