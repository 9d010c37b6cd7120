"""Rule 8: read again, to learn what actions did."""

from __future__ import annotations

from collections.abc import Sequence

from ..cluster.actions import (
    CLEAR_ERROR,
    DELETE,
    DISABLE,
    HOLD,
    ORDER,
    RELEASE,
    REQUEUE,
    RESERVE,
    RESUME,
    SUSPEND,
    UNORDER,
    Action,
)
from ..cluster.owned import QUOTA
from ..cluster.snapshot import Snapshot
from . import reader
from .client import GridEngine
from .details import read_details
from .owned_objects import read_objects, read_quota_set

Effects = dict[Action, "bool | None"]  # None where the job or the queue instance has gone of itself


def effects(engine: GridEngine, actions: Sequence[Action]) -> Effects:
    on_hosts = [action for action in actions if action.hosts and not action.change]
    on_jobs = [action for action in actions if action.job]
    items = {action.change.item for action in actions if action.change}
    if len(items) <= 1 and all(item.kind == QUOTA for item in items):  # the shield, which an owner may be waiting for
        config = {item: read_quota_set(engine, item.name) for item in items}
    else:
        config = read_objects(engine)
    return {
        **(_on_hosts(engine, on_hosts) if on_hosts else {}),
        **(_on_jobs(engine, on_jobs) if on_jobs else {}),
        **{action: config.get(action.change.item, "") == action.change.after for action in actions if action.change},
    }


def _on_hosts(engine: GridEngine, actions: Sequence[Action]) -> Effects:
    """The users' own lists are enough if they show every task as intended. Only a full read shows that one is gone."""
    hosts = {host for action in actions for host in action.hosts}
    if all(action.kind in (SUSPEND, RESUME) for action in actions):
        seen = reader.list_tasks_of_users(engine, {action.task.user for action in actions if action.task}, hosts)
        if all(_effect_in(seen, action) for action in actions):
            return dict.fromkeys(actions, True)
    seen = reader.with_tasks(engine, reader.read_snapshot(engine, reader.ReadScope(), 0), hosts)
    return {action: _effect_in(seen, action) for action in actions}


def _effect_in(seen: Snapshot, action: Action) -> bool | None:
    if not action.task:
        instance = seen.instances.get(action.instance)
        letter = "E" if action.kind == CLEAR_ERROR else "d"
        return None if instance is None else (letter in instance.state) == (action.kind == DISABLE)
    task = seen.task(action.task.run)
    if action.kind == REQUEUE:
        return task is None
    return None if task is None else ("s" in task.state) == (action.kind == SUSPEND)


def _on_jobs(engine: GridEngine, actions: Sequence[Action]) -> Effects:
    held: set[int] = set()
    if any(action.kind in (HOLD, RELEASE) for action in actions):
        listing = reader.collect(reader.start_qstat(engine, "ho"))
        held = {row.job for row in listing.pending} | {task.job for task in listing.tasks.values()}
    plain = {action for action in actions if action.kind == RELEASE or (action.kind == HOLD and action.job in held)}
    jobs = read_details(engine, (action.job for action in actions if action not in plain))

    def effect(action: Action) -> bool | None:
        if action in plain:
            return (action.job in held) == (action.kind == HOLD)
        job = jobs.get(action.job)
        if job is None:
            return True if action.kind == DELETE else None
        if action.kind in (ORDER, UNORDER):
            return job.override_tickets == action.tickets
        return action.kind not in (HOLD, DELETE) and job.reserve == (action.kind == RESERVE)

    return {action: effect(action) for action in actions}
