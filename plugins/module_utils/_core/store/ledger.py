"""The preemption ledger on disk."""

from __future__ import annotations

import os
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from ..cluster.model import Run
from ..errors import GridwardenError
from ..preempt.ledger import Claim, Ledger, Overload, Suspension, Tally
from .folder import StateFolder, decode, encode
from .records import plain, restore, text

VERSION = 1
NAME = "ledger.json"
_UNDONE = "undone."
_REMEDY = (
    "No job was touched. Restore it, or resume the jobs that the journal shows as suspended (qmod -usj) and remove it."
)


class LedgerFile:
    """`cell` is the folder of the cell that it is for, or None to read it whatever its cell."""

    def __init__(self, folder: StateFolder, cell: Path | None) -> None:
        self._folder, self._cell = folder, cell
        self._stored = Ledger()

    def exists(self) -> bool:
        return self._folder.read(NAME) is not None

    def load(self) -> Ledger:
        data = self._folder.read(NAME)
        cell, self._stored = ("", Ledger()) if data is None else _decoded(data, self._folder.path / NAME)
        if self._cell and (self._stored.suspensions or self._stored.shields):
            check_same_cell(self._folder, cell, self._cell)
        undone = self._markers()
        if not undone:
            return self._stored
        return replace(
            self._stored,
            suspensions={run: entry for run, entry in self._stored.suspensions.items() if _marker(run) not in undone},
            shields=frozenset(name for name in self._stored.shields if _marker(name) not in undone),
        )

    def save(self, ledger: Ledger) -> None:
        if ledger == self._stored and not self._markers():
            return
        try:
            self._folder.write(NAME, encode("ledger", VERSION, self._content(ledger)))
        except GridwardenError:
            # A full disk still takes empty files. Without them, a person's next suspension would pass for ours.
            runs = self._stored.suspensions.keys() - ledger.suspensions.keys()
            for name in (*map(_marker, runs), *map(_marker, self._stored.shields - ledger.shields)):
                with suppress(GridwardenError):
                    self._folder.mark(name, True)
            raise
        self._stored = ledger
        for name in self._markers():
            self._folder.mark(name, False)

    def _markers(self) -> set[str]:
        return {path.name for path in self._folder.path.glob(f"{_UNDONE}*")}

    def _content(self, ledger: Ledger) -> dict[str, Any]:
        return {
            "cell": str(self._cell),
            "suspensions": [_with_run(run, entry) for run, entry in sorted(ledger.suspensions.items())],
            "tallies": [_with_run(run, tally) for run, tally in sorted(ledger.tallies.items())],
            "shields": sorted(ledger.shields),
            "claims": [plain(claim) for claim in ledger.claims],
            "overloads": {host: plain(overload) for host, overload in ledger.overloads.items()},
            "notes": dict(ledger.notes),
        }


@lru_cache(maxsize=1)  # the controller reads the same bytes on pass after pass
def _decoded(data: bytes, path: Path) -> tuple[str, Ledger]:
    return decode(data, "ledger", VERSION, _restore, path, _REMEDY)


def _restore(content: dict[str, Any]) -> tuple[str, Ledger]:
    return text(content["cell"]), Ledger(
        suspensions={_take_run(entry): restore(Suspension, entry) for entry in content["suspensions"]},
        tallies={_take_run(entry): restore(Tally, entry) for entry in content["tallies"]},
        shields=frozenset(map(text, content["shields"])),
        claims=tuple(restore(Claim, claim) for claim in content["claims"]),
        overloads={text(host): restore(Overload, past) for host, past in content["overloads"].items()},
        notes={int(job): text(note) for job, note in content["notes"].items()},
    )


def check_same_cell(folder: StateFolder, recorded: str, cell: Path) -> None:
    """Another cell would take the entries for jobs that have ended, and drop them."""
    if os.path.realpath(recorded) != os.path.realpath(cell):
        raise GridwardenError(
            f"The ledger in {folder.path} belongs to the cell {recorded}, not to {cell}. "
            "Give each cell its own state_dir."
        )


def _marker(key: Run | str) -> str:
    return _UNDONE + (key if isinstance(key, str) else ".".join(map(str, key)))


def _with_run(run: Run, record: Any) -> dict[str, Any]:
    return {"job": run.job, "task": run.number, "start": run.start, **plain(record)}


def _take_run(entry: dict[str, Any]) -> Run:
    return restore(Run, {"job": entry.pop("job"), "number": entry.pop("task"), "start": entry.pop("start")})
