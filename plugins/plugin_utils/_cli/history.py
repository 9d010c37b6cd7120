"""gridwarden history"""

from __future__ import annotations

import argparse
from collections import deque
from pathlib import Path

from ...module_utils._core.errors import GridwardenError, PolicyError
from ...module_utils._core.explain.history import JobId, Query, describe, select
from ...module_utils._core.store import journal
from ...module_utils._core.store.folder import StateFolder
from .._controller.config import Config
from .common import add_json, add_place, optional_config, print_json, say
from .main import OK
from .times import add_period, period

_FILTERS = {
    "job": "a job such as 12 or a task such as 14.3, as the one acted on or as the owner",
    "user": "a user's name or a shell pattern",
    "host": "a host's name or a shell pattern",
    "action": "such as suspend, resume or requeue",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_place(parser)
    for name, meaning in _FILTERS.items():
        parser.add_argument(
            f"--{name}", action="extend", type=_values, default=[], help=f"{meaning}; several with commas"
        )
    add_period(parser)
    parser.add_argument("--last", type=int, metavar="N", help="only the newest N of the lines that match")
    add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.last is not None and not 0 < arguments.last < 2**31:
        raise PolicyError("--last must be a positive number of lines.")
    if any(host.startswith("@") for host in arguments.host):
        raise PolicyError("The journal knows no host groups. Give --host names or a shell pattern.")
    jobs, actions = list(map(JobId.parse, arguments.job)), list(map(str.lower, arguments.action))
    query = Query(jobs, arguments.user, arguments.host, actions, *period(arguments))
    lines = deque(
        select(journal.read(existing_folder(optional_config(arguments, needs_policy=False))), query), arguments.last
    )
    if arguments.json:
        print_json(list(lines))
    else:
        say(*map(describe, lines) if lines else ["Nothing in the journal matches."])
    return OK


def existing_folder(config: Config) -> StateFolder:
    """Given a state_dir, no Grid Engine is needed."""
    folder = StateFolder(Path(config.state_dir)) if config.state_dir else config.site().folder
    if not folder.path.is_dir():
        raise GridwardenError(
            f"There is no state folder at {folder.path}. No pass has been made yet, or it has another state_dir."
        )
    return folder


def _values(text: str) -> list[str]:
    return [value.strip() for value in text.split(",")]
