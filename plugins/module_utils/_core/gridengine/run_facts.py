"""Find out what a suspension would do to each run, and whether the suspended ones have stopped.

A run keeps the NOTIFY_SUSP, the notify time and the wall-clock limit that it started with, and the qmaster knows none
of them. The first two are in the run's own folder under execd's spool. Where this host cannot see that folder, a run
is known to get no signal only if it started well after a pass first saw such a setting. It is taken to have any limit
that its queue has had since it started.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from ..cluster.model import NO_FACTS, NOTHING, USUAL_NOTIFY, Job, Run, RunFacts, Task, task_id
from ..cluster.names import HostNames, matches
from ..cluster.objects import (
    GLOBAL,
    HOST_CONFIGS,
    PARALLEL_ENVIRONMENTS,
    QUEUES,
    Attributes,
    is_set,
    params,
    split_overrides,
)
from ..cluster.snapshot import Snapshot
from ..cluster.units import amount_or_none, time_limit
from . import objects, reader
from .client import GridEngine
from .document import chunked, listed_elements, parse, reading, text_of
from .watcher import MAX_AGE

AGENT = "gridwarden_agent"
_SURVEY_EVERY = 60
_SAMPLE_EVERY = 3  # agents and processor times change only with a load report
_LONGEST_SAMPLE_GAP = 30
QUICK_REPORT_TIME = 1
_USUAL_REPORT_TIME = 40
_ADDGRP_KILL = "ENABLE_ADDGRP_KILL"
_NOTIFY_SUSP_NONE = "2"  # as notify_susp_type
_MAX_CONFIG_BYTES = 2**16
_SPOOLED = re.compile(r"\n(notify|notify_susp_type|pty)=(\d+)(?=\n)")


class _HostSettings(NamedTuple):
    read_at: int
    spool: str
    report_time: int
    silent: bool  # NOTIFY_SUSP=none
    main_group_only: bool


class QueueLimit(NamedTuple):
    """An h_rt or s_rt that a queue has on some host or, before `until`, had."""

    queue: str
    seconds: int
    until: int | None = None


class History(NamedTuple):
    silent_since: Mapping[str, int] = NOTHING  # since when each host, or queue as `name@`, has sent no -notify signal
    limits: tuple[QueueLimit, ...] = ()


class RunInspector:
    """`recall` gives what an earlier `survey` returned."""

    def __init__(self, engine: GridEngine, recall: Callable[[], History]) -> None:
        self._engine, self._recall = engine, recall
        self._hosts: dict[str, _HostSettings] = {}
        self._notify_times: dict[str, int] = {}  # of each queue: the longest on any host
        self._limits: set[QueueLimit] = set()
        self._control_slaves: dict[str, bool] = {}  # of each parallel environment
        self._spooled: dict[Run, RunFacts] = {}
        self._agents: frozenset[str] = frozenset()
        self._cpu: dict[str, float] = {}
        self._done_at: dict[str, int] = {}

    def agents(self, snapshot: Snapshot, urgent: bool = False) -> frozenset[str]:
        """The hosts that have a live node agent."""
        if not urgent and self._is_due("agents", snapshot.time, _SAMPLE_EVERY):
            names = self._engine.cell.host_names(snapshot.hosts)
            self._agents = frozenset(map(names.resolve, hosts_with_agent(self._engine)))
            self._done_at["agents"] = snapshot.time
        return self._agents

    def with_facts(self, snapshot: Snapshot, urgent: bool = False) -> Snapshot:
        """While an owner waits, no command is run, unless a -notify task's safety depends on it."""
        if not snapshot.tasks:
            return snapshot
        notifying = _tasks_of(snapshot, lambda job: job.notify)
        suspended = [] if urgent else [task for task in snapshot.tasks if "s" in task.state]
        cpu = self._processor_times(snapshot) if suspended else {}
        every_task = snapshot.examined is not None  # of a few hosts, but not of a whole cell
        self._read_spool(snapshot, snapshot.tasks if every_task else [*notifying, *suspended])
        runs = {**self._spooled, **self._from_history(snapshot, [t for t in notifying if t.run not in self._spooled])}
        for run, seconds in self._former_limits(snapshot, urgent).items():
            runs[run] = runs.get(run, NO_FACTS)._replace(time_limit=seconds)
        agents = self.agents(snapshot, urgent)
        for task in suspended:
            facts = runs.get(task.run, NO_FACTS)
            runs[task.run] = facts._replace(cpu=cpu.get(task.id), report_time=self._report_time(task))
        hosts = dict(snapshot.hosts)
        for name in {part.host for task in snapshot.tasks for part in task.parts} & hosts.keys():
            main_group_only = name in self._hosts and self._hosts[name].main_group_only
            hosts[name] = hosts[name]._replace(agent=name in agents, main_group_only=main_group_only)
        return self.with_integration(replace(snapshot, runs=runs, hosts=hosts), urgent)

    def with_integration(self, snapshot: Snapshot, urgent: bool = False) -> Snapshot:
        """Add what each parallel task's environment implies about its qrsh -inherit tasks."""
        parallel = _tasks_of(snapshot, lambda job: bool(job.pe))
        if parallel and not urgent:
            self._read_environments(snapshot)
        found = {task.run: self._integration(snapshot, task) for task in parallel}
        return replace(snapshot, runs={**snapshot.runs, **found})

    def survey(self, snapshot: Snapshot) -> History | None:
        """None if it is not due."""
        if not self._is_due("survey", snapshot.time, _SURVEY_EVERY):
            return None
        self._read_hosts(snapshot, snapshot.hosts)
        self._read_queues(snapshot)
        self._read_environments(snapshot)
        self.agents(snapshot)
        self._spooled = {run: facts for run, facts in self._spooled.items() if snapshot.task(run)}
        self._done_at["survey"], earlier = snapshot.time, self._recall()
        since = {name: earlier.silent_since.get(name, snapshot.time) for name in sorted(self._silent(snapshot))}
        return History(since, (*sorted(self._limits), *self._lifted(earlier, snapshot.time)))

    def _lifted(self, history: History, now: int) -> list[QueueLimit]:
        """The limits that queues no longer have, and that a run may still be under."""
        gone = (each._replace(until=each.until or now) for each in history.limits if each not in self._limits)
        return [each for each in gone if now <= (each.until or now) + each.seconds]

    def _former_limits(self, snapshot: Snapshot, urgent: bool) -> dict[Run, int]:
        history, now = self._recall(), snapshot.time
        if history.limits and not urgent and self._is_due("queues", now, _SURVEY_EVERY):
            self._read_queues(snapshot)
        return {
            task.run: limit.seconds
            for limit in sorted(self._lifted(history, now), key=lambda each: -each.seconds)
            for task in snapshot.tasks
            if now - limit.seconds <= task.start <= (limit.until or now)
            if any(part.queue == limit.queue for part in task.parts)
        }

    def _is_due(self, work: str, now: int, every: int) -> bool:
        return work not in self._done_at or not 0 <= now - self._done_at[work] < every

    def _processor_times(self, snapshot: Snapshot) -> Mapping[str, float]:
        """By task id, since some dialects give no start time under -ext."""
        may_have_new_owner = snapshot.remembered != snapshot.examined
        if may_have_new_owner and not self._is_due("cpu", snapshot.time, _LONGEST_SAMPLE_GAP):
            return {} if self._is_due("cpu", snapshot.time, _SAMPLE_EVERY) else self._cpu
        if self._is_due("cpu", snapshot.time, _SAMPLE_EVERY):
            listing = reader.start_qstat(self._engine, "s", "-ext").output()
            with reading("qstat's reply"):
                self._cpu = {
                    task_id(int(row.findtext("JB_job_number")), int(row.findtext("tasks") or 0)): float(used)
                    for row in listed_elements(chunked(listing), "qstat's reply")
                    if row.get("state") == "running" and (used := row.findtext("cpu_usage"))
                }
            self._done_at["cpu"] = snapshot.time
        return self._cpu

    def _read_hosts(self, snapshot: Snapshot, hosts: Collection[str]) -> None:
        for host, settings in host_configurations(self._engine, hosts).items() if hosts else ():
            self._hosts[host] = _HostSettings(
                snapshot.time,
                settings.get("execd_spool_dir", ""),
                int(amount_or_none(settings.get("load_report_time")) or _USUAL_REPORT_TIME),
                sends_no_notice(settings),
                not signals_all_groups(settings, by_default=True),
            )

    def _read_queues(self, snapshot: Snapshot) -> None:
        queues = objects.read(self._engine, QUEUES)
        self._notify_times = {name: notify_time(queue) for name, queue in queues.items()}
        self._limits = {
            QueueLimit(name, seconds)
            for name, queue in queues.items()
            for usual, overrides in (split_overrides(queue.get(limit, "")) for limit in ("h_rt", "s_rt"))
            for value in (usual, *overrides.values())
            if (seconds := time_limit({"h_rt": value}))
        }
        self._done_at["queues"] = snapshot.time

    def _read_environments(self, snapshot: Snapshot) -> None:
        if self._is_due("environments", snapshot.time, _SURVEY_EVERY):
            environments = objects.read(self._engine, PARALLEL_ENVIRONMENTS)
            self._control_slaves = {name: pe.get("control_slaves") == "TRUE" for name, pe in environments.items()}
            self._done_at["environments"] = snapshot.time

    def _integration(self, snapshot: Snapshot, task: Task) -> RunFacts:
        """The qmaster hears of a qrsh -inherit task with a load report, and a controller may keep older details."""
        requested = [snapshot.job(task.job).pe]  # which may be a pattern
        tight = [value for name, value in self._control_slaves.items() if matches(name, requested)]
        young = snapshot.time - task.start < 2 * self._report_time(task) + MAX_AGE
        facts = snapshot.runs.get(task.run, NO_FACTS)
        return facts._replace(loose=not (tight and all(tight)), unreported_tasks=young and any(tight))

    def _report_time(self, task: Task) -> int:
        known = (self._hosts[host].report_time for host in task.hosts if host in self._hosts)
        return max(known, default=_USUAL_REPORT_TIME)

    def _read_spool(self, snapshot: Snapshot, tasks: Collection[Task]) -> None:
        unknown = [task for task in tasks if task.run not in self._spooled and "t" not in task.state]
        hosts = {host for task in unknown for host in task.hosts}
        self._read_hosts(snapshot, {part.host for task in tasks for part in task.parts} - self._hosts.keys())
        names = self._engine.cell.host_names(())
        folders = {host: self._spool_folders(host, names) for host in hosts}
        for task in unknown:
            for folder in (folder for host in task.hosts for folder in folders[host]):  # only the master has the file
                path = f"{folder}/{task.job}.{task.number or 1}/config"
                with suppress(OSError, KeyError, ValueError), open(path, encoding="latin-1") as file:
                    config = dict(_SPOOLED.findall(file.read(_MAX_CONFIG_BYTES)))
                    notify = 0 if config["notify_susp_type"] == _NOTIFY_SUSP_NONE else int(config["notify"])
                    self._spooled[task.run] = RunFacts(notify, pty=config.get("pty") == "1")

    def _spool_folders(self, host: str, names: HostNames) -> list[str]:
        """execd names its folder after the name that the host has for itself, which may be an alias."""
        spellings = {each for name in (host, *names.aliases_of(host)) for each in (name, name.partition(".")[0])}
        return list(filter(os.path.isdir, (f"{self._hosts[host].spool}/{name}/active_jobs" for name in spellings)))

    def _silent(self, snapshot: Snapshot) -> set[str]:
        """An unreachable host has not heard of its setting."""
        hosts = {host for host, settings in self._hosts.items() if settings.silent and not snapshot.unreachable(host)}
        return hosts | {f"{queue}@" for queue, seconds in self._notify_times.items() if not seconds}

    def _from_history(self, snapshot: Snapshot, tasks: Collection[Task]) -> dict[Run, RunFacts]:
        if not tasks:
            return {}
        # The setting may have been removed between the last look at it and a later start.
        newest = max(task.start for task in tasks)
        self._read_hosts(snapshot, {h for task in tasks for h in task.hosts if self._hosts[h].read_at <= task.start})
        if self._done_at.get("queues", 0) <= newest:
            self._read_queues(snapshot)
        silent, facts = self._silent(snapshot), {}
        since = {name: time for name, time in self._recall().silent_since.items() if name in silent}
        for task in tasks:
            # execd hears of a change with its next load report, whose interval may have been part of that change.
            latest = task.start - 2 * max(_USUAL_REPORT_TIME, self._report_time(task))
            names = ((part.host, f"{part.queue}@") for part in task.parts)
            safe = all(any(name in since and since[name] <= latest for name in either) for either in names)
            seconds = max(self._notify_times.get(part.queue) or USUAL_NOTIFY for part in task.parts)
            facts[task.run] = RunFacts(0 if safe else seconds)
        return facts


def host_configurations(engine: GridEngine, hosts: Collection[str]) -> dict[str, Attributes]:
    """Each attribute of a host's own configuration replaces the whole of the global one."""
    usual, spelling = objects.show(engine, GLOBAL), engine.cell.host_names(hosts)
    own = objects.read(engine, HOST_CONFIGS, [name for name in objects.names(engine, HOST_CONFIGS) if name in spelling])
    own = {spelling.resolve(name): attributes for name, attributes in own.items()}
    return {host: {**usual, **own.get(host, {})} for host in hosts}


def reports_slowly(configuration: Attributes) -> bool:
    """The qmaster kills a requeued job's processes only if its host's very next report lists them, and else never.

    execd sends partial reports between the whole ones, but no more than one report a second.
    """
    return (amount_or_none(configuration.get("load_report_time")) or 0) > QUICK_REPORT_TIME


def sends_no_notice(configuration: Attributes) -> bool:
    return params(configuration.get("execd_params", "")).get("NOTIFY_SUSP", "").lower() == "none"


def signals_all_groups(configuration: Attributes, by_default: bool) -> bool:
    value = configuration.get("execd_params", "")
    return is_set(value, _ADDGRP_KILL) if _ADDGRP_KILL in params(value) else by_default


def signals_all_groups_by_default(engine: GridEngine) -> bool:
    """Son of Grid Engine does. SGE 6.2 and Open Cluster Scheduler do not."""
    return engine.start("qconf", "-help").reply().out.startswith(b"SGE 8.")


def notify_time(queue: Attributes) -> int:
    usual, overrides = split_overrides(queue.get("notify", ""))
    times = (amount_or_none(value) for value in (usual, *overrides.values()))
    return max(USUAL_NOTIFY if seconds is None else int(min(seconds, 2**31)) for seconds in times)


def hosts_with_agent(engine: GridEngine) -> list[str]:
    return [host for host, alive in read_agents(engine).items() if alive]


def read_agents(engine: GridEngine) -> dict[str, bool]:
    """Whether each is alive. Only a load value counts: a number in a host's complex_values would outlive the agent."""
    reply = engine.start("qhost", "-xml", "-F", AGENT).reply()
    if AGENT.encode() not in reply.out or reply.status:  # the cell may have no such complex
        return {}
    with reading("qhost's reply"):
        return {
            text_of(value.getparent().get("name")): amount_or_none(value.text) == 1
            for value in parse(reply.out, "qhost's reply", "qhost").iter("resourcevalue")
            if value.get("name") == AGENT and value.get("dominance") == "hl"
        }


def _tasks_of(snapshot: Snapshot, wanted: Callable[[Job], bool]) -> list[Task]:
    return [task for job in snapshot.jobs.values() if wanted(job) for task in snapshot.tasks_of(job.number)]
