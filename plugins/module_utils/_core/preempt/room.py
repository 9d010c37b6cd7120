"""The guests whose requeue lets a pending owner start, and loses the least work."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import accumulate
from typing import NamedTuple

from ..cluster.eligibility import EligibleInstances
from ..cluster.model import Part, QueueInstance, Task
from ..cluster.resources import NEGLIGIBLE, FreeResources, Need, Resource
from ..cluster.snapshot import Snapshot, grouped
from .choose import least_loss
from .requeueing import work_lost
from .state import age

MOST_HOSTS = 32  # that are compared, once enough room is found; those with the cheapest guests come first


class Room(NamedTuple):
    loss: int = 0
    guests: tuple[Task, ...] = ()
    parts: tuple[Part, ...] = ()  # where the owner would run, its master first


class RoomSearch:
    """Among the guests that `may_take` accepts. `free` must not change while a search is in use."""

    def __init__(self, cell: Snapshot, free: FreeResources, may_take: Callable[[Task], bool]) -> None:
        self._cell, self._free, self._may_take = cell, free, may_take
        self._guests_on, self._holders = cache(self._find_guests), cache(self._find_holders)

    def cheapest(self, eligible: EligibleInstances, need: Need) -> Room | None:
        """Exact, but that across hosts the hosts are chosen first, and then the guests for what all hosts share."""
        hosts = eligible.by_host
        offered = accumulate(self._most_slots(instances, need) for instances in hosts.values())
        if not any(slots >= need.slots for slots in offered):
            return None
        # The cheapest room for each number of slots, with and without a host for what the job takes once.
        best, goal, compared = {(0, not need.per_job): Room()}, (need.slots, True), 0
        for floor, host in sorted((self._least_loss_on(instances, need), host) for host, instances in hosts.items()):
            if goal in best and (best[goal].loss <= floor or compared >= MOST_HOSTS):
                break
            options = list(self._options(hosts[host], need))
            compared += bool(options)
            for (placed, has_master), so_far in list(best.items()):
                for slots, is_master, room in options:
                    key, loss = (placed + slots, has_master or is_master), so_far.loss + room.loss
                    possible = placed + slots <= need.slots and not (has_master and is_master)
                    if possible and (key not in best or loss < best[key].loss):
                        parts = room.parts + so_far.parts if is_master else so_far.parts + room.parts
                        best[key] = Room(loss, so_far.guests + room.guests, parts)
        return self._completed(best[goal], need) if goal in best else None

    def _most_slots(self, instances: Sequence[QueueInstance], need: Need) -> int:
        with self._free.without(self._guests_on(instances[0].host)):
            return self._free.slots_on(instances, need)

    def _least_loss_on(self, instances: Sequence[QueueInstance], need: Need) -> float:
        guests = () if self._free.slots_on(instances, need) else self._guests_on(instances[0].host)
        return min(map(self._loss, guests), default=0)

    def _options(self, instances: Sequence[QueueInstance], need: Need) -> Iterator[tuple[int, bool, Room]]:
        """The cheapest room on one host for each number of slots, as the master's host or as another."""
        most = self._most_slots(instances, need)
        roles = (False,) if not need.per_job else (True,) if need.slots_per_host == need.slots else (True, False)
        for is_master in roles if most else ():
            for slots in [most] if need.slots_per_host else range(1, most + 1):
                with self._free.without(self._guests_on(instances[0].host)):
                    parts = self._free.parts_on(instances, need, slots, {}, is_master, own_only=True)
                if sum(part.slots for part in parts) < slots:
                    break
                shortage = self._free.shortage(need if is_master else need._replace(per_job=()), parts)
                own = {each: amount for each, amount in shortage.items() if each.pool.host}
                guests = self._cover(shortage if slots == need.slots else own)
                if guests is not None:
                    yield slots, is_master, Room(sum(map(self._loss, guests)), guests, tuple(parts))

    def _completed(self, room: Room, need: Need) -> Room | None:
        """Add guests for what the hosts share, and then spare any that the others make needless."""
        shortage, guests = self._free.shortage(need, room.parts), tuple(dict.fromkeys(room.guests))
        more = self._cover(self._still_short(shortage, guests), taken=guests)
        if more is None:
            return None
        guests += more
        for spared in sorted(guests, key=self._loss, reverse=True):
            others = tuple(task for task in guests if task is not spared)
            guests = guests if self._still_short(shortage, others) else others
        return Room(sum(map(self._loss, guests)), tuple(sorted(guests)), room.parts)

    def _still_short(self, shortage: Mapping[Resource, float], gone: Iterable[Task]) -> dict[Resource, float]:
        left = dict(shortage)
        for each, amount in (pair for task in gone for pair in self._free.held_by(task).items() if pair[0] in left):
            left[each] -= amount
        return {each: amount for each, amount in left.items() if amount > NEGLIGIBLE}

    def _cover(self, shortage: Mapping[Resource, float], taken: tuple[Task, ...] = ()) -> tuple[Task, ...] | None:
        shared = tuple((each, amount) for each, amount in shortage.items() if not each.pool.host)
        near = (task for host in {each.pool.host for each in shortage} for task in self._guests_on(host))
        guests = self._worth_trying({*near, *self._holders(shared, taken)}.difference(taken), shortage)
        offers = [(self._frees(task, shortage), self._loss(task)) for task in guests]
        chosen = least_loss(offers, list(shortage.values()))
        return None if chosen is None else tuple(guests[position] for position in chosen)

    def _worth_trying(self, guests: Iterable[Task], shortage: Mapping[Resource, float]) -> list[Task]:
        """Of guests that free the same, no more than could be needed: the cheapest, and among those the newest."""
        cheapest_first = sorted(sorted(guests, key=age, reverse=True), key=self._loss)
        kept = []
        for amounts, alike in grouped(cheapest_first, lambda task: self._frees(task, shortage)).items():
            needed = (math.ceil(short / amount) for short, amount in zip(shortage.values(), amounts) if amount)
            kept += alike[: max(needed, default=0)]
        return kept

    def _frees(self, task: Task, shortage: Iterable[Resource]) -> tuple[float, ...]:
        held = self._free.held_by(task)
        return tuple(held.get(each, 0) for each in shortage)

    def _loss(self, task: Task) -> int:
        return work_lost(task, self._cell.time)

    def _find_guests(self, host: str) -> list[Task]:
        return list(filter(self._may_take, self._cell.tasks_on(host)))

    def _find_holders(self, shared: tuple[tuple[Resource, float], ...], taken: tuple[Task, ...]) -> list[Task]:
        guests = filter(self._may_take, self._cell.tasks if shared else ())
        return self._worth_trying(set(guests).difference(taken), dict(shared))
