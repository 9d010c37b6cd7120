"""The pending jobs that are owners, and the ways in which each may run."""

from __future__ import annotations

import operator
from collections import Counter
from collections.abc import Iterable, Iterator, Set
from fnmatch import fnmatchcase
from functools import reduce
from typing import NamedTuple

from ..cluster.eligibility import Eligibility
from ..cluster.model import Job, Pending
from ..cluster.resources import Need, Needs
from ..cluster.snapshot import Snapshot
from .policy import PreemptPolicy
from .ranks import GUEST, RanksAndCapacities


class Choice(NamedTuple):
    """One way in which a job may run: in one parallel environment, and in the queues of one rank or above."""

    rank: int
    need: Need
    instances: int  # a set, as in eligibility.py
    anywhere: int  # with the queues of lower ranks that it may use


class WaitingOwners:
    """The pending jobs that may use a free slot of a priority queue or, with `full_too`, any of its slots.

    The more `cell` holds, the fewer they are.
    """

    def __init__(self, cell: Snapshot, policy: PreemptPolicy, full_too: bool = False) -> None:
        self.cell, self.ranks, self.needs = cell, RanksAndCapacities(policy, cell), Needs(cell)
        usable = [each for each in cell.instances.values() if full_too or (each.free and not each.state)]
        self.eligibility = Eligibility(cell, usable)
        self._from_rank = {rank: self._instances_from(rank) for rank in range(len(policy.tiers), GUEST, -1)}
        self._groups = {row.user: job.group for row in cell.pending if (job := cell.job(row.job)).group}
        rows = sorted((row for row in cell.pending if row.eligible), key=lambda row: (row.submitted, row.job))
        found = ((row, tuple(self._choices(row, cell.job(row.job)))) for row in rows)
        self.listed = self.eligibility.listed
        self._running = Counter(task.user for task in cell.tasks) if cell.rules.maxujobs else {}
        # The most important first, and then the oldest.
        self.choices = dict(
            sorted((pair for pair in found if pair[1]), key=lambda pair: -max(each.rank for each in pair[1]))
        )

    def _instances_from(self, rank: int) -> int:
        return self.eligibility.where(lambda each: self.ranks.rank(each.queue) >= rank)

    def _choices(self, row: Pending, job: Job) -> Iterator[Choice]:
        if job.not_before > self.cell.time or job.advance_reservation:
            return
        # A saved file cannot say who has access, so there only a request for priority queues makes an owner.
        named = [self.ranks.rank(entry.partition("@")[0]) for entry in job.queues]
        if self.cell.requeue_targets is None and min(named, default=GUEST) <= GUEST:
            return
        group = job.group or self._groups.get(row.user, "")
        pes = [name for name in self.cell.rules.pes if fnmatchcase(name, job.pe)] if job.pe else []
        for each in [job._replace(pe=name) for name in pes] or [job]:
            anywhere = self.eligibility.of(each, row.user, group).with_free_memory
            for rank, within in self._from_rank.items():
                if anywhere & within:
                    need = self.needs.with_quotas(each, row.slots, row.user, group)
                    yield Choice(rank, need, anywhere & within, anywhere)

    def hosts_of(self, rows: Iterable[Pending]) -> Set[str]:
        """Those on which any of these jobs may run."""
        instances = reduce(operator.or_, {choice.anywhere for row in rows for choice in self.choices.get(row, ())}, 0)
        return self.listed(instances).by_host.keys()

    def tasks_allowed(self, row: Pending) -> int:
        """By -tc and maxujobs, which qalter -w does not look at."""
        cell, limits = self.cell, [row.tasks]
        if cell.job(row.job).max_tasks:
            limits.append(cell.job(row.job).max_tasks - len(cell.tasks_of(row.job)))
        if cell.rules.maxujobs:
            limits.append(cell.rules.maxujobs - self._running.get(row.user, 0))
        return min(limits)
