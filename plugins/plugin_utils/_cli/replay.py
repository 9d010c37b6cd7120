"""gridwarden replay"""

from __future__ import annotations

import argparse
import gc
import multiprocessing
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ...module_utils._core.cluster.formatting import span
from ...module_utils._core.cluster.snapshot import Snapshot
from ...module_utils._core.errors import PolicyError
from ...module_utils._core.gridengine import reader
from ...module_utils._core.gridengine.accounting import files_of
from ...module_utils._core.passes.site import Site
from ...module_utils._core.replay.compare import Mapper, Progress, Replay, compare
from ...module_utils._core.store import snapshots
from .._controller import config as config_file
from .common import add_json, conclude, config_path, print_json, say, table
from .times import add_period, period

_MOST_PROCESSES = 4  # by default, since this is often the qmaster's host


def _hours(seconds: int) -> str:
    return f"{seconds / 3600:,.{1 if seconds >= 3600 or not seconds else 3}f}"


_count = "{:,}".format
_ROWS: dict[str, tuple[str, Callable[[int], str]]] = {
    "suspensions": ("suspensions", _count),
    "tasks_frozen": ("tasks suspended", _count),
    "frozen_slot_seconds": ("slot-hours suspended", _hours),
    "longest_freeze_seconds": ("longest suspension", span),
    "overload_slot_seconds": ("overload left, slot-hours", _hours),
    "overload_host_seconds": ("overload left, host-hours", _hours),
}
_ROWS_IF_ANY: dict[str, tuple[str, Callable[[int], str]]] = {
    "ended_frozen": ("ended while suspended", _count),
    "requeues": ("requeues", _count),
    "lost_slot_seconds": ("slot-hours lost", _hours),
    "kept_out": ("starts kept out", _count),
    "out_of_time": ("killed at h_rt", _count),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files",
        nargs="*",
        type=Path,
        metavar="ACCOUNTING",
        help="accounting files, plain or gzipped; by default the cell's own, with --live",
    )
    parser.add_argument(
        *("-p", "--policy", "-c", "--config"),
        action="append",
        type=Path,
        metavar="FILE",
        help="a config file with a preempt section; give one for each policy. By default the installed config",
    )
    cell = parser.add_mutually_exclusive_group()
    cell.add_argument("--live", action="store_true", help="take hosts and queues from the first policy's cell")
    cell.add_argument("--src", type=Path, metavar="FILE", help="take them from a saved snapshot or qstat XML file")
    add_period(parser)
    parser.add_argument(
        "--stretch",
        action="store_true",
        help="end each task later by the time that it is suspended; for a file recorded with no preemption",
    )
    parser.add_argument(
        "--processes",
        type=int,
        default=min(os.cpu_count() or 1, _MOST_PROCESSES),
        metavar="N",
        help=f"how many hosts to replay side by side; by default one for each processor, up to {_MOST_PROCESSES}",
    )
    add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    if not 1 <= arguments.processes <= 256:
        raise PolicyError("--processes must be from 1 to 256.")
    gc.set_threshold(100_000)  # a replay makes few cycles, and looking for them took a seventh of the time
    paths = list(dict.fromkeys(arguments.policy or [config_path(argparse.Namespace(config=None))]))
    configs = {path: config_file.load(path) for path in paths}
    policies = {}
    for path, config in configs.items():
        if not config.preempt:
            raise PolicyError(f"{path} has no preempt section, so there is no policy in it to replay.")
        is_plain = sum(other.stem == path.stem for other in paths) == 1
        policies[path.stem if is_plain else str(path)] = config.preempt
    since, until = period(arguments)
    files, cell = arguments.files, snapshots.load(arguments.src) if arguments.src else Snapshot(0)
    if arguments.live or not files:
        site = configs[paths[0]].site()
        files = files or files_of(site.cell.common, rotated=False)
        cell = cell if arguments.src else _describe(site)
    with _mapper(arguments.processes) as mapper, _progress() as progress:
        result = compare(Replay(files, policies, cell, since, until, arguments.stretch), progress, mapper)
    if arguments.json:
        print_json(result)
    else:
        say(*_summary(result), "", *_table(result["results"]), "", *_caveats(result))
    return conclude([], result["warnings"])


def _describe(site: Site) -> Snapshot:
    return reader.read_snapshot(site.engine, reader.ReadScope(queue_settings=True, hostgroups=True), site.now())


@contextmanager
def _mapper(processes: int) -> Iterator[Mapper]:
    if processes == 1:
        yield map
        return
    # A fork has the code and the collector's settings already. From Python 3.14 it is no longer the default.
    with multiprocessing.get_context("fork").Pool(processes, signal.signal, (signal.SIGINT, signal.SIG_IGN)) as pool:
        yield pool.imap_unordered


@contextmanager
def _progress() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield lambda *_: None
        return
    from rich.console import Console
    from rich.progress import Progress as Bar

    with Bar(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=None)

        def advance(stage: str, more: int, size: int) -> None:
            if bar.tasks[0].description != stage:
                bar.reset(task, description=stage, total=size)
            bar.advance(task, more)

        yield advance


def _summary(result: dict[str, Any]) -> list[str]:
    return [
        f"{result['records']:,} records, from {result['first_start']} to {result['last_end']}",
        f"runs: {result['runs']:,}; hosts: {result['hosts']:,}; hosts with owners: {result['hosts_with_owners']:,}",
    ]


def _table(results: list[dict[str, Any]]) -> list[str]:
    rows = {**_ROWS, **{key: row for key, row in _ROWS_IF_ANY.items() if any(each[key] for each in results)}}
    figures = [[label, *(show(each[key]) for each in results)] for key, (label, show) in rows.items()]
    return table([["", *(each["policy"] for each in results)], *figures])


def _caveats(result: dict[str, Any]) -> list[str]:
    lines = [
        "A replay cannot know:",
        "- where and when the scheduler would have started each job under another policy;",
        "- which jobs had -notify or would migrate, which a live policy spares; nor those still running;",
        "- what time was added to a guest's h_rt, so it spares such a guest unless h_rt_frozen_share is set.",
    ]
    if result["spanning_runs"]:
        lines.append(f"- how jobs on several hosts were spread: {result['spanning_runs']:,} runs here are estimates.")
    if result["stretch"]:
        lines.append("Suspensions were added to the recorded run times. Any that those held already count twice.")
    elif any(each["ended_frozen"] for each in result["results"]):
        lines.append("Tasks kept their recorded ends, so one that ended while suspended would really wait longer.")
        lines.append("If the file was recorded with no preemption, try --stretch.")
    return lines
