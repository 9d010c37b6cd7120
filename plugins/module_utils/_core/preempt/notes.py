"""The note that a suspended job's user finds in `qstat -j`. It informs, and proves nothing."""

from __future__ import annotations

from ..cluster.snapshot import grouped
from ..cluster.units import as_ranges, iso
from .ledger import Ledger

VARIABLE = "gridwarden"
_RANGES_SHOWN = 100


def wanted_notes(ledger: Ledger) -> dict[int, str]:
    """Jobs suspended in one pass get the same text, so that one qalter serves them all."""
    notes, confirmed = {}, (run for run, entry in ledger.suspensions.items() if entry.confirmed)
    for job, runs in grouped(confirmed, lambda run: run.job).items():
        ranges = as_ranges(run.number for run in runs if run.number)
        shown = ranges if len(ranges) <= _RANGES_SHOWN else [*ranges[:_RANGES_SHOWN], "..."]
        tasks = f"tasks {' '.join(shown)} " if ranges else ""
        since = iso(min(ledger.suspensions[run].since for run in runs))
        notes[job] = f"{tasks}suspended since {since} because the host's owners need the slots; resumes by itself"
    return notes
