"""Ask the installed command, whose code is the one that the controller runs."""

from __future__ import annotations

import json
import os
import tempfile
import time
from pathlib import Path
from typing import Any

from ..cluster.names import printable
from ..errors import GridwardenError
from ..gridengine.process import Process
from ..store.journal import subject
from .installation import Deployed

_PATIENCE = 600
_ACTIONS_SHOWN = 50


def status(deployed: Deployed, config: Path, wait: float) -> dict[str, Any]:
    """`gridwarden status`, as soon as it is settled, or else as it is after `wait` seconds."""
    deadline = time.monotonic() + wait
    while True:
        try:
            report = _ask(deployed, "status", config)
        except GridwardenError as error:
            report = {"healthy": False, "problems": [str(error)]}
        report.pop("suspended", None)  # a row for each task would slow Ansible down
        if is_settled(report) or time.monotonic() >= deadline:
            return report
        time.sleep(0.25)


def is_settled(report: dict[str, Any]) -> bool:
    """Healthy, with a good pass under the very policy that the config file holds."""
    return bool(report["healthy"] and report["policy"] == report["good_policy"] == report["configured_policy"])


def plan(deployed: Deployed, config: str) -> dict[str, Any]:
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".yml") as file:
        file.write(config)
        file.flush()
        planned = _ask(deployed, "plan", Path(file.name))
    actions = [*planned["actions"], *planned.get("dispatch", {}).get("actions", ())]
    lines, more = [f"{subject(action)}: {action['reason']}" for action in actions], len(actions) - _ACTIONS_SHOWN

    def slots(*kinds: str) -> int:
        return sum(action["slots"] for action in planned["actions"] if action["action"] in kinds)

    return {
        "stopped_slots": slots("suspend", "requeue"),
        "resumed_slots": slots("resume"),
        "actions": lines[:_ACTIONS_SHOWN] + [f"and {more} more"] * (more > 0),
        "errors": planned["errors"],
    }


def _ask(deployed: Deployed, command: str, config: Path) -> dict[str, Any]:
    argv = [deployed.python, "-I", deployed.archive, command, "--json", "--config", str(config)]
    reply = Process(argv, os.environ).finish(_PATIENCE)
    try:
        return dict(json.loads(reply.out))
    except ValueError:
        raise GridwardenError(printable(" ".join(reply.text.split()))[-600:]) from None
