"""Correct a state `S` that has outlasted its cause.

OCS answers qstat from a copy of its data, which does not hear that a job runs again when its queue is unsuspended.
Such a guest would pass for stopped while it takes an owner's cores.
"""

from __future__ import annotations

from dataclasses import replace

from ..cluster.model import Task
from ..cluster.objects import QUEUES, subordinates
from ..cluster.snapshot import Snapshot
from . import objects
from .client import GridEngine

_QUEUE_IS_SUSPENDED = frozenset("sSC")  # by a person, by subordination, by a calendar


def with_true_states(engine: GridEngine, snapshot: Snapshot) -> Snapshot:
    doubted = [task for task in snapshot.tasks if "S" in task.state and _queues_are_running(snapshot, task)]
    if not doubted:
        return snapshot
    slot_wise = _slot_wise_subordinates(engine, snapshot)
    stale = {task.run for task in doubted if not any(part.instance in slot_wise for part in task.parts)}
    return replace(snapshot, tasks=[_without_mark(task) if task.run in stale else task for task in snapshot.tasks])


def _queues_are_running(snapshot: Snapshot, task: Task) -> bool:
    instances = [snapshot.instances.get(part.instance) for part in task.parts]
    return task.placed and all(item and _QUEUE_IS_SUSPENDED.isdisjoint(item.state) for item in instances)


def _slot_wise_subordinates(engine: GridEngine, snapshot: Snapshot) -> set[str]:
    """In these queue instances, single jobs are suspended while the queue runs."""
    queues = objects.read(engine, QUEUES, snapshot.queues)
    superiors = [f"{name}@*" for name, queue in queues.items() if "(" in queue["subordinate_list"]]
    hosts = engine.cell.host_names(snapshot.hosts)
    return {
        f"{queue}@{hosts.resolve(found['hostname'])}"
        for found in objects.read_instances(engine, superiors)
        for queue in subordinates(found["subordinate_list"])
    }


def _without_mark(task: Task) -> Task:
    """qstat leaves out `r` beside a letter that means suspended or starting."""
    return task._replace(state=task.state.replace("S", "" if set("sTt") & set(task.state) else "r"))
