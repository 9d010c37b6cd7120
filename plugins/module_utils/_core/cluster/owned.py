"""From the configuration that a policy wants to the changes that make it so, touching only what is ours."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from .actions import Action, Change, Item
from .ledger import Owned
from .reasons import Reason

COMPLEX, USERSET, QUOTA, CALENDAR = "complex", "userset", "quota_set", "calendar"
QUEUE_CALENDAR, SCHEDULER = "queue_calendar", "scheduler"
HOST_CALENDARS = "host_calendars"  # those that a queue has on some hosts only; never ours
# Each kind may refer to those before it.
KINDS = (SCHEDULER, COMPLEX, USERSET, QUOTA, CALENDAR, QUEUE_CALENDAR)
SETTINGS = (SCHEDULER, QUEUE_CALENDAR)  # these are a person's, and we put back what they were
PREFIX = "gridwarden_"
SHIELD_NAME, DRAIN_PREFIX = f"{PREFIX}shield", f"{PREFIX}drain_"  # the quota sets that close queue instances

_UNWANTED = Reason("unwanted", "the policy no longer needs it")


class Wanted(NamedTuple):
    text: str
    reason: Reason


class Changes(NamedTuple):
    owned: dict[Item, Owned]
    made: list[Action]
    undone: list[Action]
    errors: list[str]


def changes(wanted: Mapping[Item, Wanted], config: Mapping[Item, str], recorded: Mapping[Item, Owned]) -> Changes:
    owned = {item: entry for item, entry in recorded.items() if _still_ours(item, entry, config.get(item, ""))}
    made, errors = [], []
    for item in sorted(wanted, key=_dependencies_first):
        (text, reason), current = wanted[item], config.get(item, "")
        if item not in owned and current and item.kind not in SETTINGS:
            if current != text:
                errors.append(f"The {item} exists, and the ledger does not show it as ours. Rename or remove it.")
                continue
            owned[item] = Owned("", text)  # under our name and exactly ours, so its ledger was lost
        if current != text:
            made.append(Change(item, current, text, item in owned and text == owned[item].before).action(reason))
    for item, name in config.items():
        # A queue that was copied from another has our calendar too, which cannot be removed until it is detached.
        if item.kind == QUEUE_CALENDAR and name != "NONE" and (item in wanted or Item(CALENDAR, name) in owned):
            owned.setdefault(item, Owned("NONE", name))
    known = (item for item in owned.keys() - wanted.keys() if item.kind in KINDS)
    unwanted = sorted(known, key=_dependencies_first, reverse=True)
    undone = [Change(item, config[item], owned[item].before, restores=True).action(_UNWANTED) for item in unwanted]
    return Changes(owned, made, undone, errors)


def _still_ours(item: Item, entry: Owned, current: str) -> bool:
    """A setting that a person has changed since is theirs. An object stays ours for as long as it exists."""
    if item.kind == QUEUE_CALENDAR:
        return current.startswith(PREFIX)
    if item.kind == SCHEDULER:
        return current == entry.written
    return bool(current) or item.kind not in KINDS  # a later release's entry is left for that release


def _dependencies_first(item: Item) -> tuple[int, str]:
    return KINDS.index(item.kind), item.name
