"""Owners that cannot start because guests hold a host's slots or consumables.

A suspended job keeps what it holds, so only a requeue helps.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from ..cluster.model import Consumable, Job, Pending, QueueInstance, Task
from ..cluster.names import request_allows
from ..cluster.snapshot import Snapshot
from . import reasons
from .choose import least_loss
from .ledger import Claim
from .ranks import GUEST, RanksAndCapacities
from .requeueing import work_lost
from .state import PlanningState, age

CLAIM_SECONDS = 300  # many scheduling runs, even on a slow cell


class _Offer(NamedTuple):
    loss: int
    host: str
    rank: int
    victims: list[Task]
    lacking: list[str]


def candidates(snapshot: Snapshot, ranks: RanksAndCapacities) -> Iterator[tuple[Pending, list[QueueInstance]]]:
    """Pending jobs, oldest first, with the priority instances that they ask for and whose hosts lack something."""
    usable = [
        instance
        for instance in snapshot.instances.values()
        if ranks.rank(instance.queue) > GUEST and not instance.state and snapshot.hosts[instance.host].free
    ]

    @cache
    def asked_for(requested: tuple[str, ...]) -> list[QueueInstance]:
        return [item for item in usable if request_allows(requested, item.queue, item.host, snapshot.hostgroups)]

    places: dict[object, list[QueueInstance]] = {}
    for row in sorted(snapshot.pending, key=lambda row: (row.submitted, row.job)) if usable else ():
        job = snapshot.job(row.job)
        shape = (job.queues, row.slots, tuple(job.requests.items()))
        if row.eligible and shape not in places:
            fitting = (item for item in asked_for(job.queues) if item.free >= row.slots)
            places[shape] = [item for item in fitting if _shortage(snapshot, job, row.slots, item.host)]
        if row.eligible and places[shape]:
            yield row, places[shape]


def live_claims(state: PlanningState) -> list[Claim]:
    kept = []
    for claim in state.ledger.claims:
        waiting = sum(row.tasks for row in state.snapshot.pending_of(claim.job))
        if not claim.waiting_tasks:
            if state.policy.requeue_multi_host_jobs and state.top_rank(claim.host) >= claim.rank:
                kept.append(claim)
        elif not waiting or not state.policy.requeue_for_pending_owners:
            continue
        elif claim.spent:
            kept += [claim] if waiting >= claim.waiting_tasks else []
        elif any(each.rank >= claim.rank and each.task.start >= claim.since for each in state.tasks_on(claim.host)):
            continue  # an owner took the room
        elif 0 <= state.now - claim.since < CLAIM_SECONDS:
            kept.append(claim)
        elif waiting >= claim.waiting_tasks:
            kept.append(claim._replace(spent=True))
    return kept


def unblock_owners(state: PlanningState) -> None:
    taken = {claim.host for claim in state.claims if claim.waiting_tasks and not claim.spent}
    claimed = Counter(claim.job for claim in state.claims if claim.waiting_tasks)
    given_up = {claim.job for claim in state.claims if claim.spent}
    found = [entry for entry in candidates(state.snapshot, state.ranks) if entry[0].job not in given_up]
    found.sort(key=lambda entry: -max(state.ranks.rank(item.queue) for item in entry[1]))
    for row, asked_for in found:
        instances, tasks = _confirmed(state, row, asked_for)
        offers = (_offer(state, row, item) for item in instances if tasks > claimed[row.job] and item.host not in taken)
        for offer in sorted(filter(None, offers), key=lambda offer: offer[:2]):
            if claimed[row.job] >= tasks:
                break
            if offer.host in taken or any(state.is_requeued(task.run) for task in offer.victims):
                continue
            reason = reasons.OWNER_PENDING.given(
                job=row.job, user=row.user, lacking=tuple(offer.lacking), host=offer.host
            )
            for task in offer.victims:
                state.requeue(task, reason, (str(row.job),))
            waiting = sum(other.tasks for other in state.snapshot.pending_of(row.job))
            state.claims.append(Claim(row.job, offer.host, offer.rank, state.now, waiting))
            taken.add(offer.host)
            claimed[row.job] += 1


def _confirmed(state: PlanningState, row: Pending, instances: list[QueueInstance]) -> tuple[list[QueueInstance], int]:
    openings = state.snapshot.openings
    if openings is None:  # a file cannot say who has access, so only a request for priority queues makes an owner
        queues = state.snapshot.job(row.job).queues
        named = queues and all(state.ranks.rank(entry.partition("@")[0]) > GUEST for entry in queues)
        return (instances, row.tasks) if named else ([], 0)
    if row.job not in openings:
        return [], 0
    return [item for item in instances if item.name in openings[row.job].instances], openings[row.job].tasks


def _offer(state: PlanningState, row: Pending, instance: QueueInstance) -> _Offer | None:
    """The cheapest requeue that lets one task of `row` start in `instance`."""
    snapshot, host, rank = state.snapshot, instance.host, state.ranks.rank(instance.queue)
    if any(state.is_requeued(task.run) for task in snapshot.tasks_on(host)):
        return None  # room is already being made here; the next pass sees how much
    lacking = _shortage(snapshot, snapshot.job(row.job), row.slots, host)
    tasks = [
        task
        for task in sorted(snapshot.tasks_on(host), key=age, reverse=True)
        if GUEST <= state.ranks.victim_rank(task) < rank
        and (not task.suspended or task.run in state.ledger.suspensions)  # never what a person suspended
        and (not task.spans_hosts or state.policy.requeue_multi_host_jobs)
        and state.guards.may_requeue(task)
    ]
    pools = [[task for task in tasks if not state.guards.protected(task)]]
    if state.now - row.submitted >= state.policy.protection_wait:
        pools.append(tasks)
    for pool in pools:
        for highest in range(GUEST, rank):
            within = [task for task in pool if state.ranks.victim_rank(task) <= highest]
            offers = [(_freed(snapshot, task, host, list(lacking)), work_lost(task, state.now)) for task in within]
            chosen = least_loss(offers, list(lacking.values()))
            if chosen:
                loss = sum(offers[at][1] for at in chosen)
                return _Offer(loss, host, rank, [within[at] for at in chosen], list(lacking))
    return None


def _shortage(snapshot: Snapshot, job: Job, slots: int, host: str) -> dict[str, float]:
    left = snapshot.hosts[host].free
    short = {name: _held(snapshot, job, name, slots) - amount for name, amount in left.items()}
    return {name: amount for name, amount in short.items() if amount > 0 and _held(snapshot, job, name, slots)}


def _freed(snapshot: Snapshot, task: Task, host: str, names: Sequence[str]) -> list[float]:
    # A per-job consumable is booked on the master host, which a listing does not name.
    return [
        _held(snapshot, snapshot.job(task.job), name, task.slots_on(host))
        if _consumable(snapshot, name).per_slot or not task.spans_hosts
        else 0
        for name in names
    ]


def _held(snapshot: Snapshot, job: Job, name: str, slots: int) -> float:
    return _consumable(snapshot, name).held(job.requests.get(name), slots)


def _consumable(snapshot: Snapshot, name: str) -> Consumable:
    return snapshot.consumables.get(name) or Consumable(per_slot=True, default=1 if name == "slots" else 0)
