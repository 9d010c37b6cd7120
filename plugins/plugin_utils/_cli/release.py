"""gridwarden release"""

from __future__ import annotations

import argparse

from ...module_utils._core.errors import GridwardenError, PolicyError
from ...module_utils._core.passes.outcome import standby_notice
from ...module_utils._core.passes.site import Actor
from .._controller.sections import PASSES
from .common import add_json, add_place, optional_config
from .passes import make_pass


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_place(parser)
    add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    site = optional_config(arguments, needs_policy=False).site()
    if not site.cell.is_acting_here():
        raise GridwardenError(f"{standby_notice(site.cell.acting_qmaster())} Release there.")
    if arguments.state_dir and not site.folder.path.is_dir():
        raise PolicyError(f"There is no state folder {site.folder.path}. Check --state-dir.")
    return make_pass(site, dict.fromkeys(PASSES), Actor.PERSON, arguments)
