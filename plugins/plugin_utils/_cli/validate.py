"""gridwarden validate"""

from __future__ import annotations

import argparse
from pathlib import Path

from ...module_utils._core.errors import PolicyError
from ...module_utils._core.options import fingerprint
from .._controller.config import SECTIONS
from .common import add_config, add_json, config_path, print_json, required_config, say
from .main import OK


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", type=Path, help="the same as --config")
    add_config(parser)
    add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    arguments.config = arguments.file or arguments.config
    try:
        config = required_config(arguments)
    except PolicyError as error:
        if arguments.json:
            print_json({"valid": False, "errors": [str(error)]})
        raise
    policy = fingerprint(config)
    sections = [name for name in SECTIONS if getattr(config, name)]
    if arguments.json:
        print_json({"valid": True, "policy": policy, "sections": sections})
    else:
        say(f"{config_path(arguments)} is valid: policy {policy}, with {', '.join(sections) or 'no section'}.")
    return OK
