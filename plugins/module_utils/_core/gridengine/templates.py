"""What the qmaster says of objects that do not exist yet: their defaults, and its own names for hosts."""

from __future__ import annotations

import re
from collections.abc import Collection

from ..cluster import objects as kinds
from ..cluster.objects import NONE, Attributes
from . import objects
from .client import GridEngine, failure

# -ap and the like hand a template to $EDITOR, which is cat. Nothing is added, since the file stays unchanged,
# and since the qmaster allows no object the name "template".
_COMMANDS = {
    kinds.QUEUES: "-sq",
    kinds.EXEC_HOSTS: "-se template",
    kinds.PARALLEL_ENVIRONMENTS: "-ap template",
    kinds.CHECKPOINTS: "-ackpt template",
    kinds.CALENDARS: "-acal template",
    kinds.PROJECTS: "-aprj",
    kinds.USERS: "-auser",
}
_OURS = {
    kinds.HOSTGROUPS: {"hostlist": NONE},  # qconf -ahgrp would add the group
    kinds.USERSETS: {"type": "ACL", "fshare": "0", "oticket": "0", "entries": NONE},  # a user may be in one DEPT only
    kinds.QUOTA_SETS: {"description": NONE, "enabled": "FALSE", "limit": ""},
    kinds.QUEUES: {"pe_list": NONE},  # the template names parallel environments that need not exist
}
_NO_EXEC_HOST = re.compile(r'([^\s"]+)"? is not an execution host|^hostname\s+(\S+)')


def read_template(engine: GridEngine, kind: str) -> Attributes:
    if kind not in _COMMANDS:
        return _OURS.get(kind, {})
    reply = engine.start("qconf", *_COMMANDS[kind].split()).reply()
    found = objects.by_name(kind, reply.out.decode(errors="replace").replace("file unchanged", ""))
    if "template" not in found:
        raise failure(f"qconf {_COMMANDS[kind]}", reply)
    return {**found["template"], **_OURS.get(kind, {})}


def resolve_hosts(engine: GridEngine, names: Collection[str]) -> dict[str, str | None]:
    """qconf -se resolves a name as the qmaster does, with host_aliases, and repeats it. None if it cannot."""
    found: dict[str, str | None] = {}
    for name, call in zip(names, engine.each(("qconf", "-se", name) for name in names)):
        reply = call.reply()
        named = _NO_EXEC_HOST.search(reply.text)
        if not named and "resolve" not in reply.text:
            raise failure("qconf -se", reply)
        found[name] = named and (named[1] or named[2])
    return found
