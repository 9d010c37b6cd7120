"""What a run started with: its wall-clock limit, the time that was added to that, and its -notify time."""

from __future__ import annotations

from typing import NamedTuple

from ..cluster import extra_time
from ..cluster.model import NO_FACTS, USUAL_NOTIFY, Task
from ..cluster.snapshot import Snapshot
from .ledger import Ledger, Tally

_SLOWEST_KILL = 10  # seconds past its limit by which execd has ended a run
_LEAST_MARGIN, _MOST_MARGIN = 5, 300


class RunTerms(NamedTuple):
    time_limit: int | None = None
    extra_time: int = 0
    notify: int = 0

    @property
    def usable_time(self) -> int:
        """A tenth of the extra time is kept back, in case the pass that resumes the run comes late."""
        return max(0, self.extra_time - min(max(self.extra_time // 10, _LEAST_MARGIN), _MOST_MARGIN))


def terms_of(snapshot: Snapshot, ledger: Ledger, task: Task, queue_limit: int | None, now: int) -> RunTerms:
    """From its first suspension on they come from the ledger, whatever qalter or qconf make qstat show."""
    run = task.run
    if ledger.times_suspended(run):
        tally = ledger.tallies.get(run) or Tally(())
        return RunTerms(ledger.suspensions.get(run, tally).time_limit, tally.extra_time, tally.notify)
    job, notify = snapshot.job(task.job), notify_seconds(snapshot, task)
    if snapshot.runs and (started_with := snapshot.runs.get(run, NO_FACTS).time_limit):
        queue_limit = min(started_with, queue_limit or started_with)
    limits = extra_time.requested(job) if job.requests else {}
    if any(now - task.start > limit.total + notify + _SLOWEST_KILL for limit in limits.values()):
        limits = extra_time.recorded(job) or limits  # it has outlived a request, so qalter made that after the start
    elif not limits and job.notes:  # qalter has removed them, perhaps after the start
        limits = {name: each for name, each in extra_time.recorded(job).items() if now - task.start <= each.total}
    if not limits:
        return RunTerms(queue_limit, 0, notify)
    totals = [limit.total for limit in limits.values()]
    first = min([*totals, queue_limit] if queue_limit else totals)
    needed = min(limit.asked for limit in limits.values())
    added = min(first - needed, *(limit.added for limit in limits.values()))
    return RunTerms(first, max(0, added), notify)


def notify_seconds(snapshot: Snapshot, task: Task) -> int:
    """For how long it runs on after a warning signal, if suspending it sends one."""
    known = snapshot.runs.get(task.run, NO_FACTS).notify if snapshot.runs else None
    return known if known is not None else USUAL_NOTIFY if snapshot.job(task.job).notify else 0
