"""The planner's working picture: which tasks are active, once the moves so far are made."""

from __future__ import annotations

from typing import NamedTuple

from ..cluster.model import Run, Task
from ..cluster.snapshot import Snapshot
from .guards import Guards
from .layout import GUEST, Layout
from .ledger import Claim, Ledger
from .plan import REQUEUE, RESUME, SUSPEND, Action
from .policy import PreemptPolicy

_OWNERS_NAMED = 5


class Seat(NamedTuple):
    """A task that counts as load, as seen from one of its hosts."""

    task: Task
    run: Run
    slots: int
    rank: int


class _Active(NamedTuple):
    seats: list[Seat]
    load: int
    top_rank: int


class Board:
    def __init__(self, snapshot: Snapshot, policy: PreemptPolicy, ledger: Ledger, now: int) -> None:
        self.snapshot, self.policy, self.ledger, self.now = snapshot, policy, ledger, now
        self.layout = Layout(policy, snapshot)
        self.guards = Guards(snapshot, policy, ledger, now)
        self.frozen: dict[Run, Task] = {run: task for run in ledger.suspensions if (task := snapshot.task(run))}
        self.moves: dict[Run, Action] = {}
        self.claims: list[Claim] = []
        self._seats: dict[str, list[Seat]] = {}
        self._active: dict[str, _Active] = {}

    def owned_hosts(self) -> list[str]:
        """Those with a task in a priority queue, in name order."""
        places = {part for task in self.snapshot.tasks for part in task.parts}
        return sorted({host for queue, host, _slots in places if self.layout.rank(queue) > GUEST})

    def seats(self, host: str) -> list[Seat]:
        if host not in self._seats:
            self._seats[host] = [
                self._seat(task, host) for task in self.snapshot.tasks_on(host) if self.guards.is_load(task)
            ]
        return self._seats[host]

    def active(self, host: str) -> list[Seat]:
        return (self._active.get(host) or self._count_active(host)).seats

    def load(self, host: str) -> int:
        return (self._active.get(host) or self._count_active(host)).load

    def top_rank(self, host: str) -> int:
        return (self._active.get(host) or self._count_active(host)).top_rank

    def excess(self, host: str) -> int:
        """Rule 1: only a host with an active owner can be overloaded."""
        return max(0, self.load(host) - self.layout.capacity(host)) if self.top_rank(host) > GUEST else 0

    def owners(self, host: str) -> list[Task]:
        top = self.top_rank(host)
        return [seat.task for seat in self.active(host) if seat.rank == top > GUEST]

    def owner_ids(self, host: str) -> tuple[str, ...]:
        newest = sorted(self.owners(host), key=age, reverse=True)
        return tuple(task.id for task in newest[:_OWNERS_NAMED])

    def below(self, host: str, rank: int) -> list[Seat]:
        """The active tasks that `rank` preempts, in the order in which they are taken."""
        seats = [seat for seat in self.active(host) if GUEST <= self.layout.standing(seat.task) < rank]
        return sorted(seats, key=lambda seat: age(seat.task), reverse=self.policy.victim_order == "newest")

    def overloaded_since(self, host: str) -> int:
        """The first sight of an overload dates it from the arrival that completed it."""
        known = self.ledger.overloads.get(host)
        starts = (seat.task.start for seat in self.seats(host) if not seat.task.suspended)
        return min(self.now, known.since if known else max(starts, default=self.now))

    def is_requeued(self, run: Run) -> bool:
        return run in self.moves and self.moves[run].kind == REQUEUE

    def freeze(self, task: Task, reason: str, owners: tuple[str, ...]) -> None:
        self.frozen[task.run] = task
        self._move(
            task.run,
            Action(SUSPEND, reason, task, owners=owners, time_limit=self.guards.time_limit(task)),
            cancels=RESUME,
        )

    def thaw(self, task: Task, reason: str) -> None:
        del self.frozen[task.run]
        self._move(task.run, Action(RESUME, reason, task), cancels=SUSPEND)

    def requeue(self, task: Task, reason: str, owners: tuple[str, ...]) -> None:
        self.frozen.pop(task.run, None)
        self._move(task.run, Action(REQUEUE, reason, task, owners=owners), cancels="")

    def _move(self, run: Run, action: Action, cancels: str) -> None:
        if run in self.moves and self.moves[run].kind == cancels:
            del self.moves[run]
        else:
            self.moves[run] = action
        for host in action.hosts:
            self._active.pop(host, None)

    def _seat(self, task: Task, host: str) -> Seat:
        if len(task.parts) == 1:  # nearly every task
            queue, _host, slots = task.parts[0]
            return Seat(task, task.run, slots, self.layout.rank(queue))
        return Seat(task, task.run, task.slots_on(host), self.layout.rank_on(task, host))

    def _count_active(self, host: str) -> _Active:
        seats, load, top = [], 0, GUEST
        for seat in self.seats(host):
            task, run, slots, rank = seat
            if run in self.moves:
                active = self.moves[run].kind == RESUME and not task.suspended_by_queue
            else:
                active = not task.suspended
            if active:
                seats.append(seat)
                load += slots
                top = rank if rank > top else top
        self._active[host] = _Active(seats, load, top)
        return self._active[host]


def age(task: Task) -> tuple[int, int, int]:
    """Sorts oldest first."""
    return task.start, task.job, task.number
