"""Read and write the objects and settings that a policy may own."""

from __future__ import annotations

from typing import NamedTuple

from ..dispatch.plan import Change
from ..dispatch.view import CALENDAR, COMPLEX, HOST_CALENDARS, PREFIX, QUEUE_CALENDAR, QUOTA, SCHEDULER, USERSET, Item
from . import configuration, qconf
from .client import GridEngine

_NAMED_OBJECTS = {QUOTA: configuration.QUOTA_SET, CALENDAR: configuration.CALENDAR, USERSET: configuration.USERSET}
_SINGLE_VALUES = {
    COMPLEX: configuration.write_complex,
    SCHEDULER: configuration.write_scheduler,
    QUEUE_CALENDAR: configuration.write_queue_calendar,
}


class Configuration(NamedTuple):
    items: dict[Item, str]
    queues: list[qconf.Attributes]


def read_configuration(engine: GridEngine) -> Configuration:
    queues = configuration.read_queues(engine, qconf.names(engine, "-sql"))
    usersets = configuration.read_usersets(engine, [n for n in qconf.names(engine, "-sul") if n.startswith(PREFIX)])
    calendars = {queue["qname"]: queue.get("calendar", "NONE").partition(",") for queue in queues}
    by_kind = {
        SCHEDULER: qconf.show(engine, "-ssconf"),
        COMPLEX: configuration.read_complexes(engine),
        USERSET: {name: configuration.as_text(found) for name, found in usersets.items()},
        QUOTA: configuration.read_quota_sets(engine),
        CALENDAR: configuration.read_calendars(engine, PREFIX),
        QUEUE_CALENDAR: {queue: usual for queue, (usual, _comma, _others) in calendars.items()},
        HOST_CALENDARS: {queue: others for queue, (_usual, _comma, others) in calendars.items() if others},
    }
    items = {Item(kind, name): text for kind, found in by_kind.items() for name, text in found.items()}
    return Configuration(items, queues)


def read_objects(engine: GridEngine) -> dict[Item, str]:
    return read_configuration(engine).items


def write_object(engine: GridEngine, change: Change) -> str:
    kind, name = change.item
    if kind in _SINGLE_VALUES:
        return _SINGLE_VALUES[kind](engine, name, change.after)
    return configuration.write(engine, _NAMED_OBJECTS[kind], name, change.after, exists=bool(change.before))
