"""Go through the jobs in order as the scheduler will, and find why each one waits."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache

from ..cluster.eligibility import FREE_MEMORY, EligibleInstances
from ..cluster.model import Part
from ..cluster.reasons import Reason
from ..cluster.resources import SLOTS, FreeResources
from ..cluster.snapshot import grouped
from . import blocking_quotas, reasons
from .blocking_quotas import BlockingQuota, has_lookalike
from .demand import Demand, Demands
from .limits import TOTAL, RunLimit, RunningJobs
from .view import View
from .waiting import WaitingJob


class SchedulerSimulation:
    def __init__(self, view: View, demands: Demands, running: RunningJobs, strict: bool, may_reserve: bool) -> None:
        self._view, self._demands, self._running = view, demands, running
        self._strict, self._may_reserve = strict, may_reserve
        self._free, self._free_at_first = FreeResources(demands.needs), FreeResources(demands.needs)
        self._kept: set[str] = set()  # the instances in which room is kept for the starving job
        self._meets_kept: dict[EligibleInstances, bool] = {}
        self._shortage = cache(self._find_shortage)
        self._starting: dict[str, list[WaitingJob]] = {}  # by the queue in which they start
        self.reasons: dict[int, Reason] = {}
        self.limited: dict[int, RunLimit] = {}
        self.blockers: dict[str, WaitingJob] = {}  # under strict FIFO, the job that each queue waits for
        self.behind: list[WaitingJob] = []
        self.starving_quotas: list[BlockingQuota] = []
        self.fifo_quotas: list[BlockingQuota] = []
        self.reserve = False

    def run(self, order: Sequence[WaitingJob], starving: WaitingJob | None) -> None:
        behind = {queue: reasons.BEHIND.given(queue=queue) for queue in self._view.queues}
        for job in order:
            queue = job.demand.queue
            if job.obstacle:
                self.reasons[job.number] = job.obstacle
            elif queue in self.blockers:
                self.reasons[job.number] = behind[queue]
                self.behind.append(job)
            else:
                self._try(job, order, job is starving)
        for queue, blocker in sorted(self.blockers.items()):
            admitted = list(self._starting.get(queue, ()))
            # The jobs behind it are held, so only one that has already passed it shows a need to shut it out too.
            if blocker.number in self.limited or not has_lookalike(blocker, (), self._view.snapshot):
                admitted.append(blocker)
            if starving and starving is not blocker and queue in starving.demand.eligible.queues:
                admitted.append(starving)
            self.fifo_quotas.append(BlockingQuota([queue], (), admitted))

    def _try(self, job: WaitingJob, order: Sequence[WaitingJob], starving: bool) -> None:
        started, parts, limit = self._start(job)
        if started:
            reason = reasons.READY
        elif limit:
            reason, self.limited[job.number] = limit.reason, limit
        else:
            reason = reasons.STARVING if starving else self._why_no_room(job.demand)
        self.reasons[job.number] = reason
        if starving and (started or not limit):
            self._keep_room(job, parts, order)
        # One user's or group's limit does not stop the others.
        if self._strict and started < job.tasks and (limit is None or limit.scope == TOTAL):
            self.blockers[job.demand.queue] = job
            self._free.close([i for i in self._view.snapshot.instances.values() if i.queue == job.demand.queue])

    def _start(self, job: WaitingJob) -> tuple[int, list[Part], RunLimit | None]:
        """How many tasks start, where the first one does, and the limit that stops the next."""
        demand = job.demand
        first: list[Part] = []
        for started in range(job.tasks):
            limit, queues = self._running.limit_reached(job.user, job.group, demand.eligible.queues)
            parts = [] if limit else self._free.find(demand.with_free_memory, demand.need, queues)
            if not parts:
                return started, first, limit
            self._free.take(self._free.takes(demand.need, parts))
            self._running.add(job.user, job.group, parts[0].queue)
            for queue in {part.queue for part in parts}:
                self._starting.setdefault(queue, []).append(job)
            first = first or parts
        return job.tasks, first, None

    def _why_no_room(self, demand: Demand) -> Reason:
        eligible = demand.eligible
        if self._kept and eligible not in self._meets_kept:
            self._meets_kept[eligible] = any(instance.name in self._kept for instance in eligible.instances)
        return reasons.ROOM_KEPT if self._meets_kept.get(eligible) else self._shortage(demand)

    def _find_shortage(self, demand: Demand) -> Reason:
        """Judged before any job ahead has taken its room, so that a newcomer changes no other job's reason."""
        find, need = self._free_at_first.find, demand.need
        has_slots = find(demand.eligible, need.slots_only._replace(quotas=need.quotas))
        return reasons.NO_RESOURCES if has_slots and not find(demand.with_free_memory, need) else reasons.NO_SLOTS

    def _keep_room(self, job: WaitingJob, parts: Sequence[Part], order: Sequence[WaitingJob]) -> None:
        snapshot, demands, need = self._view.snapshot, self._demands, job.demand.need
        if (
            need.slots == 1
            and demands.needs.consumed(need) == {SLOTS}
            and FREE_MEMORY.keys().isdisjoint(job.job.requests)
        ):
            return  # whatever is freed is enough for it, and it goes first
        self.reserve = self._may_reserve
        if parts:
            hosts, end = sorted({part.host for part in parts}), math.inf
        else:
            hosts, end = blocking_quotas.hosts_to_drain(job, snapshot, demands, self._free)
        closed = blocking_quotas.competing(job, hosts, snapshot, demands)
        on_hosts = (self._free.slots_on(instances, need) for instances in job.demand.with_free_memory.by_host.values())
        if not parts and not self._free.cell_allows(need) and sum(on_hosts) >= need.slots:
            return  # it lacks only something that the whole cell shares
        self._kept = {instance.name for instance in closed}
        if self.reserve and end < math.inf:
            return  # the reservation keeps its room, and lets short jobs use it meanwhile
        self._free.close(closed)
        admitted = [job] if parts or not has_lookalike(job, order, snapshot) else []
        queues_on = {host: tuple(i.queue for i in found) for host, found in grouped(closed, lambda i: i.host).items()}
        for queues, alike in sorted(grouped(queues_on, queues_on.__getitem__).items()):
            self.starving_quotas.append(BlockingQuota(queues, alike, admitted))
