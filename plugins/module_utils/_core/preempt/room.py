"""The guests whose requeue lets a pending owner start, and loses the least work."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cache
from typing import NamedTuple

from ..cluster.eligibility import EligibleInstances
from ..cluster.model import Part, Task
from ..cluster.resources import FreeResources, Need, Resource
from ..cluster.snapshot import Snapshot
from .choose import least_loss
from .requeueing import work_lost
from .state import age


class Room(NamedTuple):
    loss: int
    guests: tuple[Task, ...]
    parts: tuple[Part, ...]  # where the owner would run


class RoomSearch:
    def __init__(self, cell: Snapshot, free: FreeResources, may_take: Callable[[Task], bool]) -> None:
        self._cell, self._free, self._may_take = cell, free, may_take
        self._guests_on = cache(self._find_guests)

    def cheapest(self, eligible: EligibleInstances, need: Need) -> Room | None:
        found = []
        for host, instances in eligible.by_host.items():
            with self._free.without(self._guests_on(host)):
                parts = self._free.parts_on(instances, need, need.slots, {}, is_master=True)
            if sum(part.slots for part in parts) == need.slots:
                guests = self._cover(self._free.shortage(need, parts), self._guests_on(host))
                found.append(Room(sum(work_lost(task, self._cell.time) for task in guests), guests, tuple(parts)))
        return min(found, key=lambda room: (room.loss, room.parts), default=None)

    def _cover(self, shortage: Mapping[Resource, float], guests: list[Task]) -> tuple[Task, ...]:
        held = [[self._free.held_by(task).get(each, 0) for each in shortage] for task in guests]
        losses = [work_lost(task, self._cell.time) for task in guests]
        return tuple(guests[at] for at in least_loss(list(zip(held, losses)), list(shortage.values())) or ())

    def _find_guests(self, host: str) -> list[Task]:
        return sorted(filter(self._may_take, self._cell.tasks_on(host)), key=age, reverse=True)
