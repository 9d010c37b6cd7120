"""From the configuration that the policy wants to the changes that make it so, touching only what is ours."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from .ledger import Owned
from .plan import Change, Wanted
from .view import CALENDAR, KINDS, PREFIX, QUEUE_CALENDAR, SCHEDULER, Item

_UNWANTED = "the policy no longer needs it"


class Changes(NamedTuple):
    owned: dict[Item, Owned]
    made: list[Change]
    undone: list[Change]
    errors: list[str]


def changes(wanted: Mapping[Item, Wanted], config: Mapping[Item, str], recorded: Mapping[Item, Owned]) -> Changes:
    owned = {item: entry for item, entry in recorded.items() if _still_ours(item, entry, config.get(item, ""))}
    made, errors = [], []
    for item in sorted(wanted, key=_dependencies_first):
        (text, reason), current = wanted[item], config.get(item, "")
        if item not in owned and current and not _is_setting(item):
            if current != text:
                errors.append(f"The {item} exists, and the ledger does not show it as ours. Rename or remove it.")
                continue
            owned[item] = Owned("", text)  # under our name and exactly ours, so its ledger was lost
        if current != text:
            made.append(Change(item, current, text, reason))
    for item, name in config.items():
        # A queue that was copied from another has our calendar too, which cannot be removed until it is detached.
        if item.kind == QUEUE_CALENDAR and name != "NONE" and (item in wanted or Item(CALENDAR, name) in owned):
            owned.setdefault(item, Owned("NONE", name))
    unwanted = sorted(owned.keys() - wanted.keys(), key=_dependencies_first, reverse=True)
    undone = [Change(item, config[item], owned[item].before, _UNWANTED) for item in unwanted]
    return Changes(owned, made, undone, errors)


def _still_ours(item: Item, entry: Owned, current: str) -> bool:
    """A setting that a person has changed since is theirs. An object stays ours for as long as it exists."""
    if item.kind == QUEUE_CALENDAR:
        return current.startswith(PREFIX)
    return current == entry.written if item.kind == SCHEDULER else bool(current)


def _is_setting(item: Item) -> bool:
    return item.kind in (SCHEDULER, QUEUE_CALENDAR)


def _dependencies_first(item: Item) -> tuple[int, str]:
    return KINDS.index(item.kind), item.name
