"""Questions to the journal. Lines differ by their action, so any field but `time` and `action` may be absent."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ..cluster.formatting import some, span
from ..cluster.model import task_id
from ..cluster.names import host_matches, matches
from ..cluster.units import LAST_SECOND, iso
from ..errors import PolicyError
from ..store.journal import Line, subject

_ID = re.compile(r"([0-9]{1,10})(?:\.([0-9]{1,10}))?")
_RANGE = re.compile(r"(\d{1,10})(?:-(\d{1,10})(?::([1-9]\d{0,9}))?)?")
_OUTCOMES = {"failed": "FAILED to ", "shadow": "would "}


class JobId(NamedTuple):
    """A job with all its tasks, or one `task` of an array."""

    job: int
    task: int = 0

    @classmethod
    def parse(cls, text: str) -> JobId:
        found = _ID.fullmatch(text.strip())
        if not found or not int(found[1]) or not int(found[2] or 1):
            raise PolicyError(f"{text[:40]!r} is not a job. Write its number, such as 12, or one task, such as 14.3.")
        return cls(int(found[1]), int(found[2] or 0))

    def __str__(self) -> str:
        return task_id(*self)

    def covers(self, name: str) -> bool:
        """What is done to a whole array is done to each of its tasks."""
        job, _dot, task = name.partition(".")
        return job == str(self.job) and (not task or not self.task or task == str(self.task))


class Query(NamedTuple):
    """A line must match every filter that is given, and any one value of each."""

    jobs: Sequence[JobId] = ()
    users: Sequence[str] = ()
    hosts: Sequence[str] = ()
    actions: Sequence[str] = ()
    since: int = 0
    until: int = LAST_SECOND


def select(lines: Iterable[Line], query: Query) -> Iterator[Line]:
    """A job or user also matches where it is the owner that room was made for."""
    since, until = iso(query.since), iso(query.until)
    for line in lines:
        if (
            since <= str(line["time"]) < until
            and (not query.actions or line["action"] in query.actions)
            and (not query.jobs or any(_concerns(line, job) for job in query.jobs))
            and (not query.users or any(matches(user, query.users) for user in _texts(line, "user", "owner_users")))
            and (
                not query.hosts
                or any(host_matches(host, wanted, {}) for host in _texts(line, "hosts") for wanted in query.hosts)
            )
        ):
            yield line


def _concerns(line: Line, wanted: JobId) -> bool:
    """Dispatch writes one line for all the jobs that it treats alike, with their numbers as ranges."""
    named = any(map(wanted.covers, _texts(line, "job", "owners")))
    return named or in_ranges(wanted.job, _texts(line, "jobs"))


def in_ranges(number: int, ranges: Iterable[str]) -> bool:
    """Each is like `7`, `4-10` or `4-10:2`."""
    found = filter(None, map(_RANGE.fullmatch, ranges))
    return any(number in range(int(each[1]), int(each[2] or each[1]) + 1, int(each[3] or 1)) for each in found)


def describe(line: Line) -> str:
    """One line for a person."""
    what = _OUTCOMES.get(str(line.get("outcome")), "") + subject(line)
    if line["action"] == "forget":  # nothing was done to the job, and the reason says what became of it
        what = f"job {line.get('job')}"
    for key, form in (("jobs", " ({})"), ("user", " of {}"), ("hosts", " on {}")):
        if names := _texts(line, key):
            what += form.format(some(names))
    remarks = [
        *_texts(line, "reason", "error"),
        *(f"it was suspended for {span(seconds)}" for seconds in numbers(line, "frozen_seconds")),
        *(f"{seconds / 3600:.2f} slot-hours were lost" for seconds in numbers(line, "lost_slot_seconds")),
        *(f"owners shared cores for {span(seconds)}" for seconds in numbers(line, "shared_seconds")),
    ]
    return f"{line['time']} {what}: {'; '.join(remarks)}" if remarks else f"{line['time']} {what}"


def numbers(line: Line, key: str) -> list[int]:
    value = line.get(key)
    return [value] if isinstance(value, int) and abs(value) < 2**63 else []


def _texts(line: Line, *keys: str) -> list[str]:
    values = filter(None, map(line.get, keys))
    return [str(item) for value in values for item in (value if isinstance(value, list) else [value])]
