"""Read and write quota sets, calendars, user sets, complexes and the scheduler's parameters.

An object is given as its text without its name, in one spelling, so that equal objects compare equal.
"""

from __future__ import annotations

import re
import tempfile
from collections.abc import Collection, Mapping
from typing import NamedTuple

from . import qconf
from .client import GridEngine, batches, failure

_QUOTA_SET = re.compile(r"^\{\s*name\s+(\S+)(.*?)^\}", re.MULTILINE | re.DOTALL)
_NAMES_PER_CALL = 500


class Kind(NamedTuple):
    add: str
    modify: str
    delete: str
    form: str


QUOTA_SET = Kind("-Arqs", "-Mrqs", "-drqs", "{{\nname {name}\n{text}\n}}\n")
CALENDAR = Kind("-Acal", "-Mcal", "-dcal", "calendar_name {name}\n{text}\n")
USERSET = Kind("-Au", "-Mu", "-dul", "name {name}\n{text}\n")


def read_quota_sets(engine: GridEngine) -> dict[str, str]:
    reply = engine.start("qconf", "-srqs").reply()
    if reply.status and not reply.text.startswith("No resource quota set"):
        raise failure("qconf -srqs", reply)
    return {name: _one_spelling(text) for name, text in _QUOTA_SET.findall(reply.out.decode(errors="replace"))}


def read_calendars(engine: GridEngine, prefix: str) -> dict[str, str]:
    names = [name for name in qconf.names(engine, "-scall") if name.startswith(prefix)]
    return {name: as_text(found) for name, found in qconf.show_each(engine, "-scal", names).items()}


def read_usersets(engine: GridEngine, names: Collection[str]) -> dict[str, qconf.Attributes]:
    calls = engine.each(("qconf", "-su", ",".join(batch)) for batch in batches(sorted(names), _NAMES_PER_CALL))
    return {found["name"]: found for call in calls for found in qconf.parse_objects(call.text())}


def read_complexes(engine: GridEngine) -> dict[str, str]:
    rows = (line.split() for line in engine.start("qconf", "-sc").text().splitlines() if not line.startswith("#"))
    return {row[0]: " ".join(row[1:]) for row in rows if row}


def read_queues(engine: GridEngine, names: Collection[str]) -> list[qconf.Attributes]:
    """Cluster queues, or with `queue@*` their instances."""
    return qconf.parse_objects(engine.start("qconf", "-sq", ",".join(names)).text()) if names else []


def refused_by_jsv(engine: GridEngine, switches: Collection[str]) -> list[str]:
    """The qalter switches that a server JSV rules out. -ot is refused only where all changes are."""
    cell = qconf.show(engine, "-sconf") if switches else {}
    if cell.get("jsv_url", "none").lower() == "none":
        return []
    allowed = qconf.pairs(cell.get("jsv_allowed_mod", ""))
    return [switch for switch in switches if switch not in allowed and not (allowed and switch == "ot")]


def as_text(attributes: qconf.Attributes) -> str:
    """The first attribute is the name."""
    return _one_spelling("\n".join(f"{name} {value}" for name, value in list(attributes.items())[1:]))


def write(engine: GridEngine, kind: Kind, name: str, text: str, exists: bool) -> str:
    """An empty text deletes the object. This and the functions below return what qconf said."""
    if not text:
        return engine.start("qconf", kind.delete, name).reply().text
    # Without a name, -Mrqs would replace every quota set of the cell.
    only = (name,) if exists and kind is QUOTA_SET else ()
    return _load(engine, kind.modify if exists else kind.add, kind.form.format(name=name, text=text), *only)


def write_complex(engine: GridEngine, name: str, text: str) -> str:
    """qconf takes only the whole list, so that is read at the last moment."""
    rows = {**read_complexes(engine), name: text}
    return _load(engine, "-Mc", _lines({name: row for name, row in rows.items() if row}))


def write_scheduler(engine: GridEngine, name: str, value: str) -> str:
    return _load(engine, "-Msconf", _lines({**qconf.show(engine, "-ssconf"), name: value}))


def write_queue_calendar(engine: GridEngine, queue: str, calendar: str) -> str:
    """Calendars that the queue has on single hosts stay."""
    return engine.start("qconf", "-rattr", "queue", "calendar", calendar, queue).reply().text


def _load(engine: GridEngine, switch: str, content: str, *names: str) -> str:
    with tempfile.NamedTemporaryFile("w", prefix="gridwarden-", encoding="utf-8") as file:
        file.write(content)
        file.flush()
        return engine.start("qconf", switch, file.name, *names).reply().text


def _lines(values: Mapping[str, str]) -> str:
    return "".join(f"{name} {value}\n" for name, value in values.items())


def _one_spelling(text: str) -> str:
    lines = re.sub(r",\s*\\\n\s*", ",", text).replace("\\\n", " ").splitlines()
    return "\n".join(" ".join(line.split()) for line in lines if line.strip())
