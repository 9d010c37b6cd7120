"""Which tasks are active on each host, once the actions planned so far are done."""

from __future__ import annotations

from typing import NamedTuple

from ..cluster.actions import REQUEUE, RESUME, SUSPEND, Action
from ..cluster.model import Run, Task
from ..cluster.reasons import Reason
from ..cluster.snapshot import Snapshot
from . import reasons
from .guards import Guards
from .ledger import Claim, Ledger
from .policy import PreemptPolicy
from .ranks import GUEST, RanksAndCapacities

_OWNERS_NAMED = 5


class TaskOnHost(NamedTuple):
    """A task that counts as load, as seen from one of its hosts."""

    task: Task
    run: Run
    slots: int
    rank: int


class _Active(NamedTuple):
    tasks: list[TaskOnHost]
    load: int
    top_rank: int


class PlanningState:
    def __init__(self, snapshot: Snapshot, policy: PreemptPolicy, ledger: Ledger, now: int) -> None:
        self.snapshot, self.policy, self.ledger, self.now = snapshot, policy, ledger, now
        self.ranks = RanksAndCapacities(policy, snapshot)
        self.guards = Guards(snapshot, policy, ledger, now)
        self.suspended: dict[Run, Task] = {run: task for run in ledger.suspensions if (task := snapshot.task(run))}
        self.moves: dict[Run, Action] = {}
        self.claims: list[Claim] = []
        self._tasks_on: dict[str, list[TaskOnHost]] = {}
        self._active: dict[str, _Active] = {}

    def owned_hosts(self) -> list[str]:
        """Those with a task in a priority queue, in name order."""
        places = {part for task in self.snapshot.tasks for part in task.parts}
        return sorted({host for queue, host, _slots in places if self.ranks.rank(queue) > GUEST})

    def tasks_on(self, host: str) -> list[TaskOnHost]:
        if host not in self._tasks_on:
            self._tasks_on[host] = [
                self._on_host(task, host) for task in self.snapshot.tasks_on(host) if self.guards.is_load(task)
            ]
        return self._tasks_on[host]

    def active(self, host: str) -> list[TaskOnHost]:
        return (self._active.get(host) or self._count_active(host)).tasks

    def load(self, host: str) -> int:
        return (self._active.get(host) or self._count_active(host)).load

    def top_rank(self, host: str) -> int:
        return (self._active.get(host) or self._count_active(host)).top_rank

    def excess(self, host: str) -> int:
        """Rule 1: only a host with an active owner can be overloaded."""
        return max(0, self.load(host) - self.ranks.capacity(host)) if self.top_rank(host) > GUEST else 0

    def owners(self, host: str) -> list[Task]:
        """Those of the highest rank on the host, newest first."""
        top = self.top_rank(host)
        return sorted((here.task for here in self.active(host) if here.rank == top > GUEST), key=age, reverse=True)

    def owner_ids(self, host: str) -> tuple[str, ...]:
        return tuple(task.id for task in self.owners(host)[:_OWNERS_NAMED])

    def displacers(self, host: str) -> Reason:
        newest, *more = self.owners(host)
        return reasons.OWNERS.given(newest=named(newest), more=len(more)) if more else named(newest)

    def below(self, host: str, rank: int) -> list[TaskOnHost]:
        """The active tasks that `rank` preempts, in the order in which they are taken."""
        lower = (here for here in self.active(host) if GUEST <= self.ranks.victim_rank(here.task) < rank)
        guests = [here for here in lower if not here.task.suspended or here.run in self.ledger.suspensions]
        return sorted(guests, key=lambda here: age(here.task), reverse=self.policy.victim_order == "newest")

    def running_on(self, host: str) -> list[TaskOnHost]:
        """The tasks that are in state s, and count as active all the same."""
        return [
            here
            for here in self.active(host)
            if here.run in self.suspended or (here.task.suspended and here.run not in self.moves)
        ]

    def overloaded_since(self, host: str) -> int:
        """The first sight of an overload dates it from the start or the resume that completed it."""
        known = self.ledger.overloads.get(host)
        arrivals = map(self._active_since, self.active(host))
        return min(self.now, known.since if known else max(arrivals, default=self.now))

    def is_requeued(self, run: Run) -> bool:
        return run in self.moves and self.moves[run].kind == REQUEUE

    def suspend(self, task: Task, reason: Reason, owners: tuple[str, ...]) -> None:
        self.suspended[task.run] = task
        self._move(
            task.run,
            Action(SUSPEND, reason, task, owners=owners, time_limit=self.guards.terms(task).time_limit),
            cancels=RESUME,
        )

    def resume(self, task: Task, reason: Reason) -> None:
        del self.suspended[task.run]
        self._move(task.run, Action(RESUME, reason, task), cancels=SUSPEND)

    def requeue(self, task: Task, reason: Reason, owners: tuple[str, ...], fallback: Action | None = None) -> None:
        self.suspended.pop(task.run, None)
        self._move(task.run, Action(REQUEUE, reason, task, owners=owners, fallback=fallback), cancels="")

    def _move(self, run: Run, action: Action, cancels: str) -> None:
        if run in self.moves and self.moves[run].kind == cancels:
            del self.moves[run]
        else:
            self.moves[run] = action
        for host in action.hosts:
            self._active.pop(host, None)

    def _active_since(self, here: TaskOnHost) -> int:
        if here.run in self.moves and self.moves[here.run].kind == RESUME and not self.guards.runs_on(here.task):
            return self.now
        entry, tally = self.ledger.suspensions.get(here.run), self.ledger.tallies.get(here.run)
        return entry.since if entry else max(here.task.start, tally.resumed_at if tally else 0)

    def _on_host(self, task: Task, host: str) -> TaskOnHost:
        if len(task.parts) == 1:  # nearly every task
            queue, _host, slots = task.parts[0]
            return TaskOnHost(task, task.run, slots, self.ranks.rank(queue))
        return TaskOnHost(task, task.run, task.slots_on(host), self.ranks.rank_on(task, host))

    def _count_active(self, host: str) -> _Active:
        tasks, load, top = [], 0, GUEST
        for here in self.tasks_on(host):
            task, run, slots, rank = here
            kind = self.moves[run].kind if run in self.moves else SUSPEND if "s" in task.state else RESUME
            stopped = kind == REQUEUE or task.suspended_by_queue or (kind == SUSPEND and not self.guards.runs_on(task))
            if not stopped:
                tasks.append(here)
                load += slots
                top = rank if rank > top else top
        self._active[host] = _Active(tasks, load, top)
        return self._active[host]


def named(task: Task) -> Reason:
    return reasons.OWNER.given(job=task.id, user=task.user, queue=task.parts[0].queue)


def age(task: Task) -> tuple[int, int, int]:
    """Sorts oldest first."""
    return task.start, task.job, task.number
