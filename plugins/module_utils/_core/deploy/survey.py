"""All that the roles ask of a host and its cell, in one call. It needs neither lxml nor a qmaster."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import GridwardenError, PolicyError, explained
from ..gridengine.cell import Cell, CellOptions
from ..options import option
from ..store.folder import StateFolder, StateOptions
from ..store.ledger import DispatchLedgerFile
from . import installed
from .enrollment import SECTIONS, has_open_entries
from .host import describe_host
from .installation import Deployed, Installation, deployments
from .node import survey_node


@dataclass(frozen=True)
class SurveyOptions(StateOptions):
    service: str = option("str", "Which role's deployment.", "controller", choices=("controller", "schedlog", "node"))
    instance: str | None = option("str", "Its name on this host. By default the cell's name.")
    user: str | None = option("str", "Who is to run it. By default the cell's admin user.")
    wait: float = option("float", "Wait up to this many seconds for it to be settled.", 0.0, minimum=0)


def survey(place: CellOptions, wanted: SurveyOptions, preview: str | None) -> dict[str, Any]:
    if wanted.service == "node":
        return survey_node(wanted.wait)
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
    config = here.config.read_text(errors="replace") if here.config.is_file() else None
    return {
        **describe_host(here.unit, here.files(), everything, wanted.user or admin_user),
        "service": here.service,
        "sge_root": str(cell.root),
        "sge_cell": cell.name,
        "common": str(cell.common),
        "cell": f"{cell.acting_qmaster()}:{cell.common.parent}",  # the same on each of a cell's masters
        "state_dir": str(state_dir),
        "state_dir_obstacle": _state_dir_obstacle(cell, in_use, state_dir, deployed),
        # The options with which a module reaches the deployed state folder, whatever the inventory says by now.
        "module_options": {
            "sge_root": str(cell.root),
            "sge_cell": cell.name,
            "state_dir": deployed.state_dir if deployed else str(state_dir),
            "command_timeout": place.command_timeout,
        },
        "released": [section for section in SECTIONS if in_use.is_released(section)],
        "dispatches": (in_use.path / DispatchLedgerFile.NAME).exists() or "\ndispatch:" in f"\n{config}",
        "acting_qmaster": cell.acting_qmaster(),
        "acting": cell.is_acting_here(),
        "admin_user": admin_user,
        "has_schedule": (cell.common / "schedule").exists(),
        "has_schedlog_service": any(
            other.service == "schedlog" and _serves(other, cell) for other in everything.values()
        ),
        "pidfile": str(here.pidfile),
        "config": config,
        "outdated": here.runs_an_older_unit(),
        "status": status,
        "settled": bool(status and installed.is_settled(status)),
        "preview": installed.plan(deployed, preview) if deployed and preview else None,
    }


def _serves(deployed: Deployed, cell: Cell) -> bool:
    return os.path.realpath(Path(deployed.sge_root, deployed.sge_cell)) == os.path.realpath(cell.common.parent)


def _check_identity(here: Installation, cell: Cell, state_dir: Path, everything: dict[str, Deployed]) -> None:
    for unit, other in everything.items():
        same_cell = _serves(other, cell)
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


def _state_dir_obstacle(cell: Cell, in_use: StateFolder, wanted: Path, deployed: Deployed | None) -> str | None:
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
