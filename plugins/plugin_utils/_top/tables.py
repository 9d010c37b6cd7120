"""The tables of queues, users and jobs, as lines. Names go in as `Text`, so none is read as markup."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from rich.cells import cell_len
from rich.text import Text

from ...module_utils._core.cluster.rows import job_rows
from ...module_utils._core.cluster.totals import Totals
from . import marks
from .source import Frame

USER_ORDERS: dict[str, Callable[[Totals], Any]] = {
    "running": lambda work: (-work.running_slots, -work.suspended_slots, -work.pending_slots),
    "frozen": lambda work: -work.suspended_slots,
    "pending": lambda work: -work.pending_slots,
    "name": lambda work: 0,
}
_WORK = ("RUNNING", "FROZEN", "PENDING")
_GAP = "  "
_SHORTEST_NAME = 6


class Table:
    """The first `names` columns hold text, and give way on a narrow screen. The rest hold numbers."""

    def __init__(self, heads: Sequence[str], rows: list[list[Text]], names: int) -> None:
        self._heads, self._rows, self._names = heads, rows, names
        self._widths = [max(cell_len(cell.plain) for cell in column) for column in zip(map(Text, heads), *rows)]
        self.height = 1 + len(rows)

    def lines(self, width: int, height: int) -> list[Text]:
        heads, rows, widths = list(self._heads), self._rows[: height - 1], list(self._widths)
        if len(rows) < len(self._rows):
            heads[0] += f" {len(rows):,} of {len(self._rows):,}"
            widths[0] = max(widths[0], len(heads[0]))
        for _cut in range(sum(widths) + len(_GAP) * (len(widths) - 1) - width):
            widest = max(range(self._names), key=widths.__getitem__)
            widths[widest] -= widths[widest] > _SHORTEST_NAME
        return [self._line(row, widths) for row in ([Text(head, "bold") for head in heads], *rows)]

    def _line(self, row: list[Text], widths: list[int]) -> Text:
        line = Text()
        for at, (cell, width) in enumerate(zip(row, widths)):
            padding = width - cell_len(cell.plain)
            shown = cell.copy() if padding < 0 else cell
            if padding < 0:
                shown.truncate(width, overflow="ellipsis")
            before, after = ("", " " * padding) if at < self._names else (" " * padding, "")
            line.append(_GAP * bool(at) + before).append_text(shown).append(after)
        return line


def queues(frame: Frame, colouring: str) -> Table:
    busiest = sorted(frame.queues.items(), key=lambda item: USER_ORDERS["running"](item[1]))
    role = ["ROLE"] * bool(frame.roles)
    rows = [
        [_name(frame, "queue", name, colouring), *(Text(frame.roles[name]) for _head in role), *_work(work)]
        for name, work in busiest
    ]
    return Table(["QUEUE", *role, *_WORK], rows, names=1 + len(role))


def users(frame: Frame, colouring: str, order: str) -> Table:
    ranked = sorted(frame.users.items(), key=lambda item: USER_ORDERS[order](item[1]))
    rows = [[_name(frame, "user", name, colouring), *_work(work)] for name, work in ranked]
    return Table(["USER", *_WORK], rows, names=1)


def jobs(frame: Frame) -> Table:
    """Frozen tasks first."""
    rows = [
        [
            *map(Text, (row["job"], row["name"], row["user"], ",".join(row["queues"]), ",".join(row["hosts"]))),
            Text(row["state"], marks.COLD if row["status"] == "suspended" else ""),
            Text(str(row["slots"])),
        ]
        for row in sorted(job_rows(frame.shown), key=lambda row: row["status"] != "suspended")
    ]
    return Table(["JOB", "NAME", "USER", "QUEUE", "HOST", "STATE", "SLOTS"], rows, names=5)


def _name(frame: Frame, kind: str, name: str, colouring: str) -> Text:
    if kind != colouring:
        return Text(name)
    holds_slots = (frame.users if kind == "user" else frame.queues)[name].used_slots
    return Text.assemble(marks.lettered(frame.letters[kind].get(name)) if holds_slots else " ", " ", name)


def _work(work: Totals) -> list[Text]:
    """Slots, and in brackets the tasks that hold them."""
    counts = (
        (work.running_slots, work.running_tasks, ""),
        (work.suspended_slots, work.suspended_tasks, "bold"),
        (work.pending_slots, work.pending_tasks, ""),
    )
    return [
        Text.assemble((f"{slots:,}", style), (f" ({tasks:,})", marks.FAINT)) if tasks else Text("-", marks.FAINT)
        for slots, tasks, style in counts
    ]
