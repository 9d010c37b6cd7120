"""A snapshot with aliases for all names, on which preemption decides as on the original.

Each record is built anew from the fields that are listed here, so a field that is added to the model stays out.
An alias is a kind and a serial number: nothing is computed from the name, so no guess at it can be checked.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import cache, partial
from typing import Any, TypeVar

from . import extra_time
from .model import BATCH, Consumable, Host, Job, Part, Pending, QueueInstance, Task
from .names import HostNames, host_matches, is_pattern, matches
from .snapshot import Snapshot, kind_by_name
from .units import amount_or_none

Record = TypeVar("Record")

USER, HOST, QUEUE, HOSTGROUP, QUEUE_PATTERN = "user", "host", "queue", "@hosts", "pattern"

KEPT: dict[type, tuple[str, ...]] = {
    Task: ("job", "number", "start", "state", "slots"),
    Part: ("slots",),
    Pending: ("job", "ranges", "tasks", "submitted", "state", "slots"),
    Job: (
        *("number", "kind", "priority", "override_tickets", "described", "notify", "migrates", "rerun", "reserve"),
        *("not_before", "max_tasks", "advance_reservation", "sub_tasks"),
    ),
    QueueInstance: ("slots", "used", "reserved", "state", "time_limit", "suspend_method", "rerun"),
    Host: ("processors", "load", "agent", "main_group_only"),
    Consumable: ("per_slot", "default", "per_host", "exclusive"),
}
# Grid Engine's own resources, the same at every site. The planners know some by name.
_STANDARD = frozenset({"slots", "h_rt", "s_rt", "h_cpu", "s_cpu", "h_vmem", "s_vmem", "mem_free", "virtual_free"})


def rebuilt(record: Record, kept: Iterable[str], **aliased: Any) -> Record:
    """Any field that is neither kept nor aliased gets its default."""
    return type(record)(**{name: getattr(record, name) for name in kept}, **aliased)


def _copy(record: Record, **aliased: Any) -> Record:
    return rebuilt(record, KEPT[type(record)], **aliased)


class Aliases:
    """Numbers names as they come. `#` keeps an alias apart from the names that sites really use."""

    def __init__(self) -> None:
        self.given: dict[str, dict[str, str]] = defaultdict(dict)

    def of(self, kind: str, name: str, digits: int = 1) -> str:
        given = self.given[kind]
        if name and name not in given:
            given[name] = f"{kind}#{len(given) + 1:0{digits}}"
        return given[name] if name else ""

    def keep_order(self, kind: str, names: list[str]) -> None:
        for name in names:
            self.of(kind, name, digits=len(str(len(names))))


class Anonymizer:
    """Translates what is said of one cluster. Hand it the `aliases` of an earlier one to go on with them."""

    def __init__(self, cluster: Snapshot, aliases: Aliases | None = None) -> None:
        self.aliases = aliases or Aliases()
        self.user: Callable[[str], str] = partial(self.aliases.of, USER)
        self.queue: Callable[[str], str] = partial(self.aliases.of, QUEUE)
        self._cluster = cluster
        self._spellings = HostNames(cluster.hosts)
        self._countable = {*_STANDARD, *cluster.consumables, *(name for h in cluster.hosts.values() for name in h.free)}
        self._pattern_groups: dict[str, frozenset[str]] = {}
        self._requested = cache(self._translate_request)
        self._parts = cache(self._translate_parts)
        # The planner takes hosts and queue instances in name order.
        queues = cluster.queues | {part.queue for task in cluster.tasks for part in task.parts}
        self.queues = sorted(queues, key=lambda queue: f"{queue}@")
        self.aliases.keep_order(QUEUE, self.queues)
        self.aliases.keep_order(HOST, sorted(cluster.hosts))

    def host(self, name: str) -> str:
        return self.aliases.of(HOST, name if name in self._cluster.hosts else self._spellings.resolve(name))

    def instance(self, name: str) -> str:
        queue, _at, host = name.partition("@")
        return f"{self.queue(queue)}@{self.host(host)}"

    def place(self, name: str) -> str:
        """A host, a host group or a pattern. A pattern becomes a group in the snapshots made from here on."""
        if name.startswith("@") and not is_pattern(name):
            return self.aliases.of(HOSTGROUP, name)
        if not is_pattern(name) and self._spellings.resolve(name) in self._cluster.hosts:
            return self.host(name)
        alias, hosts = self.aliases.of(HOSTGROUP, name), self._cluster.hosts
        if alias not in self._pattern_groups:
            members = (host for host in hosts if host_matches(host, name, self._cluster.hostgroups))
            self._pattern_groups[alias] = frozenset(map(self.host, members))
        return alias

    def snapshot(self, shown: Snapshot) -> Snapshot:
        """`shown` is the cluster, or a selection from it."""
        tasks = [_copy(task, **self._whose(task), parts=self._parts(task.parts)) for task in shown.tasks]
        pending = [_copy(row, **self._whose(row)) for row in shown.pending]
        # Where a file lacks job types, the name that is about to go is all that marks a login session.
        logins = {row.job for rows in (shown.tasks, shown.pending) for row in rows if kind_by_name(row.name) != BATCH}
        jobs = {number: self._job(shown.job(number)) for number in sorted({*shown.jobs, *logins})}
        instances = [
            _copy(item, queue=self.queue(item.queue), host=self.host(item.host)) for item in shown.instances.values()
        ]
        hosts = [
            _copy(host, name=self.host(host.name), free=self._by_resource(host.free)) for host in shown.hosts.values()
        ]
        groups = {self.place(name): frozenset(map(self.host, sorted(its))) for name, its in shown.hostgroups.items()}
        targets = {job: tuple(map(self.instance, names)) for job, names in (shown.requeue_targets or {}).items()}
        return Snapshot(
            time=shown.time,
            tasks=tasks,
            pending=pending,
            instances={item.name: item for item in instances},
            hosts={host.name: host for host in hosts},
            jobs=jobs,
            hostgroups={**groups, **self._pattern_groups},
            consumables=self._by_resource({name: _copy(item) for name, item in shown.consumables.items()}),
            requeue_targets=None if shown.requeue_targets is None else targets,
            runs=shown.runs,
            filtered=shown.filtered,
            examined=None if shown.examined is None else frozenset(map(self.host, shown.examined)),
        )

    def _whose(self, row: Task | Pending) -> dict[str, str]:
        return {"name": self.aliases.of("name", row.name), "user": self.user(row.user)}

    def _job(self, job: Job) -> Job:
        added = extra_time.as_text(extra_time.recorded(job))
        return _copy(
            job,
            notes={extra_time.VARIABLE: added} if added else {},
            requests=self._by_resource({name: self._value(name, value) for name, value in job.requests.items()}),
            queues=tuple(alias for entry in job.queues for alias in self._requested(entry)),
            **{kind: self.aliases.of(kind, getattr(job, kind)) for kind in ("pe", "project", "group")},
        )

    def _by_resource(self, values: Mapping[str, Record]) -> dict[str, Record]:
        return {name if name in _STANDARD else self.aliases.of("resource", name): it for name, it in values.items()}

    def _value(self, resource: str, value: str) -> str:
        """An amount is written anew. Anything else is text, even in digits: it may be a grant's number."""
        amount = amount_or_none(value) if resource in self._countable else None
        return self.aliases.of("text", value) if amount is None else repr(float(amount)).removesuffix(".0")

    def _translate_parts(self, parts: tuple[Part, ...]) -> tuple[Part, ...]:
        return tuple(_copy(part, queue=self.queue(part.queue), host=self.host(part.host)) for part in parts)

    def _translate_request(self, entry: str) -> list[str]:
        """One entry of a `-q` list. A pattern gives the queues that it matches, and a stand-in for itself."""
        queue, at, where = entry.partition("@")
        if queue in ("", "*"):
            queues = [queue]
        elif is_pattern(queue):
            matching = (self.queue(name) for name in self.queues if matches(name, [queue]))
            queues = [*matching, self.aliases.of(QUEUE_PATTERN, queue)]
        else:
            queues = [self.queue(queue)]
        return [f"{name}{at}{where and self.place(where)}" for name in queues]
