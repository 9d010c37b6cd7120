"""What the planner knows beyond a snapshot. For a saved file, most of it is unknown and forbids nothing."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from ..cluster.actions import Item
from ..cluster.owned import PREFIX, QUEUE_CALENDAR
from ..cluster.snapshot import Snapshot

COUNTER = f"{PREFIX}jobs"


@dataclass(frozen=True)
class View:
    snapshot: Snapshot
    # The text of each item that exists. None for a saved file.
    config: Mapping[Item, str] | None = None
    groups: Mapping[int, str] = field(default_factory=dict)  # by job
    extra_times: Mapping[int, str] = field(default_factory=dict)  # by job, as the JSV recorded them
    operator_holds: frozenset[int] = frozenset()
    other_holds: Mapping[int, int] = field(default_factory=dict)  # how many of a job's tasks have another hold
    postponed: frozenset[int] = frozenset()  # by -a
    may_reserve: bool = True  # a server JSV can rule out qalter -R
    # The jobs for which the qmaster, too, finds no place on an empty cluster. None where nobody could ask.
    refused: frozenset[int] | None = None

    @property
    def queues(self) -> list[str]:
        configured = {item.name for item in self.config or () if item.kind == QUEUE_CALENDAR}
        return sorted(configured | self.snapshot.queues)
