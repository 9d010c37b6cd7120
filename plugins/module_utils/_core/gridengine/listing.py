"""Parse a qstat list in any of its forms (plain, -f, -F, -g t, -r, -ext, -pri) and dialects."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from ..cluster.model import Host, Job, Part, Pending, QueueInstance, Task
from ..cluster.names import HostNames
from ..cluster.snapshot import Snapshot, kind_by_name
from ..cluster.units import count_tasks, fewest_slots, time_limit, timestamp
from ..errors import DoubtfulViewError, GridwardenError
from .document import Element, listed_elements, reading, text_of
from .hosts import consumable_left, is_consumable, number_or_none

MAX_SLOTS = 1_000_000
Key = tuple[int, int]


@dataclass
class Listing:
    tasks: dict[Key, Task] = field(default_factory=dict)
    pending: list[Pending] = field(default_factory=list)
    instances: dict[str, QueueInstance] = field(default_factory=dict)
    hosts: dict[str, Host] = field(default_factory=dict)
    jobs: dict[int, Job] = field(default_factory=dict)

    def slots_listed(self) -> Counter[tuple[str, str]]:
        listed: Counter[tuple[str, str]] = Counter()
        for task in self.tasks.values():
            for queue, host, slots in task.parts:
                listed[queue, host] += slots
        return listed

    def check_complete(self, source: str, expected: Iterable[QueueInstance] = ()) -> None:
        """A full listing counts its own slots, which shows when jobs were left out of it."""
        listed = self.slots_listed()
        for name, instance in self.instances.items():
            if (slots := listed[instance.queue, instance.host]) < instance.used:
                raise DoubtfulViewError(
                    f"{source} is filtered: {name} has {instance.used} slots in use, but its jobs account for "
                    f"{slots}. List all users' jobs (-u '*'), with no filter here or in sge_qstat."
                )
        if missing := {instance.name for instance in expected} - self.instances.keys():
            raise DoubtfulViewError(
                f"{source} is filtered: it lacks {min(missing)}, which qhost shows. "
                "Remove any filter from sge_qstat, and check that qstat is Grid Engine's own."
            )

    def replace_hosts(self, hosts: set[str], fresh: Listing) -> None:
        """Take what is on `hosts` from a later listing of them."""
        for key, task in list(self.tasks.items()):
            if any(part.host in hosts for part in task.parts):
                elsewhere = tuple(part for part in task.parts if part.host not in hosts)
                if elsewhere and key in fresh.tasks:
                    self.tasks[key] = task._replace(parts=elsewhere)
                else:
                    del self.tasks[key]
        for key, task in fresh.tasks.items():
            earlier = self.tasks.get(key)
            kept = earlier.parts if earlier and earlier.start == task.start else ()
            self.tasks[key] = task._replace(parts=tuple(sorted(kept + task.parts))) if kept else task
        self.instances.update(fresh.instances)
        self.hosts.update(fresh.hosts)
        self.jobs.update(fresh.jobs)

    def rename_hosts(self, names: HostNames) -> None:
        renamed = {name: names.resolve(name) for name in self.hosts if names.resolve(name) != name}
        if not renamed:
            return
        for name, proper in renamed.items():
            self.hosts[proper] = _merged(self.hosts.get(proper), self.hosts.pop(name)._replace(name=proper))
        instances = [item._replace(host=renamed.get(item.host, item.host)) for item in self.instances.values()]
        self.instances = {item.name: item for item in instances}
        for key, task in self.tasks.items():
            parts = [part._replace(host=renamed.get(part.host, part.host)) for part in task.parts]
            self.tasks[key] = _with_parts(task, parts)._replace(slots=task.slots)

    def snapshot(self, time: int) -> Snapshot:
        tasks, pending = sorted(self.tasks.values()), sorted(self.pending)
        return Snapshot(time, tasks, pending, self.instances, self.hosts, self.jobs)


def parse_listing(chunks: Iterable[bytes], source: str) -> Listing:
    parser = _Parser(source)
    with reading(source):
        for element in listed_elements(chunks, source):
            if element.tag == "job_list":
                parser.add_row(element, None)
            elif element.tag == "Queue-List":
                parser.add_instance(element)
        return parser.finish()


class _Parser:
    def __init__(self, source: str) -> None:
        self._source = source
        self._listing = Listing()
        self._parts: dict[tuple[str, str], tuple[Part]] = {}  # shared, since most tasks sit alike
        self._texts: dict[str | None, str] = {}
        self._rows: dict[Key, list[Part]] = {}  # of the tasks that are listed more than once
        self._granted: dict[Key, int] = {}
        self._masters: dict[Key, Part] = {}

    def add_instance(self, element: Element) -> None:
        values = {child.tag: child.text for child in element.iterchildren(*_INSTANCE_TAGS)}
        queue, host = _split(values["name"])
        resources, free = {}, {}
        for resource in element.iterchildren("resource"):
            name = resource.get("name")
            if name in ("h_rt", "s_rt") or (name == "num_proc" and not is_consumable(resource.get("type"))):
                resources[name] = resource.text
            elif resource.get("type") == "hc":
                free[text_of(name)] = consumable_left(resource.text)
        instance = QueueInstance(
            queue,
            host,
            int(values["slots_total"]),
            int(values["slots_used"]),
            int(values.get("slots_resv") or 0),
            text_of(values.get("state")),
            time_limit(resources),
        )
        self._listing.instances[instance.name] = instance
        processors = number_or_none(resources.get("num_proc"))
        seen = Host(host, int(processors) if processors else None, number_or_none(values.get("load_avg")), free)
        self._listing.hosts[host] = _merged(self._listing.hosts.get(host), seen)
        for row in element.iterchildren("job_list"):
            self.add_row(row, values["name"])

    def add_row(self, element: Element, instance: str | None) -> None:
        status = element.get("state")
        if status in ("zombie", "finished_retained"):  # finished jobs, the latter in OCS 9.2
            return
        row = {child.tag: child.text for child in reversed(element)}  # under -t, a sub-task's own state may follow
        job, name, user = int(row["JB_job_number"]), self._text(row["JB_name"]), self._text(row["JB_owner"])
        if job not in self._listing.jobs and ("full_job_name" in row or "JB_project" in row or "JB_priority" in row):
            self._listing.jobs[job] = _job(job, name, row, element)
        state, ranges = self._text(row["state"]), row.get("tasks")
        if status == "pending":
            since = row.get("JB_submission_time") or row.get("JAT_submission_time") or row.get("JAT_start_time")
            tasks = count_tasks(ranges) if ranges else 1
            slots = fewest_slots(row.get("requested_pe") or row["slots"])
            self._listing.pending.append(
                Pending(job, ranges or "", tasks, timestamp(since or "0"), name, user, state, slots)
            )
            return
        where = (instance or row["queue_name"], row["slots"])
        parts = self._parts.get(where) or self._parts.setdefault(where, (_part(*where),))
        key = (job, int(ranges) if ranges else 0)
        earlier = self._listing.tasks.get(key)
        if earlier is None:
            start = timestamp(row.get("JAT_start_time") or "0")  # absent under -ext
            self._listing.tasks[key] = Task(job, key[1], start, name, user, state, parts[0].slots, parts)
        else:
            self._rows.setdefault(key, list(earlier.parts)).append(parts[0])
        if "granted_pe" in row:
            self._granted[key] = int(row["granted_pe"])
        if row.get("master") == "MASTER":
            self._masters[key] = parts[0]

    def finish(self) -> Listing:
        tasks = self._listing.tasks
        for key, rows in self._rows.items():
            tasks[key] = _with_parts(tasks[key], rows)
        self._drop_extra_masters()
        for key, granted in self._granted.items():
            if granted > tasks[key].slots:
                tasks[key] = tasks[key]._replace(slots=granted)
        for (part,) in self._parts.values():
            self._listing.hosts.setdefault(part.host, Host(part.host))
        self._listing.rename_hosts(HostNames(self._listing.hosts))
        return self._listing

    def _drop_extra_masters(self) -> None:
        """Under -g t, the MASTER row takes no slot if the job's PE has job_is_first_task FALSE."""
        tasks = self._listing.tasks
        unsure: dict[str, list[Key]] = {}
        for key, rows in self._rows.items():
            master = self._masters.get(key)
            if not master or sum(row.instance == master.instance for row in rows) < 2:
                continue
            if key not in self._granted:
                unsure.setdefault(master.instance, []).append(key)
            elif tasks[key].slots > self._granted[key]:
                self._drop_master(key)
        listed = self._listing.slots_listed() if unsure else Counter()
        for name, keys in unsure.items():
            instance = self._listing.instances.get(name)
            extra = listed[instance.queue, instance.host] - instance.used if instance else None
            if extra not in (0, len(keys)):
                raise GridwardenError(
                    f"{self._source} is ambiguous: under -g t, the MASTER row of job {keys[0][0]} may or may not "
                    "take a slot. Take it with -r as well, or without -g t."
                )
            for key in keys[:extra]:
                self._drop_master(key)

    def _drop_master(self, key: Key) -> None:
        self._rows[key].remove(self._masters[key])
        self._listing.tasks[key] = _with_parts(self._listing.tasks[key], self._rows[key])

    def _text(self, raw: str | None) -> str:
        return self._texts.get(raw) or self._texts.setdefault(raw, text_of(raw))


_INSTANCE_TAGS = ("name", "slots_total", "slots_used", "slots_resv", "load_avg", "state")


def _job(number: int, name: str, row: dict[str, str], element: Element) -> Job:
    requests, queues, pe = {}, [], ""
    for child in element.iterchildren("hard_request", "hard_req_queue", "requested_pe", "granted_pe"):
        tag = child.tag
        if tag == "hard_request":
            requests[text_of(child.get("name"))] = text_of(child.text)
        elif tag == "hard_req_queue":
            queues.append(text_of(child.text))
        else:
            pe = text_of(child.get("name"))  # the granted one comes last, and a request may be a pattern
    project, tickets = text_of(row.get("JB_project")), int(row.get("JB_override_tickets") or 0)
    priority = int(row.get("JB_priority") or 0)
    return Job(number, kind_by_name(name), requests, tuple(queues), pe, project, priority, tickets)


def _split(instance: str) -> tuple[str, str]:
    queue, _at, host = text_of(instance).partition("@")
    if not queue or not host:
        raise ValueError(f"{instance!r} is not a queue instance")
    return queue, host


def _part(instance: str, slots: str) -> Part:
    if not 0 <= int(slots) <= MAX_SLOTS:
        raise ValueError(f"a task of {slots} slots is past the limit of {MAX_SLOTS}")
    return Part(*_split(instance), int(slots))


def _with_parts(task: Task, rows: Iterable[Part]) -> Task:
    slots: Counter[tuple[str, str]] = Counter()
    for row in rows:
        slots[row.queue, row.host] += row.slots
    parts = tuple(Part(*where, count) for where, count in sorted(slots.items()))
    return task._replace(slots=sum(slots.values()), parts=parts)


def _merged(earlier: Host | None, host: Host) -> Host:
    if earlier is None:
        return host
    load = earlier.load if host.load is None else host.load
    return Host(host.name, host.processors or earlier.processors, load, {**earlier.free, **host.free})
