"""Add up runs by queue instance and day. Memory follows the size of the cell, not the number of runs."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

from ..gridengine.accounting import Record
from ..preempt.ranks import GUEST

Span = tuple[int, int]
UNKNOWN_HOST = ""

# Options of qsub by which a job waits for something other than room.
_HELD = re.compile(r" -(?:h|hold_jid|hold_jid_ad|a)(?: |$)")


class InstanceUse:
    """In slot-seconds."""

    def __init__(self, rank: int, slots: int, days: int) -> None:
        self.rank, self.slots = rank, slots
        self.by_day = [0] * days
        self.by_user: dict[tuple[str, str], int] = defaultdict(int)  # with the Unix group
        self.suspended = 0


class Tally:
    """`edges` are the start of each day and the end of the last. `describe` gives an instance's rank and slots."""

    def __init__(
        self,
        edges: Sequence[int],
        suspensions: Mapping[tuple[int, int], Iterable[Span]],
        describe: Callable[[str, str], tuple[int, int]],
    ) -> None:
        self.instances: dict[tuple[str, str], InstanceUse] = {}  # by queue and host
        self.waits: dict[str, Counter[int]] = defaultdict(Counter)  # by owners' queue
        self.held: Counter[str] = Counter()
        self.runs = self.estimated_runs = 0
        self._edges, self._suspensions, self._describe = edges, suspensions, describe
        self._cut_short: dict[tuple[int, int], int] = {}  # when an owner's run failed, as it does in a requeue

    def add(self, placed: Iterable[tuple[Record, int]]) -> None:
        """Each run with its slots on its host. On a further host of the same run, it is marked as a pe task."""
        edges, instances, suspensions = self._edges, self.instances, self._suspensions
        since, until = edges[0], edges[-1]
        for run, slots in placed:
            start, end = run.start, run.end
            if start >= until or end < since or end == since > start:
                continue
            use = instances.get((run.queue, run.host)) or self._instance(run.queue, run.host)
            if not run.pe_task:
                self.runs += 1
                if use.rank > GUEST:
                    self._add_wait(run)
                # Of a run that is still under way there is no time of submission, and its hosts are known exactly.
                if slots > use.slots or (slots < run.slots and run.submitted):
                    self.estimated_runs += 1
            day = bisect_right(edges, start)
            if slots > use.slots:
                self._add_use(use, run, use.slots)
                self._add_use(self._instance(run.queue, UNKNOWN_HOST), run, slots - use.slots)
            elif day and end <= edges[day] and (run.job, run.number) not in suspensions:  # as most runs are
                use.by_day[day - 1] += slots * (end - start)
                use.by_user[run.user, run.group] += slots * (end - start)
            else:
                self._add_use(use, run, slots)

    def _instance(self, queue: str, host: str) -> InstanceUse:
        if (queue, host) not in self.instances:
            self.instances[queue, host] = InstanceUse(*self._describe(queue, host), len(self._edges) - 1)
        return self.instances[queue, host]

    def _add_wait(self, run: Record) -> None:
        ready = max(run.submitted, self._cut_short.pop((run.job, run.number), 0))
        if run.failed:
            self._cut_short[run.job, run.number] = run.end
        if run.start < self._edges[0] or not run.submitted:
            return
        if run.command and _HELD.search(run.command):
            self.held[run.queue] += 1
        else:
            self.waits[run.queue][max(0, run.start - ready)] += 1

    def _add_use(self, use: InstanceUse, run: Record, slots: int) -> None:
        """A suspension is matched by time, as the qmaster and the execution host may differ on a run's start."""
        start, end = max(run.start, self._edges[0]), min(run.end, self._edges[-1])
        whole, active = end - start, 0
        for suspended, resumed in [*sorted(self._suspensions.get((run.job, run.number), ())), (end, end)]:
            stop = min(suspended, end)
            while start < stop:
                day = bisect_right(self._edges, start)
                seconds = min(stop, self._edges[day]) - start
                use.by_day[day - 1] += slots * seconds
                start, active = start + seconds, active + seconds
            start = max(start, resumed)
        use.by_user[run.user, run.group] += slots * active
        use.suspended += slots * (whole - active)
