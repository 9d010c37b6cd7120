"""The cluster at one moment. Each index is built when it is first asked for."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

from .actions import Item
from .model import BATCH, LOGIN, Consumable, Host, Job, Pending, QueueInstance, Run, RunFacts, Task
from .rules import Rules

Key = TypeVar("Key")
Value = TypeVar("Value")

_LOGIN_NAMES = frozenset({"QLOGIN", "QRLOGIN", "INTERACTIVE"})


def kind_by_name(name: str) -> str:
    """A guess, for files that lack job types: Grid Engine gives login sessions these names."""
    return LOGIN if name in _LOGIN_NAMES else BATCH


def grouped(items: Iterable[Value], key: Callable[[Value], Key]) -> dict[Key, list[Value]]:
    groups: dict[Key, list[Value]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


@dataclass(frozen=True)
class Snapshot:
    time: int
    tasks: Sequence[Task] = ()
    pending: Sequence[Pending] = ()
    instances: Mapping[str, QueueInstance] = field(default_factory=dict)
    hosts: Mapping[str, Host] = field(default_factory=dict)
    jobs: Mapping[int, Job] = field(default_factory=dict)
    hostgroups: Mapping[str, frozenset[str]] = field(default_factory=dict)
    consumables: Mapping[str, Consumable] = field(default_factory=dict)
    rules: Rules = field(default_factory=Rules)
    # By pending job, the instances that the qmaster refuses it only for a shortage. None where nobody could ask.
    requeue_targets: Mapping[int, tuple[str, ...]] | None = None
    # A pass reads the tasks of only the hosts that can need action. None means every host.
    examined: frozenset[str] | None = None
    remembered: frozenset[str] = frozenset()  # examined hosts whose facts come from an earlier read
    runs: Mapping[Run, RunFacts] = field(default_factory=dict)
    whole_cell: Snapshot | None = None  # beside a few examined hosts, where pending owners are to be judged
    our_objects: Mapping[Item, str] | None = None  # the text of those that were read; empty if one is gone
    filtered: bool = False  # some of its hosts' tasks were left out, so nothing can be planned from it

    def job(self, number: int) -> Job:
        known = self.jobs.get(number)
        if known:
            return known
        rows = self.tasks_of(number) or self.pending_of(number)
        if not rows:
            raise KeyError(number)
        return Job(number, kind_by_name(rows[0].name))

    def task(self, run: Run) -> Task | None:
        return self._by_run.get(run)

    def tasks_of(self, job: int) -> Sequence[Task]:
        return self._by_job.get(job, ())

    def pending_of(self, job: int) -> Sequence[Pending]:
        return self._pending_by_job.get(job, ())

    def tasks_on(self, host: str) -> Sequence[Task]:
        return self._by_host.get(host, ())

    def instances_on(self, host: str) -> Sequence[QueueInstance]:
        return self._instances_by_host.get(host, ())

    def unreachable(self, host: str) -> bool:
        return any(instance.unreachable for instance in self.instances_on(host))

    def has_examined(self, host: str) -> bool:
        """A host that has left the cluster is known to be empty."""
        return self.examined is None or host in self.examined or host not in self.hosts

    def default_capacity(self, host: str) -> int | None:
        """The smaller of the processor count and the largest queue instance; None if neither is known."""
        largest = max((instance.slots for instance in self.instances_on(host)), default=None)
        processors = self.hosts[host].processors if host in self.hosts else None
        return min((size for size in (largest, processors) if size), default=largest)

    @cached_property
    def queues(self) -> frozenset[str]:
        return frozenset(instance.queue for instance in self.instances.values())

    @cached_property
    def job_numbers(self) -> frozenset[int]:
        return frozenset(self._by_job.keys() | self._pending_by_job.keys())

    @cached_property
    def _by_run(self) -> dict[Run, Task]:
        return {task.run: task for task in self.tasks}

    @cached_property
    def _by_job(self) -> dict[int, list[Task]]:
        return grouped(self.tasks, lambda task: task.job)

    @cached_property
    def _pending_by_job(self) -> dict[int, list[Pending]]:
        return grouped(self.pending, lambda row: row.job)

    @cached_property
    def _instances_by_host(self) -> dict[str, list[QueueInstance]]:
        return grouped(self.instances.values(), lambda instance: instance.host)

    @cached_property
    def _by_host(self) -> dict[str, list[Task]]:
        index: dict[str, list[Task]] = {}
        for task in self.tasks:
            for host in task.hosts if len(task.parts) > 1 else (task.parts[0].host,):
                index.setdefault(host, []).append(task)
        return index
