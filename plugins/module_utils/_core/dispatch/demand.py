"""Which queue each job belongs to, what it needs there, and what keeps it out for good."""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from ..cluster.actions import Item
from ..cluster.eligibility import Eligibility, Eligible, EligibleInstances
from ..cluster.model import Job, QueueInstance
from ..cluster.names import matches
from ..cluster.owned import QUEUE_CALENDAR
from ..cluster.quotas import drained_or_shielded
from ..cluster.reasons import Reason
from ..cluster.resources import FreeResources, Need, Needs
from ..cluster.units import amount_or_none
from . import dedicated, reasons
from .policy import DispatchPolicy
from .scheduler import Scheduler
from .view import View

_CLOSING_STATES = frozenset("udDCsSEcoP")  # not the load alarms, which pass as jobs end


class Demand(NamedTuple):
    queue: str  # the one it belongs to
    need: Need
    eligible: EligibleInstances  # those that are open to it, the best queue first
    with_free_memory: EligibleInstances  # those of them whose hosts report enough
    obstacle: Reason | None = None  # why it cannot run, however much room is freed


def run_time(requests: Mapping[str, str]) -> float | None:
    hard, soft = amount_or_none(requests.get("h_rt")), amount_or_none(requests.get("s_rt"))
    return min(hard, soft) if hard and soft else hard or soft or None


class Demands:
    def __init__(
        self, view: View, policy: DispatchPolicy, scheduler: Scheduler, timetable: dedicated.Timetable
    ) -> None:
        self._view, self._policy, self._timetable = view, policy, timetable
        self.needs = Needs(view.snapshot)
        self.empty_cell = FreeResources(self.needs, empty=True)
        self._longest_run = timetable.time_to_edge - scheduler.duration_offset
        self._default_duration = scheduler.default_duration
        instances = sorted(view.snapshot.instances.values(), key=lambda each: (self.rank(each.queue), each.host))
        self._eligibility = Eligibility(view.snapshot, instances)
        self._in_time = self._eligibility.where(lambda each: timetable.is_open(each.queue))
        closed = drained_or_shielded(view.snapshot)
        self._up = self._eligibility.where(lambda each: each.name not in closed and self._is_up(each))
        # Jobs are many, and their kinds few.
        self._demand, self._could_hold = cache(self._work_out), cache(self._fits_empty_cell)

    def is_owner(self, queue: str) -> bool:
        return matches(queue, self._policy.priority_queues)

    def rank(self, queue: str, by_priority: bool = True) -> tuple[bool, int, str]:
        priority = (self._policy.queue_priorities or {}).get(queue, 0) if by_priority else 0
        return not self.is_owner(queue), -priority, queue

    def of(self, job: Job, user: str, group: str, slots: int) -> Demand:
        need = self.needs.of(job, slots)
        if not self._view.snapshot.instances and self._view.config is None:
            named, none = (entry.partition("@")[0] for entry in job.queues), self._eligibility.listed(0)
            return Demand(min(named, key=self.rank, default=""), need, none, none, reasons.ROOM_UNKNOWN)
        longest = self._longest_run
        crosses = longest < math.inf and (run_time(job.requests) or self._default_duration) > longest
        demand = self._demand(self._eligibility.of(job, user, group), need, crosses)
        quotas = self.needs.quotas.of(job, user, group)
        return demand._replace(need=need._replace(quotas=quotas)) if quotas else demand

    def _work_out(self, eligible: Eligible, need: Need, crosses: bool) -> Demand:
        holds, listed = self._could_hold, self._eligibility.listed
        in_time = eligible.matching & self._in_time
        open_now = in_time & self._up
        obstacle: Reason | None
        if not eligible.admitted:
            within, obstacle = 0, reasons.NO_QUEUE
        elif not holds(eligible.large_enough, need):
            within = eligible.admitted
            obstacle = reasons.NEVER_RESOURCES if holds(within, need.slots_only) else reasons.NEVER_SLOTS
        elif not holds(eligible.matching, need):
            within, obstacle = eligible.large_enough, reasons.NO_MATCH
        elif not holds(in_time, need):
            within, obstacle = eligible.matching, self._timetable.closed_reason
        else:
            within = in_time
            obstacle = reasons.CROSSES_WINDOW if crosses else None if holds(open_now, need) else reasons.QUEUES_DOWN
        queues = listed(within).queues
        fitting = (queue for queue in queues if holds(within & self._eligibility.in_queue(queue), need))
        home = next(fitting, queues[0] if queues else "")
        return Demand(home, need, listed(open_now), listed(open_now & eligible.with_free_memory), obstacle)

    def _fits_empty_cell(self, instances: int, need: Need) -> bool:
        return bool(self.empty_cell.find(self._eligibility.listed(instances), need))

    def _is_up(self, instance: QueueInstance) -> bool:
        closing = _CLOSING_STATES.intersection(instance.state)
        if closing != {"D"}:
            return not closing
        # Our own calendars are accounted for by the timetable.
        calendar = (self._view.config or {}).get(Item(QUEUE_CALENDAR, instance.queue))
        return calendar in (dedicated.ORDINARY, dedicated.DEDICATED)
