"""Choose a subcommand, and turn errors into exit codes."""

from __future__ import annotations

import argparse
import importlib
import io
import logging
import os
import sys
from collections.abc import Sequence

from ...module_utils._core.cluster.names import printable
from ...module_utils._core.errors import BusyError, GridwardenError, PolicyError
from ...module_utils._core.version import VERSION

OK, FAILED, BAD_INPUT, BUSY, INTERRUPTED = 0, 1, 2, 3, 130
_STATUS_OF: dict[type, int] = {PolicyError: BAD_INPUT, BusyError: BUSY}

COMMANDS = {
    "run": "stay resident, and enforce the config",
    "once": "make one pass, for a timer",
    "plan": "show what a pass would do, and change nothing",
    "status": "show the controller's health and what is suspended",
    "release": "undo everything, and stay idle until enforced again",
    "enforce": "end a release, and make one pass",
    "validate": "check a config file, with no need of Grid Engine",
    "check": "find where the policy cannot work on this cell",
    "node": "on an execution host, stop every process of a suspended job",
    "top": "show who is on which slot",
    "explain": "say why a job is suspended, spared or waiting",
    "history": "query the journal",
    "usage": "give each owner group a statement for a month",
    "replay": "compare policies on an accounting file",
}
_EXIT_CODES = (
    "exit codes: 0 fine; 1 failed or unhealthy; 2 bad arguments or config; 3 another controller holds the cell"
)


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    parser = argparse.ArgumentParser(
        prog="gridwarden", description="Give owners their cores on a shared Grid Engine cluster.", epilog=_EXIT_CODES
    )
    parser.add_argument("--version", action="version", version=f"gridwarden {VERSION}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    logging.basicConfig(level=logging.INFO, format="%(levelname)s %(message)s")
    if isinstance(sys.stdout, io.TextIOWrapper):  # a job's name may hold what the terminal cannot encode
        sys.stdout.reconfigure(errors="replace")
    status = OK
    try:
        for name, purpose in COMMANDS.items():
            command = commands.add_parser(
                name, help=purpose, description=f"{purpose.capitalize()}.", epilog=_EXIT_CODES
            )
            if name in argv[:1]:  # only the chosen one is imported, which keeps the start quick
                module = importlib.import_module(f".{name}", __package__)
                module.add_arguments(command)
        arguments = parser.parse_args(argv)
        status = module.run(arguments)
        sys.stdout.flush()
    except ModuleNotFoundError as error:
        return _fail(f"The Python library {error.name} is missing. Install its python3- package.", FAILED)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (GridwardenError, OSError) as error:
        return _fail(str(error), _STATUS_OF.get(type(error), FAILED))
    except KeyboardInterrupt:
        return INTERRUPTED
    return status


def _fail(message: str, status: int) -> int:
    print(f"gridwarden: {printable(message)}", file=sys.stderr)
    return status
