"""gridwarden status"""

from __future__ import annotations

import argparse
from contextlib import suppress
from typing import Any

from ...module_utils._core.cluster.units import counted, iso
from ...module_utils._core.drain.quota_sets import describe_drains
from ...module_utils._core.errors import GridwardenError
from ...module_utils._core.gridengine.maintenance import drained_hosts
from ...module_utils._core.options import fingerprint
from ...module_utils._core.passes.preempt import unrecorded
from ...module_utils._core.preempt.shield import shielded
from ...module_utils._core.store.ledger import LedgerFile
from ...module_utils._core.store.status import holder, read_status
from ...module_utils._core.version import VERSION
from .._controller.config import SECTIONS, Config
from .._controller.sections import PASSES
from .common import add_json, add_place, blocked_line, optional_config, print_json, say
from .main import FAILED, OK

_TASKS_SHOWN = 20
_QSTAT_PATIENCE = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_place(parser)
    add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    report = _gather(optional_config(arguments, needs_policy=False))
    if arguments.json:
        print_json(report)
    else:
        _print(report)
    return OK if report["healthy"] else FAILED


def _gather(config: Config) -> dict[str, Any]:
    """From files, so that it answers while the qmaster is away."""
    site = config.site()
    now, status = site.clock(), read_status(site.folder)
    running = holder(site.folder, now) is not None
    ledger = LedgerFile(site.folder, site.cell.common.parent).load()
    configured = fingerprint(config) if any(getattr(config, name) for name in SECTIONS) else None
    problems = [*status.get("errors", ()), *filter(None, map(status.get, ("reload_error", "metrics_error")))]
    if not running and (status.get("mode") != "timer" or status.get("holds_until")):
        problems.append("No controller is running on this host.")
    elif "last_pass" not in status:
        problems.append("The controller has not finished a pass yet.")
    elif now > status.get("next_pass", now) + 4 * config.command_timeout:
        problems.append(f"The controller has finished no pass since {iso(status['last_pass'])}.")
    drained: dict[str, str] = {}
    only_publishes = config.schedlog and not any(config.policies.values())  # its state folder has no ledger
    if site.cell.is_acting_here() and not status.get("errors") and not only_publishes:
        site.engine.timeout = min(site.engine.timeout, _QSTAT_PATIENCE)
        with suppress(GridwardenError):
            problems += map(" ".join, unrecorded(site))
            drained = drained_hosts(site.engine)
    return {
        "healthy": not problems,
        "problems": problems,
        "running": running,
        "mode": status.get("mode"),
        "pid": status.get("pid") if running else None,
        "version": status.get("version", VERSION),
        "cell": str(site.cell.common.parent),
        "acting_qmaster": site.cell.acting_qmaster(),
        "acting": site.cell.is_acting_here(),
        "shadow": bool(status.get("shadow")),
        "released": any(map(site.folder.is_released, [name for name in PASSES if config.policies[name]] or PASSES)),
        "policy": status.get("policy"),
        "configured_policy": configured,
        "good_policy": status.get("good_policy"),
        "drift": bool(configured and status and configured != status.get("policy")),
        "last_pass": status.get("last_pass"),
        "last_good_pass": status.get("last_good_pass") or None,
        "reloads": status.get("reloads", 0),
        "overload_slots": status.get("overload_slots", 0),
        "suspended_tasks": len(ledger.suspensions),
        "suspended_slots": sum(entry.slots for entry in ledger.suspensions.values()),
        "suspended": [
            {"job": run.id, "user": entry.user, "slots": entry.slots, "hosts": entry.hosts, "since": iso(entry.since)}
            for run, entry in sorted(ledger.suspensions.items())
        ],
        "shielded": sorted(shielded(ledger)),
        "blocked_owners": status.get("blocked_owners", []),
        "drained": drained,
    }


def _print(report: dict[str, Any]) -> None:
    modes = [report["mode"] if report["running"] else "not running", *filter(report.get, ("shadow", "released"))]
    role = "this host" if report["acting"] else "this host stands by"
    fields = {
        "cell": report["cell"],
        "qmaster": f"{report['acting_qmaster']} ({role})",
        "controller": f"{', '.join(modes)}; version {report['version']}",
        "policy": f"{report['policy'] or 'none'}{' (the config file differs)' * report['drift']}",
        "last good pass": iso(report["last_good_pass"]) if report["last_good_pass"] else "never",
        "overload left": counted(report["overload_slots"], "slot"),
        "shielded": counted(len(report["shielded"]), "queue instance"),
        "suspended": f"{counted(report['suspended_tasks'], 'task')}, {counted(report['suspended_slots'], 'slot')}",
    }
    say(*(f"{name:15} {value}" for name, value in fields.items()))
    for task in report["suspended"][:_TASKS_SHOWN]:
        say(f"  {task['job']} of {task['user']} on {', '.join(task['hosts'])} since {task['since']}")
    if report["suspended_tasks"] > _TASKS_SHOWN:
        say("  and more: --json lists them all")
    say(*(f"drained: {line}" for line in describe_drains(report["drained"])))
    say(*map(blocked_line, report["blocked_owners"]))
    say(*(f"problem: {problem}" for problem in report["problems"]))
