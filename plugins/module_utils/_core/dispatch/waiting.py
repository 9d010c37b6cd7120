"""The waiting jobs: those that are out of the running, and the order of the rest."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from ..cluster import extra_time
from ..cluster.model import Job, Pending
from ..cluster.reasons import Reason
from ..cluster.resources import FreeResources
from ..cluster.units import amount_or_none
from . import reasons
from .demand import Demand, Demands, run_time
from .ledger import Ledger
from .policy import Period
from .scheduler import MOST_TICKETS
from .view import COUNTER, View

NEVER = (reasons.NEVER_SLOTS, reasons.NEVER_RESOURCES)
_WAITING_STATES = frozenset("hRqw")


class WaitingJob(NamedTuple):
    submitted: int
    number: int
    user: str
    group: str
    tasks: int  # how many may start
    job: Job
    demand: Demand
    obstacle: Reason | None


def survey(view: View, ledger: Ledger, demands: Demands) -> tuple[list[WaitingJob], dict[int, Reason]]:
    """The jobs that have a place in the order, oldest first, and the reason of each other one."""
    snapshot = view.snapshot
    found, others, free_now = [], {}, FreeResources(demands.needs)
    for row, free in _free_tasks(view, ledger):
        number, tasks = row.job, free
        if tasks <= 0:
            others[number] = _state_reason(row.state)
            continue
        job = snapshot.jobs.get(number) or Job(number)
        if view.extra_times.get(number):
            job = job._replace(notes={**job.notes, extra_time.VARIABLE: view.extra_times[number]})
        if number in view.postponed or job.not_before > snapshot.time:
            others[number] = reasons.POSTPONED
            continue
        group = view.groups.get(number) or job.group
        demand = demands.of(job, row.user, group, row.slots)
        obstacle = demand.obstacle
        if job.advance_reservation:
            obstacle = reasons.ADVANCE_RESERVATION
        elif COUNTER in job.requests:
            obstacle = reasons.EVADES_LIMITS
        elif obstacle in NEVER:
            others[number] = obstacle
            continue
        if job.max_tasks:
            tasks = min(tasks, job.max_tasks - len(snapshot.tasks_of(number)))
            obstacle = obstacle or (reasons.TASK_LIMIT if tasks <= 0 else None)
        if not obstacle and not free_now.quotas_allow(demand.need, demand.eligible.queues):
            obstacle = reasons.SITE_QUOTA
        found.append(WaitingJob(row.submitted, number, row.user, group, tasks, job, demand, obstacle))
    found.sort(key=lambda each: (each.submitted, each.number))
    return found, others


def in_order(jobs: Sequence[WaitingJob], period: Period, memory: str, demands: Demands) -> list[WaitingJob]:
    """Queue by queue. `jobs` come oldest first, and each sort is stable, so ties go by submission."""
    ordered = list(jobs)
    if period.job_order not in (None, "no_sort"):
        key, descending = _keys(memory)[str(period.job_order)]
        keyed = [(key(each.job), each) for each in jobs]
        having = sorted((pair for pair in keyed if pair[0] is not None), key=lambda p: p[0] or 0, reverse=descending)
        ordered = [each for _value, each in having] + [each for value, each in keyed if value is None]
    queues = sorted({each.demand.queue for each in jobs}, key=lambda q: (not q, demands.rank(q, period.sort_queues)))
    place = {queue: at for at, queue in enumerate(queues)}
    # A person puts a job first by giving it more tickets than we ever do.
    ordered.sort(key=lambda each: -1 if each.job.override_tickets > MOST_TICKETS else place[each.demand.queue])
    return ordered


def _keys(memory: str) -> dict[str, tuple[Callable[[Job], float | None], bool]]:
    def cpu(job: Job) -> float | None:
        return amount_or_none(job.requests.get("h_cpu") or job.requests.get("s_cpu"))

    def size(job: Job) -> float | None:
        return amount_or_none(job.requests.get(memory))

    def priority(job: Job) -> float:
        return job.priority

    def walltime(job: Job) -> float | None:
        """As it was asked for. A user can edit the record of that, so it is believed only down to a half."""
        limits = extra_time.requested(job)
        limit = limits.get("h_rt") or limits.get("s_rt")
        return max(limit.asked, limit.total / 2) if limit else run_time(job.requests)

    return {
        "shortest_job_first": (cpu, False),
        "longest_job_first": (cpu, True),
        "smallest_memory_first": (size, False),
        "largest_memory_first": (size, True),
        "low_priority_first": (priority, False),
        "high_priority_first": (priority, True),
        "short_walltime_first": (walltime, False),
        "large_walltime_first": (walltime, True),
    }


def _free_tasks(view: View, ledger: Ledger) -> Iterator[tuple[Pending, int]]:
    """A row of each job, and how many of its tasks nothing holds but, at most, a hold of ours."""
    rows: dict[int, Pending] = {}
    free: dict[int, int] = {}
    plain = {state for state in {row.state for row in view.snapshot.pending} if _WAITING_STATES.issuperset(state)}
    for row in view.snapshot.pending:
        number = row.job
        if number not in rows:
            rows[number] = row
            free[number] = -view.other_holds.get(number, 0) if number in ledger.holds else 0
        if row.state in plain and ("h" not in row.state or number in ledger.holds):
            free[number] += row.tasks
    return zip(rows.values(), free.values())


def _state_reason(state: str) -> Reason:
    return reasons.IN_ERROR if "E" in state else reasons.HELD if "h" in state else reasons.LEAVING
