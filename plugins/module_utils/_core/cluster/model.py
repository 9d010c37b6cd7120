"""Jobs, tasks, queue instances and hosts. Times are seconds since the epoch."""

from __future__ import annotations

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

NOTHING: Mapping[Any, Any] = MappingProxyType({})

BATCH = "batch"
LOGIN = "login"  # qlogin, qsh, or qrsh with no command
QRSH = "qrsh"  # qrsh with a command
UNKNOWN = "unknown"  # the qmaster listed the job but would not describe it


def task_id(job: int, index: int) -> str:
    return f"{job}.{index}" if index else str(job)


class Run(NamedTuple):
    """One execution of a task. A requeued task keeps its id but gets a new start."""

    job: int
    number: int
    start: int

    @property
    def id(self) -> str:
        return task_id(self.job, self.number)


class Part(NamedTuple):
    """The slots that a task holds in one queue instance."""

    queue: str
    host: str
    slots: int

    @property
    def instance(self) -> str:
        return f"{self.queue}@{self.host}"


class Task(NamedTuple):
    """A dispatched job or array task, running or suspended. `number` is 0 outside arrays."""

    job: int
    number: int
    start: int
    name: str
    user: str
    state: str
    slots: int
    parts: tuple[Part, ...]

    @property
    def run(self) -> Run:
        return Run(self.job, self.number, self.start)

    @property
    def id(self) -> str:
        return task_id(self.job, self.number)

    @property
    def hosts(self) -> tuple[str, ...]:
        return tuple(sorted({part.host for part in self.parts}))

    @property
    def suspended(self) -> bool:
        return "s" in self.state or self.suspended_by_queue

    @property
    def suspended_by_queue(self) -> bool:
        return "S" in self.state or "T" in self.state

    @property
    def placed(self) -> bool:
        """False when some of its slots are on hosts that were not read."""
        return sum(part.slots for part in self.parts) >= self.slots

    @property
    def spans_hosts(self) -> bool:
        return self.slots > 1 and (len(self.hosts) > 1 or not self.placed)

    def slots_on(self, host: str) -> int:
        return sum(part.slots for part in self.parts if part.host == host)


class RunFacts(NamedTuple):
    """What a listing does not say of a run. gridengine/run_facts.py finds it out."""

    notify: int | None = None  # seconds between a warning signal and the stop; 0 where none is sent
    pty: bool = False
    loose: bool = False  # its parallel environment lacks control_slaves, so its processes elsewhere are unknown
    unreported_tasks: bool = False  # it may have qrsh -inherit tasks that the qmaster has not heard of yet
    cpu: float | None = None  # of a suspended run, as of its hosts' last load reports
    report_time: int = 0  # seconds between those
    time_limit: int | None = None  # one that its queue had when it started, and has no longer


NO_FACTS = RunFacts()
USUAL_NOTIFY = 60


class Pending(NamedTuple):
    """A waiting job, or a range of an array's tasks that wait in one state."""

    job: int
    ranges: str
    tasks: int
    submitted: int
    name: str
    user: str
    state: str
    slots: int

    @property
    def id(self) -> str:
        return f"{self.job}.{self.ranges}" if self.ranges else str(self.job)

    @property
    def eligible(self) -> bool:
        """Neither held, in error, being deleted nor preempted by Univa."""
        return set(self.state) <= set("Rqw")


class Job(NamedTuple):
    """What a job asked for. Only `qstat -j` gives every field; then `described` is true."""

    number: int
    kind: str = BATCH
    requests: Mapping[str, str] = NOTHING
    queues: tuple[str, ...] = ()
    pe: str = ""
    project: str = ""
    priority: int = 0
    override_tickets: int = 0
    described: bool = False
    group: str = ""
    notify: bool = False
    migrates: bool = False
    rerun: bool | None = None  # None leaves it to the queue
    reserve: bool = False
    not_before: int = 0
    max_tasks: int = 0
    advance_reservation: int = 0
    submitted: int = 0
    notes: Mapping[str, str] = NOTHING  # our own context variables; the job's user can edit them
    sub_tasks: bool = False  # it has started some through qrsh -inherit


class QueueInstance(NamedTuple):
    queue: str
    host: str
    slots: int
    used: int
    reserved: int = 0
    state: str = ""
    time_limit: int | None = None  # the smaller of h_rt and s_rt
    suspend_method: bool = False
    rerun: bool = False

    @property
    def name(self) -> str:
        return f"{self.queue}@{self.host}"

    @property
    def free(self) -> int:
        return max(0, self.slots - self.used)

    @property
    def unreachable(self) -> bool:
        return "u" in self.state


class Host(NamedTuple):
    name: str
    processors: int | None = None
    load: float | None = None
    free: Mapping[str, float] = NOTHING  # what is left of each consumable that the host defines
    agent: bool = False  # gridwarden's node agent runs on it
    main_group_only: bool = False  # ENABLE_ADDGRP_KILL=false: a signal reaches only a job's own process group


class Consumable(NamedTuple):
    per_slot: bool
    default: float
    per_host: bool = False  # Open Cluster Scheduler's HOST
    exclusive: bool = False
