"""gridwarden release"""

from __future__ import annotations

import argparse

from ...module_utils._core.passes.site import Actor
from .._controller.sections import PASSES
from .common import add_json, add_place, optional_config
from .passes import make_pass


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_place(parser)
    add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    return make_pass(optional_config(arguments).site(), dict.fromkeys(PASSES), Actor.PERSON, arguments)
