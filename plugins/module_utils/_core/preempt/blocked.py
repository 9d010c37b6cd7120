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
from .board import Board, age
from .choose import least_loss
from .layout import GUEST, Layout
from .ledger import Claim
from .requeueing import work_lost

CLAIM_SECONDS = 300  # many scheduling runs, even on a slow cell


class _Offer(NamedTuple):
    loss: int
    host: str
    rank: int
    victims: list[Task]
    lacking: list[str]


def candidates(snapshot: Snapshot, layout: Layout) -> Iterator[tuple[Pending, list[QueueInstance]]]:
    """Pending jobs, oldest first, with the priority instances that they ask for and whose hosts lack something."""
    usable = [
        instance
        for instance in snapshot.instances.values()
        if layout.rank(instance.queue) > GUEST and not instance.state and snapshot.hosts[instance.host].free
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


def live_claims(board: Board) -> list[Claim]:
    kept = []
    for claim in board.ledger.claims:
        waiting = sum(row.tasks for row in board.snapshot.pending_of(claim.job))
        if not claim.waiting_tasks:
            if board.policy.requeue_multi_host_jobs and board.top_rank(claim.host) >= claim.rank:
                kept.append(claim)
        elif not waiting or not board.policy.requeue_for_pending_owners:
            continue
        elif claim.spent:
            kept += [claim] if waiting >= claim.waiting_tasks else []
        elif any(seat.rank >= claim.rank and seat.task.start >= claim.since for seat in board.seats(claim.host)):
            continue  # an owner took the room
        elif 0 <= board.now - claim.since < CLAIM_SECONDS:
            kept.append(claim)
        elif waiting >= claim.waiting_tasks:
            kept.append(claim._replace(spent=True))
    return kept


def unblock_owners(board: Board) -> None:
    taken = {claim.host for claim in board.claims if claim.waiting_tasks and not claim.spent}
    claimed = Counter(claim.job for claim in board.claims if claim.waiting_tasks)
    given_up = {claim.job for claim in board.claims if claim.spent}
    found = [entry for entry in candidates(board.snapshot, board.layout) if entry[0].job not in given_up]
    found.sort(key=lambda entry: -max(board.layout.rank(item.queue) for item in entry[1]))
    for row, asked_for in found:
        instances, tasks = _confirmed(board, row, asked_for)
        offers = (_offer(board, row, item) for item in instances if tasks > claimed[row.job] and item.host not in taken)
        for offer in sorted(filter(None, offers), key=lambda offer: offer[:2]):
            if claimed[row.job] >= tasks:
                break
            if offer.host in taken or any(board.is_requeued(task.run) for task in offer.victims):
                continue
            reason = f"owner {row.job} is pending for want of {', '.join(offer.lacking)} on {offer.host}"
            for task in offer.victims:
                board.requeue(task, reason, (str(row.job),))
            waiting = sum(other.tasks for other in board.snapshot.pending_of(row.job))
            board.claims.append(Claim(row.job, offer.host, offer.rank, board.now, waiting))
            taken.add(offer.host)
            claimed[row.job] += 1


def _confirmed(board: Board, row: Pending, instances: list[QueueInstance]) -> tuple[list[QueueInstance], int]:
    openings = board.snapshot.openings
    if openings is None:  # a file cannot say who has access, so only a request for priority queues makes an owner
        queues = board.snapshot.job(row.job).queues
        named = queues and all(board.layout.rank(entry.partition("@")[0]) > GUEST for entry in queues)
        return (instances, row.tasks) if named else ([], 0)
    if row.job not in openings:
        return [], 0
    return [item for item in instances if item.name in openings[row.job].instances], openings[row.job].tasks


def _offer(board: Board, row: Pending, instance: QueueInstance) -> _Offer | None:
    """The cheapest requeue that lets one task of `row` start in `instance`."""
    snapshot, host, rank = board.snapshot, instance.host, board.layout.rank(instance.queue)
    if any(board.is_requeued(task.run) for task in snapshot.tasks_on(host)):
        return None  # room is already being made here; the next pass sees how much
    lacking = _shortage(snapshot, snapshot.job(row.job), row.slots, host)
    tasks = [
        task
        for task in sorted(snapshot.tasks_on(host), key=age, reverse=True)
        if GUEST <= board.layout.standing(task) < rank
        and (not task.suspended or task.run in board.ledger.suspensions)  # never what a person suspended
        and (not task.spans_hosts or board.policy.requeue_multi_host_jobs)
        and board.guards.may_requeue(task)
    ]
    pools = [[task for task in tasks if not board.guards.protected(task)]]
    if board.now - row.submitted >= board.policy.protection_wait:
        pools.append(tasks)
    for pool in pools:
        for highest in range(GUEST, rank):
            within = [task for task in pool if board.layout.standing(task) <= highest]
            offers = [(_freed(snapshot, task, host, list(lacking)), work_lost(task, board.now)) for task in within]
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
