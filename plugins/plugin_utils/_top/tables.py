"""The tables of queues, users and jobs, as lines. Names go in as `Text`, so none is read as markup."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from rich.text import Text

from ...module_utils._core.cluster.rows import job_rows
from ...module_utils._core.cluster.totals import Totals
from . import marks
from .source import Frame

USER_ORDERS: dict[str, Callable[[Totals], Any]] = {
    "running": lambda work: (-work.running_slots, -work.suspended_slots, -work.pending_slots),
    "suspended": lambda work: -work.suspended_slots,
    "pending": lambda work: -work.pending_slots,
    "name": lambda work: 0,
}
_GAP = "  "
_SHORTEST_NAME = 6


class Table:
    """The first `names` columns hold text, and give way on a narrow screen. The rest hold numbers."""

    def __init__(self, columns: dict[str, list[Text]], count: int, names: int) -> None:
        self._heads, self._rows, self._names = list(columns), list(zip(*columns.values())), names
        self._widths = [max([len(head), *(cell.cell_len for cell in cells)]) for head, cells in columns.items()]
        self._count = count
        self.height = 1 + count

    def lines(self, width: int, height: int) -> list[Text]:
        heads, rows, widths = list(self._heads), self._rows[: height - 1], list(self._widths)
        if len(rows) < self._count:
            heads[0] += f" {len(rows):,} of {self._count:,}"
            widths[0] = max(widths[0], len(heads[0]))
        for _cut in range(sum(widths) + len(_GAP) * (len(widths) - 1) - width):
            widest = max(range(self._names), key=widths.__getitem__)
            widths[widest] -= widths[widest] > _SHORTEST_NAME
        return [self._line(row, widths) for row in ([Text(head, "bold") for head in heads], *rows)]

    def _line(self, row: Sequence[Text], widths: list[int]) -> Text:
        line = Text()
        for at, (cell, width) in enumerate(zip(row, widths)):
            padding = width - cell.cell_len
            shown = cell.copy() if padding < 0 else cell
            if padding < 0:
                shown.truncate(width, overflow="ellipsis")
            before, after = ("", " " * padding) if at < self._names else (" " * padding, "")
            line.append(_GAP + before if at else before).append_text(shown).append(after)
        return line


def queues(frame: Frame, colouring: str) -> Table:
    busiest = sorted(frame.queues, key=lambda name: USER_ORDERS["running"](frame.queues[name]))
    columns = {"QUEUE": [_name(frame, "queue", name, colouring) for name in busiest]}
    if frame.roles:
        columns["ROLE"] = [Text(frame.roles[name]) for name in busiest]
    return Table({**columns, **_work([frame.queues[name] for name in busiest])}, len(busiest), names=len(columns))


def users(frame: Frame, colouring: str, order: str) -> Table:
    ranked = sorted(frame.users, key=lambda name: USER_ORDERS[order](frame.users[name]))
    names = [_name(frame, "user", name, colouring) for name in ranked]
    return Table({"USER": names, **_work([frame.users[name] for name in ranked])}, len(ranked), names=1)


def jobs(frame: Frame, most: int) -> Table:
    """Suspended tasks first. Only those that can be on the screen are laid out."""
    shown = frame.shown
    suspended = [task for task in shown.tasks if task.suspended][:most]
    running = [task for task in shown.tasks if not task.suspended][:most]
    listed = job_rows(replace(shown, tasks=suspended + running, pending=shown.pending[:most]))
    rows = sorted(listed, key=lambda row: row["status"] != "suspended")[:most]
    columns = {
        **{key.upper(): [Text(row[key]) for row in rows] for key in ("job", "name", "user")},
        **{key.upper(): [Text(",".join(row[key])) for row in rows] for key in ("queues", "hosts")},
        "STATE": [Text(row["state"], marks.COLD if row["status"] == "suspended" else "") for row in rows],
        "SLOTS": [Text(str(row["slots"])) for row in rows],
    }
    return Table(columns, len(shown.tasks) + len(shown.pending), names=5)


def _name(frame: Frame, kind: str, name: str, colouring: str) -> Text:
    if kind != colouring:
        return Text(name)
    holds_slots = (frame.users if kind == "user" else frame.queues)[name].used_slots
    return Text.assemble(marks.lettered(frame.letters[kind].get(name)) if holds_slots else " ", " ", name)


def _work(rows: list[Totals]) -> dict[str, list[Text]]:
    return {
        "RUNNING": _counts([(work.running_slots, work.running_tasks) for work in rows], ""),
        "SUSPENDED": _counts([(work.suspended_slots, work.suspended_tasks) for work in rows], "bold"),
        "PENDING": _counts([(work.pending_slots, work.pending_tasks) for work in rows], ""),
    }


def _counts(column: list[tuple[int, int]], style: str) -> list[Text]:
    """Slots, and in brackets the tasks that hold them."""
    width = max((len(f" ({tasks:,})") for _slots, tasks in column if tasks), default=0)
    return [
        Text.assemble((f"{slots:,}", style), (f"({tasks:,})".rjust(width), marks.FAINT))
        if tasks
        else Text("-" + " " * width, marks.FAINT)
        for slots, tasks in column
    ]
