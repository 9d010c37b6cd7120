"""How much of the running list a plan depends on. In a large cell, that list is the slowest thing to read."""

from __future__ import annotations

from typing import NamedTuple

from ..cluster.resources import SLOTS, Needs
from .policy import DispatchPolicy, Period
from .scheduler import Scheduler
from .view import View

_MOST_USERS_NAMED = 200


class TaskScope(NamedTuple):
    users: tuple[str, ...]  # whose tasks matter: nobody's, some users', or "*"
    requests: bool = False  # what the tasks asked for
    placed: bool = False  # every host of a parallel task


def scope_of(view: View, policy: DispatchPolicy, period: Period) -> TaskScope:
    """`view` has the waiting jobs and the hosts, and no tasks yet."""
    snapshot = view.snapshot
    may_starve = any(snapshot.time - row.submitted >= policy.starving_after for row in snapshot.pending)
    if (period.help_starving and may_starve) or _takes_consumables(view):
        return TaskScope(("*",), requests=True, placed=True)
    slots = sum(instance.slots for instance in snapshot.instances.values())
    parallel = any(job.pe for job in snapshot.jobs.values())
    if parallel and any(pe.slots < slots for pe in snapshot.rules.pes.values()):
        return TaskScope(("*",), requests=True)
    has_total = any(limits.total is not None for limits in (policy.limits, *policy.queue_limits))
    counts_suspended = policy.has_limits and policy.priority_queues
    # Limits, strict FIFO and deletion look at what a waiting job's user runs; -tc looks at an array's own tasks.
    maxujobs = Scheduler.of(view.config or {}).number("maxujobs")
    by_user = policy.has_limits or maxujobs or period.strict_fifo or policy.unsatisfiable != "report"
    users = sorted({row.user for row in snapshot.pending if by_user or row.ranges})
    everyone = policy.limits_groups or counts_suspended or (has_total and users) or len(users) > _MOST_USERS_NAMED
    return TaskScope(("*",) if everyone else tuple(users), requests=period.strict_fifo)


def _takes_consumables(view: View) -> bool:
    """A host shows only what is left of one, so its size must be worked out from the tasks that hold the rest."""
    needs = Needs(view.snapshot)
    return any(needs.consumed(need) != {SLOTS} for need in {needs.of(job, 1) for job in view.snapshot.jobs.values()})
