"""gridwarden usage"""

from __future__ import annotations

import argparse
import csv
import gc
import re
import sys
import time
from datetime import timezone
from pathlib import Path
from typing import Any

from ...module_utils._core.cluster.formatting import span
from ...module_utils._core.cluster.names import matches
from ...module_utils._core.cluster.snapshot import Snapshot
from ...module_utils._core.cluster.units import counted
from ...module_utils._core.dispatch.times import zone
from ...module_utils._core.errors import GridwardenError, PolicyError
from ...module_utils._core.gridengine.accounting import files_of
from ...module_utils._core.gridengine.reader import ReadScope, read_snapshot
from ...module_utils._core.preempt.ranks import mismatches
from ...module_utils._core.store import snapshots
from ...module_utils._core.store.folder import StateFolder
from ...module_utils._core.usage.gather import make_statement, read_access_lists
from ...module_utils._core.usage.index import users_cache
from ...module_utils._core.usage.period import Period
from .common import add_json, add_place, conclude, optional_config, print_json, say, table
from .times import FORMS, moment

_HOURS = {
    "offered_slot_hours": "offered",
    "owner_slot_hours": "group",
    "guest_slot_hours": "guests",
    "other_slot_hours": "others",
    "idle_slot_hours": "idle",
}
_MORE_HOURS = {"guest_suspended_slot_hours": "guests suspended", "elsewhere_slot_hours": "group elsewhere"}
_TIMES = {
    "wait_median_seconds": "median wait",
    "wait_p95_seconds": "95th percentile",
    "wait_longest_seconds": "longest wait",
    "shared_seconds": "shared cores",
}
# What a spreadsheet would take for a formula, a number, a truth value or a date.
_NOT_TEXT = re.compile(r"[^a-z].*|true|false|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[-. ]?\d+", re.I)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="*", type=Path, metavar="FILE", help="accounting files; by default all of the cell's own")
    add_place(parser)
    add("--src", type=Path, metavar="FILE", help="take hosts and queues from a saved snapshot, and not from the cell")
    add("--month", metavar="YYYY-MM", help="by default the last whole month")
    add("--since", metavar="TIME", help=f"in place of a month, from this time: {FORMS}")
    add("--until", metavar="TIME", help="with --since, before this time; by default now")
    add("--time-zone", metavar="NAME", help="the zone of months, days and times, such as Europe/Berlin; by default UTC")
    add("--queue", metavar="LIST", help="only these owner groups, as names or shell patterns")
    add("--by-day", action="store_true", help="give the table or the CSV a row for each group and day")
    form = parser.add_mutually_exclusive_group()
    add_json(form)
    form.add_argument("--csv", action="store_true", help="print CSV; the notes go to standard error")


def run(arguments: argparse.Namespace) -> int:
    gc.set_threshold(100_000)  # records hold no cycles, and looking for some took a tenth of the time
    now = int(time.time())
    result = _statement(arguments, _period(arguments, now), now)
    if arguments.queue:
        wanted = [name.strip() for name in arguments.queue.split(",")]
        known = ", ".join(group["queue"] for group in result["queues"]) or "none"
        result["queues"] = [group for group in result["queues"] if matches(group["queue"], wanted)]
        if not result["queues"]:
            raise PolicyError(f"--queue matches no owner group. The groups are: {known}.")
    if arguments.json:
        print_json(result)
    elif arguments.csv:
        conclude([], result["notes"])
        _print_csv(_rows(result, arguments.by_day))
    else:
        _print_tables(result, arguments.by_day)
    return conclude([], result["warnings"])


def _period(arguments: argparse.Namespace, now: int) -> Period:
    local = zone(arguments.time_zone) if arguments.time_zone else timezone.utc
    if arguments.since or arguments.until:
        if arguments.month or not arguments.since:
            raise PolicyError("Give either --month, or --since with or without --until.")
        try:
            until = moment(arguments.until, local) if arguments.until else now
            return Period(moment(arguments.since, local), until, local)
        except argparse.ArgumentTypeError as error:
            raise PolicyError(str(error)) from None
    return Period.named_month(arguments.month, now, local, "--month")


def _statement(arguments: argparse.Namespace, period: Period, now: int) -> dict[str, Any]:
    """Files that are named need no cell, so that they can be read on any machine."""
    config, files, warnings = optional_config(arguments), arguments.files, []
    policy = config.preempt
    if not policy:
        raise PolicyError("A statement must know the owners' queues. Give --config a file with a preempt section.")
    cell, access_lists = snapshots.load(arguments.src) if arguments.src else Snapshot(0), {}
    folder = StateFolder(Path(config.state_dir)) if config.state_dir else None
    try:
        if config.sge_root or not files:
            site = config.site()
            files, folder = files or files_of(site.cell.common, rotated=True), site.folder
            if not arguments.src:
                cell = read_snapshot(site.engine, ReadScope(tasks=True, hostgroups=bool(policy.hostgroups)), now)
                access_lists = read_access_lists(site.engine, policy, cell)
    except GridwardenError as error:
        if not arguments.files:
            raise
        warnings.append(str(error))
    result = make_statement(files, policy, period, now, cell, folder, access_lists, users_cache())
    errors, _misses = mismatches(policy, [group["queue"] for group in result["queues"]], cell.hostgroups)
    warnings += errors if cell.instances else []
    if not result["queues"]:
        raise GridwardenError(
            f"None of the {result['runs']:,} runs from {result['since']} to {result['until']} was in a priority queue. "
            "Check the files, the period and priority_queues."
        )
    return {**result, "warnings": warnings + result["warnings"]}


def _rows(result: dict[str, Any], by_day: bool) -> list[dict[str, Any]]:
    if by_day:
        return [{"queue": group["queue"], **day} for group in result["queues"] for day in group["days"]]
    period = {"since": result["since"], "until": result["until"]}
    rows = [{"queue": group["queue"], **period, **group, "hosts": len(group["hosts"])} for group in result["queues"]]
    return [{name: value for name, value in row.items() if name != "days"} for row in rows]


def _print_csv(rows: list[dict[str, Any]]) -> None:
    writer = csv.DictWriter(sys.stdout, list(rows[0]), lineterminator="\n")
    writer.writeheader()
    for row in rows:
        writer.writerow({**row, "queue": f"'{row['queue']}" if _NOT_TEXT.fullmatch(row["queue"]) else row["queue"]})


def _print_tables(result: dict[str, Any], by_day: bool) -> None:
    def hours(value: float | None) -> str:
        return "unknown" if value is None else f"{value:,.{3 if 0 < value < 1 else 1}f}"

    first, columns = ("date", _HOURS) if by_day else ("hosts", {**_HOURS, **_MORE_HOURS})
    rows = [[row["queue"], str(row[first]), *(hours(row[key]) for key in columns)] for row in _rows(result, by_day)]
    waits = [
        [
            group["queue"],
            f"{group['started_jobs']:,}",
            *("-" if group[key] is None else span(group[key]) for key in _TIMES),
        ]
        for group in result["queues"]
    ]
    say(f"From {result['since']} to {result['until']}: {counted(result['runs'], 'run')}", "")
    say(*table([["slot-hours", first, *columns.values()], *rows]), "")
    say(*table([["owners' jobs", "started", *_TIMES.values()], *waits]), "")
    say(*(f"- {note}" for note in result["notes"]))
