"""Saved snapshots, and saved qstat XML read as one."""

from __future__ import annotations

import codecs
import gc
import json
import stat
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from ..cluster.model import Consumable, Host, Job, Part, Pending, QueueInstance, Run, RunFacts, Task
from ..cluster.snapshot import Snapshot
from ..errors import DoubtfulViewError, GridwardenError, explained
from ..gridengine.listing import MAX_SLOTS, parse_listing
from .files import read_chunks, replace_file
from .folder import decode, encode
from .records import plain, restore, text, whole

VERSION = 1


def load(path: Path) -> Snapshot:
    gc.disable()  # a large file makes millions of objects and no cycle, and each collection would walk them all
    try:
        return _load(path)
    finally:
        gc.enable()


def _load(path: Path) -> Snapshot:
    chunks = read_chunks(path)
    first = next(chunks, b"")
    if first.removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"{"):
        return decode(b"".join([first, *chunks]), "snapshot", VERSION, _restore, path, "Save it again.")
    listing = parse_listing(chain([first], chunks), str(path))
    listing.check_complete(str(path))
    # Such a file is not dated, and its times have no zone. Its newest time is the one that fits the others.
    times = chain((task.start for task in listing.tasks.values()), (row.submitted for row in listing.pending))
    time = max(times, default=0) or int(path.stat().st_mtime)
    # Under -ext there are no times at all. Tasks then count as new, and their numbers order them.
    listing.tasks.update({key: task._replace(start=time) for key, task in listing.tasks.items() if not task.start})
    return listing.snapshot(time)


def load_for_planning(path: Path) -> Snapshot:
    snapshot = load(path)
    if snapshot.filtered:
        raise DoubtfulViewError(
            f"{path} was saved with a filter on queues, users or states, so its hosts' load is unknown. "
            "Save it again without those."
        )
    return snapshot


def save(snapshot: Snapshot, path: Path, dry_run: bool = False) -> bool:
    """Returns whether the file differs. One that differs only in its time and the hosts' load is left alone."""
    with explained("write", path):
        if not path.parent.is_dir():
            raise GridwardenError(f"Cannot write {path}: the folder {path.parent} does not exist.")
        existing = path.stat() if path.exists() else None
    if existing and not stat.S_ISREG(existing.st_mode):
        raise GridwardenError(f"Cannot write {path}: it is not a regular file. Give dest a file name.")
    data = encode("snapshot", VERSION, _content(snapshot))
    if existing and _timeless(data) == _timeless(b"".join(read_chunks(path))):
        return False
    if not dry_run:
        replace_file(path, [data], stat.S_IMODE(existing.st_mode) if existing else 0o640)
    return True


def caveats(snapshot: Snapshot) -> list[str]:
    """What a plan made from a saved qstat file cannot know."""
    found = []
    if not all(snapshot.job(task.job).described for task in snapshot.tasks):
        found.append(
            "This file lacks job types, -notify and queue settings, so a live run may spare more than is shown. "
            "A snapshot saved by sge_snapshot has them."
        )
    if not snapshot.instances and any(task.slots > 1 for task in snapshot.tasks):
        found.append("This file was saved without -f, so each parallel job is taken to be all on its master host.")
    return found


def _timeless(data: bytes) -> Any:
    try:
        content = json.loads(data)
        return {**content, "time": None, "hosts": [{**host, "load": None} for host in content["hosts"]]}
    except (ValueError, KeyError, TypeError, RecursionError):
        return None


def _content(snapshot: Snapshot) -> dict[str, Any]:
    return {
        "time": snapshot.time,
        "filtered": snapshot.filtered,
        "hosts": [plain(host) for _name, host in sorted(snapshot.hosts.items())],
        "hostgroups": {group: sorted(members) for group, members in sorted(snapshot.hostgroups.items())},
        "consumables": {name: plain(item) for name, item in sorted(snapshot.consumables.items())},
        "instances": [plain(item) for _name, item in sorted(snapshot.instances.items())],
        "jobs": [plain(job) for _number, job in sorted(snapshot.jobs.items())],
        "pending": [plain(row) for row in snapshot.pending],
        "runs": [
            [*task.run, plain(facts._replace(cpu=None, report_time=0, unreported_tasks=False))]
            for task in snapshot.tasks
            if (facts := snapshot.runs.get(task.run))
        ],
        "tasks": snapshot.tasks,  # by far the most rows, so without their field names
    }


def _restore(content: dict[str, Any]) -> Snapshot:
    instances = [restore(QueueInstance, item) for item in content["instances"]]
    hosts = [restore(Host, host) for host in content["hosts"]]
    jobs = [restore(Job, job) for job in content["jobs"]]
    snapshot = Snapshot(
        time=whole(content["time"]),
        filtered=bool(content.get("filtered")),
        tasks=[_task(*row) for row in content["tasks"]],
        runs={Run(*map(whole, run)): restore(RunFacts, facts) for *run, facts in content.get("runs", ())},
        pending=[restore(Pending, row) for row in content["pending"]],
        instances={item.name: item for item in instances},
        jobs={job.number: job for job in jobs},
        hostgroups={text(group): frozenset(map(text, names)) for group, names in content["hostgroups"].items()},
        consumables={text(name): restore(Consumable, item) for name, item in content["consumables"].items()},
    )
    named = {item.host for item in instances} | {part.host for task in snapshot.tasks for part in task.parts}
    return replace(snapshot, hosts={**{name: Host(name) for name in sorted(named)}, **{h.name: h for h in hosts}})


def _task(job: int, number: int, start: int, name: str, user: str, state: str, slots: int, parts: Any) -> Task:
    placed = tuple(Part(text(queue), text(host), whole(held)) for queue, host, held in parts)
    if not placed or not all(0 <= part.slots <= slots <= MAX_SLOTS for part in placed):
        raise ValueError(f"the slots of job {job!r:.20} make no sense")
    return Task(whole(job), whole(number), whole(start), text(name), text(user), text(state), whole(slots), placed)
