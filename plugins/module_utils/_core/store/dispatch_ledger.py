"""The dispatch ledger on disk. docs/operating.md describes it."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..cluster.snapshot import grouped
from ..dispatch.ledger import Ledger, Owned
from ..dispatch.view import KINDS, Item
from .folder import StateFolder, decode, encode
from .ledger import check_same_cell
from .records import text, whole

VERSION = 1
NAME = "dispatch.json"
_FORMAT = "dispatch-ledger"
_REMEDY = "Nothing was changed. Restore it, or undo dispatch by hand as docs/operating.md says and remove it."
_SETS = ("holds", "unsure", "let_go", "reserved", "leaders")
_TIMES = ("ready_since", "passed_over")
_TEXTS = ("notes", "groups")


class DispatchLedgerFile:
    """`cell` is the folder of the cell that it is for, or None to read it whatever its cell."""

    def __init__(self, folder: StateFolder, cell: Path | None) -> None:
        self._folder, self._cell = folder, cell
        self._stored = Ledger()

    def load(self) -> Ledger:
        data, path = self._folder.read(NAME), self._folder.path / NAME
        self._stored = Ledger() if data is None else decode(data, _FORMAT, VERSION, self._restore, path, _REMEDY)
        return self._stored

    def save(self, ledger: Ledger) -> None:
        if ledger != self._stored:
            self._folder.write(NAME, encode(_FORMAT, VERSION, self._content(ledger)))
            self._stored = ledger

    def _content(self, ledger: Ledger) -> dict[str, Any]:
        return {
            "cell": str(self._cell),
            "objects": [{**item._asdict(), **owned._asdict()} for item, owned in sorted(ledger.objects.items())],
            "tickets": dict(ledger.tickets),
            **{name: sorted(getattr(ledger, name)) for name in _SETS},
            **{name: dict(getattr(ledger, name)) for name in _TIMES},
            **{name: _by_text(getattr(ledger, name)) for name in _TEXTS},
        }

    def _restore(self, content: dict[str, Any]) -> Ledger:
        fields: dict[str, Any] = {
            "objects": {
                _item(entry): Owned(_lines(entry["before"]), _lines(entry["written"])) for entry in content["objects"]
            },
            "tickets": {int(job): tuple(map(whole, given)) for job, given in content["tickets"].items()},
            **{name: frozenset(map(whole, content[name])) for name in _SETS},
            **{name: {int(job): whole(time) for job, time in content[name].items()} for name in _TIMES},
            **{name: _by_job(content[name]) for name in _TEXTS},
        }
        ledger = Ledger(**fields)
        if self._cell and not ledger.is_clear:
            check_same_cell(self._folder, text(content["cell"]), self._cell)
        return ledger


def _item(entry: dict[str, Any]) -> Item:
    if entry["kind"] not in KINDS:
        raise ValueError(f"{entry['kind']!r:.40} is not a kind of object")
    return Item(entry["kind"], text(entry["name"]))


def _lines(value: str) -> str:
    return "\n".join(map(text, value.split("\n")))


def _by_text(texts: Mapping[int, str]) -> dict[str, list[int]]:
    """Thousands of jobs share a few texts."""
    return grouped(sorted(texts), texts.__getitem__)


def _by_job(stored: dict[str, list[int]]) -> dict[int, str]:
    return {job: words for words, jobs in zip(map(text, stored), stored.values()) for job in map(whole, jobs)}
