"""Share the screen among the totals, the tables and the map."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import zip_longest
from textwrap import wrap

from rich.text import Text

from ...module_utils._core.cluster.formatting import some
from ...module_utils._core.cluster.snapshot import grouped
from ...module_utils._core.cluster.totals import sum_up
from ...module_utils._core.cluster.units import counted, iso
from ...module_utils._core.drain.quota_sets import describe_drains
from ...module_utils._core.views.resources import added_up
from ...module_utils._core.views.slotmap import HOST_ORDERS
from . import marks, tables
from .hostmap import HostMap, overview
from .source import Frame

UNLIMITED = sys.maxsize
_NARROWEST, _LOWEST_TABLE, _LOWEST_MAP = 30, 3, 4
_BOTH_TABLES = 2 * _LOWEST_TABLE + 1
_GAP = 4
_NOTICES = 2


@dataclass(frozen=True)
class View:
    colouring: str = "user"
    host_order: str | None = None  # by name if all hosts fit, and else trouble first
    user_order: str = "running"
    jobs: bool = False  # in place of the map
    coloured: bool = False
    page: int = 0


def draw(frame: Frame, view: View, width: int, height: int = UNLIMITED) -> list[Text]:
    width = max(width, _NARROWEST)
    head = [*_heading(frame, width), Text()]
    room = height - len(head)
    # The map comes first where room is short. Otherwise the tables get two fifths, and whatever the map leaves.
    least, most = (len(_body(frame, view, width, lines)) if height != UNLIMITED else 0 for lines in (0, room))
    share = min(room - least, max(room * 2 // 5, room - most, _BOTH_TABLES + 1)) - 1
    above = [*_tables(frame, view, width, share), Text()] if share >= _LOWEST_TABLE else []
    lines = [*head, *above, *_body(frame, view, width, room - len(above))][:height]
    for line in lines:
        line.truncate(width)
        line.rstrip()
    return lines


def _heading(frame: Frame, width: int) -> list[Text]:
    work, hosts = sum_up(frame.users), frame.hosts
    overloaded, down = [line.over for line in hosts if line.over], sum(line.unreachable for line in hosts)
    title = [Text("gridwarden", "bold"), Text(frame.title), Text(iso(frame.shown.time), marks.FAINT)]
    title += [Text("filtered", "reverse")] if frame.filtered else []
    state = [Text(counted(len(hosts), "host"))]
    if any(line.capacity for line in hosts):
        state.append(
            Text(f"{sum(line.free for line in hosts):,} of {sum(line.capacity or 0 for line in hosts):,} slots free")
        )
    if whole := sum(line.is_wholly_free for line in hosts):
        state.append(Text(f"{counted(whole, 'host')} wholly free"))
    if overloaded:
        state.append(Text(f"! {len(overloaded):,} overloaded by {counted(sum(overloaded), 'slot')}", marks.OVER))
    if down:
        state.append(Text(f"? {down:,} unreachable", marks.CONDITIONS["unreachable"][1]))
    totals = [
        Text("Slots (tasks)", marks.FAINT),
        Text(f"{work.running_slots:,} ({work.running_tasks:,}) running"),
        Text(
            f"{work.suspended_slots:,} ({work.suspended_tasks:,}) suspended", marks.COLD if work.suspended_tasks else ""
        ),
        Text(f"{work.pending_slots:,} ({work.pending_tasks:,}) pending"),
    ]
    in_use = added_up(frame.uses[name] for name in ("", *(line.name for line in hosts)))
    uses = [Text("In use", marks.FAINT), *(Text(f"{name} {use}") for name, use in in_use.items())] if in_use else []
    return [line for items in (title, state, totals, uses) for line in _flow(items, width)] + _notices(frame, width)


def _notices(frame: Frame, width: int) -> list[Text]:
    """Only the first few of each kind, so that the map keeps its room."""
    errors = grouped(frame.queue_errors, frame.queue_errors.__getitem__)
    kinds = (
        (
            "Queue error",
            marks.OVER,
            [some(names, 3) + (f": {cause}" if cause else "") for cause, names in errors.items()],
        ),
        ("Blocked owner", "bold", frame.blocked_owners),
        ("Drained", "", describe_drains(frame.drained)),
        ("Warning", marks.OVER, frame.warnings),
    )
    lines = []
    for label, style, texts in kinds:
        shown = [*texts[:_NOTICES], f"and {len(texts) - _NOTICES:,} more"] if len(texts) > _NOTICES + 1 else texts
        for text in shown:
            first, *rest = map(Text, wrap(f"{label}: {text}", width, subsequent_indent="  "))
            first.stylize(style, 0, len(label))
            lines += [first, *rest]
    return lines


def _tables(frame: Frame, view: View, width: int, height: int) -> list[Text]:
    queues, users = tables.queues(frame, view.colouring), tables.users(frame, view.colouring, view.user_order)
    left, right = (table.lines(width, height) for table in (queues, users))
    indent = left[0].cell_len + _GAP
    if indent + right[0].cell_len <= width:
        pairs = zip_longest(left, right, fillvalue=Text())
        return [Text.assemble(queue, " " * (indent - queue.cell_len), user) for queue, user in pairs]
    if height < _BOTH_TABLES:
        return right if view.colouring == "user" else left
    first = queues.lines(width, max(_LOWEST_TABLE, height // 2, height - 1 - users.height))
    return [*first, Text(), *users.lines(width, max(_LOWEST_TABLE, height - 1 - len(first)))]


def _body(frame: Frame, view: View, width: int, height: int) -> list[Text]:
    height = max(height, _LOWEST_MAP)
    if view.jobs:
        return tables.jobs(frame, height).lines(width, height)
    if not frame.hosts:
        return [Text("No host matches." if frame.filtered else "There are no hosts.")]
    chart = HostMap(frame, view.colouring, width)
    scale = [Text(f"{chart.scale} slots a character", marks.FAINT)] if chart.scale > 1 else []
    title = Text(f"Slots by {view.colouring}", "bold")
    key = _flow([title, *marks.slot_key(frame, view.colouring, view.coloured), *scale], width)
    if len(frame.hosts) <= (height - len(key)) * chart.columns:
        fuller = HostMap(frame, view.colouring, width, resources=True)
        chart = fuller if len(frame.hosts) <= (height - len(key)) * fuller.columns else chart
        return [*key, *chart.rows(sorted(frame.hosts, key=HOST_ORDERS[view.host_order or "name"]))]
    rows, legend = overview(frame.hosts, width, max(1, height // 3))
    lines = [*_flow(legend, width), *rows, *([Text()] if height > 12 else []), *key]
    order = view.host_order or "trouble"
    each = max(1, height - len(lines) - 1) * chart.columns
    first = view.page % -(-len(frame.hosts) // each) * each
    hosts = sorted(frame.hosts, key=HOST_ORDERS[order])[first : first + each]
    place = f"Hosts {first + 1:,}-{first + len(hosts):,} of {len(frame.hosts):,}, by {order}. --all lists every one."
    return [*lines, *chart.rows(hosts), Text(place, marks.FAINT)]


def _flow(items: Iterable[Text], width: int) -> list[Text]:
    """Wraps between items, never inside one."""
    lines: list[Text] = []
    for item in items:
        if lines and lines[-1].cell_len + 2 + item.cell_len <= width:
            lines[-1].append("  ").append_text(item)
        else:
            lines.append(Text.assemble(item))
    return lines
