"""The runs of each host in order of start. They arrive in order of end, so they are sorted on disk."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import starmap
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import GridwardenError
from ..gridengine.accounting import Record, on_each_host
from .view import RunOnHost

_BATCH = 2000
_TABLE = """
    PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -16000;
    CREATE TABLE runs (
        host, start, job, number, finish, queue, user, project, kind, time_limit, in_reservation, slots, here,
        PRIMARY KEY (host, start, job, number)
    ) WITHOUT ROWID
"""


class HostWork(NamedTuple):
    runs: int
    queues: set[str]


class Extent(NamedTuple):
    hosts: dict[str, HostWork]
    first_start: int
    last_end: int
    spanning: int


def store(path: Path, records: Iterable[Record], room: Callable[[str, str], int]) -> Extent:
    """`room` gives the most slots that a job can hold in a queue on a host. A run given twice is kept once."""
    hosts: dict[str, HostWork] = {}
    with _database(path) as database:
        database.executescript(_TABLE)
        database.executemany(f"INSERT OR REPLACE INTO runs VALUES ({','.join('?' * 13)})", _rows(records, room))
        database.commit()
        for host, runs in database.execute("SELECT host, count(*) FROM runs GROUP BY host"):
            hosts[host] = HostWork(runs, set())
        for host, queue in database.execute("SELECT DISTINCT host, queue FROM runs"):
            hosts[host].queues.add(queue)
        totals = database.execute("SELECT min(start), max(finish), sum(here < slots) FROM runs").fetchone()
    return Extent(hosts, *(total or 0 for total in totals))


def stays_on(path: Path, host: str) -> Iterator[list[RunOnHost]]:
    with _database(path) as database:
        rows = database.execute("SELECT * FROM runs WHERE host = ? ORDER BY start, job, number", (host,))
        while batch := rows.fetchmany(_BATCH):
            yield list(starmap(RunOnHost, batch))


def _rows(records: Iterable[Record], room: Callable[[str, str], int]) -> Iterator[tuple[Any, ...]]:
    for run, slots in on_each_host(records):
        here = min(slots, room(run.queue, run.host))
        yield (
            *(run.host, run.start, run.job, run.number, run.end, run.queue, run.user, run.project, run.kind),
            *(run.time_limit, run.in_reservation, run.slots, here),
        )


@contextmanager
def _database(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(path)) as database:
            yield database
    except sqlite3.Error as error:
        raise GridwardenError(
            f"Cannot sort the records in {path.parent}: {error}. Free some space there, or set TMPDIR."
        ) from error
