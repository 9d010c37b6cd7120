"""How much of the memory and of each consumable is in use."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from ..cluster.formatting import quantity
from ..cluster.resources import CELL, HOST, Needs, Pool
from ..cluster.snapshot import Snapshot

MEMORY = "memory"


class Use(NamedTuple):
    used: float
    total: float

    def __str__(self) -> str:
        """Such as `3/8` or `1.5/64 GiB`."""
        return f"{quantity(self.used, self.total).split()[0]}/{quantity(self.total)}"


Uses = Mapping[str, Use]  # by resource


def uses_by_host(cluster: Snapshot, memory: Mapping[str, tuple[float, float]]) -> dict[str, Uses]:
    """The cell's own consumables, such as licences, are under the empty name.

    qhost tells only what is left of a consumable, so its total is that and what the tasks hold, suspended or not.
    """
    needs = Needs(cluster)
    counted = {name for name, each in needs.consumables.items() if not each.exclusive}
    held = needs.held if counted else {}

    def uses(pool: Pool, free: Mapping[str, float]) -> dict[str, Use]:
        used = {name: held.get(pool, {}).get(name, 0) for name in sorted(counted & free.keys())}
        return {name: Use(amount, amount + free[name]) for name, amount in used.items()}

    found: dict[str, Uses] = {"": uses(Pool(CELL), cluster.rules.cell_free)}
    for name, host in cluster.hosts.items():
        measured = {MEMORY: Use(*memory[name])} if name in memory else {}
        found[name] = {**measured, **uses(Pool(HOST, name, name), host.free)}
    return found


def added_up(places: Iterable[Uses]) -> Uses:
    totals: dict[str, Use] = {}
    for uses in places:
        for name, use in uses.items():
            before = totals.get(name, Use(0, 0))
            totals[name] = Use(before.used + use.used, before.total + use.total)
    return totals
