"""Override tickets that fall along the order. They are spread out, so that a new job usually fits in between."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence

from .scheduler import MOST_TICKETS

_WIDEST_STRIDE = 2**16  # in steps
_EXPECTED_FOLLOWERS = 15
_UNEVEN = 4321  # a job with the very tickets of one of ours passes for a copy, and people choose round numbers


def numbered(current: Sequence[int], step: int) -> list[int]:
    """Tickets for each place, at least `step` apart, that change few of the `current` ones. 0 is none yet."""
    values = _longest_falling(current, step)
    size = len(values)
    if size > MOST_TICKETS // step // 2:
        raise ValueError(f"{size} places do not fit")
    stride = max(step, min(MOST_TICKETS // (4 * size + 4), _WIDEST_STRIDE * step))
    start = 0
    while start < size:
        if values[start]:
            start += 1
            continue
        end = next((at for at in range(start, size) if values[at]), size)
        if not _fill(values, start, end, step, stride) and not _make_room(values, start, end, step, stride):
            top = (MOST_TICKETS + size * stride) // 2 + _UNEVEN
            return [top - at * stride for at in range(size)]
        start = end
    return values


def _longest_falling(current: Sequence[int], step: int) -> list[int]:
    """`current`, with 0 in all but the most places that are already in order."""
    tails: list[int] = []
    places: list[int] = []
    before: dict[int, int] = {}
    for at, value in enumerate(current):
        if value:
            length = bisect_left(tails, -value)
            before[at] = places[length - 1] if length else -1
            tails[length : length + 1], places[length : length + 1] = [-value], [at]
    kept, below = [0] * len(current), 0
    at = places[-1] if places else -1
    while at >= 0:
        if current[at] - below >= step:
            kept[at] = below = current[at]
        at = before[at]
    return kept


def _fill(values: list[int], start: int, end: int, step: int, stride: int) -> bool:
    """Number the places from `start` up to `end`, between their neighbours."""
    count = end - start
    if count == len(values):
        return False
    high, low = _bounds(values, start, end)
    if (high - low) // (count + 1) < step:
        return False
    # Newcomers tend to land where the last one did, so they keep close to the more crowded side.
    above = values[start - 2] - high if start > 1 else stride
    below = low - values[end + 1] if end + 1 < len(values) and values[end + 1] else stride
    gap = max(step, min(stride, (high - low) // (count + (1 if above == below else _EXPECTED_FOLLOWERS))))
    upward = not start or (end < len(values) and below < above)
    first = low + count * gap if upward else high - gap
    values[start:end] = range(first, first - count * gap, -gap)
    return True


def _make_room(values: list[int], start: int, end: int, step: int, stride: int) -> bool:
    """Renumber ever more neighbours too, until there is room to spare on both sides of the crowded spot."""
    reach = 1
    while start - reach > 0 and end + reach < len(values):
        first = start - reach
        last = next((at for at in range(end + reach, len(values)) if values[at]), len(values))
        high, low = _bounds(values, first, last)
        gap = (high - low) // (2 * (last - first + 1))
        if gap >= max(step, stride // 64):
            slack = (high - low) // 4
            for at in range(first, last):
                values[at] = high - (at - first + 1) * gap - slack * ((at >= start) + (at >= end))
            return True
        reach *= 2
    return False


def _bounds(values: list[int], start: int, end: int) -> tuple[int, int]:
    return values[start - 1] if start else MOST_TICKETS, values[end] if end < len(values) else 0
