"""Who is on which host's slots. Load, capacity and overload are the planner's own."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Container, Mapping
from string import ascii_uppercase
from typing import Any, NamedTuple

from ..cluster.model import Run, Task
from ..cluster.names import short
from ..cluster.snapshot import Snapshot
from ..cluster.totals import Totals
from ..errors import PolicyError
from ..preempt import reasons
from ..preempt.ledger import Ledger, reconcile
from ..preempt.policy import PreemptPolicy
from ..preempt.ranks import GUEST, RanksAndCapacities, mismatches
from ..preempt.state import PlanningState

# For a cell with no policy: no task is a guest, and every host past its capacity is overloaded.
NO_ROLES = PreemptPolicy(priority_queues=("*",))

ACTIVE, SUSPENDED, LOGIN = _STATES = ("active", "suspended", "login")  # a login session holds a slot, and is no load
OWNER_ROLE, OTHER_ROLE, GUEST_ROLE = _ROLES = ("owner", "other", "guest")


class Block(NamedTuple):
    """The slots that one user's tasks hold in one queue instance, in one state."""

    state: str
    role: str
    user: str
    queue: str
    selected: bool
    slots: int
    tasks: list[Task]


class HostLine(NamedTuple):
    name: str
    capacity: int | None  # a plain qstat list does not give it
    load_average: float | None
    active: int
    suspended: int
    over: int
    unreachable: bool
    disabled: bool  # every queue instance is
    blocks: list[Block]  # owners first, so that it is guests who stand past the capacity
    running_on: list[str]  # why tasks in state s are drawn as active
    errors: tuple[str, ...] = ()  # its queues that are in state E
    drained: bool = False
    closed: bool = False  # no job can start on it, whatever the cause

    @property
    def free(self) -> int:
        return 0 if self.closed else max(0, (self.capacity or 0) - self.active)

    @property
    def is_wholly_free(self) -> bool:
        """A suspended task still holds its memory."""
        return bool(self.free) and not (self.blocks or self.errors)

    @property
    def stretches(self) -> tuple[int, int, int]:
        """The slots within the capacity, the active ones past it, and those that are no load."""
        inside = self.active if self.capacity is None else self.capacity
        return inside, max(0, self.active - inside), sum(block.slots for block in self.blocks) - self.active

    @property
    def condition(self) -> str:
        """The one thing to know about it."""
        tests = (
            ("unreachable", self.unreachable),
            ("overloaded", self.over),
            ("suspended", self.suspended),
            ("disabled", self.disabled),
            ("idle", not self.blocks),
            ("partial", self.free),
        )
        return next((name for name, holds in tests if holds), "full")

    @property
    def in_trouble(self) -> bool:
        return bool(self.over or self.suspended or self.unreachable or self.errors)


# Each leaves equal hosts in name order.
HOST_ORDERS: dict[str, Callable[[HostLine], Any]] = {
    "name": lambda line: 0,
    "trouble": lambda line: (-line.over, not line.unreachable, not line.errors, -line.suspended),
    "suspended": lambda line: -line.suspended,
    "load": lambda line: -(line.load_average or 0),
    "free": lambda line: -line.free,
}


def has_roles(policy: PreemptPolicy) -> bool:
    return policy.tiers != NO_ROLES.tiers


def check_names(policy: PreemptPolicy, queues: Collection[str], cluster: Snapshot) -> list[str]:
    """Refuses a policy that names what the cell lacks, and returns the warnings. A plain qstat list has no `queues`."""
    errors, warnings = mismatches(policy, queues, cluster.hostgroups) if queues else ([], [])
    if errors:
        raise PolicyError(" ".join(errors))
    return warnings


def role_of(ranks: RanksAndCapacities, queue: str) -> str:
    rank = ranks.rank(queue)
    return OWNER_ROLE if rank > GUEST else GUEST_ROLE if rank == GUEST else OTHER_ROLE


def host_lines(
    cluster: Snapshot,
    policy: PreemptPolicy,
    ledger: Ledger,
    shown: Snapshot | None = None,
    drained: Container[str] = (),
) -> list[HostLine]:
    """The hosts of `shown`, a selection from `cluster`. Tasks outside it keep their slots: those are not free."""
    shown = shown or cluster
    planning = PlanningState(cluster, policy, reconcile(ledger, cluster, cluster.time), cluster.time)
    selected = None if shown is cluster else {task.run for task in shown.tasks}
    return [_line(planning, host, selected, host in drained) for host in sorted(shown.hosts, key=natural)]


def labels_of(lines: list[HostLine]) -> dict[str, str]:
    """Names without their domain, unless that is what tells two apart."""
    distinct = len({short(line.name) for line in lines}) == len(lines)
    return {line.name: line.name.partition(".")[0] if distinct else line.name for line in lines}


def natural(name: str) -> list[Any]:
    """Sorts node2 ahead of node10."""
    return [(len(piece), piece) if at % 2 else piece for at, piece in enumerate(re.split(r"(\d+)", name))]


def letters(totals: Mapping[str, Totals], earlier: Mapping[str, str] | None = None) -> dict[str, str]:
    """A letter for each of the 26 that hold the most slots. They keep the letter they had `earlier`."""
    holders = [name for name, work in totals.items() if work.used_slots]
    largest = sorted(holders, key=lambda name: -totals[name].used_slots)[: len(ascii_uppercase)]
    kept = {name: letter for name, letter in (earlier or {}).items() if name in largest}
    unused = (letter for letter in ascii_uppercase if letter not in kept.values())
    return {name: kept.get(name) or next(unused) for name in largest}


def _line(planning: PlanningState, host: str, selected: Container[Run] | None, drained: bool) -> HostLine:
    snapshot = planning.snapshot
    held: dict[tuple[str, str, str, bool], list[tuple[int, Task]]] = {}
    running_on = {
        task.run: reasons.RUNS_ON.given(job=task.id, why=why)
        for task in snapshot.tasks_on(host)
        if "s" in task.state and not task.suspended_by_queue and (why := planning.guards.runs_on(task))
    }
    for task in snapshot.tasks_on(host):
        stopped = task.suspended and task.run not in running_on
        state = SUSPENDED if stopped else ACTIVE if planning.guards.is_load(task) else LOGIN
        chosen = selected is None or task.run in selected
        for part in task.parts:
            if part.host == host:
                held.setdefault((state, task.user, part.queue, chosen), []).append((part.slots, task))
    blocks = []
    for (state, user, queue, chosen), parts in held.items():
        slots, tasks = zip(*parts)
        blocks.append(Block(state, role_of(planning.ranks, queue), user, queue, chosen, sum(slots), list(tasks)))
    blocks.sort(key=lambda block: (_STATES.index(block.state), _ROLES.index(block.role), block.user, block.queue))
    try:
        capacity = planning.ranks.capacity(host)
    except PolicyError:
        capacity = None
    active = sum(block.slots for block in blocks if block.state == ACTIVE)
    instances = snapshot.instances_on(host)
    unusable = bool(snapshot.instances) and all(set(item.state) & set("dDE") for item in instances)
    return HostLine(
        name=host,
        capacity=capacity,
        load_average=snapshot.hosts[host].load,
        active=active,
        suspended=sum(block.slots for block in blocks if block.state == SUSPENDED),
        over=planning.excess(host) if capacity is not None and active > capacity else 0,
        unreachable=snapshot.unreachable(host),
        disabled=bool(snapshot.instances) and all("d" in item.state.lower() for item in instances),
        blocks=blocks,
        running_on=list(map(str, running_on.values())),
        errors=tuple(item.queue for item in instances if "E" in item.state),
        drained=drained,
        closed=drained or unusable or snapshot.unreachable(host),
    )
