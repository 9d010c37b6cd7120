"""gridwarden enforce"""

from __future__ import annotations

import argparse

from ...module_utils._core.passes.site import Actor
from .common import add_config, add_json, conclude, required_config
from .passes import make_pass


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config(parser)
    add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    config = required_config(arguments)
    site = config.site()
    enforced = {name: policy for name, policy in config.policies.items() if policy and not config.shadow}
    status = make_pass(site, enforced, Actor.PERSON, arguments)
    conclude((), ["The config is in shadow mode, so no pass was made. See: gridwarden plan"] * config.shadow)
    for name in config.policies.keys() - enforced.keys():  # so that it works when it is switched on
        site.folder.set_released(name, False)
    return status
