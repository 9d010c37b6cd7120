"""gridwarden node"""

from __future__ import annotations

import argparse
import os
from pathlib import Path

from ...module_utils._core.errors import GridwardenError, PolicyError
from .._controller.memory import Memory
from .._node import pidfd
from .._node.agent import Agent
from .._node.run_folder import RunFolder
from .main import OK


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--spool", type=Path, metavar="DIR", help="this host's folder under execd_spool_dir, if it runs several execds"
    )
    parser.add_argument(
        "--run-dir", type=Path, metavar="DIR", default="/run/gridwarden-node", help="by default %(default)s"
    )
    parser.add_argument("--release", action="store_true", help="continue what an agent that has ended left stopped")


def run(arguments: argparse.Namespace) -> int:
    if os.geteuid() != 0:
        raise GridwardenError("The node agent signals other users' processes. Run it as root.")
    if arguments.spool and not arguments.spool.is_dir():
        raise PolicyError(f"There is no folder {arguments.spool}. Check --spool.")
    try:
        os.close(pidfd.open_process(os.getpid()))
    except OSError as error:
        raise GridwardenError(f"The node agent needs pidfd_open, which came with Linux 5.3: {error}") from error
    folder = RunFolder(arguments.run_dir)
    try:
        if not arguments.release:
            Memory().trim()  # before the fork, so that the guard goes on sharing the agent's pages
            folder.start_guard()
            Agent(folder, arguments.spool).run()
    finally:
        folder.release()
    return OK
