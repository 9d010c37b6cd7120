"""Read and write the objects and settings that a policy may own, as the text that its ledger holds."""

from __future__ import annotations

from ..cluster import objects as kinds
from ..cluster.actions import Change, Item
from ..cluster.owned import CALENDAR, COMPLEX, HOST_CALENDARS, PREFIX, QUEUE_CALENDAR, QUOTA, SCHEDULER, USERSET
from . import objects
from .client import GridEngine

KINDS = {COMPLEX: kinds.COMPLEXES, USERSET: kinds.USERSETS, QUOTA: kinds.QUOTA_SETS, CALENDAR: kinds.CALENDARS}


def read_objects(engine: GridEngine) -> dict[Item, str]:
    def texts(kind: str, ours_only: bool = True) -> dict[str, str]:
        wanted = [name for name in objects.names(engine, kind) if name.startswith(PREFIX)] if ours_only else None
        return {name: objects.as_text(found) for name, found in objects.read(engine, kind, wanted).items()}

    queues = objects.read(engine, kinds.QUEUES)
    calendars = {name: queue.get("calendar", kinds.NONE).partition(",") for name, queue in queues.items()}
    by_kind = {
        SCHEDULER: objects.show(engine, kinds.SCHEDULER),
        COMPLEX: {name: " ".join(row.values()) for name, row in objects.read(engine, kinds.COMPLEXES).items()},
        USERSET: texts(kinds.USERSETS),
        QUOTA: texts(kinds.QUOTA_SETS, ours_only=False),
        CALENDAR: texts(kinds.CALENDARS),
        QUEUE_CALENDAR: {queue: usual for queue, (usual, _comma, _others) in calendars.items()},
        HOST_CALENDARS: {queue: others for queue, (_usual, _comma, others) in calendars.items() if others},
    }
    return {Item(kind, name): text for kind, found in by_kind.items() for name, text in found.items()}


def read_quota_set(engine: GridEngine, name: str) -> str:
    return objects.as_text(objects.read(engine, kinds.QUOTA_SETS, [name]).get(name, {}))


def write_object(engine: GridEngine, change: Change) -> str:
    """An empty text deletes the object. Returns what qconf said."""
    (kind, name), text = change.item, change.after
    if kind == QUEUE_CALENDAR:  # this keeps the calendars that the queue has on single hosts
        return engine.start("qconf", "-rattr", "queue", "calendar", text, name).reply().text
    if kind == SCHEDULER:
        return objects.update(engine, kinds.SCHEDULER, "", {name: text}).text
    found = [{"columns": text}] if kind == COMPLEX else objects.parse(text)
    return objects.write(engine, KINDS[kind], name, found[0] if text else None, exists=bool(change.before)).text
