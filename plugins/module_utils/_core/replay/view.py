"""What the planner sees of a host in a replay. It sees the same tasks many times over, so nothing is derived twice."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from ..cluster.model import NOTHING, Job, Part, QueueInstance, Run, Task
from ..cluster.snapshot import Snapshot


class _Task(Task):
    """A task that keeps what is asked of it most."""

    run: Run = None  # type: ignore[assignment]
    hosts: tuple[str, ...] = ()
    spans_hosts = suspended = False
    _make = Task._make  # type: ignore[assignment]  # a changed copy is a plain task


class RunOnHost:
    """One run on one host. Of a task that spans hosts, only the `slots` on this one."""

    def __init__(
        self,
        host: str,
        start: int,
        job: int,
        number: int,
        end: int,
        queue: str,
        user: str,
        project: str,
        kind: str,
        time_limit: int | None,
        in_reservation: bool,
        all_slots: int,
        slots: int,
    ) -> None:
        self.run, self.end, self.slots, self.all_slots = Run(job, number, start), end, slots, all_slots
        self.host, self.queue, self.user, self.project = host, queue, user, project
        self.kind, self.time_limit, self.in_reservation = kind, time_limit, in_reservation

    @cached_property
    def job(self) -> Job:
        requests = {"h_rt": str(self.time_limit)} if self.time_limit else NOTHING
        return Job(
            self.run.job,
            self.kind,
            requests,
            project=self.project,
            described=True,
            advance_reservation=self.in_reservation,
        )

    @cached_property
    def running(self) -> Task:
        return self._task("r")

    @cached_property
    def suspended(self) -> Task:
        return self._task("s")

    def _task(self, state: str) -> Task:
        task = _Task(*self.run, "", self.user, state, self.all_slots, (Part(self.queue, self.host, self.slots),))
        task.run, task.hosts = self.run, (self.host,)
        task.spans_hosts, task.suspended = self.slots < self.all_slots, state == "s"
        return task


class HostView(Snapshot):
    """A snapshot of one reachable host, which needs none of a cluster's indexes."""

    def __init__(self, now: int, tasks: dict[Run, Task], jobs: dict[int, Job], instances: dict[str, QueueInstance]):
        super().__init__(now, list(tasks.values()), instances=instances, jobs=jobs)
        self._tasks = tasks

    def task(self, run: Run) -> Task | None:
        return self._tasks.get(run)

    def tasks_on(self, host: str) -> Sequence[Task]:
        return self.tasks

    def instances_on(self, host: str) -> Sequence[QueueInstance]:
        return list(self.instances.values())

    def unreachable(self, host: str) -> bool:
        return False
