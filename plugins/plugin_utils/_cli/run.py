"""gridwarden run"""

from __future__ import annotations

import argparse

from .._controller import loop
from .common import add_config, config_path
from .main import OK


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config(parser)


def run(arguments: argparse.Namespace) -> int:
    loop.run(config_path(arguments))
    return OK
