"""Find the jobs that carry a note of ours. Users can edit notes, and qresub copies them, so a note proves nothing."""

from __future__ import annotations

from collections.abc import Container, Iterable

from . import reader
from .client import GridEngine
from .details import read_details


def read_notes(engine: GridEngine, variable: str, jobs: Iterable[int]) -> dict[int, str]:
    return {number: job.notes[variable] for number, job in read_details(engine, jobs).items() if variable in job.notes}


def other_jobs_with_note(
    engine: GridEngine, variable: str, known: Container[int], states: str, users: Iterable[str] = "*", since: int = 0
) -> list[int]:
    """Those that are not `known`, in these qstat `states`, and were submitted or started `since`."""
    listing = reader.collect(reader.start_qstat(engine, states, users=users))
    recent = {row.job for row in listing.pending if row.submitted >= since}
    recent |= {task.job for task in listing.tasks.values() if task.start >= since}
    return sorted(read_notes(engine, variable, (job for job in recent if job not in known)))
