"""Why a task may not be stopped (rules 5 to 7), and why it had better not be (protections)."""

from __future__ import annotations

from ..cluster.model import BATCH, LOGIN, UNKNOWN, QueueInstance, Task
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
    if any(map(snapshot.unreachable, task.hosts)):
        return "its host is unreachable"
    return None


class Guards:
    def __init__(self, snapshot: Snapshot, policy: PreemptPolicy, ledger: Ledger, now: int) -> None:
        self._snapshot, self._policy, self._ledger, self._now = snapshot, policy, ledger, now

    def is_load(self, task: Task) -> bool:
        return self._policy.count_login_sessions or self._snapshot.job(task.job).kind != LOGIN

    def spared(self, task: Task) -> str | None:
        """Why it may not be suspended now."""
        return self._out_of_reach(task) or self.may_not_be_frozen(task)

    def may_not_be_frozen(self, task: Task) -> str | None:
        """Reasons that also end a suspension."""
        policy, job = self._policy, self._snapshot.job(task.job)
        harms = (
            (job.notify and not policy.suspend_notify_jobs, "suspension can kill a -notify job"),
            (job.migrates and not policy.suspend_migrating_jobs, "suspension would end and migrate it"),
            (
                not policy.suspend_with_queue_method and any(item.suspend_method for item in self._instances(task)),
                "its queue has its own suspend_method",
            ),
            (
                task.spans_hosts and not policy.suspend_multi_host_jobs,
                "it spans several hosts, and suspension would not stop all of it",
            ),
        )
        return self._off_limits(task) or next((why for harmed, why in harms if harmed), None) or self._out_of_time(task)

    def used_up_share(self, task: Task) -> bool:
        limit = self._time_limit(task)
        frozen = self._ledger.seconds_frozen(task.run, self._now)
        return limit is not None and frozen + _LEAD >= limit * self._policy.h_rt_frozen_share

    def may_requeue(self, task: Task) -> bool:
        """Grid Engine can be set to delete a job that is not rerunnable, so a doubt means no."""
        job, instances = self._snapshot.job(task.job), self._instances(task)
        rerunnable = job.rerun if job.rerun is not None else bool(instances) and all(item.rerun for item in instances)
        in_the_clear = not (self._out_of_reach(task) or self._off_limits(task) or "t" in task.state)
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

    def _off_limits(self, task: Task) -> str | None:
        job = self._snapshot.job(task.job)
        if job.kind not in (BATCH, UNKNOWN):
            return "it is interactive"
        if matches(task.user, self._policy.exempt_users):
            return "its user is exempt"
        if job.project and matches(job.project, self._policy.exempt_projects):
            return "its project is exempt"
        return None

    def _out_of_time(self, task: Task) -> str | None:
        limit = self._time_limit(task)
        if limit is None:
            return None
        if self._now + _LEAD >= task.start + limit * (1 - self._policy.h_rt_final_share):
            return f"it is near the end of its h_rt of {limit} s"
        if self.used_up_share(task):
            return f"it has used up the share of its h_rt of {limit} s that may be frozen"
        return None

    def _time_limit(self, task: Task) -> int | None:
        requests = self._snapshot.job(task.job).requests
        limits = [time_limit(requests) if requests else None, *(item.time_limit for item in self._instances(task))]
        return min(filter(None, limits), default=None)

    def _instances(self, task: Task) -> list[QueueInstance]:
        known = self._snapshot.instances
        return [known[part.instance] for part in task.parts if part.instance in known]
