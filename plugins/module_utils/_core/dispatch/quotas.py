"""The text of resource quota sets. Within a set, the first rule that matches a job is the one that counts."""

from __future__ import annotations

import re
from collections.abc import Iterable

_PLAIN_NAME = re.compile(r"\w[\w.-]*", re.ASCII)


def can_name(name: str) -> bool:
    """Any other name would be read as a pattern, a list or more of the rule."""
    return bool(_PLAIN_NAME.fullmatch(name))


def rule(limit: str, **filters: Iterable[str]) -> str:
    """Give `filters` in qconf's order: users, pes, queues, hosts."""
    lists = {name: ",".join(sorted(values)) for name, values in filters.items()}
    return " ".join(["limit", *(f"{name} {values}" for name, values in lists.items() if values), "to", limit])


def quota_set(rules: Iterable[str]) -> str:
    return "\n".join(['description "Kept by gridwarden dispatch"', "enabled TRUE", *rules])
