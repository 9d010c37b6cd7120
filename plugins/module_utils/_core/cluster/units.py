"""Times, amounts and task ranges as Grid Engine writes them. Bad text raises ValueError."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Mapping
from datetime import datetime, timezone
from functools import lru_cache

_MULTIPLIERS = {
    **{letter: 1000**power for power, letter in enumerate("kmgt", 1)},
    **{letter: 1024**power for power, letter in enumerate("KMGT", 1)},
}
_RANGE = re.compile(r"(\d+)(?:-(\d+)(?::(\d+))?)?")
ROUNDING = 1.0005  # qhost prints sizes to three decimals
LAST_SECOND = 253402300799  # the end of the year 9999


def amount(text: str) -> float:
    """A number, a memory size (`4G`), a duration (`1:30:00`) or `INFINITY`."""
    if ":" in text:
        fields = reversed(text.split(":"))
        value = sum(float(field or 0) * unit for field, unit in zip(fields, (1, 60, 3600, 86400)))
    elif text[:2].lower() == "0x":
        value = float(int(text[:34], 16))
    elif text[-1:] in _MULTIPLIERS:
        value = float(text[:-1]) * _MULTIPLIERS[text[-1]]
    else:
        value = float(text)
    if math.isnan(value):
        raise ValueError(f"{text!r} is not an amount")
    return value


def amount_or_none(text: str | None) -> float | None:
    """For requests, whose values are the users' own and need not be numbers."""
    try:
        return amount(text) if text else None
    except ValueError:
        return None


def is_true(text: str | None) -> bool:
    """qhost prints a boolean as a number."""
    return (text or "").upper() == "TRUE" or bool(amount_or_none(text))


def time_limit(values: Mapping[str, str]) -> int | None:
    """The wall-clock limit that ends a job first. s_rt counts: its signal is fatal unless handled."""
    limits = (amount_or_none(values.get(name)) for name in ("h_rt", "s_rt"))
    return min((int(limit) for limit in limits if limit and 0 < limit < LAST_SECOND), default=None)


@lru_cache(maxsize=4096)
def timestamp(text: str) -> int:
    """ISO text, read as UTC, or seconds, milliseconds or microseconds since the epoch."""
    if text[0] == "-":  # SoGE prints a time after 2038 as a signed 32-bit number
        return int(text) % 2**32
    if not text.isdigit():
        return int(datetime.fromisoformat(text[:19]).replace(tzinfo=timezone.utc).timestamp())
    value = int(text[:30])
    while value > 10**11:
        value //= 1000
    return value


def iso(seconds: float) -> str:
    moment = datetime.fromtimestamp(min(max(int(seconds), 0), LAST_SECOND), timezone.utc)
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def count_tasks(ranges: str) -> int:
    """How many tasks `2,4-10:2` names, without listing them."""
    total = 0
    for piece in ranges.split(","):
        found = _RANGE.fullmatch(piece.strip())
        if not found:
            raise ValueError(f"{ranges[:40]!r} is not a task range")
        first, last, step = int(found[1]), int(found[2] or found[1]), int(found[3] or 1)
        if last < first or step < 1:
            raise ValueError(f"{ranges[:40]!r} is not a task range")
        total += (last - first) // step + 1
    return total


@lru_cache(maxsize=256)
def fewest_slots(ranges: str) -> int:
    """Of a request such as `16,4-6` or `-8`, for which qstat may show the most or the average."""
    return min(max(1, int(piece.partition("-")[0].strip() or 1)) for piece in ranges.split(","))


def as_ranges(numbers: Iterable[int]) -> list[str]:
    """[1, 2, 3, 7] gives ['1-3', '7']."""
    spans: list[list[int]] = []
    for number in sorted(numbers):
        if spans and spans[-1][1] == number - 1:
            spans[-1][1] = number
        else:
            spans.append([number, number])
    return [str(first) if first == last else f"{first}-{last}" for first, last in spans]
