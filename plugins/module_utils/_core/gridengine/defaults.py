"""The cell's files of default options. Those of qstat must not hide part of the cluster."""

from __future__ import annotations

import os
import pwd
from pathlib import Path

from ..cluster.names import printable
from ..cluster.objects import pairs
from ..cluster.units import time_limit
from ..errors import DoubtfulViewError
from .cell import Cell

_OVERRIDDEN = {"-u", "-s"}  # every call gives its own
_FILTERS = {"-q", "-l", "-pe", "-U", "-qs", "-ne", "-j", "-ar", "-help"}


def check_qstat_defaults(cell: Cell, user: str | None = None) -> tuple[str, ...]:
    """Returns the options that make up for the harmless ones."""
    remedies: tuple[str, ...] = ()
    # qstat takes the home folder from the password database, not from HOME.
    home = os.path.expanduser(f"~{user}") if user else pwd.getpwuid(os.geteuid()).pw_dir
    for path in (cell.common / "sge_qstat", Path(home) / ".sge_qstat"):
        words = _words(path)
        for before, word, after in zip(["", *words], words, [*words[1:], ""]):
            if before not in _OVERRIDDEN and (word in _FILTERS or (word == "-g" and "c" in after)):
                raise DoubtfulViewError(
                    f"{path} gives qstat the option '{printable(f'{word} {after}'.strip())}', which filters what it "
                    "shows, and a filtered view could pass for an idle cluster. Remove that option from the file."
                )
        if "-ext" in words or "-g" in words:
            remedies = ("-pri", "-r")  # -ext alone leaves the times out, and -g t alone is ambiguous
    return remedies


def default_requests(cell: Cell) -> list[str]:
    return _words(cell.common / "sge_request")


def default_time_limit(cell: Cell) -> int | None:
    """The h_rt or s_rt that sge_request gives every job."""
    words = default_requests(cell)
    return time_limit(pairs(",".join(value for switch, value in zip(words, words[1:]) if switch == "-l")))


def _words(path: Path) -> list[str]:
    text = path.read_text(encoding="utf-8-sig", errors="replace") if os.access(path, os.R_OK) else ""
    return [word for line in text.splitlines() for word in line.partition("#")[0].split()]
