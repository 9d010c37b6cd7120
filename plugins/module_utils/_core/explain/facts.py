"""All that is known about one job, and what is said about it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..cluster.formatting import span
from ..cluster.snapshot import Snapshot
from ..cluster.units import iso
from ..gridengine.accounting import Ending
from ..gridengine.scheduler_queries import Waiting
from ..preempt.ledger import Ledger
from ..preempt.policy import PreemptPolicy
from ..store.journal import Line
from .history import JobId


@dataclass(frozen=True)
class JobFacts:
    wanted: JobId
    snapshot: Snapshot  # with the job, and all else on the hosts that a pass would examine
    policy: PreemptPolicy | None
    ledger: Ledger | None  # None where nothing tells what gridwarden has done
    journal: Sequence[Line] = ()  # the lines about the job
    has_history: bool = True  # False where the one who asks may not read those lines
    endings: Sequence[Ending] = ()  # of a job that has left the cluster
    held_by_dispatch: bool = False
    live: bool = False
    waiting: Waiting | None = None  # for a pending job of a live cell
    queue_errors: Mapping[str, str] = field(default_factory=dict)  # the cause, by queue instance
    drained: Mapping[str, str] = field(default_factory=dict)  # the reason, by host
    blocked_owners: Sequence[dict[str, Any]] = ()  # as the last pass found them, where they cannot be worked out here
    not_enforced: str = ""  # why the policy is not being carried out
    warnings: Sequence[str] = ()

    def when(self, moment: int) -> str:
        """Such as `2027-01-31T14:00:00Z (5 min ago)`."""
        ahead = moment - self.snapshot.time
        return f"{iso(moment)} (in {span(ahead)})" if ahead > 0 else f"{iso(moment)} ({span(-ahead)} ago)"


@dataclass
class Finding:
    """About one task, or one range of pending tasks. `facts` repeats for programs what the sentences say."""

    task: str
    state: str
    status: str
    summary: str
    why: list[str] = field(default_factory=list)
    changes: list[str] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)
