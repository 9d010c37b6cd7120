"""Repeat the suspensions that may have been lost.

A task is in state `r` before its process exists: for a moment on any host, and for as long as a prolog runs.
Suspended then, it shows `s`, and yet its process starts and runs. Nothing tells whether that happened, and only a
forced suspension stops such a task.
"""

from __future__ import annotations

from dataclasses import replace

from ..cluster.model import Task
from ..cluster.snapshot import Snapshot
from ..gridengine import control
from ..gridengine.client import GridEngine
from ..gridengine.prologs import with_prolog
from ..preempt.guards import unsignallable
from ..preempt.ledger import Ledger
from ..preempt.terms import notify_seconds

_SLOWEST_START, _LONGEST_PROLOG = 10, 3600
_SHORTEST_GAP, _LONGEST_GAP = 1, 20
_NEVER = 0


def repeat_suspensions(engine: GridEngine, snapshot: Snapshot, ledger: Ledger) -> Ledger:
    now, entries = snapshot.time, dict(ledger.suspensions)
    due = {
        task: (entry.repeat_at or entry.since) - task.start
        for run, entry in entries.items()
        if entry.confirmed and _is_due(entry.repeat_at, now)
        if (task := snapshot.task(run)) and not unsignallable(snapshot, task)
    }
    ages = {task: age for task, age in due.items() if age < _LONGEST_PROLOG and _only_stops(snapshot, task)}
    older = [task for task, age in ages.items() if age > _SLOWEST_START]
    in_prolog = with_prolog(engine, snapshot, older) if older else set()
    doubtful = [task for task, age in ages.items() if age <= _SLOWEST_START or task.run in in_prolog]
    for task in due:
        entries[task.run] = entries[task.run]._replace(repeat_at=_NEVER)
    for task in doubtful:
        gap = min(max(now - entries[task.run].since, _SHORTEST_GAP), _LONGEST_GAP)
        entries[task.run] = entries[task.run]._replace(repeat_at=now + gap)
    # One that the snapshot shows running has only just been suspended, by this pass.
    control.qmod(engine, "-f -sj", [task.id for task in doubtful if task.suspended])
    return replace(ledger, suspensions=entries) if due else ledger


def _is_due(repeat_at: int | None, now: int) -> bool:
    """A time too far ahead means that the clock was set back."""
    return repeat_at is None or (repeat_at != _NEVER and not now < repeat_at <= now + _LONGEST_GAP)


def _only_stops(snapshot: Snapshot, task: Task) -> bool:
    """A second warning signal, migration or suspend_method would not be harmless."""
    job, instances = snapshot.job(task.job), (snapshot.instances.get(part.instance) for part in task.parts)
    return not (
        notify_seconds(snapshot, task) or job.migrates or any(item and item.suspend_method for item in instances)
    )
