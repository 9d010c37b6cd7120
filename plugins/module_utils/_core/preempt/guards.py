"""Why a task may not be stopped (rules 5 to 7), and why it had better not be (protections)."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import NamedTuple

from ..cluster.model import BATCH, LOGIN, UNKNOWN, Job, Part, Task
from ..cluster.names import matches
from ..cluster.snapshot import Snapshot
from ..cluster.units import time_limit
from .ledger import Ledger
from .policy import PreemptPolicy

MAX_TRANSFER = 60  # a task still in `t` after this is stuck, and an owner waits for it no longer
_LEAD = 1  # the next pass comes about this much later, so limits are met this much early


def unsignallable(snapshot: Snapshot, task: Task) -> str | None:
    if "d" in task.state:
        return "it is being deleted"
    for part in task.parts:
        if snapshot.unreachable(part.host):
            return "its host is unreachable"
    return None


class _Place(NamedTuple):
    """What the queue instances of a task mean for it."""

    suspend_method: bool
    rerun: bool
    time_limit: int | None


class Guards:
    def __init__(self, snapshot: Snapshot, policy: PreemptPolicy, ledger: Ledger, now: int) -> None:
        self._snapshot, self._policy, self._ledger, self._now = snapshot, policy, ledger, now
        self._places: dict[tuple[Part, ...], _Place] = {}

    def is_load(self, task: Task) -> bool:
        return self._policy.count_login_sessions or self._snapshot.job(task.job).kind != LOGIN

    def spared(self, task: Task) -> str | None:
        """Why it may not be suspended now."""
        return self._out_of_reach(task) or self.may_not_be_frozen(task)

    def may_not_be_frozen(self, task: Task) -> str | None:
        """Reasons that also end a suspension."""
        job = self._snapshot.job(task.job)
        return self._off_limits(task, job) or self._harm(task, job) or self._out_of_time(task)

    def used_up_share(self, task: Task) -> bool:
        limit = self.time_limit(task)
        return limit is not None and self._share_left(task, limit) <= _LEAD

    def frozen_until(self, task: Task) -> int | None:
        """When its h_rt ends the suspension of a task, if it stays frozen from now on."""
        limit = self.time_limit(task)
        if limit is None:
            return None
        return min(self._now + self._share_left(task, limit), self._final_share_begins(task, limit)) - _LEAD

    def may_requeue(self, task: Task) -> bool:
        """Grid Engine can be set to delete a job that is not rerunnable, so a doubt means no."""
        job = self._snapshot.job(task.job)
        rerunnable = job.rerun if job.rerun is not None else self._place(task).rerun
        left_alone = "t" in task.state or task.suspended_by_queue  # which a person may have done
        in_the_clear = not (left_alone or self._out_of_reach(task) or self._off_limits(task, job))
        return job.described and task.placed and rerunnable and in_the_clear

    def protected(self, task: Task) -> str | None:
        policy = self._policy
        if policy.min_run_time and self._now - task.start < policy.min_run_time:
            return f"it is in its first {policy.min_run_time} s"
        if policy.max_suspensions and self._ledger.times_frozen(task.run) >= policy.max_suspensions:
            return f"it has reached max_suspensions ({policy.max_suspensions})"
        return self.frozen_enough(task)

    def frozen_enough(self, task: Task) -> str | None:
        most = self._policy.max_frozen_time
        if most and self._ledger.seconds_frozen(task.run, self._now) >= most:
            return f"it has reached max_frozen_time ({most} s)"
        return None

    def _out_of_reach(self, task: Task) -> str | None:
        if self._snapshot.job(task.job).kind == UNKNOWN:
            return "the qmaster did not describe it"
        if "t" in task.state and self._now - task.start > MAX_TRANSFER:
            return "it is stuck in transfer"
        return unsignallable(self._snapshot, task)

    def _off_limits(self, task: Task, job: Job) -> str | None:
        if job.kind not in (BATCH, UNKNOWN):
            return "it is interactive"
        if job.advance_reservation:
            return "it runs in an advance reservation, whose end would kill it"
        if self._policy.exempt_users and matches(task.user, self._policy.exempt_users):
            return "its user is exempt"
        if job.project and matches(job.project, self._policy.exempt_projects):
            return "its project is exempt"
        return None

    def _harm(self, task: Task, job: Job) -> str | None:
        policy = self._policy
        if job.notify and not policy.suspend_notify_jobs:
            return "suspension can kill a -notify job"
        if job.migrates and not policy.suspend_migrating_jobs:
            return "suspension would end and migrate it"
        if self._place(task).suspend_method and not policy.suspend_with_queue_method:
            return "its queue has its own suspend_method"
        if task.spans_hosts and not policy.suspend_multi_host_jobs:
            return "it spans several hosts, and suspension would not stop all of it"
        return None

    def _out_of_time(self, task: Task) -> str | None:
        limit = self.time_limit(task)
        if limit is None:
            return None
        if self._now + _LEAD >= self._final_share_begins(task, limit):
            return f"it is near the end of its h_rt of {limit} s"
        if self._share_left(task, limit) <= _LEAD:
            return f"it has used up the share of its h_rt of {limit} s that may be frozen"
        return None

    def _share_left(self, task: Task, limit: int) -> int:
        return math.ceil(limit * self._policy.h_rt_frozen_share) - self._ledger.seconds_frozen(task.run, self._now)

    def _final_share_begins(self, task: Task, limit: int) -> int:
        return math.ceil(task.start + limit * (1 - self._policy.h_rt_final_share))

    def time_limit(self, task: Task) -> int | None:
        """A run keeps the limit that it started with, whatever qalter or qconf make qstat show later."""
        requests = self._snapshot.job(task.job).requests
        asked = _requested_limit(tuple(requests.items())) if requests else None
        known = self._ledger.suspensions.get(task.run) or self._ledger.tallies.get(task.run)
        limits = (asked, self._place(task).time_limit, known.time_limit if known else None)
        return min(filter(None, limits)) if any(limits) else None

    def _place(self, task: Task) -> _Place:
        place = self._places.get(task.parts)
        if not place:
            found = list(filter(None, (self._snapshot.instances.get(part.instance) for part in task.parts)))
            place = self._places[task.parts] = _Place(
                any(item.suspend_method for item in found),
                bool(found) and all(item.rerun for item in found),
                min(filter(None, (item.time_limit for item in found)), default=None),
            )
        return place


@lru_cache(maxsize=1024)
def _requested_limit(requests: tuple[tuple[str, str], ...]) -> int | None:
    return time_limit(dict(requests)) or None
