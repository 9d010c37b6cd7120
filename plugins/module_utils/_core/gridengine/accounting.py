"""Read an accounting file: colon-separated (SGE and SoGE in seconds, Univa in milliseconds) or OCS 9's JSON lines."""

from __future__ import annotations

import gzip
import io
import json
import re
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import IO, NamedTuple

from ..cluster.model import BATCH, QRSH
from ..cluster.objects import pairs
from ..cluster.snapshot import kind_by_name
from ..cluster.units import LAST_SECOND, time_limit, timestamp
from ..errors import GridwardenError, explained
from .listing import MAX_SLOTS

MAX_LINE = 2**20
_LINES_TO_PROVE_ITSELF = 100
_LINES_PER_REPORT = 10_000
_GZIP = b"\x1f\x8b"
_LAST_ID = 2**32
# The category can hold colons, so it ends where iow, pe_taskid and maxvmem follow.
_TAIL = re.compile(r"(.*?):[\d.]{1,40}:(NONE|\d{1,10}\.[^:]{1,300}):\d")
_REQUESTS = re.compile(r"(?:^| )-l (\S+)")


class Record(NamedTuple):
    """One run of a task or, with `pe_task`, of one `qrsh -inherit` in it. `slots` is the whole job's."""

    host: str
    start: int
    job: int
    number: int
    end: int
    queue: str
    user: str
    project: str
    kind: str
    time_limit: int | None
    slots: int
    pe_task: bool


@dataclass
class LineCounts:
    records: int = 0
    never_ran: int = 0  # failed starts, and the note that Grid Engine makes of a requeue
    unreadable: int = 0
    first_unreadable: str = ""


def read_accounting(path: Path, counts: LineCounts, on_bytes: Callable[[int], None]) -> Iterator[Record]:
    """The runs, in the order of the file. A torn line is counted and passed over, as qacct passes over it."""
    records, unreadable = counts.records, counts.unreadable
    for at, line in enumerate(_lines(path, on_bytes), 1):
        line = line.strip()  # noqa: PLW2901
        if len(line) < 2 or line[0] == "#":
            continue
        try:
            record = _from_json(line) if line[0] == "{" else _from_colons(line)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            counts.unreadable += 1
            counts.first_unreadable = counts.first_unreadable or f"line {at} of {path}"
            if counts.records == records and counts.unreadable - unreadable == _LINES_TO_PROVE_ITSELF:
                break
            continue
        counts.records += 1
        if 0 < record.start <= record.end and record.slots:
            yield record
        else:
            counts.never_ran += 1
    if counts.records == records and counts.unreadable > unreadable:
        raise _foreign(path, "no line of it reads as a record")


def _lines(path: Path, on_bytes: Callable[[int], None]) -> Iterator[str]:
    with explained("read", path), path.open("rb") as raw:
        source: IO[bytes] = gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == _GZIP else raw  # type: ignore[assignment]
        text = io.TextIOWrapper(source, encoding="utf-8-sig", errors="replace")
        reported = 0
        try:
            for at, line in enumerate(iter(partial(text.readline, MAX_LINE), ""), 1):
                if len(line) == MAX_LINE:
                    raise _foreign(path, f"line {at} is longer than the limit of {MAX_LINE >> 20} MiB")
                if not at % _LINES_PER_REPORT and raw.seekable():
                    on_bytes(raw.tell() - reported)
                    reported = raw.tell()
                yield line
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise GridwardenError(f"{path} is a damaged or cut gzip file ({error}). Copy it again.") from error


def _foreign(path: Path, why: str) -> GridwardenError:
    return GridwardenError(
        f"{path} is not a Grid Engine accounting file: {why}. Give the cell's common/accounting or "
        "accounting.jsonl, in UTF-8, plain or gzipped; not the reporting file or the output of qacct."
    )


def _from_colons(line: str) -> Record:
    fields = line.split(":", 39)
    tail = _TAIL.match(fields[39])
    if not tail:
        raise ValueError(line)
    queue, host, _group, user, name, job, _account, _priority, _submitted, start, end = fields[:11]
    return _record(queue, host, user, name, job, fields[35], start, end, fields[31], fields[34], *tail.groups())


def _from_json(line: str) -> Record:
    """OCS leaves out what is empty."""
    found = json.loads(line)
    return _record(
        *(str(found[key]) for key in ("qname", "hostname", "owner")),
        *(str(found.get(key) or absent) for key, absent in _JSON_KEYS.items()),
    )


_JSON_KEYS = {
    "job_name": "",
    "job_number": "",
    "task_number": "0",
    "start_time": "0",
    "end_time": "0",
    "project": "NONE",
    "slots": "0",
    "category": "",
    "pe_taskid": "NONE",
}


def _record(*fields: str) -> Record:
    queue, host, user, name, job, number, start, end, project, slots, category, pe_task = fields
    immediate, limit = _from_category(category)
    kind = kind_by_name(name)
    record = Record(
        host,
        timestamp(start),
        int(job),
        max(0, int(number)),
        timestamp(end),
        queue,
        user,
        "" if project == "NONE" else project,
        QRSH if immediate and kind == BATCH else kind,
        limit,
        int(slots),
        pe_task != "NONE",
    )
    sound = 0 <= record.job < _LAST_ID and record.number < _LAST_ID and record.end < LAST_SECOND
    if not (sound and 0 <= record.slots <= MAX_SLOTS and (queue + host + user + project).isprintable()):
        raise ValueError(job)
    return record


@lru_cache(maxsize=1024)
def _from_category(category: str) -> tuple[bool, int | None]:
    """Whether the job was interactive, and the time limit among its hard requests."""
    requests = ",".join(_REQUESTS.findall(category.partition("-soft ")[0]))
    return " -I y " in f" {category} ", time_limit(pairs(requests))
