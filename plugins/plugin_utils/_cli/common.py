"""Arguments and output that the subcommands share."""

from __future__ import annotations

import argparse
import json
import os
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...module_utils._core.cluster.formatting import some
from ...module_utils._core.cluster.names import printable
from ...module_utils._core.errors import GridwardenError, PolicyError
from ...module_utils._core.gridengine.cell import Cell
from ...module_utils._core.options import seconds
from ...module_utils._core.store.journal import subject
from .._controller import config as config_file
from .._controller.config import Config
from .main import FAILED, OK

CONFIG_FOLDER = Path("/etc/gridwarden")
_PLACE = ("sge_root", "sge_cell", "state_dir")


def add_config(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-c", "--config", type=Path, metavar="FILE", help=f"by default the only .yml file in {CONFIG_FOLDER}"
    )


def add_place(parser: argparse.ArgumentParser) -> None:
    """For commands that also work with no config."""
    add_config(parser)
    parser.add_argument("--sge-root", metavar="DIR", help="in place of the config's sge_root")
    parser.add_argument("--sge-cell", metavar="NAME", help="in place of the config's sge_cell")
    parser.add_argument("--state-dir", metavar="DIR", help="in place of the config's state_dir")


def add_json(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def config_path(arguments: argparse.Namespace) -> Path:
    path = arguments.config or _installed_config()
    if not path:
        raise PolicyError(f"No config: give --config, or put one .yml file in {CONFIG_FOLDER}.")
    return path


def required_config(arguments: argparse.Namespace) -> Config:
    return config_file.load(config_path(arguments))


def optional_config(arguments: argparse.Namespace, needs_policy: bool = True) -> Config:
    """The config if there is one, or else the cell of the environment. Goes with `add_place`."""
    given = {name: getattr(arguments, name) for name in _PLACE if getattr(arguments, name)}
    if given and not arguments.config:
        named = Config(**given)
        return replace(named, state_dir=named.state_dir or _installed_state_dir(named))
    path = arguments.config or _installed_config()
    try:
        config = config_file.load(path) if path else Config()
    except PolicyError as error:
        if needs_policy or not path:
            raise
        config = config_file.load(path, place_only=True)
        conclude([], [f"{error} Only its cell and its state folder are used."])
    return replace(config, **given)


def duration(text: str) -> float:
    """For an argument's `type`."""
    try:
        return seconds(text.strip(), "it")
    except PolicyError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def say(*lines: str) -> None:
    with suppress(BrokenPipeError):  # the command goes on to its exit code, though no one reads any more
        for line in lines:
            print(printable(line))


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    """The first column stands to the left, and the others to the right."""
    first, *others = (max(map(len, column)) for column in zip(*rows))
    return [
        row[0].ljust(first) + "".join(text.rjust(3 + width) for text, width in zip(row[1:], others)) for row in rows
    ]


def print_json(data: Any) -> None:
    with suppress(BrokenPipeError):
        print(json.dumps(data, indent=1))


def action_lines(actions: Iterable[dict[str, Any]]) -> list[str]:
    return [f"{subject(action)}: {action['reason']}" for action in actions]


def conclude(errors: Sequence[str], warnings: Sequence[str] = ()) -> int:
    for label, messages in (("warning", warnings), ("error", errors)):
        for message in messages:
            print(f"gridwarden: {label}: {printable(message)}", file=sys.stderr)
    return FAILED if errors else OK


def _installed_configs() -> list[Path]:
    return sorted(path for path in CONFIG_FOLDER.glob("*.yml") if os.access(path, os.R_OK))


def _installed_state_dir(named: Config) -> str | None:
    """That of the same cell's controller. A release in any other folder would leave its guests suspended."""
    for path in _installed_configs():
        with suppress(GridwardenError):  # a broken config must not stand in the way of a release
            config = config_file.load(path, place_only=True)
            if Cell.find(config).common.samefile(Cell.find(named).common):
                return config.state_dir
    return None


def _installed_config() -> Path | None:
    found = _installed_configs()
    if len(found) > 1:
        raise PolicyError(f"There are several configs: choose one of {', '.join(map(str, found))} with --config.")
    return found[0] if found else None


def blocked_line(owner: dict[str, Any]) -> str:
    """For one of the `blocked_owners` of a result."""
    others = f" (and {owner['jobs'] - 1} more like it)" if owner["jobs"] > 1 else ""
    guests = some([f"{guest['job']} of {guest['user']}" for guest in owner["guests"]])
    return (
        f"blocked: job {owner['job']} of {owner['user']}{others} has waited for {owner['queue']} since "
        f"{owner['since']}. It lacks {some(owner['lacking'])}, behind job {guests}; {owner['remedy']}."
    )
