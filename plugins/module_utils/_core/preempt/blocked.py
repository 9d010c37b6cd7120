"""Owners that cannot start because guests hold slots or consumables.

A suspended job keeps what it holds, so only a requeue helps.
"""

from __future__ import annotations

from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cache
from typing import NamedTuple

from ..cluster.eligibility import Eligibility
from ..cluster.model import Job, Pending, Task
from ..cluster.resources import FreeResources, Need, Needs
from ..cluster.snapshot import Snapshot
from . import reasons
from .guards import Guards
from .ledger import Claim
from .policy import PreemptPolicy
from .ranks import GUEST, RanksAndCapacities
from .room import Room, RoomSearch
from .state import PlanningState

CLAIM_SECONDS = 300  # many scheduling runs, even on a slow cell


class Choice(NamedTuple):
    """One way in which a job may run: in one parallel environment, and in the queues of one rank or above."""

    rank: int
    need: Need
    instances: int


class WaitingOwners:
    """The pending jobs that may use a free slot of a priority queue. The more `cell` holds, the fewer they are."""

    def __init__(self, cell: Snapshot, policy: PreemptPolicy) -> None:
        self.cell, self.ranks, self.needs = cell, RanksAndCapacities(policy, cell), Needs(cell)
        self.eligibility = Eligibility(cell, [each for each in cell.instances.values() if each.free and not each.state])
        self._from_rank = {rank: self._instances_from(rank) for rank in range(len(policy.tiers), GUEST, -1)}
        self._groups = {row.user: job.group for row in cell.pending if (job := cell.job(row.job)).group}
        rows = sorted((row for row in cell.pending if row.eligible), key=lambda row: (row.submitted, row.job))
        found = ((row, tuple(self._choices(row, cell.job(row.job)))) for row in rows)
        # The most important first, and then the oldest.
        self.choices = dict(sorted((pair for pair in found if pair[1]), key=lambda pair: -pair[1][0].rank))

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
        for rank, within in self._from_rank.items():
            for each in [job._replace(pe=name) for name in pes] or [job]:
                instances = within & self.eligibility.of(each, row.user, group).with_free_memory
                if instances:
                    yield Choice(rank, self.needs.with_quotas(each, row.slots, row.user, group), instances)

    def tasks_allowed(self, row: Pending) -> int:
        """By -tc and maxujobs, which qalter -w does not look at."""
        cell, limits = self.cell, [row.tasks]
        if cell.job(row.job).max_tasks:
            limits.append(cell.job(row.job).max_tasks - len(cell.tasks_of(row.job)))
        if cell.rules.maxujobs:
            limits.append(cell.rules.maxujobs - sum(task.user == row.user for task in cell.tasks))
        return min(limits)


def live_claims(state: PlanningState) -> list[Claim]:
    kept, cell = [], state.snapshot.whole_cell or state.snapshot
    for claim in state.ledger.claims:
        waiting = sum(row.tasks for row in cell.pending_of(claim.job))
        if not claim.waiting_tasks:
            if state.policy.requeue_multi_host_jobs and state.top_rank(claim.host) >= claim.rank:
                kept.append(claim)
        elif waiting < claim.waiting_tasks or not state.policy.requeue_for_pending_owners:
            continue
        elif claim.spent:
            kept.append(claim)
        elif not any(each.rank >= claim.rank and each.task.start >= claim.since for each in state.tasks_on(claim.host)):
            kept.append(claim._replace(spent=not 0 <= state.now - claim.since < CLAIM_SECONDS))
    return kept


def unblock_owners(state: PlanningState) -> None:
    cell, policy = state.snapshot.whole_cell or state.snapshot, state.policy
    owners, guards = WaitingOwners(cell, policy), Guards(cell, policy, state.ledger, state.now)
    free, claimed = FreeResources(owners.needs), {claim.job for claim in state.claims if claim.waiting_tasks}

    @cache
    def may_requeue(task: Task) -> bool:
        return (
            (not task.suspended or task.run in state.ledger.suspensions)  # never what a person suspended
            and (not task.spans_hosts or policy.requeue_multi_host_jobs)
            and guards.may_requeue(task)
        )

    def cheapest(row: Pending, choice: Choice) -> Room | None:
        """Unprotected guests go first, and then the lowest ranks."""
        targets = None if cell.requeue_targets is None else cell.requeue_targets.get(row.job, ())
        confirmed = owners.eligibility.where(lambda each: targets is None or each.name in targets)
        for protected_too in (False, True)[: 1 + (state.now - row.submitted >= policy.protection_wait)]:
            for highest in range(GUEST, choice.rank):

                def may_take(task: Task, highest: int = highest, protected_too: bool = protected_too) -> bool:
                    in_rank = GUEST <= owners.ranks.victim_rank(task) <= highest and not state.is_requeued(task.run)
                    return in_rank and may_requeue(task) and (protected_too or not guards.protected(task))

                eligible = owners.eligibility.listed(choice.instances & confirmed)
                if room := RoomSearch(cell, free, may_take).cheapest(eligible, choice.need):
                    return room
        return None

    for row, choices in owners.choices.items():
        for _task in range(0 if row.job in claimed else owners.tasks_allowed(row)):
            rooms = [(room, choice) for choice in choices if (room := cheapest(row, choice))]
            if not rooms:
                break
            room, choice = min(rooms, key=lambda pair: pair[0].loss)
            lacking = tuple(dict.fromkeys(each.name for each in free.shortage(choice.need, room.parts)))
            host, waiting = room.parts[0].host, sum(other.tasks for other in cell.pending_of(row.job))
            reason = reasons.OWNER_PENDING.given(job=row.job, user=row.user, lacking=lacking, host=host)
            for task in room.guests:
                state.requeue(task, reason, (str(row.job),))
                free.give_back(free.held_by(task))
            free.take(free.takes(choice.need, room.parts))
            state.claims += [Claim(row.job, host, choice.rank, state.now, waiting)] if room.guests else []
