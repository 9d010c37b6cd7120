"""Why queue instances are in state E."""

from __future__ import annotations

import re

from ..cluster.snapshot import Snapshot
from . import reader
from .client import GridEngine
from .document import parse, reading, text_of
from .scheduler_queries import start_errors

_JOBS_ASKED = 5
_FAILED_JOB = re.compile(r"as result of job (\d+)")
_TIME_AND_PROCESS = re.compile(r"^(?:.*?\[\d+:\d+\]: )?")


def read_queue_errors(engine: GridEngine, snapshot: Snapshot) -> dict[str, str]:
    """By queue instance. The queue names only the job that failed, which has the cause for as long as it waits."""
    errors = {name: "" for name, each in snapshot.instances.items() if "E" in each.state}
    if not errors:
        return {}
    reply = reader.start_qstat(engine, "s", "-f", "-qs", "E", "-explain", "E", users=["nobody"]).output()
    hosts, failed = engine.cell.host_names(snapshot.hosts), {}
    with reading("qstat's reply"):
        for element in parse(reply, "qstat's reply", "job_info").iter("Queue-List"):
            queue, _at, host = text_of(element.findtext("name")).partition("@")
            name, said = f"{queue}@{hosts.resolve(host)}", [text_of(each.text) for each in element.iter("message")]
            if name in errors and said:
                errors[name] = said[-1]
                if job := _FAILED_JOB.search(said[-1]):
                    failed[name] = int(job[1])
    causes = {number: start_errors(engine, number) for number in sorted(set(failed.values()))[-_JOBS_ASKED:]}
    for name, number in failed.items():
        cause = _TIME_AND_PROCESS.sub(": ", causes[number][-1]) if causes.get(number) else f" (see qacct -j {number})"
        errors[name] = f"job {number} failed to start there{cause}"
    return errors
