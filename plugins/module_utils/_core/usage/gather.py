"""Read what a statement needs, and make it."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from ..cluster.objects import QUEUES, USERSETS, entries, split_overrides
from ..cluster.snapshot import Snapshot
from ..cluster.units import iso
from ..errors import PolicyError
from ..gridengine import objects
from ..gridengine.client import GridEngine
from ..preempt.policy import PreemptPolicy
from ..preempt.ranks import GUEST, RanksAndCapacities
from ..store.folder import StateFolder
from .period import Period
from .preemptions import Preemptions, read_preemptions
from .runs import AccountingFiles
from .statement import Statement


def make_statement(
    paths: Sequence[Path],
    policy: PreemptPolicy,
    period: Period,
    now: int,
    cell: Snapshot,
    folder: StateFolder | None = None,
    access_lists: Mapping[str, Collection[str]] | None = None,
    cache: Path | None = None,
) -> dict[str, Any]:
    """`cell` may be empty, and must have been read before this call. Nothing is written but an index in `cache`."""
    period.days()  # refuses a bad period before the reading, which can be long
    files = AccountingFiles(paths, cache)
    period = period._replace(until=min(period.until, max(now, files.last_end)))  # days to come are not idle
    if period.since >= period.until:
        raise PolicyError(f"The period has not begun: it starts at {iso(period.since)}.")
    preemptions = read_preemptions(folder, period, now) if folder else Preemptions()
    statement = Statement(files, preemptions, policy, cell, access_lists or {}, period)
    return {**statement.as_dict(), "warnings": files.counts.warnings}


def read_access_lists(engine: GridEngine, policy: PreemptPolicy, cell: Snapshot) -> dict[str, set[str]]:
    """The users and @groups in the user_lists of each owners' queue."""
    ranks = RanksAndCapacities(policy, cell)
    lists = {}
    for name, queue in objects.read(engine, QUEUES, [name for name in cell.queues if ranks.rank(name) > GUEST]).items():
        usual, overrides = split_overrides(queue["user_lists"])
        lists[name] = {entry for value in (usual, *overrides.values()) for entry in entries(value)}
    usersets = objects.read(engine, USERSETS, set().union(*lists.values()))
    return {
        queue: {entry for name in names & usersets.keys() for entry in entries(usersets[name]["entries"])}
        for queue, names in lists.items()
    }
