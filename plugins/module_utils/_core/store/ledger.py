"""The ledgers on disk. docs/formats.md describes them."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar, cast

from ..cluster.actions import EntryKey, Item
from ..cluster.ledger import BaseLedger, Owned
from ..cluster.model import Run
from ..cluster.snapshot import grouped
from ..dispatch import ledger as dispatch
from ..errors import GridwardenError
from ..preempt import ledger as preempt
from .folder import StateFolder, decode, encode
from .records import plain, restore, text, whole

Ledger = TypeVar("Ledger", bound=BaseLedger)

VERSION = 1
_UNDONE = "undone."
_REMEDY = "Nothing was changed. Restore it, or release by hand as docs/operating.md says and remove it."
_last_decoded: dict[Path, tuple[bytes, str, Any]] = {}  # the controller reads the same bytes on pass after pass


class StoredLedger(ABC, Generic[Ledger]):
    """`cell` is the folder of the cell that it is for, or None to read it whatever its cell."""

    NAME: ClassVar[str]
    FORMAT: ClassVar[str]
    _stored: Ledger

    def __init__(self, folder: StateFolder, cell: Path | None) -> None:
        self._folder, self._cell, self._empty = folder, cell, self._stored

    def load(self) -> Ledger:
        data, path = self._folder.read(self.NAME), self._folder.path / self.NAME
        if data is None:
            self._stored = self._empty
            return self._stored
        if path not in _last_decoded or _last_decoded[path][0] != data:
            _last_decoded[path] = (data, *decode(data, self.FORMAT, VERSION, self._decode, path, _REMEDY))
        cell = _last_decoded[path][1]
        self._stored = cast(Ledger, _last_decoded[path][2])
        # Another cell would take the entries for jobs that have ended, and drop them.
        if self._cell and not self._stored.is_clear and os.path.realpath(cell) != os.path.realpath(self._cell):
            raise GridwardenError(
                f"The ledger in {self._folder.path} belongs to the cell {cell}, not to {self._cell}. "
                "Give each cell its own state_dir."
            )
        undone = self._marked_undone(self._stored)
        if not undone:
            return self._stored
        return self._stored.undone(undone, max(self._folder.marked_at(_UNDONE + _name(entry)) for entry in undone))

    def save(self, ledger: Ledger) -> None:
        marked = self._marked_undone(self._stored, ledger)
        if ledger == self._stored and not marked:
            return
        try:
            self._folder.write(self.NAME, encode(self.FORMAT, VERSION, self._encode(ledger)))
        except GridwardenError:
            # A full disk still takes empty files. Without them, a person's next suspension or hold would pass for ours.
            for entry in set(self._stored.entries()).difference(ledger.entries(), marked):
                with suppress(GridwardenError):
                    self._folder.mark(_UNDONE + _name(entry), True)
            raise
        self._stored = ledger
        for entry in marked:
            self._folder.mark(_UNDONE + _name(entry), False)

    def overwrite(self, ledger: Ledger) -> None:
        """For a copy that nothing is undone from."""
        self._folder.write(self.NAME, encode(self.FORMAT, VERSION, self._encode(ledger)))

    @abstractmethod
    def _content(self, ledger: Ledger) -> dict[str, Any]: ...

    @abstractmethod
    def _restore(self, content: dict[str, Any]) -> Ledger: ...

    def _marked_undone(self, *ledgers: Ledger) -> set[EntryKey]:
        names = {path.name.removeprefix(_UNDONE) for path in self._folder.path.glob(f"{_UNDONE}*")}
        return {entry for ledger in ledgers for entry in ledger.entries() if _name(entry) in names} if names else set()

    def _encode(self, ledger: Ledger) -> dict[str, Any]:
        objects = [{**item._asdict(), **owned._asdict()} for item, owned in sorted(ledger.objects.items())]
        unsettled = {_name(entry): until for entry, until in ledger.unsettled.items()}
        content = {"cell": str(self._cell), "objects": objects, **self._content(ledger)}
        return {**content, "unsettled": unsettled} if unsettled else content

    def _decode(self, content: dict[str, Any]) -> tuple[str, Ledger]:
        objects = {
            restore(Item, entry): Owned(_lines(entry["before"]), _lines(entry["written"]))
            for entry in content.get("objects", ())
        }
        ledger, until = replace(self._restore(content), objects=objects), content.get("unsettled")
        unsettled = {e: whole(until[_name(e)]) for e in ledger.entries() if _name(e) in until} if until else {}
        return text(content["cell"]), replace(ledger, unsettled={**ledger.unsettled, **unsettled})


class NoLedger(StoredLedger[BaseLedger]):
    """For a pass whose changes are never undone."""

    _stored = BaseLedger()

    def load(self) -> BaseLedger:
        return self._stored

    def save(self, ledger: BaseLedger) -> None:
        pass

    def _content(self, ledger: BaseLedger) -> dict[str, Any]:
        return {}

    def _restore(self, content: dict[str, Any]) -> BaseLedger:
        return self._stored


class LedgerFile(StoredLedger[preempt.Ledger]):
    NAME, FORMAT = "ledger.json", "ledger"
    _stored = preempt.Ledger()

    def _content(self, ledger: preempt.Ledger) -> dict[str, Any]:
        return {
            "suspensions": _by_run(ledger.suspensions),
            "tallies": _by_run(ledger.tallies),
            "shields": sorted(ledger.shields),
            "claims": [plain(claim) for claim in ledger.claims],
            "overloads": {host: plain(overload) for host, overload in ledger.overloads.items()},
            "notes": dict(ledger.notes),
            "copies_sought_at": ledger.copies_sought_at,
            "copies_pause": ledger.copies_pause,
        }

    def _restore(self, content: dict[str, Any]) -> preempt.Ledger:
        return preempt.Ledger(
            suspensions={_run_of(entry): restore(preempt.Suspension, entry) for entry in content["suspensions"]},
            tallies={_run_of(entry): restore(preempt.Tally, entry) for entry in content["tallies"]},
            shields=frozenset(map(text, content["shields"])),
            claims=tuple(restore(preempt.Claim, claim) for claim in content["claims"]),
            overloads={text(host): restore(preempt.Overload, past) for host, past in content["overloads"].items()},
            notes={int(job): text(note) for job, note in content["notes"].items()},
            copies_sought_at=whole(content.get("copies_sought_at", 0)),
            copies_pause=whole(content.get("copies_pause", 0)),
        )


class DispatchLedgerFile(StoredLedger[dispatch.Ledger]):
    NAME, FORMAT = "dispatch.json", "dispatch-ledger"
    _stored = dispatch.Ledger()
    _SETS = ("holds", "let_go", "reserved", "leaders")
    _TIMES = ("ready_since", "passed_over", "submitted")
    _TEXTS = ("notes", "groups", "extra_times")  # thousands of jobs share a few texts, so each is stored once

    def _content(self, ledger: dispatch.Ledger) -> dict[str, Any]:
        texts = {name: getattr(ledger, name) for name in self._TEXTS}
        return {
            "tickets": dict(ledger.tickets),
            "unsure": sorted(job for job in ledger.holds if EntryKey("holds", job) in ledger.unsettled),
            **{name: sorted(getattr(ledger, name)) for name in self._SETS},
            **{name: dict(getattr(ledger, name)) for name in self._TIMES},
            **{name: grouped(sorted(by_job), by_job.get) for name, by_job in texts.items()},
        }

    def _restore(self, content: dict[str, Any]) -> dispatch.Ledger:
        fields: dict[str, Any] = {
            "tickets": {int(job): tuple(map(whole, given)) for job, given in content["tickets"].items()},
            "unsettled": {EntryKey("holds", whole(job)): 0 for job in content["unsure"]},
            **{name: frozenset(map(whole, content[name])) for name in self._SETS},
            **{name: {int(job): whole(time) for job, time in content.get(name, {}).items()} for name in self._TIMES},
            **{name: _by_job(content.get(name, {})) for name in self._TEXTS},
        }
        return dispatch.Ledger(**fields)


def _name(entry: EntryKey) -> str:
    """Such as `14.3.1798893753`, `guest.q@node1` or `holds.12`."""
    key = ".".join(map(str, entry.key)) if isinstance(entry.key, tuple) else str(entry.key)
    return key if entry.field in ("suspensions", "shields") else f"{entry.field}.{key}"


def _by_run(records: Mapping[Run, Any]) -> list[dict[str, Any]]:
    return [{"job": run.job, "task": run.number, "start": run.start, **plain(records[run])} for run in sorted(records)]


def _run_of(entry: dict[str, Any]) -> Run:
    return Run(whole(entry["job"]), whole(entry["task"]), whole(entry["start"]))


def _by_job(stored: dict[str, list[int]]) -> dict[int, str]:
    return {job: words for words, jobs in zip(map(text, stored), stored.values()) for job in map(whole, jobs)}


def _lines(value: str) -> str:
    return "\n".join(map(text, value.split("\n")))
