"""The time that gridwarden's JSV added to a job's h_rt and s_rt, as it records it in the job's context."""

from __future__ import annotations

import re
from typing import NamedTuple

from .model import Job
from .units import amount_or_none

VARIABLE = "gridwarden_extra_time"
LIMITS = ("h_rt", "s_rt")
_PART = re.compile(r"(h_rt|s_rt):([0-9]{1,10})\+([0-9]{1,10})")


class Limit(NamedTuple):
    asked: int
    added: int

    @property
    def total(self) -> int:
        return self.asked + self.added


def recorded(job: Job) -> dict[str, Limit]:
    """From a value such as `h_rt:3600+3600/s_rt:3300+3300`. The job's user can edit it."""
    parts = filter(None, map(_PART.fullmatch, job.notes.get(VARIABLE, "").split("/")))
    return {part[1]: Limit(int(part[2]), int(part[3])) for part in parts}


def as_text(limits: dict[str, Limit]) -> str:
    return "/".join(f"{name}:{limit.asked}+{limit.added}" for name, limit in limits.items())


def requested(job: Job) -> dict[str, Limit]:
    """Each limit that the job requests. Where qalter has changed one, nothing counts as added to it."""
    on_record, limits = recorded(job) if VARIABLE in job.notes else {}, {}
    for name in LIMITS:
        seconds = amount_or_none(job.requests.get(name))
        if seconds and seconds < float("inf"):
            known = on_record.get(name)
            limits[name] = known if known and known.total == seconds else Limit(int(seconds), 0)
    return limits
