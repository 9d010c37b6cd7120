"""Repeat the resumes that may have been lost.

The qmaster shows a dead execd as healthy until max_unheard has passed. A task that is resumed meanwhile shows `r`, but
its processes stay stopped, even when execd is back. Only a forced resume mends that.
"""

from __future__ import annotations

import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

from ..cluster.snapshot import Snapshot
from ..errors import AbortedError, GridwardenError
from ..gridengine import control, reader
from ..gridengine.client import GridEngine
from ..gridengine.maintenance import answering_hosts
from ..preempt.ledger import Ledger
from .path import ShouldAbort

_PATIENCE = 3
_GAP = 10
_LONGEST_UNHEARD = 600  # a host that stays reachable for this long has a live execd, whatever a firewall does to qping


def repeat_resumes(
    engine: GridEngine, snapshot: Snapshot, before: Ledger, ledger: Ledger, should_abort: ShouldAbort | None
) -> Ledger:
    now, tallies = snapshot.time, dict(ledger.tallies)
    resumed = [run for run in before.suspensions.keys() - ledger.suspensions.keys() if run in tallies]
    due = [run for run in ledger.doubtful_resumes if not 0 <= now - tallies[run].pinged_at < _GAP]
    if not (resumed or due):
        return ledger
    hosts = {host for run in (*resumed, *due) for host in tallies[run].hosts}
    unreachable = set(filter(snapshot.unreachable, hosts))
    answering = _ping(engine, hosts - unreachable, should_abort)
    ready = []
    for run in due:
        tally = tallies[run]._replace(pinged_at=now)
        if unreachable.intersection(tally.hosts):
            tally = tally._replace(doubted_since=now)
        elif answering.issuperset(tally.hosts) or now - tally.doubted_since > _LONGEST_UNHEARD:
            tally = tally._replace(doubted_since=0, pinged_at=0)
            ready.append(run)
        tallies[run] = tally
    if ready:
        listed = reader.list_tasks_of_users(engine, ["*"], {host for run in ready for host in tallies[run].hosts})
        tasks = filter(None, map(listed.task, ready))
        if trouble := control.qmod(engine, "-f -usj", [task.id for task in tasks if not task.suspended]).trouble:
            raise GridwardenError(f"Could not repeat a resume that may have been lost: {trouble}")
    for run in resumed:
        if not answering.issuperset(tallies[run].hosts):
            tallies[run] = tallies[run]._replace(doubted_since=now, pinged_at=now)
    return replace(ledger, tallies=tallies)


def _ping(engine: GridEngine, hosts: Collection[str], should_abort: ShouldAbort | None) -> set[str]:
    """A host that is not asked in time is in doubt, like one that does not answer."""
    answering: set[str] = set()
    deadline = time.monotonic() + _PATIENCE

    def give_up() -> bool:
        return time.monotonic() > deadline or bool(should_abort and should_abort())

    with suppress(AbortedError, GridwardenError, OSError), engine.giving_way(give_up):
        for host in answering_hosts(engine, sorted(hosts)):
            answering.add(host)
            deadline = time.monotonic() + _PATIENCE
    return answering
