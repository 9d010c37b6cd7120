"""Keep room for a job that cannot start yet, with a quota of 0 slots for the others.

A hold cannot stop a job that is submitted between two passes, and a reservation keeps no room while a job with no
time limit is in the way. A quota does both. It cannot name one job, so it lets through that job's user and
parallel environment.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from ..cluster.actions import Item
from ..cluster.eligibility import FREE_MEMORY
from ..cluster.model import Job, QueueInstance
from ..cluster.owned import PREFIX, QUOTA, Wanted
from ..cluster.reasons import Reason
from ..cluster.resources import FreeResources
from ..cluster.snapshot import Snapshot, grouped
from .demand import Demands, run_time
from .quotas import can_name, quota_set, rule
from .view import View
from .waiting import WaitingJob

STARVING, FIFO = Item(QUOTA, f"{PREFIX}starving"), Item(QUOTA, f"{PREFIX}fifo")
_ANY_NUMBER = "slots=999999999"
_HOSTS_PER_RULE = 100


class BlockingQuota(NamedTuple):
    queues: Collection[str]
    hosts: Collection[str]  # empty for all
    admitted: Sequence[WaitingJob]


def hosts_to_drain(
    job: WaitingJob, snapshot: Snapshot, demands: Demands, free: FreeResources
) -> tuple[list[str], float]:
    """Enough hosts for `job`, and when the last of their tasks must end.

    Those whose tasks end soonest come first, then the emptiest. Draining a host only makes it a better choice.
    """
    need, by_host = job.demand.need, job.demand.eligible.by_host
    one_slot = need._replace(slots_per_host=0)
    ends = {host: _last_end(host, instances, job, snapshot, demands) for host, instances in by_host.items()}
    chosen, missing = [], need.slots
    for host in sorted(by_host, key=lambda host: (ends[host], -free.slots_on(by_host[host], one_slot), host)):
        slots = demands.empty_cell.slots_on(by_host[host], need._replace(quotas=()))
        if slots and missing > 0:
            chosen.append(host)
            missing -= slots
    return chosen, max((ends[host] for host in chosen), default=0)


def competing(job: WaitingJob, hosts: Iterable[str], snapshot: Snapshot, demands: Demands) -> list[QueueInstance]:
    """The instances in which other jobs would take its room. An owner is never held back for a guest."""
    is_guest = not demands.is_owner(job.demand.queue)
    return [
        instance
        for host in hosts
        for instance in _rivals(host, job.demand.eligible.by_host[host], job, snapshot, demands)
        if not (is_guest and demands.is_owner(instance.queue))
    ]


def has_lookalike(job: WaitingJob, waiting: Iterable[WaitingJob], snapshot: Snapshot) -> bool:
    """Whether a quota that is open to `job` would let others through: one that waits, or one that has passed it."""

    def alike(other: Job | None) -> bool:
        return other is not None and other.number != job.number and _same_pe(other.pe, job.job.pe)

    return any(each.user == job.user and alike(each.job) for each in waiting) or any(
        task.user == job.user and task.job > job.number and alike(snapshot.jobs.get(task.job))
        for task in snapshot.tasks
    )


def as_quota_set(quotas: Iterable[BlockingQuota], view: View, reason: Reason) -> Wanted:
    return Wanted(quota_set(line for quota in quotas for line in _rules(quota, view)), reason)


def _rules(quota: BlockingQuota, view: View) -> Iterator[str]:
    hosts = sorted(quota.hosts)
    for at in range(0, len(hosts) or 1, _HOSTS_PER_RULE):
        where = {"queues": quota.queues, "hosts": hosts[at : at + _HOSTS_PER_RULE]}
        for pe, jobs in sorted(grouped(quota.admitted, lambda each: each.job.pe).items()):
            users = {each.user for each in jobs}
            pes = [name for name in view.snapshot.rules.pes if fnmatchcase(name, pe)] if pe else ["!*"]
            yield rule(_ANY_NUMBER, users=users if all(map(can_name, users)) else (), pes=pes, **where)
        yield rule("slots=0", **where)


def _same_pe(one: str, other: str) -> bool:
    return bool(one) == bool(other) and (one == other or fnmatchcase(one, other) or fnmatchcase(other, one))


def _rivals(
    host: str, own: Sequence[QueueInstance], job: WaitingJob, snapshot: Snapshot, demands: Demands
) -> Sequence[QueueInstance]:
    """Jobs in the host's other queues matter only if they can take what `job` is waiting for."""
    shared = demands.needs.consumed(job.demand.need) & snapshot.hosts[host].free.keys()
    return snapshot.instances_on(host) if shared or job.job.requests.keys() & FREE_MEMORY.keys() else own


def _last_end(host: str, own: Sequence[QueueInstance], job: WaitingJob, snapshot: Snapshot, demands: Demands) -> float:
    queues = {instance.queue for instance in _rivals(host, own, job, snapshot, demands)}
    ends = [
        task.start + (run_time(snapshot.job(task.job).requests) or math.inf)
        for task in snapshot.tasks_on(host)
        if any(part.host == host and part.queue in queues for part in task.parts)
    ]
    return max(ends, default=0)
