"""One host's past under one rule: tasks come and go as recorded, and the rule suspends and resumes them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from heapq import heappop, heappush
from typing import NamedTuple

from ..cluster.model import LOGIN, QueueInstance, Run
from ..preempt.policy import PreemptPolicy
from ..preempt.ranks import GUEST
from ..preempt.requeueing import work_lost
from .score import Score
from .view import RunOnHost

NEVER = 2**62


class HostPolicy(NamedTuple):
    """A policy as it falls on one host."""

    policy: PreemptPolicy
    capacity: int
    ranks: Mapping[str, int]


class SlotCounter:
    """The active slots, as one policy counts them."""

    def __init__(self, terms: HostPolicy) -> None:
        self.free = terms.capacity
        self.owners = 0
        self._owner_queues = {queue for queue, rank in terms.ranks.items() if rank > GUEST}
        self._uncounted = "" if terms.policy.count_login_sessions else LOGIN

    def count(self, stay: RunOnHost, sign: int) -> None:
        if stay.kind != self._uncounted:
            self.free -= sign * stay.slots
            if stay.queue in self._owner_queues:
                self.owners += sign


class Rule:
    """No preemption. Other rules add to it."""

    counter: SlotCounter | None = None
    wake = NEVER  # when it must look again, even if no task comes or goes

    def look(self, host: HostReplay) -> None:
        """Called once all that happens in one second has happened."""


class HostReplay:
    """With `stretch`, a task ends later by the time that it was suspended. `yardstick` says what an overload is."""

    def __init__(self, rule: Rule, yardstick: HostPolicy, instances: Iterable[QueueInstance], stretch: bool) -> None:
        self.now = 0
        self.score = Score()
        self.present: dict[Run, RunOnHost] = {}  # oldest first
        self.suspended: dict[Run, int] = {}  # since when
        self.closed: set[str] = set()  # queues
        self._rule, self._stretch = rule, stretch
        self._instances = {instance.queue: instance for instance in instances}
        self._yardstick = SlotCounter(yardstick)
        self._counters = [self._yardstick, *filter(None, [rule.counter])]
        self._ends: list[tuple[int, Run]] = []
        self._seconds_suspended: dict[Run, int] = {}
        self._overdue: set[Run] = set()  # here past their recorded end

    def play(self, stays: Iterable[RunOnHost]) -> None:
        for stay in stays:
            run = stay.run
            if run.start > self.now:
                self._advance(run.start)
            if stay.queue in self.closed or (self._overdue and self._is_full(stay)):
                self.score.kept_out += 1
            elif stay.end > run.start:
                self.present[run] = stay
                heappush(self._ends, (stay.end, run))
                self._count(stay, 1)

    def finish(self) -> Score:
        self._advance(NEVER)
        return self.score

    def suspend(self, run: Run) -> None:
        self.score.suspensions += 1
        self.score.tasks_frozen += run not in self._seconds_suspended
        self._seconds_suspended.setdefault(run, 0)
        self.suspended[run] = self.now
        self._count(self.present[run], -1)

    def resume(self, run: Run) -> None:
        stay, seconds = self.present[run], self.now - self.suspended.pop(run)
        self.score.frozen_slot_seconds += seconds * stay.slots
        self.score.longest_freeze_seconds = max(self.score.longest_freeze_seconds, seconds)
        self._seconds_suspended[run] += seconds
        self._count(stay, 1)
        if run in self._overdue:
            heappush(self._ends, (stay.end + self._seconds_suspended[run], run))

    def requeue(self, run: Run) -> None:
        self.score.requeues += 1
        self.score.lost_slot_seconds += work_lost(self.present[run].running, self.now)
        self._leave(self.present[run])

    def _advance(self, until: int) -> None:
        rule, ends, yardstick = self._rule, self._ends, self._yardstick
        while self.now < until:
            rule.look(self)
            then = ends[0][0] if ends and ends[0][0] < until else until
            then = rule.wake if rule.wake < then else then
            if yardstick.free < 0 and yardstick.owners and then < NEVER:
                self.score.overload_host_seconds += then - self.now
                self.score.overload_slot_seconds -= (then - self.now) * yardstick.free
            self.now = then
            while ends and ends[0][0] <= then:
                stay = self.present.get(heappop(ends)[1])
                if stay and self._stretch and stay.run in self._seconds_suspended:
                    self._end_if_done(stay)
                elif stay:
                    self.score.ended_frozen += stay.run in self.suspended
                    self._leave(stay)

    def _end_if_done(self, stay: RunOnHost) -> None:
        run = stay.run
        limits = filter(None, (stay.time_limit, self._instances[stay.queue].time_limit))
        # h_rt runs on while a task is suspended. One that is recorded as outliving its limit was not held to it.
        killed_at = min((run.start + limit for limit in limits if run.start + limit >= stay.end), default=NEVER)
        done_at = stay.end + self._seconds_suspended[run] + self.now - self.suspended.get(run, self.now)
        if self.now >= min(done_at, killed_at):
            self.score.out_of_time += self.now < done_at
            self._leave(stay)
            return
        if run not in self._overdue and killed_at < NEVER:
            heappush(self._ends, (killed_at, run))
        self._overdue.add(run)
        if run not in self.suspended:
            heappush(self._ends, (done_at, run))

    def _is_full(self, arriving: RunOnHost) -> bool:
        """A task that stays past its recorded end holds slots that the scheduler really gave to another."""
        in_queue = [stay for stay in self.present.values() if stay.queue == arriving.queue]
        too_many = sum(stay.slots for stay in in_queue) + arriving.slots > self._instances[arriving.queue].slots
        return too_many and any(stay.run in self._overdue for stay in in_queue)

    def _leave(self, stay: RunOnHost) -> None:
        run = stay.run
        if run in self._seconds_suspended:
            self._overdue.discard(run)
            if run in self.suspended:
                self.resume(run)
            del self._seconds_suspended[run]
        self._count(stay, -1)
        del self.present[run]

    def _count(self, stay: RunOnHost, sign: int) -> None:
        for counter in self._counters:
            counter.count(stay, sign)
