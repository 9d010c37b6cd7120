"""gridwarden once"""

from __future__ import annotations

import argparse

from ...module_utils._core.errors import BusyError
from ...module_utils._core.passes.site import Actor
from ...module_utils._core.store.status import is_resident, read_status
from .._controller.health import Health
from .._controller.sections import merged_result
from .._controller.work import Work
from .common import add_config, add_json, config_path, duration, print_json, required_config
from .main import FAILED, OK


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config(parser)
    add_json(parser)
    parser.add_argument(
        "--hold",
        type=duration,
        default=0,
        metavar="DURATION",
        help="hold the cell for this long, as a resident controller does; give a few timer periods",
    )


def run(arguments: argparse.Namespace) -> int:
    config = required_config(arguments)
    site = config.site()
    site.folder.create()
    earlier = read_status(site.folder)
    if is_resident(site.folder):
        raise BusyError(f"A resident controller (pid {earlier.get('pid')}) is already running for this cell.")
    health = Health(site, config_path(arguments), "timer")
    health.status["holds_until"] = site.clock() + arguments.hold if arguments.hold else earlier.get("holds_until", 0)
    work = Work(site, config, health, Actor.TIMER)
    work.everything()
    errors = health.status["errors"] + health.errors("files")
    if arguments.json:
        print_json({**merged_result(work.done), "errors": errors})
    return FAILED if errors else OK
