"""Read one job, and the tasks that share its hosts, without listing the whole cell where that can be helped."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ..cluster.snapshot import Snapshot
from ..gridengine import reader
from ..gridengine.details import detail_replies, tasks_in
from ..gridengine.document import says_job_is_gone
from ..passes.preempt_reading import needs_whole_placement
from ..preempt import planner
from ..schedlog.interval import TooLongError, last_interval, read_span
from ..schedlog.records import hosts_of_job
from ..views.viewer import Viewer


def read_around(viewer: Viewer, job: int) -> Snapshot:
    """The schedule log suggests the job's hosts. It is believed only if every task in `qstat -j` is found there."""
    site, engine, policy = viewer.site, viewer.site.engine, viewer.policy
    [reply] = detail_replies(engine, [job])
    runs, is_gone = {task.run for task in tasks_in(reply)}, says_job_is_gone(reply)
    may_wait = not is_gone and (not runs or any(run.number for run in runs))
    scope = reader.ReadScope(pending=may_wait, hostgroups=policy.hostgroups if policy else ())
    usage = viewer.read(scope)
    if is_gone:
        return usage
    # The brake weighs all that a pass would do.
    others = planner.hosts_to_examine(usage, policy) if policy and policy.brake_share is not None else set()
    suggested = set(map(site.cell.host_names(usage.hosts).resolve, _hosts_in_log(site.cell.common / "schedule", job)))
    hosts = {host for host in suggested if usage.instances_on(host)} | others
    cell = reader.with_tasks(engine, usage, hosts, bool(hosts) and needs_whole_placement(site, policy, usage))
    found = {task.run for task in cell.tasks_of(job) if task.placed}
    if not (runs <= found if runs else b"<JAT_start_time>" not in reply and cell.pending_of(job)):
        cell = reader.with_tasks(engine, usage)
        hosts = {host for task in cell.tasks_of(job) for host in task.hosts} | others
        tasks = [task for task in cell.tasks if not hosts.isdisjoint(task.hosts)]
        cell = replace(cell, tasks=tasks, examined=frozenset(hosts))
    return viewer.with_facts(viewer.with_task_details(cell))


def _hosts_in_log(path: Path, job: int) -> set[str]:
    with suppress(OSError, TooLongError), path.open("rb") as log:
        if span := last_interval(log.fileno()):
            return hosts_of_job(b"".join(read_span(log.fileno(), span)), job)
    return set()
