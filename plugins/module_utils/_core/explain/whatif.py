"""Run the real planner again, at a later time or with an owner gone."""

from __future__ import annotations

from dataclasses import replace

from ..cluster.actions import RESUME, Action
from ..cluster.model import Task
from ..cluster.snapshot import Snapshot
from ..preempt import planner
from ..preempt.ledger import Ledger
from ..preempt.plan import Plan
from ..preempt.policy import PreemptPolicy

_HORIZON = 2**26  # two years


def action_on(plan: Plan, task: Task) -> Action | None:
    return next((action for action in plan.actions if action.task and action.task.run == task.run), None)


class WhatIf:
    """About one task, on its own hosts."""

    def __init__(self, task: Task, snapshot: Snapshot, policy: PreemptPolicy, ledger: Ledger) -> None:
        neighbours = {other for host in task.hosts for other in snapshot.tasks_on(host)}
        runs = {run: facts._replace(cpu=None) for run, facts in snapshot.runs.items()}  # a reading is only of its time
        self._task, self._ledger, self._now = task, ledger, snapshot.time
        self._snapshot = replace(snapshot, tasks=sorted(neighbours), pending=(), runs=runs)
        self._policy = replace(policy, brake_share=None)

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
