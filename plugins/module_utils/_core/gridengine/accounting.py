"""Read an accounting file: colon-separated (SGE and SoGE in seconds, Univa in milliseconds) or OCS 9's JSON lines."""

from __future__ import annotations

import gzip
import json
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import IO, NamedTuple

from ..cluster.model import BATCH, QRSH
from ..cluster.names import printable
from ..cluster.objects import pairs
from ..cluster.snapshot import kind_by_name
from ..cluster.units import time_limit, timestamp
from ..errors import GridwardenError, explained
from .listing import MAX_SLOTS

MAX_LINE = 2**20
_BLOCK = 2**18
_GZIP = b"\x1f\x8b"
_LAST_ID = 2**32
_OPEN_PARALLEL_JOBS = 20_000
_SOGE_FIELDS = 45
# A job's name and its category can hold colons, so each ends where the right run of numbers follows.
# A line of the reporting file starts with a time, and a torn one that runs into the next has times in its name.
_LINE = re.compile(
    r"(?!\d+:)((?:[^:]*:){4})((?:(?!:0:\d{10}).){0,1024}?):"
    r"(\d+:[^:]*:-?\d+:(?:[-+.e\d]+:){23}(?:[^:]*:){3}(?:[-+.e\d]+:){5})"
    r"(.*?):([\d.]{1,40}:(?:NONE|\d{1,10}\.[^:]{1,300}):\d.*)"
)
_REQUESTS = re.compile(r"(?:^| )-l (\S+)")
# Where each value stands in a line of colons, and what OCS calls it. OCS leaves out what is empty.
_JSON_KEYS = {
    0: "qname",
    1: "hostname",
    2: "group",
    3: "owner",
    4: "job_name",
    5: "job_number",
    8: "submission_time",
    9: "start_time",
    10: "end_time",
    11: "failed",
    12: "exit_status",
    31: "project",
    34: "slots",
    35: "task_number",
    39: "category",
    41: "pe_taskid",
    43: "arid",
    51: "submit_cmd_line",
}
_ABSENT = [{4: "", 5: "", 31: "NONE", 39: "", 41: "NONE", 51: ""}.get(at, "0") for at in range(52)]


class Record(NamedTuple):
    """One run of a task or, with `pe_task`, of one `qrsh -inherit` in it. `slots` is the whole job's."""

    host: str
    queue: str
    job: int
    number: int
    submitted: int
    start: int
    end: int
    slots: int
    user: str
    group: str
    project: str
    name: str
    category: str
    command: str  # the qsub line, which only Univa and OCS record
    failed: bool
    pe_task: bool
    in_reservation: bool

    @property
    def kind(self) -> str:
        kind = kind_by_name(self.name)
        return QRSH if kind == BATCH and " -I y " in f" {self.category} " else kind

    @property
    def time_limit(self) -> int | None:
        return _hard_time_limit(self.category)


class Ending(NamedTuple):
    """How one run of a task ended. Its times are 0 if it never started."""

    number: int
    name: str
    user: str
    instance: str
    start: int
    end: int
    failed: int
    exit_status: int
    time_limit: int | None


@dataclass
class LineCounts:
    records: int = 0
    never_ran: int = 0  # failed starts, and the note that Grid Engine makes of a requeue
    unreadable: int = 0
    first_unreadable: str = ""

    @property
    def warnings(self) -> list[str]:
        text = f"Lines that are cut or damaged were passed over: {self.unreadable}, from {self.first_unreadable}."
        return [text] if self.unreadable else []


def files_of(common: Path, rotated: bool) -> list[Path]:
    """A cell's accounting files. Those that were `rotated` have names such as accounting.1 or accounting-2027.gz."""
    ending = r"([-._]\d[-._\d]*)?(\.jsonl)?(\.(gz|bz2|xz|zst|Z))?" if rotated else ""
    own = re.compile(rf"accounting(\.jsonl)?{ending}")
    files = sorted(path for path in common.glob("accounting*") if own.fullmatch(path.name))
    if not files:
        raise GridwardenError(
            f"There is no accounting file in {common}. Name one, or set accounting=true in reporting_params."
        )
    return files


def read_accounting(path: Path, counts: LineCounts, on_bytes: Callable[[int], None]) -> Iterator[Record]:
    """The runs, in the order of the file."""
    with opened(path) as source:
        line = 1
        for block in blocks(source, path):
            yield from parse(block, path, counts, line)
            line += block.count(b"\n")
            on_bytes(len(block))


def endings_of(job: int, path: Path) -> list[Ending]:
    """In the order of the file. Only the lines that hold the job's number are parsed."""
    endings: list[Ending] = []
    number = b":%d" % job
    with opened(path) as source:
        for block in blocks(source, path):
            if number + b":" in block or number + b"," in block:
                lines = (line for line in block.split(b"\n") if number + b":" in line or number + b"," in line)
                endings += filter(None, (_ending(line.decode("utf-8-sig", "replace"), job) for line in lines))
    # Job numbers come round again.
    return [each for each in endings if (each.name, each.user) == (endings[-1].name, endings[-1].user)]


def _ending(line: str, job: int) -> Ending | None:
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        fields = line.split(":")
        if len(fields) != _SOGE_FIELDS or line[0] == "{":
            fields = _fields(line.strip())
        if int(fields[5]) == job and fields[41] == "NONE":
            names = map(printable, (fields[4], fields[3], f"{fields[0]}@{fields[1]}"))
            numbers = (timestamp(fields[9]), timestamp(fields[10]), int(fields[11]), int(fields[12]))
            return Ending._make((max(0, int(fields[35])), *names, *numbers, _hard_time_limit(fields[39])))
    return None


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    with explained("read", path), path.open("rb") as raw:
        try:
            yield gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == _GZIP else raw  # type: ignore[misc]
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise GridwardenError(f"{path} is a damaged or cut gzip file ({error}). Copy it again.") from error


def blocks(source: IO[bytes], path: Path) -> Iterator[bytes]:
    """Whole lines, many at a time."""
    while block := source.read(_BLOCK):
        rest = source.readline(MAX_LINE)
        if len(rest) == MAX_LINE:
            raise _foreign(path, f"a line is longer than the limit of {MAX_LINE >> 20} MiB")
        if b"\n" not in block and b"\r" in block[:-1]:
            raise _foreign(path, "its lines end in a carriage return alone")
        yield block + rest


def parse(block: bytes, path: Path, counts: LineCounts, first_line: int) -> list[Record]:
    """The runs in a block. A torn line is counted and passed over, as qacct passes over it."""
    runs, never_ran, unreadable = [], 0, counts.unreadable
    for at, line in enumerate(block.decode("utf-8-sig", "replace").split("\n"), first_line):
        try:
            fields = line.split(":")
            if len(fields) != _SOGE_FIELDS or fields[41] != "NONE" or line[0] in " #{":
                if len(line.strip()) < 2 or line.lstrip()[0] == "#":
                    continue
                fields = _fields(line.strip())
            record = _record(fields)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            counts.unreadable += 1
            counts.first_unreadable = counts.first_unreadable or f"line {at} of {path}"
        else:
            if record:
                runs.append(record)
            else:
                never_ran += 1
    if first_line == 1 and counts.unreadable > unreadable and not (runs or never_ran):
        raise _foreign(path, "no line at its start reads as a record")
    counts.records += len(runs) + never_ran
    counts.never_ran += never_ran
    return runs


def on_each_host(records: Iterable[Record]) -> Iterator[tuple[Record, int]]:
    """Each run once for each of its hosts, the master's first, with an even share of its slots.

    A parallel job's record names only its master host. Its pe tasks, which end first, name the others.
    """
    elsewhere: dict[tuple[int, int], dict[str, tuple[str, int]]] = {}
    for record in records:
        if record.pe_task:
            elsewhere.setdefault((record.job, record.number), {})[record.host] = (record.queue, record.start)
            if len(elsewhere) > _OPEN_PARALLEL_JOBS:
                del elsewhere[next(iter(elsewhere))]
        elif elsewhere and (seen := elsewhere.pop((record.job, record.number), None)):
            this_run = {host: queue for host, (queue, start) in sorted(seen.items()) if start >= record.start}
            queues = {record.host: record.queue, **this_run}
            each, more = divmod(record.slots, len(queues))
            for at, (host, queue) in enumerate(list(queues.items())[: record.slots]):
                yield record._replace(host=host, queue=queue, pe_task=at > 0), each + (at < more)
        else:
            yield record, record.slots


def _foreign(path: Path, why: str) -> GridwardenError:
    return GridwardenError(
        f"{path} is not a Grid Engine accounting file: {why}. Give the cell's common/accounting or "
        "accounting.jsonl, in UTF-8, plain or gzipped; not the reporting file or the output of qacct."
    )


def _fields(line: str) -> list[str]:
    """Of any line but SoGE's usual one, in the same places."""
    if line[0] == "{":
        found, fields = json.loads(line), _ABSENT.copy()
        for at, key in _JSON_KEYS.items():
            if found.get(key) or key in ("qname", "hostname", "owner"):
                fields[at] = str(found[key])
        return fields
    parts = _LINE.fullmatch(line)
    if not parts:
        raise ValueError(line)
    head, name, middle, category, tail = parts.groups()
    fields = [*head.split(":")[:-1], name, *middle.split(":")[:-1], category, *tail.split(":")]
    return fields + _ABSENT[len(fields) :]


def _record(fields: list[str]) -> Record | None:
    """None for one that never ran. This is most of the cost of reading a file, so it calls little."""
    submitted, start, end = int(fields[8]), int(fields[9]), int(fields[10])
    if end > 10**11 or end < 0:
        submitted, start, end = timestamp(fields[8]), timestamp(fields[9]), timestamp(fields[10])
    queue, host, user, project = fields[0], fields[1], fields[3], fields[31]
    job, number, slots = int(fields[5]), int(fields[35]), int(fields[34])
    sound = 0 <= job < _LAST_ID and number < _LAST_ID and 0 <= slots <= MAX_SLOTS
    if not (sound and f"{queue}{host}{user}{project}".isprintable()):
        raise ValueError(job)
    if not (0 < start <= end and slots):
        return None
    # fmt: off
    return tuple.__new__(Record, (
        host, queue, job, number if number > 0 else 0, submitted, start, end, slots,
        user, fields[2], "" if project == "NONE" else project, fields[4], fields[39],
        fields[51] if len(fields) > 51 else "", fields[11] != "0", fields[41] != "NONE", fields[43] > "0",
    ))
    # fmt: on


@lru_cache(maxsize=1024)
def _hard_time_limit(category: str) -> int | None:
    return time_limit(pairs(",".join(_REQUESTS.findall(category.partition("-soft ")[0]))))
