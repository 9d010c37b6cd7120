"""Ask the cell what a deployment would meet, before anything is changed."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..dispatch.policy import DispatchPolicy
from ..errors import GridwardenError
from ..gridengine.cell import CellOptions
from ..options import build, pick
from ..passes.site import Site
from ..preempt.policy import PreemptPolicy
from ..preflight.inspection import inspect
from .enrollment import Enrollment, EnrollmentOptions

_NO_CHANGES = {"changes": (), "prepared": (), "surplus": ()}
_PRIVATE_TO_A_UNIT = ("/tmp", "/var/tmp")


def rehearse(host: Mapping[str, Any], config: Mapping[str, Any], enrollment: Mapping[str, Any]) -> dict[str, Any]:
    """`host` is what the survey found. Gives preflight's findings, and what enrolling the host would change."""
    obstacle = host["state_dir_obstacle"] or _metrics_obstacle(config.get("metrics_file"), host["state_dir"])
    if obstacle:
        return {**_NO_CHANGES, "obstacles": [obstacle], "findings": []}
    site, user = Site(pick(CellOptions, host["module_options"]), host["state_dir"]), host["account"]["name"]
    findings = [] if "lxml" in host["missing"] else _preflight(site, config, user)
    python = host["python"]["executable"]
    options = build(EnrollmentOptions, {"python": python, **enrollment, "user": user, "take_back": False})
    try:
        enrolled = Enrollment(site, options, dry_run=True).apply()
    except GridwardenError as error:  # the findings may say why, so they are not lost with it
        return {**_NO_CHANGES, "obstacles": [str(error)], "findings": findings}
    return {**{key: enrolled[key] for key in _NO_CHANGES}, "obstacles": [], "findings": findings}


def _preflight(site: Site, config: Mapping[str, Any], user: str) -> Any:
    preempt = build(PreemptPolicy, config["preempt"], "preempt") if "preempt" in config else None
    dispatch = build(DispatchPolicy, config["dispatch"], "dispatch") if "dispatch" in config else None
    return inspect(site, preempt, dispatch, user)["findings"] if preempt or dispatch else []


def _metrics_obstacle(metrics_file: str | None, state_dir: str) -> str | None:
    """systemd would not start the unit at all. A folder that it may not write to is reported by the service itself."""
    folder = Path(metrics_file).parent if metrics_file else Path(state_dir)
    if folder == Path(state_dir):
        return None
    if not folder.is_dir():
        return f"The folder of gridwarden_metrics_file, {folder}, does not exist. Create it first."
    if any(map(Path(os.path.realpath(folder)).is_relative_to, _PRIVATE_TO_A_UNIT)):
        return f"gridwarden_metrics_file cannot be in {folder}, since the service has a /tmp of its own."
    return None
