"""One thing that stands in a policy's way."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

ERROR, WARNING = "error", "warning"
_NAMED = 4


class Finding(NamedTuple):
    id: str
    severity: str
    message: str
    remedy: str


def some(names: Iterable[str]) -> str:
    """A few of `names`, since one mistake is usually made on every host."""
    ordered = sorted(set(names))
    more = len(ordered) - _NAMED
    return ", ".join(ordered[:_NAMED]) + (f" and {more} more" if more > 0 else "")
