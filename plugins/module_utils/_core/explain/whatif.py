"""Put questions to the real planner and its guards: with another time, another option, or an owner gone."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from ..cluster.model import Task
from ..cluster.snapshot import Snapshot
from ..preempt import planner
from ..preempt.guards import Guards
from ..preempt.ledger import Ledger
from ..preempt.plan import RESUME, Action, Plan
from ..preempt.policy import PreemptPolicy

_HORIZON = 2**26  # two years
# The value of each option that holds a task back least. The guards say which of them matter.
_LOOSEST: dict[str, Any] = {
    "suspend_notify_jobs": True,
    "suspend_migrating_jobs": True,
    "suspend_with_queue_method": True,
    "suspend_multi_host_jobs": True,
    "exempt_users": (),
    "exempt_projects": (),
    "h_rt_final_share": 0.0,
    "h_rt_frozen_share": 1.0,
    "min_run_time": 0,
    "max_suspensions": None,
    "max_frozen_time": None,
}


class Obstacle(NamedTuple):
    reason: str
    option: str | None  # None where no option lifts it


def action_on(plan: Plan, task: Task) -> Action | None:
    return next((action for action in plan.actions if action.task and action.task.run == task.run), None)


class WhatIf:
    """About one task, on its own hosts."""

    def __init__(self, task: Task, snapshot: Snapshot, policy: PreemptPolicy, ledger: Ledger) -> None:
        neighbours = {other for host in task.hosts for other in snapshot.tasks_on(host)}
        self._task, self._ledger, self._now = task, ledger, snapshot.time
        self._snapshot = replace(snapshot, tasks=sorted(neighbours), pending=())
        self._policy = replace(policy, brake_share=None)

    def obstacles(self, ask: Callable[[Guards, Task], str | None]) -> Iterator[Obstacle]:
        """Guards give only their first reason. Lifting it shows the next."""

        def reason_under(policy: PreemptPolicy) -> str | None:
            return ask(Guards(self._snapshot, policy, self._ledger, self._now), self._task)

        policy = self._policy
        while reason := reason_under(policy):
            trials = ((name, replace(policy, **{name: value})) for name, value in _LOOSEST.items())
            option, policy = next((trial for trial in trials if reason_under(trial[1]) != reason), (None, policy))
            yield Obstacle(reason, option)
            if not option:
                return

    def resumes_without(self, owner: Task) -> bool:
        snapshot = replace(self._snapshot, tasks=[task for task in self._snapshot.tasks if task != owner])
        plan = planner.plan(snapshot, replace(self._policy, resume_delay=0), self._ledger, self._now)
        action = action_on(plan, self._task)
        return action is not None and action.kind == RESUME

    def forecast(self) -> tuple[int, Action] | None:
        """The first thing that is done to the task if no job starts or ends, and when."""
        nothing, later = 0, 1
        while not (found := self._action_after(later)):
            if later > _HORIZON:
                return None
            nothing, later = later, 2 * later
        while later - nothing > 1:
            middle = (nothing + later) // 2
            action = self._action_after(middle)
            nothing, later, found = (nothing, middle, action) if action else (middle, later, found)
        return self._now + later, found

    def _action_after(self, seconds: int) -> Action | None:
        return action_on(planner.plan(self._snapshot, self._policy, self._ledger, self._now + seconds), self._task)
