"""Repeat the suspensions that may have been lost.

A task is in state `r` while its prolog runs. Suspended then, it shows `s`, and yet its process starts and runs.
Nothing tells when the prolog ends, and only a forced suspension stops such a task.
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

LONGEST_PROLOG = 3600
_SHORTEST_GAP, _LONGEST_GAP = 1, 20
_NEVER = 0


def repeat_suspensions(engine: GridEngine, snapshot: Snapshot, ledger: Ledger) -> Ledger:
    now, entries = snapshot.time, dict(ledger.suspensions)
    tasks = list(filter(None, (snapshot.task(run) for run, entry in entries.items() if entry.repeat_at != _NEVER)))
    young = [task for task in tasks if now - task.start < LONGEST_PROLOG and _only_stops(snapshot, task)]
    new = [task for task in young if entries[task.run].repeat_at is None]
    doubtful = {task.run for task in young} - {task.run for task in new}
    doubtful |= with_prolog(engine, snapshot, new) if new else set()
    due = []
    for task in tasks:
        entry = entries[task.run]
        if task.run not in doubtful:
            entries[task.run] = entry._replace(repeat_at=_NEVER)
        elif not now < (entry.repeat_at or now) <= now + _LONGEST_GAP and not unsignallable(snapshot, task):
            due += [task.id] if task.suspended else []  # else this pass has only just suspended it
            gap = min(max((now - entry.since) // 4, _SHORTEST_GAP), _LONGEST_GAP)
            entries[task.run] = entry._replace(repeat_at=now + gap)
    if due:
        control.qmod(engine, "-f -sj", due)
    return replace(ledger, suspensions=entries) if tasks else ledger


def _only_stops(snapshot: Snapshot, task: Task) -> bool:
    """A second warning signal, migration or suspend_method would not be harmless."""
    job, instances = snapshot.job(task.job), (snapshot.instances.get(part.instance) for part in task.parts)
    return not (job.notify or job.migrates or any(item and item.suspend_method for item in instances))
