"""Each user's suspended tasks, and why they are suspended now, in words for that user. Pure."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from typing import Any

from ..cluster.actions import RESUME
from ..cluster.model import Run, Task
from ..cluster.reasons import Reason
from ..cluster.snapshot import grouped
from ..preempt.plan import Plan
from ..preempt.ranks import GUEST
from ..preempt.state import PlanningState
from .slotmap import has_roles, natural

_MAKES_ROOM = Reason("makes_room", "Makes room for {owners}.")
_FOR_AN_OWNER = Reason("for_an_owner", "Suspended to make room for an owner of the host.")
_DUE = Reason("due", "Is due to resume.")
_NO_OWNER = Reason("no_owner", "No owner's job needs its slots any more, but it has not been resumed yet.")
_RUNS_ON = Reason("runs_on", "{why} It is not known to have stopped: {cause}.")
_WITH_QUEUE = Reason("with_queue", "Grid Engine has suspended its queue on this host, and resumes it with the queue.")
_BY_LOAD = Reason("by_load", "Grid Engine suspended it because the host is too busy, and resumes it when that passes.")
_BY_HAND = Reason("by_hand", "Its user or an administrator suspended it. It stays so until one of them runs qmod -usj.")
_NOT_KNOWN = Reason("not_known", "This report could not find out who suspended it.")


def suspended_by_user(
    state: PlanningState, plan: Plan, ours: Mapping[Run, int] | None, labels: Mapping[str, str]
) -> list[dict[str, Any]]:
    """`ours` gives when gridwarden suspended each task. It is None if there were no records to read."""
    due = {action.task.run for action in plan.actions if action.task and action.kind == RESUME}

    @cache
    def displaced(hosts: tuple[str, ...], rank: int) -> Reason:
        """By the owners that are there now. The one that the ledger names may have ended long ago."""
        if not has_roles(state.policy):
            return _FOR_AN_OWNER
        owners = dict.fromkeys(state.displacers(host) for host in hosts if state.top_rank(host) > max(rank, GUEST))
        return _MAKES_ROOM.given(owners=tuple(owners)) if owners else _NO_OWNER

    def why(task: Task) -> Reason:
        if ours and task.run in ours:
            reason = _DUE if task.run in due else displaced(task.hosts, state.ranks.victim_rank(task))
        elif task.suspended_by_queue:
            reason = _WITH_QUEUE if "S" in task.state else _BY_LOAD
        else:
            reason = _NOT_KNOWN if ours is None else _BY_HAND
        cause = None if task.suspended_by_queue else state.guards.runs_on(task)
        return _RUNS_ON.given(why=reason, cause=cause) if cause else reason

    def row(task: Task) -> list[Any]:
        since = (ours or {}).get(task.run)
        return [task.id, task.name, task.slots, None if since is None else max(0, state.now - since)]

    suspended = sorted((task for task in state.snapshot.tasks if task.suspended), key=lambda task: task.run)
    by_user = grouped(suspended, lambda task: task.user)
    return [
        {
            "user": user,
            "tasks": len(by_user[user]),
            "places": [
                {
                    "hosts": [labels.get(host, host) for host in hosts],
                    "why": str(reason),
                    "tasks": list(map(row, tasks)),
                }
                for (hosts, reason), tasks in grouped(by_user[user], lambda task: (task.hosts, why(task))).items()
            ],
        }
        for user in sorted(by_user, key=lambda user: natural(user.lower()))
    ]
