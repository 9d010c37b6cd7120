"""Why a task may not be stopped (rules 5 to 7), why it had better not be, and why it might run on if it were."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

from ..cluster.model import BATCH, LOGIN, NO_FACTS, UNKNOWN, Job, Part, Run, Task
from ..cluster.names import matches
from ..cluster.reasons import Reason
from ..cluster.snapshot import Snapshot
from . import reasons
from .ledger import Ledger
from .policy import PreemptPolicy
from .terms import RunTerms, terms_of

MAX_TRANSFER = 60  # a task still in `t` after this is stuck, and an owner waits for it no longer
LAUNCH_SECONDS = 6  # start times are whole seconds, so this gives at least five
_LEAD = 1  # the next pass comes about this much later, so limits are met this much early
_ESCAPES_FOR_ALARM = 3


def unsignallable(snapshot: Snapshot, task: Task) -> Reason | None:
    if "d" in task.state:
        return reasons.BEING_DELETED
    return reasons.UNREACHABLE if any(snapshot.unreachable(part.host) for part in task.parts) else None


class _QueueSettings(NamedTuple):
    """What the queue instances of a task mean for it."""

    suspend_method: bool
    rerun: bool
    time_limit: int | None


class Guards:
    def __init__(self, snapshot: Snapshot, policy: PreemptPolicy, ledger: Ledger, now: int) -> None:
        self._snapshot, self._policy, self._ledger, self._now = snapshot, policy, ledger, now
        self._settings: dict[tuple[Part, ...], _QueueSettings] = {}
        # A plan asks these of the same task several times.
        self._terms: dict[Run, RunTerms] = {}
        self._must_run: dict[Run, list[Reason]] = {}
        self._runs_on: dict[Run, Reason | None] = {}

    def is_load(self, task: Task) -> bool:
        return self._policy.count_login_sessions or self._snapshot.job(task.job).kind != LOGIN

    def is_starting(self, task: Task) -> bool:
        """A suspension can be lost in `t`. And mpirun aborts if it is continued before it has reached its hosts."""
        return "t" in task.state or (task.spans_hosts and 0 <= self._now - task.start < LAUNCH_SECONDS)

    def spared(self, task: Task) -> list[Reason]:
        """Why it may not be suspended now."""
        return [*self._out_of_reach(task), *self.must_run(task)]

    def must_run(self, task: Task) -> list[Reason]:
        """The reasons that also end a suspension."""
        if (run := task.run) not in self._must_run:
            job = self._snapshot.job(task.job)
            self._must_run[run] = [*self._off_limits(task, job), *self._harm(task, job), *self._out_of_time(task)]
        return self._must_run[run]

    def must_run_at(self, task: Task) -> int | None:
        """When its h_rt ends the suspension of a task, if it stays suspended from now on."""
        limit = self.terms(task).time_limit
        if limit is None:
            return None
        return min(self._now + self._time_to_spare(task, limit), self._final_share_begins(task, limit)) - _LEAD

    def runs_on(self, task: Task) -> Reason | None:
        """Why its slots cannot be counted as freed while it is in state s."""
        if (run := task.run) not in self._runs_on:
            self._runs_on[run] = self._why_running_on(task)
        return self._runs_on[run]

    def _why_running_on(self, task: Task) -> Reason | None:
        run, tally = task.run, self._ledger.tallies.get(task.run)
        if tally and tally.ran_on:
            return reasons.USES_CPU
        job, facts = self._snapshot.job(task.job), self._snapshot.runs.get(run, NO_FACTS)
        if (job.sub_tasks or facts.unreported_tasks or facts.pty) and (hosts := self._without_agent(task)):
            return (reasons.PTY if facts.pty else reasons.SUB_TASKS).given(hosts=hosts)
        entry = self._ledger.suspensions.get(run)
        if "s" in task.state and not entry:
            return None  # of a person's suspension no more is known
        if tally and self.keeps_escaping(run):
            return reasons.ESCAPES.given(user=task.user)
        if task.spans_hosts and (why := self._out_of_agents_reach(task)):
            return why
        hosts_known = filter(None, (self._snapshot.hosts.get(part.host) for part in task.parts))
        if any(host.main_group_only and not host.agent for host in hosts_known):
            return reasons.MAIN_GROUP_ONLY
        notify = self.terms(task).notify
        warned_at = entry.since if entry else self._now
        return reasons.NOTIFIED.given(seconds=notify) if notify and self._now <= warned_at + notify else None

    def keeps_escaping(self, run: Run) -> bool:
        return self._ledger.escapes(run, self._now) >= _ESCAPES_FOR_ALARM

    def terms(self, task: Task) -> RunTerms:
        terms = self._terms.get(run := task.run)
        if not terms:
            queue_limit = self._queues(task).time_limit
            terms = self._terms[run] = terms_of(self._snapshot, self._ledger, task, queue_limit, self._now)
        return terms

    def may_requeue(self, task: Task) -> bool:
        return not self.not_requeued(task)

    def not_requeued(self, task: Task) -> list[Reason]:
        """Grid Engine can be set to delete a job that is not rerunnable, so a doubt means no."""
        job, tally = self._snapshot.job(task.job), self._ledger.tallies.get(task.run)
        rerunnable = job.rerun if job.rerun is not None else self._queues(task).rerun
        ours = task.run in self._ledger.suspensions and not task.suspended_by_queue
        applying = {
            reasons.UNDESCRIBED: not (job.described and task.placed),
            reasons.NOT_RERUNNABLE: not rerunnable,
            reasons.REQUEUE_REFUSED: tally and tally.requeue_refused,
            # Dispatched again to a host that had such tasks, the job stays in Rt for good, however long after.
            reasons.WOULD_HANG: job.sub_tasks or self._snapshot.runs.get(task.run, NO_FACTS).unreported_tasks,
            reasons.NOT_REQUEUED_ACROSS_HOSTS: task.spans_hosts and not self._policy.requeue_multi_host_jobs,
            reasons.SUSPENDED_BY_OTHERS: task.suspended and not ours,
            reasons.IN_TRANSFER: "t" in task.state,
        }
        return [*self._off_limits(task, job), *self._out_of_reach(task), *filter(applying.get, applying)]

    def protected(self, task: Task) -> list[Reason]:
        """Why other guests go first."""
        policy, found = self._policy, []
        if policy.min_run_time and self._now - task.start < policy.min_run_time:
            found.append(reasons.JUST_STARTED.given(seconds=policy.min_run_time))
        if policy.max_suspensions and self._ledger.times_suspended(task.run) >= policy.max_suspensions:
            found.append(reasons.SUSPENDED_OFTEN.given(times=policy.max_suspensions))
        if policy.max_frozen_time and self._ledger.seconds_suspended(task.run, self._now) >= policy.max_frozen_time:
            found.append(reasons.SUSPENDED_LONG.given(seconds=policy.max_frozen_time))
        return found

    def _out_of_reach(self, task: Task) -> Iterator[Reason]:
        if self._snapshot.job(task.job).kind == UNKNOWN:
            yield reasons.UNDESCRIBED
        if "t" in task.state and self._now - task.start > MAX_TRANSFER:
            yield reasons.STUCK_IN_TRANSFER
        if why := unsignallable(self._snapshot, task):
            yield why

    def _off_limits(self, task: Task, job: Job) -> Iterator[Reason]:
        if job.kind not in (BATCH, UNKNOWN):
            yield reasons.INTERACTIVE
        if job.advance_reservation:
            yield reasons.ADVANCE_RESERVATION
        if self._policy.exempt_users and matches(task.user, self._policy.exempt_users):
            yield reasons.EXEMPT_USER
        if job.project and matches(job.project, self._policy.exempt_projects):
            yield reasons.EXEMPT_PROJECT

    def _harm(self, task: Task, job: Job) -> Iterator[Reason]:
        policy = self._policy
        if self.terms(task).notify and not policy.suspend_notify_jobs:
            yield reasons.NOTIFY
        if job.migrates and not policy.suspend_migrating_jobs:
            yield reasons.MIGRATES
        if self._queues(task).suspend_method and not policy.suspend_with_queue_method:
            yield reasons.SUSPEND_METHOD
        if task.spans_hosts and not policy.suspend_multi_host_jobs and (why := self._out_of_agents_reach(task)):
            yield why

    def _out_of_agents_reach(self, task: Task) -> Reason | None:
        if not task.placed or self._without_agent(task):
            return reasons.MULTI_HOST
        return reasons.LOOSE if self._snapshot.runs.get(task.run, NO_FACTS).loose else None

    def _without_agent(self, task: Task) -> tuple[str, ...]:
        known = self._snapshot.hosts
        return tuple(host for host in task.hosts if host not in known or not known[host].agent)

    def _out_of_time(self, task: Task) -> Iterator[Reason]:
        limit, added, _notify = self.terms(task)
        if limit and self._now + _LEAD >= self._final_share_begins(task, limit):
            yield reasons.NEAR_LIMIT.given(limit=limit)
        if limit and self._time_to_spare(task, limit) <= _LEAD:
            untouched = not added and not self._policy.h_rt_frozen_share
            yield (reasons.NO_EXTRA_TIME if untouched else reasons.NO_TIME_TO_SPARE).given(limit=limit)

    def _time_to_spare(self, task: Task, limit: int) -> int:
        """Each past suspension may have lasted a second more than the ledger's whole seconds say."""
        tally = self._ledger.tallies.get(task.run)
        extra = max(0, self.terms(task).usable_time - (tally.times if tally else 0))
        share = math.ceil(limit * self._policy.h_rt_frozen_share)
        return extra + share - self._ledger.seconds_suspended(task.run, self._now)

    def _final_share_begins(self, task: Task, limit: int) -> int:
        return math.ceil(task.start + limit * (1 - self._policy.h_rt_final_share))

    def _queues(self, task: Task) -> _QueueSettings:
        settings = self._settings.get(task.parts)
        if not settings:
            found = list(filter(None, (self._snapshot.instances.get(part.instance) for part in task.parts)))
            settings = self._settings[task.parts] = _QueueSettings(
                any(item.suspend_method for item in found),
                bool(found) and all(item.rerun for item in found),
                min(filter(None, (item.time_limit for item in found)), default=None),
            )
        return settings
