"""A policy, carried out by the real planner. It is asked only at the seconds when it can have something to do."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..cluster.actions import DISABLE, REQUEUE, RESUME, SUSPEND
from ..cluster.model import QueueInstance, Run
from ..cluster.snapshot import Snapshot
from ..preempt import planner
from ..preempt.guards import Guards
from ..preempt.ledger import Ledger
from ..preempt.ranks import GUEST
from .host import NEVER, HostPolicy, HostReplay, Rule, SlotCounter
from .view import HostView

# These need the whole cluster, or its pending jobs, and a replay has one host at a time.
NOT_REPLAYED = ("brake_share", "requeue_for_pending_owners", "requeue_multi_host_jobs")


class Planned(Rule):
    counter: SlotCounter

    def __init__(self, terms: HostPolicy, instances: Sequence[QueueInstance]) -> None:
        self.counter = SlotCounter(terms)
        self._policy = replace(
            terms.policy,
            slots_per_host=terms.capacity,
            slots_per_host_overrides=None,
            brake_share=None,
            requeue_for_pending_owners=False,
            requeue_multi_host_jobs=False,
        )
        self._instances = {instance.name: instance for instance in instances}
        self._ledger = Ledger()
        # With these, any change on a host can alter what is due to its suspended tasks.
        self._intricate = len(self._policy.tiers) > 1 or self._policy.max_frozen_time or self._policy.resume_delay
        self._deadlines: dict[Run, int] = {}
        # With none of these, all that matters of an overload is whether a guest can be suspended.
        policy = self._policy
        self._plain = not (self._intricate or policy.min_run_time or policy.max_suspensions or policy.shield)
        self._guest_queues = {queue for queue, rank in terms.ranks.items() if rank == GUEST}
        self._spared: set[Run] = set()

    def look(self, host: HostReplay) -> None:
        if self.can_act(host):
            self._make_pass(host)

    def can_act(self, host: HostReplay) -> bool:
        free, owners = self.counter.free, self.counter.owners
        if host.now >= self.wake:
            return True
        if owners and free < 0:
            return not self._plain or self._has_victim(host)
        if self._ledger.overloads and not self._plain:
            return True
        if self._policy.shield and (host.closed or (owners and free == 0)):
            return True
        if not host.suspended:
            return False
        if self._intricate or not owners:
            return True
        return free > 0 and any(host.present[run].slots <= free for run in host.suspended)

    def _has_victim(self, host: HostReplay) -> bool:
        for run in host.present.keys() - host.suspended.keys() - self._spared:
            stay = host.present[run]
            if stay.queue in self._guest_queues:
                view = HostView(host.now, {run: stay.running}, {run.job: stay.job}, self._instances)
                if not Guards(view, self._policy, self._ledger, host.now).spared(stay.running):
                    return True
            self._spared = {run, *self._spared & host.present.keys()}
        return False

    def _make_pass(self, host: HostReplay) -> None:
        now, present, suspended = host.now, host.present, host.suspended
        tasks = {run: stay.suspended if run in suspended else stay.running for run, stay in present.items()}
        snapshot = HostView(now, tasks, {run.job: stay.job for run, stay in present.items()}, self._instances)
        plan = planner.plan(snapshot, self._policy, self._ledger, now)
        for action in plan.actions:
            if action.task:
                run = action.task.run
                {SUSPEND: host.suspend, RESUME: host.resume, REQUEUE: host.requeue}[action.kind](run)
            else:
                (host.closed.add if action.kind == DISABLE else host.closed.discard)(action.instance.partition("@")[0])
        self._ledger = plan.ledger.after(plan.actions, now) if plan.actions else plan.ledger
        self.wake = min((time for time in self._turning_points(host, snapshot) if time > now), default=NEVER)

    def _turning_points(self, host: HostReplay, snapshot: Snapshot) -> Iterator[int]:
        """The times at which the plan can change though no task comes or goes."""
        policy, ledger, now = self._policy, self._ledger, host.now
        guards = Guards(snapshot, policy, ledger, now)
        self._deadlines = {
            run: self._deadlines.get(run) or guards.must_run_at(host.present[run].suspended) or NEVER
            for run in ledger.suspensions
        }
        yield from self._deadlines.values()
        for run, entry in ledger.suspensions.items() if self._intricate or policy.requeue_frozen_after else ():
            if policy.max_frozen_time:
                yield now + policy.max_frozen_time - ledger.seconds_suspended(run, now)
            if policy.requeue_frozen_after:
                yield entry.since + policy.requeue_frozen_after
            if entry.room_since is not None:
                yield entry.room_since + policy.resume_delay
        for overload in () if self._plain else ledger.overloads.values():
            yield overload.since + policy.protection_wait
        if policy.min_run_time and (ledger.overloads or (ledger.suspensions and self._intricate)):
            yield from (run.start + policy.min_run_time for run in host.present)
