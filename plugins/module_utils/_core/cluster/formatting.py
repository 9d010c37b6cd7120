"""Times and lists as a person reads them."""

from __future__ import annotations

from collections.abc import Sequence

_UNITS = (("d", 86400), ("h", 3600), ("min", 60), ("s", 1))
_SIZES = (("TiB", 2**40), ("GiB", 2**30), ("MiB", 2**20))


def span(seconds: int) -> str:
    """The two largest units, such as `2 h 5 min`."""
    for (unit, size), (smaller, smaller_size) in zip(_UNITS, _UNITS[1:]):
        if seconds >= size:
            rest = seconds % size // smaller_size
            return f"{seconds // size:,} {unit}" + f" {rest} {smaller}" * bool(rest)
    return f"{max(0, seconds)} s"


def some(names: Sequence[str], most: int = 5) -> str:
    return ", ".join(names[:most]) + f" and {len(names) - most} more" * (len(names) > most)


def quantity(amount: float, like: float = 0) -> str:
    """Such as `3` or `1.5 GiB`. Only sizes run to millions. It takes its unit from `like`, if that is larger."""
    for unit, size in _SIZES:
        if max(amount, like) >= size:
            return f"{amount / size:,.1f}".removesuffix(".0") + f" {unit}"
    return f"{round(amount, 2):,g}"
