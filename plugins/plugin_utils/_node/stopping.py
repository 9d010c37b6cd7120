"""Stop the processes of suspended tasks, and continue exactly those again."""

from __future__ import annotations

import json
import logging
import signal
import time
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from ...module_utils._core.store.files import replace_file
from .processes import Process, ProcessId, pids, read_process, send
from .spool import Shepherd

_PARENT_SECONDS = 0.1  # a parent that waits in vfork, or for a disk, cannot stop yet
log = logging.getLogger(__name__)


class _Member(NamedTuple):
    process: Process
    task: str
    group: int
    ancestors: int


class StoppedProcesses:
    """A process is written to the file at `path` before it is stopped, and leaves it after it is continued."""

    def __init__(self, path: Path) -> None:
        self._path = path
        saved = json.loads(path.read_bytes()) if path.exists() else {}
        self._of_task = {task: [ProcessId(*each) for each in ids] for task, ids in saved.items()}

    def stop(self, tasks: Mapping[Shepherd, str]) -> bool:
        """Returns whether a process was stopped for the first time. It may have started another just before."""
        running = [member for member in _members(tasks) if not member.process.stopped]
        running.sort(key=lambda member: member.ancestors)
        known = {each for ids in self._of_task.values() for each in ids}
        new = [member for member in running if member.process.id not in known]
        for task in {member.task for member in new}:
            ids = [member.process.id for member in new if member.task == task]
            self._of_task.setdefault(task, []).extend(ids)
            log.info("Job %s is suspended: stopping %d of its processes that still ran.", task, len(ids))
        if new:
            self._save()
        # Parents go first: a shell with job control that sees its child stop goes on to its next command.
        processes = {member.process.id.pid: member.process.id for member in running}
        deadline = time.monotonic() + _PARENT_SECONDS
        for member in running:
            if parent := processes.pop(member.process.parent, None):
                _wait_until_stopped(parent, deadline)
            send(member.process.id, signal.SIGSTOP, member.group)
        return bool(new)

    def continue_all(self, but: Collection[str] = ()) -> None:
        for task in self._of_task.keys() - but:
            log.info("Continuing %d processes of job %s.", len(self._of_task[task]), task)
            for each in reversed(self._of_task[task]):  # children first, for the same shells
                send(each, signal.SIGCONT)
        if self._of_task.keys() - but:
            self._of_task = {task: ids for task, ids in self._of_task.items() if task in but}
            self._save()

    def _save(self) -> None:
        if self._of_task:
            replace_file(self._path, [json.dumps(self._of_task).encode()], mode=0o600, durable=False)
        else:
            self._path.unlink(missing_ok=True)


def _members(tasks: Mapping[Shepherd, str]) -> Iterator[_Member]:
    """Grid Engine reuses extra groups, so what an earlier job left behind may carry the same one."""
    groups = frozenset(shepherd.group for shepherd in tasks)
    carriers = {pid: process for pid in pids() if (process := read_process(pid, groups))}
    for shepherd, task in tasks.items():
        if not (found := read_process(shepherd.id.pid)) or found.id != shepherd.id:
            continue  # it has ended, and its group may have gone to another job meanwhile
        group = {pid: each for pid, each in carriers.items() if shepherd.group in each.groups and pid != found.id.pid}
        for process in group.values():
            line = [process]
            while line[-1].parent in group and len(line) <= len(group):
                line.append(group[line[-1].parent])
            if process.uid == shepherd.uid and line[-1].id.start >= shepherd.id.start:
                yield _Member(process, task, shepherd.group, len(line) - 1)


def _wait_until_stopped(target: ProcessId, deadline: float) -> None:
    while time.monotonic() < deadline and (found := read_process(target.pid)) and not found.stopped:
        time.sleep(0.001)
