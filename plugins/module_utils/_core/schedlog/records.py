"""Parse the lines of the schedule log: job:task:state:start:duration:level:object:resource:amount."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..cluster.names import printable
from ..cluster.units import iso

STATES = ("running", "suspended", "starting", "reserving", "migrating")
_NEVER = 2**32 - 1  # the end of a job that has no limit
_MICROSECONDS_FROM = 10**14  # OCS 9
_RECORD = re.compile(
    r"(\d{1,20}):(\d{1,20}):([A-Za-z]+):(\d{1,20}):(\d{1,20}):(\w):(.*):([^:]+):(-?\d{1,20}(?:\.\d*)?)"
)
_STARTING = re.compile(rb"(\d{1,20}):(\d{1,20}):STARTING:\d+:\d+:Q:([^@:\n]+)@([^:\n]+):slots:")


class Dispatch(NamedTuple):
    job: int
    task: int
    queue: str
    host: str


@dataclass
class Booking:
    """One task's place in an interval. The log numbers a plain job's only task 1."""

    job: int
    task: int
    state: str
    start: int
    duration: int | None
    instances: dict[str, int] = field(default_factory=dict)
    granted: int = 0  # the slots of its parallel environment

    def as_dict(self) -> dict[str, Any]:
        return {
            "job": str(self.job),
            "task": self.task,
            "state": self.state,
            "start": self.start,
            "start_time": iso(self.start),
            "duration": self.duration,
            "slots": sum(self.instances.values()),
            "hosts": sorted({name.partition("@")[2] for name in self.instances}),
            "queue_instances": self.instances,
        }


@dataclass
class Interval:
    records: int = 0
    unreadable: int = 0
    bookings: list[Booking] = field(default_factory=list)

    def in_state(self, *states: str) -> list[Booking]:
        """Job 0 is an advance reservation, and is no task."""
        return [booking for booking in self.bookings if booking.job and booking.state in states]

    @property
    def advance_reservations(self) -> list[Booking]:
        return [booking for booking in self.bookings if not booking.job]

    def summary(self) -> dict[str, int]:
        counts = Counter(booking.state for booking in self.in_state(*STATES))
        return {
            "records": self.records,
            "unreadable_records": self.unreadable,
            **{state: counts[state] for state in STATES},
            "advance_reservations": len(self.advance_reservations),
        }


def parse_interval(blocks: Iterable[bytes]) -> Interval:
    interval = Interval()
    bookings: dict[tuple[str, ...], Booking] = {}
    for line in _lines(blocks):
        interval.records += 1
        found = _RECORD.fullmatch(line)
        if not found:
            interval.unreadable += 1
            continue
        fields = found.groups()
        booking = bookings.get(fields[:5]) or bookings.setdefault(fields[:5], _booking(*fields[:5]))
        level, place, resource, amount = fields[5:]
        if level == "Q" and resource == "slots":
            name = printable(place)
            booking.instances[name] = booking.instances.get(name, 0) + int(float(amount))
        elif level == "P" and resource == "slots":
            booking.granted += int(float(amount))
    interval.bookings = list(bookings.values())
    return interval


def dispatches(lines: bytes) -> list[Dispatch]:
    """The starts among whole lines, most of which say RUNNING."""
    found = []
    at = 0
    while (at := lines.find(b":STARTING:", at + 1)) >= 0:
        start = _STARTING.match(lines, lines.rfind(b"\n", 0, at) + 1)
        if start:
            job, task, queue, host = (value.decode(errors="replace") for value in start.groups())
            found.append(Dispatch(int(job), int(task), queue, host))
    return found


def bookings_on(run: bytes, hosts: Iterable[str]) -> list[Booking]:
    """The tasks that the whole lines of one scheduling run put on some hosts, found without parsing the others."""
    ends: dict[int, int] = {}
    for host in hosts:
        sought, end = f"@{host}:slots:".encode(), 0
        while (at := run.find(sought, end)) >= 0:
            start = end = run.rfind(b"\n", 0, at) + 1
            task = b":".join(run[start:at].split(b":")[:3]) + b":"  # a task's lines are together
            while start and run.startswith(task, before := run.rfind(b"\n", 0, start - 1) + 1):
                start = before
            while end <= at or run.startswith(task, end):
                end = run.find(b"\n", end) + 1 or len(run)
            ends[start] = end
    interval = parse_interval(run[start : ends[start]] for start in sorted(ends))
    return interval.in_state("running", "suspended", "starting", "migrating")


def hosts_of_job(run: bytes, job: int) -> set[str]:
    line = rb"\n%d:\d+:(?!RESERVING)\w+:\d+:\d+:Q:[^@\n]+@([^:\n]+):slots:" % job
    return {host.decode(errors="replace") for host in re.findall(line, b"\n" + run)}


def _booking(job: str, task: str, state: str, start: str, duration: str) -> Booking:
    scale = 10**6 if int(start) >= _MICROSECONDS_FROM else 1
    begins, lasts = int(start) // scale, int(duration) // scale
    return Booking(int(job), int(task), state.lower(), begins, None if begins + lasts >= _NEVER - 1 else lasts)


def _lines(blocks: Iterable[bytes]) -> Iterator[str]:
    rest = b""
    for block in blocks:
        whole, _break, rest = (rest[:4096] + block).rpartition(b"\n")  # no record is that long
        yield from filter(None, map(str.strip, whole.decode(errors="replace").split("\n")))
