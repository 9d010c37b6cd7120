"""What the journal and the ledger say of a period: which tasks were suspended, and which hosts were shared."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field

from ..cluster.units import timestamp
from ..store import journal, status
from ..store.folder import StateFolder
from ..store.ledger import LedgerFile
from ..store.records import text, whole
from .period import Period
from .tally import Span


@dataclass
class Preemptions:
    suspensions: dict[tuple[int, int], set[Span]] = field(default_factory=lambda: defaultdict(set))  # by job and task
    sharing: dict[str, dict[Span, frozenset[str]]] = field(default_factory=lambda: defaultdict(dict))  # host, owners
    known_since: int | None = None
    unreadable: int = 0


def read_preemptions(folder: StateFolder, period: Period, now: int) -> Preemptions:
    """The ledger first: what ends meanwhile is then in both, and overlapping times count once."""
    found = Preemptions(known_since=journal.begins(folder))
    ledger = LedgerFile(folder, None).load()
    for run, entry in ledger.suspensions.items():
        if entry.confirmed:
            found.suspensions[run.job, run.number].add((entry.since, now))
    for host, overload in {**status.shadow_overloads(status.holder(folder, now)), **ledger.overloads}.items():
        found.sharing[host][overload.since, now] = frozenset(overload.owner_users)
    for line in journal.read_durations(folder, period.since, period.until):
        try:
            _add_line(found, line, period)
        except (LookupError, TypeError, ValueError, AttributeError):
            found.unreadable += 1
    return found


def _add_line(found: Preemptions, line: journal.Line, period: Period) -> None:
    end = timestamp(line["time"])
    if end <= period.since:
        return
    # In shadow mode nothing is suspended, but the owners do share their cores.
    if line.get("outcome") in ("done", "seen") and "frozen_seconds" in line:
        start, (job, _dot, task) = end - whole(line["frozen_seconds"]), line["job"].partition(".")
        if start < period.until:
            found.suspensions[int(job), int(task or 0)].add((start, end))
    if line.get("outcome") != "failed" and "shared_seconds" in line:
        start = end - whole(line["shared_seconds"])
        if start < period.until:
            found.sharing[text(line["shared_host"])][start, end] = frozenset(map(text, line["owner_users"]))
