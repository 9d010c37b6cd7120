"""Publish the last complete scheduling interval as schedule.last, which qsched reads."""

from __future__ import annotations

import hashlib
import os
import stat
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from ..cluster.objects import SCHEDULER
from ..errors import GridwardenError, PolicyError, explained
from ..gridengine import objects
from ..gridengine.cell import Cell, CellOptions
from ..gridengine.client import GridEngine
from ..gridengine.process import Process
from ..options import option
from ..schedlog.interval import MAX_INTERVAL, TooLongError, last_interval, read_span
from ..schedlog.records import Interval, parse_interval
from ..store.files import read_chunks, replace_file
from .outcome import standby_notice

_QSCHED_PATIENCE = 20 * 60
_TURN_IT_ON = "The scheduler writes it only with MONITOR=1 in its params: set that with qconf -msconf."


@dataclass(frozen=True)
class SchedlogOptions:
    src: str | None = option("path", "The schedule log. By default it is schedule in the cell's common folder.")
    dest: str | None = option("path", "The file to publish. By default it is schedule.last, beside the log.")

    def paths(self, cell: Cell | None) -> tuple[Path, Path]:
        src = Path(self.src) if self.src else cell.common / "schedule" if cell else Path()
        dest = Path(self.dest) if self.dest else src.with_name("schedule.last")
        if os.path.realpath(src) == os.path.realpath(dest):
            raise PolicyError(f"src and dest are both {src}. Publishing would destroy the log.")
        return src, dest


class NoIntervalError(GridwardenError):
    """Normal for a moment after the log is rotated."""


class Publication(NamedTuple):
    changed: bool
    written_at: float
    interval: Interval


def publish(src: Path, dest: Path, dry_run: bool = False, parse: bool = False) -> Publication:
    """`dest` gets the log's own time, so it is never fresher than the scheduler's last word."""
    if not src.exists():
        raise NoIntervalError(f"The schedule log {src} does not exist. {_TURN_IT_ON}")
    with explained("read", src), open(os.open(src, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
        log = file.fileno()
        written = os.fstat(log)
        try:
            span = last_interval(log)
        except TooLongError:
            raise GridwardenError(f"{src} has no marker in {MAX_INTERVAL >> 20} MiB. Is it a schedule log?") from None
        if span is None:
            raise NoIntervalError(f"{src} holds no complete interval yet. {_TURN_IT_ON} Then wait for two runs.")
        changed = not _holds(dest, span.end - span.start, read_span(log, span))
        if changed and not dry_run:
            replace_file(dest, read_span(log, span), 0o644, durable=False, mtime_ns=written.st_mtime_ns)
        elif not dry_run and dest.stat().st_mtime_ns != written.st_mtime_ns:
            _set_time(dest, written.st_mtime_ns, read_span(log, span))
        interval = parse_interval(read_span(log, span)) if parse else Interval()
    return Publication(changed, written.st_mtime, interval)


def publish_and_report(options: CellOptions, paths: SchedlogOptions, dry_run: bool, running: bool) -> dict[str, Any]:
    cell = _cell_concerned(options, paths)
    if cell and not cell.is_acting_here():
        return {"changed": False, "standby": True, "warnings": [standby_notice(cell.acting_qmaster())]}
    changed, written_at, interval = publish(*paths.paths(cell), dry_run, parse=True)
    age = max(0, int(time.time() - written_at))
    warnings = why_empty(GridEngine(cell, Process, options.command_timeout)) if cell and not interval.records else []
    if cell and age > _QSCHED_PATIENCE:
        warnings.append(f"The log was last written {age} s ago, so qsched will refuse it. {_TURN_IT_ON}")
    tables = {
        "reservations": interval.in_state("reserving"),
        "advance_reservations": interval.advance_reservations,
        "starting": interval.in_state("starting"),
        **({"running": interval.in_state("running", "suspended", "migrating")} if running else {}),
    }
    return {
        "changed": changed,
        "standby": False,
        "summary": {**interval.summary(), "age_seconds": age},
        "warnings": warnings,
        **{name: [booking.as_dict() for booking in bookings] for name, bookings in tables.items()},
    }


def why_empty(engine: GridEngine) -> list[str]:
    """An idle cell gives an empty interval too, and that deserves no warning. Nor does a qmaster that is away."""
    with suppress(GridwardenError):
        if objects.show(engine, SCHEDULER).get("max_reservation") == "0":
            return ["The interval is empty because max_reservation is 0. Raise it with qconf -msconf."]
    return []


def _cell_concerned(options: CellOptions, paths: SchedlogOptions) -> Cell | None:
    """None for a log that has been copied away from any cell."""
    if options.sge_root or not paths.src:
        return Cell.find(options)
    folders = (path.absolute().parent for path in paths.paths(None))
    common = next((folder for folder in folders if folder.name == "common" and (folder / "act_qmaster").exists()), None)
    return Cell(common.parent.parent, common.parent.name) if common else None


def _holds(dest: Path, size: int, blocks: Iterable[bytes]) -> bool:
    with explained("write", dest):
        found = dest.stat() if dest.exists() else None
    if not dest.parent.is_dir() or (found and not stat.S_ISREG(found.st_mode)):
        raise GridwardenError(f"Cannot write {dest}: it must be a regular file in a folder that exists.")
    return bool(found and found.st_size == size and _digest(blocks) == _digest(read_chunks(dest)))


def _set_time(dest: Path, mtime_ns: int, blocks: Iterable[bytes]) -> None:
    try:
        os.utime(dest, ns=(mtime_ns, mtime_ns))
    except PermissionError:  # left by process-scheduler-log, which runs as root
        replace_file(dest, blocks, 0o644, durable=False, mtime_ns=mtime_ns)


def _digest(blocks: Iterable[bytes]) -> bytes:
    digest = hashlib.sha256()
    for block in blocks:
        digest.update(block)
    return digest.digest()
