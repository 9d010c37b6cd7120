"""Dedicated time, as two calendars: one for the dedicated queue and one for all others."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime, timedelta, tzinfo

from ..cluster.actions import Item
from ..cluster.owned import CALENDAR, PREFIX, QUEUE_CALENDAR, Wanted
from . import reasons
from .policy import DispatchPolicy
from .times import Span

ORDINARY, DEDICATED = f"{PREFIX}ordinary", f"{PREFIX}dedicated"
_LONG_AGO = 1577923200  # 2020; a fixed time, so that the calendar's text stays the same
_LAST_EDGE = 10  # seconds of "off" that make the end of the last window an edge too


def may_replace(calendar: str) -> bool:
    return calendar in ("NONE", ORDINARY, DEDICATED)


class Timetable:
    """Which queues start jobs now, and for how long those may run."""

    def __init__(self, policy: DispatchPolicy, windows: Sequence[Span], now: int) -> None:
        self._queue = policy.dedicated_queue if windows else None
        self._inside = bool(windows) and windows[0][0] <= now
        self.time_to_edge = windows[0][self._inside] - now if windows else math.inf
        self.closed_reason = reasons.DEDICATED_NOW if self._inside else reasons.DEDICATED_LATER

    def is_open(self, queue: str) -> bool:
        return (queue == self._queue) == self._inside


def calendars(
    policy: DispatchPolicy, windows: Sequence[Span], config: Mapping[Item, str], zone: tzinfo
) -> dict[Item, Wanted]:
    """`zone` is the qmaster's, in which it reads calendars."""
    if not windows:
        return {}
    wanted = {Item(CALENDAR, ORDINARY): Wanted(_off(windows, zone), reasons.WINDOW_AHEAD)}
    if policy.dedicated_queue:
        ends, starts = [end for _start, end in windows], [start for start, _end in windows]
        between = zip([_LONG_AGO, *ends], [*starts, ends[-1] + _LAST_EDGE])
        wanted[Item(CALENDAR, DEDICATED)] = Wanted(_off(between, zone), reasons.WINDOW_AHEAD)
    for item, calendar in config.items():
        if item.kind == QUEUE_CALENDAR and may_replace(calendar):
            wanted[item] = Wanted(DEDICATED if item.name == policy.dedicated_queue else ORDINARY, reasons.WINDOW_AHEAD)
    return wanted


def _off(spans: Iterable[Span], zone: tzinfo) -> str:
    entries = (entry for start, end in spans if start < end for entry in _entries(start, end, zone))
    return f"year {' '.join(f'{entry}=off' for entry in entries)}\nweek NONE"


def _entries(start: int, end: int, zone: tzinfo) -> Iterator[str]:
    """A calendar takes days and times of day, so a span is its first day, the days between and its last."""
    # Where the clocks go back, the end can read earlier than the start.
    first, last = sorted(datetime.fromtimestamp(edge, zone).replace(tzinfo=None) for edge in (start, end))
    if first == last:
        last += timedelta(seconds=end - start)
    if first.date() == last.date():
        yield f"{_day(first)}={first:%H:%M:%S}-{last:%H:%M:%S}"
        return
    yield f"{_day(first)}={first:%H:%M:%S}-24:00:00"
    second, last_but_one = first.date() + timedelta(1), last.date() - timedelta(1)
    if second <= last_but_one:
        yield _day(second) if second == last_but_one else f"{_day(second)}-{_day(last_but_one)}"
    if f"{last:%H%M%S}" != "000000":
        yield f"{_day(last)}=00:00:00-{last:%H:%M:%S}"


def _day(day: date) -> str:
    return f"{day.day}.{day.month}.{day.year}"
