"""gridwarden top"""

from __future__ import annotations

import argparse
from dataclasses import asdict
from pathlib import Path

from rich.console import Console

from ...module_utils._core.cluster.selection import Selection
from ...module_utils._core.errors import PolicyError
from ...module_utils._core.options import build, declared, pick
from ...module_utils._core.preempt.policy import PreemptPolicy
from ...module_utils._core.views.slotmap import HOST_ORDERS, NO_ROLES, has_roles
from ...module_utils._core.views.viewer import Viewer
from .._top import watch
from .._top.marks import COLOURINGS
from .._top.screen import View
from .._top.source import Source
from .._top.tables import USER_ORDERS
from .common import add_place, duration, optional_config
from .main import OK

_SHORTEST_WAIT, _USUAL_WAIT, _LONGEST_WAIT = 0.1, 5.0, 86400


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_place(parser)
    add = parser.add_argument
    add("--src", type=Path, metavar="FILE", help="show a saved snapshot or qstat XML file")
    add(
        "-w",
        "--watch",
        type=duration,
        nargs="?",
        const=_USUAL_WAIT,
        metavar="DURATION",
        help="refresh, by default every 5s",
    )
    add("--by", choices=COLOURINGS, default="user", help="what the map's letters and colours stand for")
    add(
        "--sort",
        type=_order,
        choices=list(HOST_ORDERS),
        help="the order of hosts; by default name, or trouble if they do not fit",
    )
    add("--sort-users", type=_order, choices=list(USER_ORDERS), default="running", help="the order of users")
    add("--jobs", action="store_true", help="list the jobs in place of the map")
    add("--all", action="store_true", help="show every row, even if the terminal must scroll")
    add("--anonymize", action="store_true", help="replace every name with an alias")
    add("--no-color", action="store_true", help="plain text, as with NO_COLOR or in a pipe")
    add("--priority-queues", metavar="LIST", help="the owners' queues, in place of the config's")
    add("--slots-per-host", metavar="N", help="the hosts' capacity, in place of the config's")
    for name, spec in declared(Selection).items():
        choices = f" Of {', '.join(spec.choices)}." if spec.choices else ""
        add(f"--{name}", metavar="LIST", help=spec.description + choices)


def run(arguments: argparse.Namespace) -> int:
    config = optional_config(arguments)
    policy = _policy(config.preempt or NO_ROLES, arguments)
    place = arguments.src or config.site()
    if arguments.by == "role" and not has_roles(policy) and (isinstance(place, Path) or not Viewer(place, None).policy):
        raise PolicyError("--by role needs to know the owners. Give --priority-queues, or a config with --config.")
    if arguments.watch is not None and not _SHORTEST_WAIT <= arguments.watch <= _LONGEST_WAIT:
        raise PolicyError(f"--watch takes from {_SHORTEST_WAIT} to {_LONGEST_WAIT} seconds, not {arguments.watch:g}.")
    source = Source(place, policy, pick(Selection, vars(arguments)), arguments.anonymize)
    console = Console(color_system=None) if arguments.no_color else Console()
    coloured = bool(console.color_system) and not console.no_color
    view = View(arguments.by, arguments.sort, arguments.sort_users, arguments.jobs, coloured)
    if arguments.watch is None:
        watch.print_frame(console, source.frame(), view, fit=not arguments.all)
    elif console.is_terminal and not console.is_dumb_terminal and not arguments.all:
        watch.watch(console, source, view, arguments.watch)
    else:
        watch.follow(console, source, view, arguments.watch)
    return OK


def _order(name: str) -> str:
    return "suspended" if name == "frozen" else name  # as the policy's options spell it


def _policy(configured: PreemptPolicy, arguments: argparse.Namespace) -> PreemptPolicy:
    options = asdict(configured)
    if arguments.priority_queues is not None:
        options.update(priority_queues=arguments.priority_queues, priority_tiers=None, guest_queues=None)
    if arguments.slots_per_host is not None:
        options.update(slots_per_host=arguments.slots_per_host, slots_per_host_overrides=None)
    return build(PreemptPolicy, options)
