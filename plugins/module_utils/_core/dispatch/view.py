"""What the planner knows beyond a snapshot. For a saved file, most of it is unknown and forbids nothing."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from ..cluster.actions import Item
from ..cluster.owned import PREFIX, QUEUE_CALENDAR
from ..cluster.snapshot import Snapshot

COUNTER = f"{PREFIX}jobs"

Requests = tuple[tuple[str, str], ...]


class QueueRules(NamedTuple):
    """Whom a queue instance admits. None admits all; `users` holds names and @groups."""

    users: frozenset[str] | None = None
    barred_users: frozenset[str] = frozenset()
    projects: frozenset[str] | None = None
    barred_projects: frozenset[str] = frozenset()
    pes: frozenset[str] | None = None
    serial: bool = True
    forced: frozenset[str] = frozenset()  # complexes that a job must request
    time_limit: float = math.inf
    memory_limit: float = math.inf

    def admits(self, user: str, group: str, project: str) -> bool:
        names = {user, f"@{group}"}
        return (
            (self.users is None or bool(names & self.users))
            and not names & self.barred_users
            and (self.projects is None or project in self.projects)
            and project not in self.barred_projects
        )


class ParallelEnvironment(NamedTuple):
    slots: int
    rule: str


class Memory(NamedTuple):
    """What a host offers of a memory complex that it does not count down as a consumable."""

    now: float = math.inf
    ever: float = math.inf


class Allowance(NamedTuple):
    """What one of the site's own quotas has left for a user, in some queues or, with none named, in all."""

    resource: str
    left: float
    queues: tuple[str, ...] = ()


@dataclass(frozen=True)
class View:
    snapshot: Snapshot
    # The text of each item that exists. None for a saved file.
    config: Mapping[Item, str] | None = None
    rules: Mapping[str, QueueRules] = field(default_factory=dict)  # by queue instance
    pes: Mapping[str, ParallelEnvironment] | None = None
    memory: Mapping[str, Memory] = field(default_factory=dict)
    global_free: Mapping[str, float] = field(default_factory=dict)
    # The instances that match each set of requests that only the qmaster can judge, such as arch.
    selections: Mapping[Requests, frozenset[str]] = field(default_factory=dict)
    groups: Mapping[int, str] = field(default_factory=dict)  # by job
    operator_holds: frozenset[int] = frozenset()
    other_holds: Mapping[int, int] = field(default_factory=dict)  # how many of a job's tasks have another hold
    postponed: frozenset[int] = frozenset()  # by -a
    allowances: Mapping[str, tuple[Allowance, ...]] = field(default_factory=dict)  # by user
    may_reserve: bool = True  # a server JSV can rule out qalter -R
    # The jobs for which the qmaster, too, finds no place on an empty cluster. None where nobody could ask.
    refused: frozenset[int] | None = None

    @property
    def queues(self) -> list[str]:
        configured = {item.name for item in self.config or () if item.kind == QUEUE_CALENDAR}
        return sorted(configured | self.snapshot.queues)
