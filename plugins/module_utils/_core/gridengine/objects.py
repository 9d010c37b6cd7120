"""Read and write qconf's objects, of every kind, by one table."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Collection, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from ..cluster import objects as kinds
from ..cluster.names import printable
from ..cluster.objects import Attributes
from ..errors import GridwardenError
from .client import GridEngine, batches, failure
from .process import Reply

_OBJECTS_PER_CALL = 250
_NOTHING = re.compile(r"no .* defined|No resource quota set found")
_MEASURED = ("load_values", "processors")  # qconf -se prints these, and -Me refuses them


class Switches(NamedTuple):
    name_attribute: str = ""
    list: str = ""
    show: str = ""
    add: str = ""
    modify: str = ""
    delete: str = ""


# Each kind may refer to those before it.
KINDS = {
    kinds.MANAGERS: Switches(list="-sm", add="-am", delete="-dm"),
    kinds.OPERATORS: Switches(list="-so", add="-ao", delete="-do"),
    kinds.ADMIN_HOSTS: Switches(list="-sh", add="-ah", delete="-dh"),
    kinds.SUBMIT_HOSTS: Switches(list="-ss", add="-as", delete="-ds"),
    kinds.COMPLEXES: Switches(show="-sc", modify="-Mc"),
    kinds.USERSETS: Switches("name", "-sul", "-su", "-Au", "-Mu", "-dul"),
    kinds.PROJECTS: Switches("name", "-sprjl", "-sprj", "-Aprj", "-Mprj", "-dprj"),
    kinds.USERS: Switches("name", "-suserl", "-suser", "-Auser", "-Muser", "-duser"),
    kinds.CALENDARS: Switches("calendar_name", "-scall", "-scal", "-Acal", "-Mcal", "-dcal"),
    kinds.CHECKPOINTS: Switches("ckpt_name", "-sckptl", "-sckpt", "-Ackpt", "-Mckpt", "-dckpt"),
    kinds.PARALLEL_ENVIRONMENTS: Switches("pe_name", "-spl", "-sp", "-Ap", "-Mp", "-dp"),
    kinds.GLOBAL: Switches(show="-sconf", modify="-Mconf"),
    kinds.SCHEDULER: Switches(show="-ssconf", modify="-Msconf"),
    kinds.EXEC_HOSTS: Switches("hostname", "-sel", "-se", "-Ae", "-Me", "-de"),
    kinds.HOST_CONFIGS: Switches("", "-sconfl", "-sconf", "-Aconf", "-Mconf", "-dconf"),
    kinds.HOSTGROUPS: Switches("group_name", "-shgrpl", "-shgrp", "-Ahgrp", "-Mhgrp", "-dhgrp"),
    kinds.QUEUES: Switches("qname", "-sql", "-sq", "-Aq", "-Mq", "-dq"),
    kinds.QUOTA_SETS: Switches("name", "-srqsl", "-srqs", "-Arqs", "-Mrqs", "-drqs"),
}


def parse(text: str) -> list[Attributes]:
    """`name value` lines. A new object begins where the first name comes again. A quota set repeats `limit`."""
    found: list[Attributes] = []
    for line in re.sub(r",\s*\\\n\s*", ",", text).replace("\\\n", " ").splitlines():
        name, _space, value = " ".join(line.split()).partition(" ")
        if name in ("", "{", "}") or name[0] == "#":
            continue
        if not found or name == next(iter(found[0])):
            found.append({})
        found[-1][name] = f"{found[-1][name]}\n{value}" if name in found[-1] else value
    return found


def as_text(attributes: Mapping[str, str]) -> str:
    return "\n".join(f"{name} {line}" for name, value in attributes.items() for line in value.split("\n"))


def names(engine: GridEngine, kind: str) -> list[str]:
    """Those of exec_hosts leave out `global`, which can be read like any host."""
    return [printable(name) for name in _ask(engine, KINDS[kind].list).split()]


def read(engine: GridEngine, kind: str, wanted: Collection[str] | None = None) -> dict[str, Attributes]:
    """All objects of a kind, or those `wanted` that exist, under the names that the qmaster has for them."""
    switches = KINDS[kind]
    if not switches.show:
        found: dict[str, Attributes] = {name: {} for name in names(engine, kind)}
    elif not switches.list or kind == kinds.QUOTA_SETS:  # one call shows them all
        found = by_name(kind, _ask(engine, switches.show))
    else:
        return by_name(kind, _show_named(engine, kind, names(engine, kind) if wanted is None else wanted))
    return {name: attributes for name, attributes in found.items() if wanted is None or name in wanted}


def show(engine: GridEngine, kind: str, name: str = "") -> Attributes:
    """One object that must exist, as in `show(engine, SCHEDULER)`."""
    for attributes in read(engine, kind, [name]).values():
        return attributes
    raise GridwardenError(f"qconf {KINDS[kind].show} {name} printed nothing. Run it by hand to see why.")


def read_instances(engine: GridEngine, patterns: Collection[str]) -> list[Attributes]:
    """Queue instances such as `all.q@*`, each with its qname, its hostname and the values in force there."""
    return parse(engine.start("qconf", "-sq", ",".join(patterns)).text()) if patterns else []


def read_processors(engine: GridEngine) -> dict[str, int]:
    """Of each execution host, or 0 if it has never reported. It needs no lxml, which a bare qmaster host may lack."""
    shown = parse(_show_named(engine, kinds.EXEC_HOSTS, names(engine, kinds.EXEC_HOSTS)))
    return {host["hostname"]: int(host["processors"]) for host in shown}


def write(engine: GridEngine, kind: str, name: str, attributes: Attributes | None, exists: bool = True) -> Reply:
    """Make or replace a whole object, or with None delete it. Only a new read tells for certain what happened."""
    switches = KINDS[kind]
    if kind == kinds.COMPLEXES:  # qconf takes only the whole list, so that is read at the last moment
        rows = {**read(engine, kind), name: attributes}
        text = "\n".join(" ".join((each, *row.values())) for each, row in rows.items() if row)
    elif attributes is None or not switches.show:
        return engine.start("qconf", switches.delete if attributes is None else switches.add, name).reply()
    else:
        text = as_text({switches.name_attribute: name, **attributes} if switches.name_attribute else attributes)
    with ExitStack() as cleanup:
        try:
            folder = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="gridwarden-"))
            # A configuration is named by its file.
            path = Path(folder, name if kind == kinds.HOST_CONFIGS else kind)
            path.write_text(f"{{\n{text}\n}}\n" if kind == kinds.QUOTA_SETS else f"{text}\n", encoding="utf-8")
        except OSError as error:  # only this write fails, so that a full disk does not hold up what is undone next
            return Reply(1, b"", f"qconf's input file cannot be written in the temporary folder: {error}".encode())
        # Without a name, -Mrqs would replace every quota set of the cell.
        only = [name] if exists and kind == kinds.QUOTA_SETS else []
        switch = switches.modify if exists else switches.add or switches.modify
        return engine.start("qconf", switch, str(path), *only).reply()


def update(engine: GridEngine, kind: str, name: str, changes: Mapping[str, str]) -> Reply:
    """Change some attributes of an object. The others are read at the last moment."""
    return write(engine, kind, name, {**show(engine, kind, name), **changes})


def _ask(engine: GridEngine, switch: str) -> str:
    """qconf exits 1 where there is nothing to show."""
    reply = engine.start("qconf", switch).reply()
    if reply.status and not _NOTHING.match(reply.text):
        raise failure(f"qconf {switch}", reply)
    return "" if _NOTHING.match(reply.text) else reply.out.decode(errors="replace")


def _show_named(engine: GridEngine, kind: str, wanted: Collection[str]) -> str:
    groups = batches(sorted(wanted), _OBJECTS_PER_CALL)
    commands = (["qconf", *(word for name in group for word in (KINDS[kind].show, name))] for group in groups)
    replies = [call.reply() for call in engine.each(commands)]
    for reply in replies:
        if reply.status:  # it may have stopped at a name that is gone
            listed = engine.cell.host_names([*names(engine, kind), "global"])
            existing = [name for name in wanted if name in listed]
            if len(existing) == len(wanted):
                raise failure(f"qconf {KINDS[kind].show}", reply)
            return _show_named(engine, kind, existing)
    return "".join(reply.out.decode(errors="replace") for reply in replies)


def by_name(kind: str, text: str) -> dict[str, Attributes]:
    if kind == kinds.COMPLEXES:
        header, *rows = (line.split() for line in text.lstrip("#").splitlines() if line.strip())
        return {row[0]: dict(zip(header[1:], row[1:])) for row in rows if row[0][0] != "#"}
    key = KINDS[kind].name_attribute
    if kind == kinds.HOST_CONFIGS:  # the name is in a comment
        key, text = "hostname", re.sub(r"^#(\S+):$", r"hostname \1", text, flags=re.MULTILINE)
    hidden = (key, *_MEASURED) if kind == kinds.EXEC_HOSTS else (key,)
    return {each.get(key, ""): {n: value for n, value in each.items() if n not in hidden} for each in parse(text)}
