"""What the role gridwarden_node asks of an execution host or a login node. It needs no cell."""

from __future__ import annotations

import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..cluster.names import printable
from ..errors import GridwardenError
from .host import ask_systemd, describe_host
from .installation import NODE_UNIT, Deployed, deployments, node_files


def survey_node(wait: float) -> dict[str, Any]:
    everything = deployments()
    deployed = everything.get(NODE_UNIT)
    if deployed and deployed.service != "node":
        raise GridwardenError(
            f"{NODE_UNIT} is a cell's {deployed.service} on this host. Give it another instance name."
        )
    deadline = time.monotonic() + wait
    while not (settled := _is_settled(deployed)) and time.monotonic() < deadline:
        time.sleep(0.25)
    return {
        **describe_host(NODE_UNIT, node_files(), everything, "root"),
        "service": "node",
        "settled": settled,
        "status": {"problems": _last_words() if deployed and not settled else []},
    }


def _is_settled(deployed: Deployed | None) -> bool:
    """Whether the agent, if there is to be one, has told systemd that it is ready, and runs the deployed code."""
    if not deployed or deployed.mode == "command":
        return bool(deployed)
    shown = ask_systemd("systemctl", "show", "--property=MainPID,ActiveState", f"{NODE_UNIT}.service")
    state = dict(line.split("=", 1) for line in shown.splitlines() if "=" in line)
    with suppress(OSError):
        command = Path("/proc", state.get("MainPID", "0"), "cmdline").read_text(errors="replace").split("\0")
        return state["ActiveState"] == "active" and deployed.archive in command
    return False


def _last_words() -> list[str]:
    logged = ask_systemd("journalctl", f"--identifier={NODE_UNIT}", "--lines=1", "--output=cat", "--quiet")
    return list(map(printable, logged.splitlines()))
