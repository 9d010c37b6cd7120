"""The map: a bar of slots for each host, and for many hosts an overview with one character for each."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby

from rich.cells import cell_len, set_cell_size
from rich.text import Text

from ...module_utils._core.cluster.names import short
from ...module_utils._core.views.slotmap import ACTIVE, HostLine, labels_of
from . import marks
from .marks import Mark
from .source import Frame

_GAP = 3
_WORST_FIRST = ("overloaded", "unreachable", "error", "suspended", "drained", "disabled", "full", "partial", "idle")


class HostMap:
    """Lays hosts out in as many columns as `width` holds. With `resources`, what is in use follows each bar."""

    def __init__(self, frame: Frame, colouring: str, width: int, resources: bool = False) -> None:
        self._frame, self._colouring = frame, colouring
        hosts = frame.hosts
        self._names = labels_of(hosts)
        self._name_width = min(max(map(cell_len, self._names.values())), width // 3)
        self._note_width = max(len(_note(line)) for line in hosts)
        room = max(4, width - self._name_width - self._note_width - 4)
        widest = max(sum(line.stretches) for line in hosts)
        # Each of a bar's three stretches is rounded up, so that one suspended slot still shows.
        self.scale = 1 if widest <= room else -(-widest // (room - 3))
        self._bar_width = 2 + max(sum(map(self._scaled, line.stretches)) for line in hosts)
        self._uses = _aligned_uses(frame) if resources else {}
        uses_width = max(map(cell_len, self._uses.values()), default=0)
        entry = self._name_width + self._bar_width + self._note_width + 2 + uses_width
        self.columns = max(0 if resources else 1, (width + _GAP) // (entry + _GAP))

    def rows(self, hosts: Sequence[HostLine]) -> list[Text]:
        height = -(-len(hosts) // self.columns)
        return [_text(piece for line in hosts[row::height] for piece in self._entry(line)) for row in range(height)]

    def _entry(self, line: HostLine) -> list[Mark]:
        inside, beyond, resting = line.stretches
        active: list[tuple[Mark, int]] = []
        others: list[tuple[Mark, int]] = []
        for block in line.blocks:
            mark = marks.of_block(block, self._frame, self._colouring)
            (active if block.state == ACTIVE else others).append((mark, block.slots))
        active.append((marks.FREE, max(0, inside - line.active)))
        past = self._sample(active, inside, beyond)
        edges = "[]" if line.capacity is not None else "  "
        bar = [
            (edges[0], marks.FAINT),
            *self._sample(active, 0, inside),
            (edges[1], marks.OVER if line.over else marks.FAINT),
            *([(text, marks.OVER) for text, _style in past] if line.over else past),
            *self._sample(others, 0, resting),
        ]
        alarming = _condition(line) in ("overloaded", "unreachable", "error")
        note = _note(line)
        return [
            (set_cell_size(self._names[line.name], self._name_width) + " ", "bold" if line.in_trouble else ""),
            (" " * (self._note_width - len(note)), ""),
            (note, marks.CONDITIONS[_condition(line)][1] if alarming else marks.FAINT),
            (" ", ""),
            *bar,
            (" " * (self._bar_width - sum(len(text) for text, _style in bar)), ""),
            (self._uses.get(line.name, ""), marks.FAINT),
            (" " * _GAP, ""),
        ]

    def _sample(self, runs: list[tuple[Mark, int]], first: int, slots: int) -> list[Mark]:
        """The characters for `slots` slots from `first` on. Each shows the first of the slots that it stands for."""
        pieces, at = [], -first
        for (character, style), length in runs:
            count = self._scaled(min(at + length, slots)) - self._scaled(max(at, 0))
            if count > 0:
                pieces.append((character * count, style))
            at += length
        return pieces

    def _scaled(self, slots: int) -> int:
        return -(-slots // self.scale)


def overview(hosts: Sequence[HostLine], width: int, most_rows: int) -> tuple[list[Text], list[Text]]:
    """The rows, and their key. Where hosts must share a character, it shows the worst of them."""
    label = min(max(cell_len(short(line.name)) for line in hosts), width // 4)
    across = width - label - 1
    across -= across % 10 if across > 10 else 0
    each = -(-len(hosts) // (across * most_rows))
    conditions = list(map(_condition, hosts))
    rows = []
    for first in range(0, len(hosts), across * each):
        starts = range(first, min(first + across * each, len(hosts)), each)
        worst = (min(conditions[at : at + each], key=_WORST_FIRST.index) for at in starts)
        name = set_cell_size(hosts[first].name.partition(".")[0], label)
        rows.append(_text([(f"{name} ", marks.FAINT), *(marks.CONDITIONS[condition] for condition in worst)]))
    counts = Counter(conditions)
    key = [Text.assemble(mark, f" {counts[name]:,} {name}") for name, mark in marks.CONDITIONS.items() if counts[name]]
    return rows, [Text("Hosts" if each == 1 else f"Hosts, the worst of each {each}", "bold"), *key]


def _aligned_uses(frame: Frame) -> dict[str, str]:
    """For each host, a column for each resource that any of them has."""
    texts = {line.name: "" for line in frame.hosts}
    for name in dict.fromkeys(name for host in texts for name in frame.uses[host]):
        column = {host: f"  {name} {frame.uses[host][name]}" for host in texts if name in frame.uses[host]}
        width = max(map(cell_len, column.values()))
        texts = {host: text + set_cell_size(column.get(host, ""), width) for host, text in texts.items()}
    return texts


def _condition(line: HostLine) -> str:
    further = {"error": line.errors, "drained": line.drained}
    return min([line.condition, *filter(further.get, further)], key=_WORST_FIRST.index)


def _note(line: HostLine) -> str:
    if line.unreachable:
        return "down"
    if line.over:
        return f"!+{line.over}"
    if line.errors or line.drained:
        return "error" if line.errors else "drain"
    return "off" if line.disabled else "" if line.load_average is None else f"{line.load_average:.1f}"


def _text(pieces: Iterable[Mark]) -> Text:
    runs = groupby(pieces, key=lambda piece: piece[1])
    text = Text.assemble(*(("".join(characters for characters, _style in run), style) for style, run in runs))
    text.rstrip()
    return text
