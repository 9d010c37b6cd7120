"""All that the roles ask of a host, in one call. It needs neither lxml nor a qmaster."""

from __future__ import annotations

import importlib.util
import os
import pwd
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import GridwardenError, PolicyError, explained
from ..gridengine.cell import Cell, CellOptions
from ..options import option
from ..store import dispatch_ledger
from ..store.folder import StateFolder, StateOptions
from . import installed
from .enrollment import SECTIONS, has_open_entries
from .installation import ACCOUNT_COMMENT, Deployed, Installation, deployments, unused

_LIBRARIES = ("lxml", "yaml", "rich")
_PROGRAMS = ("logrotate",)


@dataclass(frozen=True)
class SurveyOptions(StateOptions):
    service: str = option("str", "Which role's deployment.", "controller", choices=("controller", "schedlog"))
    instance: str | None = option("str", "Its name on this host. By default the cell's name.")
    user: str | None = option("str", "Who is to run it. By default the cell's admin user.")
    wait: float = option("duration", "Wait up to this long for it to be settled.", 0.0, minimum=0)


def survey(place: CellOptions, wanted: SurveyOptions, preview: str | None) -> dict[str, Any]:
    cell = Cell.find(place)
    here = Installation(wanted.service, wanted.instance or cell.name)
    everything = deployments()
    deployed = everything.get(here.unit)
    usual = cell.common / ("gridwarden" if here.service == "controller" else "gridwarden-schedlog")
    state_dir = Path(wanted.state_dir or usual)
    if not state_dir.is_absolute():
        raise PolicyError(f"state_dir must be an absolute path, not {state_dir}.")
    _check_identity(here, cell, state_dir, everything)
    in_use = StateFolder(Path(deployed.state_dir) if deployed else usual)
    admin_user = _admin_user(cell)
    status = installed.status(deployed, here.config, wanted.wait) if deployed else None
    return {
        "sge_root": str(cell.root),
        "sge_cell": cell.name,
        "common": str(cell.common),
        "command_timeout": place.command_timeout,
        "state_dir": str(state_dir),
        "state_dir_obstacle": _obstacle(cell, in_use, state_dir, deployed),
        "released": [section for section in SECTIONS if in_use.is_released(section)],
        "has_dispatch_ledger": (in_use.path / dispatch_ledger.NAME).exists(),
        "acting_qmaster": cell.acting_qmaster(),
        "acting": cell.is_acting_here(),
        "admin_user": admin_user,
        "account": _account(wanted.user or admin_user),
        "python": _python(),
        "missing": [name for name in _LIBRARIES if not importlib.util.find_spec(name)]
        + [name for name in _PROGRAMS if not Path("/usr/sbin", name).exists()],
        "unit": here.unit,
        "paths": here.paths(),
        "deployed": deployed and deployed._asdict(),
        "config": here.config.read_text(errors="replace") if here.config.is_file() else None,
        "has_timer": here.unit_file("timer").exists(),
        "rotation": here.rotation_paths(),
        "has_rotation": os.path.exists(here.rotation_paths()["timer"]),
        "has_schedule": (cell.common / "schedule").exists(),
        "outdated": here.runs_an_older_unit(),
        "status": status,
        "settled": bool(status and installed.is_settled(status)),
        "plan": installed.plan(deployed, preview) if deployed and preview else None,
        "unused": unused(everything),
    }


def _check_identity(here: Installation, cell: Cell, state_dir: Path, everything: dict[str, Deployed]) -> None:
    for unit, other in everything.items():
        same_cell = os.path.realpath(Path(other.sge_root, other.sge_cell)) == os.path.realpath(cell.common.parent)
        if unit == here.unit and not (same_cell and other.service == here.service):
            raise GridwardenError(
                f"{unit} already serves {other.sge_root}/{other.sge_cell} on this host. "
                "Give this cell another name with the role's instance variable."
            )
        if unit != here.unit and same_cell and other.service == here.service:
            raise GridwardenError(
                f"This cell is already served by {unit}. Set the role's instance variable to match that name."
            )
        if unit != here.unit and os.path.realpath(other.state_dir) == os.path.realpath(state_dir):
            raise GridwardenError(f"{state_dir} is the state folder of {unit}. Give each service its own.")


def _obstacle(cell: Cell, in_use: StateFolder, wanted: Path, deployed: Deployed | None) -> str | None:
    """A controller with a new folder would know nothing of the tasks in the old ledger, and never resume them."""
    if os.path.realpath(in_use.path) == os.path.realpath(wanted):
        return None
    if deployed:
        return f"state_dir cannot move from {in_use.path} to {wanted}. Uninstall first, which resumes every guest."
    if has_open_entries(in_use, cell):
        return f"The ledger in {in_use.path} has open entries. Release them before you use {wanted} as state_dir."
    return None


def _admin_user(cell: Cell) -> str:
    with explained("read", cell.common / "bootstrap"):
        name = cell.bootstrap().get("admin_user", "none")
    return "root" if name.lower() == "none" else name


def _account(name: str) -> dict[str, Any]:
    try:
        exists = bool(pwd.getpwnam(name))
    except KeyError:
        exists = False
    return {"name": name, "exists": exists, "comment": ACCOUNT_COMMENT}


def _python() -> dict[str, Any]:
    def is_running(path: str) -> bool:
        return sys.prefix == sys.base_prefix and os.path.realpath(path) == os.path.realpath(sys.executable)

    # Red Hat's 8 has Python 3.6 as its own, and lets /usr/bin/python3 point at any other.
    platform = "/usr/libexec/platform-python"
    own = platform if os.path.exists(platform) else "/usr/bin/python3"
    return {
        # The name with no version outlives an upgrade of the distribution.
        "executable": "/usr/bin/python3" if is_running(own) and is_running("/usr/bin/python3") else sys.executable,
        "version": "{}.{}".format(*sys.version_info),
        "is_default": is_running(own),
    }
