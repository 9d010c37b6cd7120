"""Go through the jobs in order as the scheduler will, and find why each one waits."""

from __future__ import annotations

import math
from collections.abc import Sequence

from ..cluster.model import Part
from ..cluster.snapshot import grouped
from . import gates, reasons
from .demand import Demands
from .gates import Gate
from .limits import TOTAL, Bucket, Counts
from .room import Need, Reach, Room
from .view import View
from .waiting import Waiting


class Walk:
    def __init__(self, view: View, demands: Demands, counts: Counts, strict: bool, may_reserve: bool) -> None:
        self._view, self._demands, self._counts = view, demands, counts
        self._strict, self._may_reserve = strict, may_reserve
        self._room, self._untouched = Room(view), Room(view)
        self._kept: set[tuple[str, str]] = set()
        self._meets_kept: dict[Reach, bool] = {}
        self._shortages: dict[tuple[Reach, Need], str] = {}
        self._starting: dict[str, list[Waiting]] = {}  # by the queue in which they start
        self.reasons: dict[int, str] = {}
        self.limited: dict[int, Bucket] = {}
        self.blockers: dict[str, Waiting] = {}  # under strict FIFO, the job that each queue waits for
        self.behind: list[Waiting] = []
        self.starving_gates: list[Gate] = []
        self.fifo_gates: list[Gate] = []
        self.reserve = False

    def go(self, order: Sequence[Waiting], starving: Waiting | None) -> None:
        behind = {queue: reasons.behind(queue) for queue in self._view.queues}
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
            # The jobs behind it are held, so only one that has already passed it shows a need to shut it in.
            if blocker.number in self.limited or not gates.has_lookalike(blocker, (), self._view.snapshot):
                admitted.append(blocker)
            if starving and starving is not blocker and queue in starving.demand.reach.queues:
                admitted.append(starving)
            self.fifo_gates.append(Gate([queue], (), admitted))

    def _try(self, job: Waiting, order: Sequence[Waiting], starving: bool) -> None:
        started, parts, barrier = self._start(job)
        if started:
            reason = reasons.READY
        elif barrier:
            reason, self.limited[job.number] = barrier.reason, barrier
        else:
            reason = reasons.STARVING if starving else self._shortage(job)
        self.reasons[job.number] = reason
        if starving and (started or not barrier):
            self._keep_room(job, parts, order)
        # One user's or group's limit does not stop the others.
        if self._strict and started < job.tasks and (barrier is None or barrier.scope == TOTAL):
            self.blockers[job.demand.queue] = job
            self._room.close([i for i in self._view.snapshot.instances.values() if i.queue == job.demand.queue])

    def _start(self, job: Waiting) -> tuple[int, list[Part], Bucket | None]:
        """How many tasks start, where the first one does, and the limit that stops the next."""
        need, reach = job.demand.need, job.demand.reach
        first: list[Part] = []
        for started in range(job.tasks):
            barrier, queues = self._counts.barrier(job.user, job.group, reach.queues)
            parts = [] if barrier else self._room.find(reach, queues, need)
            if not parts:
                return started, first, barrier
            self._room.take(parts, need)
            self._counts.add(job.user, job.group, parts[0].queue)
            for queue in {part.queue for part in parts}:
                self._starting.setdefault(queue, []).append(job)
            first = first or parts
        return job.tasks, first, None

    def _shortage(self, job: Waiting) -> str:
        need, reach = job.demand.need, job.demand.reach
        if self._kept and reach not in self._meets_kept:
            self._meets_kept[reach] = any(instance[:2] in self._kept for instance in reach.instances)
        if self._meets_kept.get(reach):
            return reasons.ROOM_KEPT
        # Judged before any job ahead has taken its room, so that a newcomer changes no other job's reason.
        reason = self._shortages.get((reach, need))
        if reason is None:
            find = self._untouched.find
            other = find(reach, reach.queues, need.slots_only) and not find(reach, reach.queues, need)
            reason = self._shortages[reach, need] = reasons.NO_RESOURCES if other else reasons.NO_SLOTS
        return reason

    def _keep_room(self, job: Waiting, parts: Sequence[Part], order: Sequence[Waiting]) -> None:
        snapshot, demands, need = self._view.snapshot, self._demands, job.demand.need
        if need == need.slots_only and need.slots == 1:
            return  # whatever is freed is enough for it, and it goes first
        self.reserve = self._may_reserve
        if parts:
            hosts, end = sorted({part.host for part in parts}), math.inf
        else:
            hosts, end = gates.hosts_to_drain(job, snapshot, demands, self._room)
        closed = gates.competing(job, hosts, snapshot, demands)
        if not parts and not self._room.pools_allow(need) and self._has_hosts(job):
            return  # it lacks only something that the whole cell shares
        self._kept = {instance[:2] for instance in closed}
        if self.reserve and end < math.inf:
            return  # the reservation keeps its room, and lets short jobs use it meanwhile
        self._room.close(closed)
        admitted = [job] if parts or not gates.has_lookalike(job, order, snapshot) else []
        queues_on = {host: tuple(i.queue for i in found) for host, found in grouped(closed, lambda i: i.host).items()}
        for queues, alike in sorted(grouped(queues_on, queues_on.__getitem__).items()):
            self.starving_gates.append(Gate(queues, alike, admitted))

    def _has_hosts(self, job: Waiting) -> bool:
        need, hosts = job.demand.need, job.demand.reach.by_host
        return sum(self._room.slots_on(host, instances, need) for host, instances in hosts.items()) >= need.slots
