"""gridwarden plan"""

from __future__ import annotations

import argparse
from pathlib import Path

from ...module_utils._core.passes.site import Actor
from .._controller.sections import FILE_PREVIEWS
from .common import add_config, add_json, required_config
from .passes import make_pass, show


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config(parser)
    add_json(parser)
    parser.add_argument("--src", type=Path, metavar="FILE", help="plan from a saved snapshot or qstat XML file")


def run(arguments: argparse.Namespace) -> int:
    config = required_config(arguments)
    if arguments.src:
        policies = {name: policy for name, policy in config.policies.items() if policy}
        outcomes = {
            name: FILE_PREVIEWS[name](arguments.src, policy, config.state_dir) for name, policy in policies.items()
        }
        return show(outcomes, arguments)
    return make_pass(config.site(), config.policies, Actor.PREVIEW, arguments)
