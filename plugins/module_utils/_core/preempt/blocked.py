"""Owners that cannot start because guests hold slots or consumables.

A suspended job keeps what it holds, so only a requeue helps.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice, product

from ..cluster.model import Pending, Task
from ..cluster.reasons import Reason
from ..cluster.resources import CELL, PE, FreeResources, Pool, Resource
from ..cluster.snapshot import Snapshot, grouped
from . import reasons
from .guards import Guards
from .ledger import Claim
from .plan import NAMED, BlockedOwner
from .ranks import GUEST
from .room import Room, RoomSearch
from .state import PlanningState
from .waiting import Choice, WaitingOwners

CLAIM_SECONDS = 300  # many scheduling runs, even on a slow cell
MOST_KINDS = 200  # of owners that cannot start, that one pass judges
MOST_TASKS = 100  # for which one pass makes room


def whole_cell(snapshot: Snapshot) -> Snapshot | None:
    """None in a pass that has not read the pending jobs."""
    return snapshot.whole_cell or (snapshot if snapshot.examined is None else None)


def live_claims(state: PlanningState) -> list[Claim]:
    cell, kept = whole_cell(state.snapshot), []
    for claim in state.ledger.claims:
        if not claim.waiting_tasks:
            if state.policy.requeue_multi_host_jobs and state.top_rank(claim.host) >= claim.rank:
                kept.append(claim)
        elif state.policy.requeue_for_pending_owners and not (cell and _is_void(claim, cell)):
            kept.append(claim._replace(spent=claim.spent or not 0 <= state.now - claim.since < CLAIM_SECONDS))
    taken = {
        claim.job
        for claim in kept
        if claim.waiting_tasks
        and not claim.spent
        and any(each.rank >= claim.rank and each.task.start >= claim.since for each in state.tasks_on(claim.host))
    }
    return [claim for claim in kept if not (claim.waiting_tasks and claim.job in taken)]


def _is_void(claim: Claim, cell: Snapshot) -> bool:
    """Its owner has started or gone, or a guest was not requeued after all, so that other room must be found."""
    guests = (task for name in claim.guests for task in cell.tasks_of(int(name.partition(".")[0])) if task.id == name)
    waiting = sum(row.tasks for row in cell.pending_of(claim.job))
    return waiting < claim.waiting_tasks or any(task.start <= claim.since for task in guests)


def serve_owners(state: PlanningState, may_requeue: bool) -> list[BlockedOwner] | None:
    """The owners that guests keep out, before any is requeued for them. None if this pass cannot tell."""
    cell = whole_cell(state.snapshot)
    if not (cell and cell.pending):
        return [] if cell else None
    owners = BlockedOwners(state, cell)
    found = owners.report()
    if found and may_requeue and state.policy.requeue_for_pending_owners:
        owners.requeue()
    return found


class BlockedOwners:
    def __init__(self, state: PlanningState, cell: Snapshot) -> None:
        self._state, self._cell, self._policy = state, cell, state.policy
        self._owners = WaitingOwners(cell, state.policy)
        self._guards = Guards(cell, state.policy, state.ledger, state.now)
        self._free = FreeResources(self._owners.needs)
        self._searches: dict[tuple[int, bool | None], RoomSearch] = {}
        self._claims = {claim.job: claim for claim in state.claims if claim.waiting_tasks}
        for task in (action.task for action in state.moves.values() if action.task):
            if state.is_requeued(task.run) and cell.task(task.run):
                self._free.give_back(self._free.held_by(task))
        choices = self._owners.choices
        rows = (row for row in choices if self._owners.tasks_allowed(row) > 0 and self._targets(row) != ())
        self._kinds = list(grouped(rows, lambda row: (row.user, choices[row])).values())

    def report(self) -> list[BlockedOwner]:
        waiting = (rows for rows in self._kinds if not self._place(rows[0]))
        return list(filter(None, map(self._judge, islice(waiting, MOST_KINDS))))

    def requeue(self) -> None:
        """Owners that have room already take theirs first, so that no room is counted twice."""
        kinds = (rows for rows in self._kinds if not self._given_up(rows))
        rows = sorted((row for rows in kinds for row in rows), key=lambda row: row.job not in self._claims)
        budget, unasked = MOST_TASKS, self._cell.requeue_targets is None
        for row in (row for row in rows if unasked or self._targets(row) or row.job in self._claims):
            for _task in range(min(budget, self._owners.tasks_allowed(row))):
                if taken := self._place(row):
                    self._free.take(taken)
                elif row.job in self._claims or not self._make_room(row):
                    break
                budget -= 1

    def _judge(self, rows: Sequence[Pending]) -> BlockedOwner | None:
        row = rows[0]
        requeueable = self._cheapest_requeue(row)
        found = requeueable or self._cheapest(row, len(self._policy.tiers), None)
        if not found:
            return None
        choice, room = found
        guests = tuple(task.id for task in room.guests[:NAMED])
        if self._given_up(rows):
            remedy = reasons.ROOM_NOT_TAKEN
        elif not requeueable:
            kept = [task for task in room.guests if not self._may_requeue(task, protected_too=False)] or room.guests
            remedy = reasons.GUEST_MUST_END.given(job=kept[0].id, user=kept[0].user, why=self._why_kept(kept[0]))
        else:
            on = self._policy.requeue_for_pending_owners
            remedy = (reasons.REQUEUE_DUE if on else reasons.REQUEUE_IS_OFF).given(guests=guests)
        return BlockedOwner(rows, room.parts, room.guests, list(self._free.shortage(choice.need, room.parts)), remedy)

    def _place(self, row: Pending) -> dict[Resource, float]:
        """What one more task would take, if it has room as things stand."""
        for choice in self._owners.choices[row]:
            if parts := self._free.find(self._owners.listed(choice.anywhere), choice.need):
                return self._free.takes(choice.need, parts)
        return {}

    def _make_room(self, row: Pending) -> bool:
        self._searches.clear()
        found, state, free = self._cheapest_requeue(row), self._state, self._free
        if not found or any("t" in task.state for task in found[1].guests):  # rule 7: wait for the best victim
            return False
        choice, room = found
        lacking, taken = tuple(free.shortage(choice.need, room.parts)), free.takes(choice.need, room.parts)
        reason = reasons.OWNER_PENDING.given(job=row.job, user=row.user, lacking=lacking[:NAMED])
        for task in room.guests:
            state.requeue(task, reason, (str(row.job),))
            free.give_back(free.held_by(task))
        free.take(taken)
        # A guest could take these back on any host.
        shared = {each.name for each in taken if each.pool == Pool(CELL)}
        shared |= {each.name for each in lacking if not each.pool.host and each.pool.level != PE}
        pe = choice.need.pe if any(each.pool.level == PE for each in lacking) else ""
        waiting, guests = sum(each.tasks for each in self._cell.pending_of(row.job)), tuple(t.id for t in room.guests)
        for host in sorted({part.host for part in room.parts}):
            state.claims.append(
                Claim(row.job, host, choice.rank, state.now, waiting, False, guests, tuple(sorted(shared)), pe)
            )
        return True

    def _cheapest_requeue(self, row: Pending) -> tuple[Choice, Room] | None:
        """Unprotected guests go first, and among them the lowest ranks."""
        policy, rank = self._policy, max(choice.rank for choice in self._owners.choices[row])
        protects = policy.min_run_time or policy.max_suspensions or policy.max_frozen_time
        has_waited = protects and self._state.now - row.submitted >= policy.protection_wait
        tries = product((False, True) if has_waited else (False,), range(GUEST, rank))
        return next(filter(None, (self._cheapest(row, highest, protected) for protected, highest in tries)), None)

    def _cheapest(self, row: Pending, highest: int, protected_too: bool | None) -> tuple[Choice, Room] | None:
        targets = set(self._targets(row) or ())
        confirmed = self._owners.eligibility.where(lambda each: each.name in targets) if targets else -1
        found = []
        for choice in self._owners.choices[row]:
            search = self._search(min(highest, choice.rank - 1), protected_too)
            room = search.cheapest(self._owners.listed(choice.instances & confirmed), choice.need)
            found += [(choice, room)] if room and room.guests else []
        return min(found, key=lambda pair: pair[1].loss, default=None)

    def _search(self, highest: int, protected_too: bool | None) -> RoomSearch:
        """Among the guests up to a rank that may be requeued or, with None, among all of them."""

        def may_take(task: Task) -> bool:
            if not GUEST <= self._owners.ranks.victim_rank(task) <= highest or self._state.is_requeued(task.run):
                return False
            return protected_too is None or self._may_requeue(task, protected_too)

        if (highest, protected_too) not in self._searches:
            self._searches[highest, protected_too] = RoomSearch(self._cell, self._free, may_take)
        return self._searches[highest, protected_too]

    def _may_requeue(self, task: Task, protected_too: bool) -> bool:
        lasting = set(self._guards.not_requeued(task)) - {reasons.IN_TRANSFER}
        return not lasting and (protected_too or not self._guards.protected(task))

    def _why_kept(self, task: Task) -> Reason:
        return [*self._guards.not_requeued(task), *self._guards.protected(task), reasons.UNDESCRIBED][0]

    def _given_up(self, rows: Sequence[Pending]) -> bool:
        """Whatever kept one job out of its room would keep out the others like it."""
        return any(self._claims[row.job].spent for row in rows if row.job in self._claims)

    def _targets(self, row: Pending) -> tuple[str, ...] | None:
        """None unless the qmaster was asked about the job."""
        return (self._cell.requeue_targets or {}).get(row.job)
