"""Read the cell's configuration through qconf."""

from __future__ import annotations

import os
import pwd
from collections.abc import Collection, Iterable

from ..cluster.model import Consumable, QueueInstance
from ..cluster.names import HostNames, printable
from ..cluster.units import amount_or_none, time_limit
from ..errors import GridwardenError
from .client import GridEngine, failure

Attributes = dict[str, str]

ROLES = {False: ("operator", "-ao"), True: ("manager", "-am")}
_NAMED_ONE_BY_ONE = 200


def parse_objects(text: str) -> list[Attributes]:
    """`name value` lines. A new object begins where the first name comes again."""
    objects: list[Attributes] = []
    first = None
    for line in text.replace("\\\n", " ").splitlines():
        name, _space, value = line.partition(" ")
        if not name or name[0] == "#":
            continue
        first = first or name
        if name == first:
            objects.append({})
        objects[-1][name] = value.strip()
    return objects


def show(engine: GridEngine, *arguments: str) -> Attributes:
    """One object, as in `show(engine, "-ssconf")`."""
    objects = parse_objects(engine.start("qconf", *arguments).text())
    if not objects:
        raise GridwardenError(f"qconf {' '.join(arguments)} printed nothing. Run it by hand to see why.")
    return objects[0]


def show_each(engine: GridEngine, switch: str, wanted: Collection[str]) -> dict[str, Attributes]:
    calls = engine.each(("qconf", switch, name) for name in wanted)
    return {name: attributes for name, call in zip(wanted, calls) for attributes in parse_objects(call.text())}


def names(engine: GridEngine, switch: str) -> list[str]:
    """A list, as in `names(engine, "-sql")`. qconf exits 1 for an empty one."""
    reply = engine.start("qconf", switch).reply()
    if reply.text.startswith("no ") and " defined" in reply.text:
        return []
    if reply.status:
        raise failure(f"qconf {switch}", reply)
    return [printable(name) for name in reply.out.decode(errors="replace").split()]


def pairs(value: str) -> Attributes:
    """A list attribute such as `slots=4,h_vmem=8G`, or NONE. A bare name has an empty value."""
    entries = (entry.partition("=") for entry in value.replace(",", " ").split() if entry.upper() != "NONE")
    return {name: setting for name, _equals, setting in entries}


def read_hostgroups(
    engine: GridEngine, hosts: Iterable[str], wanted: Collection[str] | None = None
) -> dict[str, frozenset[str]]:
    """The members of all groups, or of those `wanted` that exist."""
    groups = [group for group in names(engine, "-shgrpl") if wanted is None or group in wanted]
    known = HostNames(hosts)
    calls = engine.each(("qconf", "-shgrp_resolved", group) for group in groups)
    return {group: frozenset(map(known.resolve, call.text().split())) for group, call in zip(groups, calls)}


def read_consumables(engine: GridEngine) -> dict[str, Consumable]:
    rows = (line.split() for line in engine.start("qconf", "-sc").text().splitlines() if not line.startswith("#"))
    return {
        row[0]: Consumable(per_slot=row[5] == "YES", default=amount_or_none(row[6]) or 0)
        for row in rows
        if len(row) > 6 and row[5] != "NO"
    }


class InstanceSettings:
    """Starts reading what suspension does in some queue instances, for `apply` to collect."""

    def __init__(self, engine: GridEngine, instances: Collection[QueueInstance]) -> None:
        self._instances = instances
        if len(instances) > _NAMED_ONE_BY_ONE:
            wanted = {f"{instance.queue}@*" for instance in instances}
        else:
            wanted = {instance.name for instance in instances}
        self._call = engine.start("qconf", "-sq", ",".join(sorted(wanted))) if wanted else None

    def attributes(self) -> dict[str, Attributes]:
        hosts = HostNames(instance.host for instance in self._instances)
        settings = {
            (found.get("qname"), hosts.resolve(found.get("hostname", ""))): found
            for found in parse_objects(self._call.text() if self._call else "")
        }
        for instance in self._instances:
            if "h_rt" not in settings.get(instance[:2], {}):
                raise GridwardenError(f"qconf -sq did not describe {instance.name}. Run it by hand to see why.")
        return {instance.name: settings[instance[:2]] for instance in self._instances}

    def apply(self) -> dict[str, QueueInstance]:
        return {
            instance.name: instance._replace(
                time_limit=time_limit(found),
                suspend_method=has_suspend_method(found),
                rerun=found.get("rerun", "").upper() == "TRUE",
            )
            for instance, found in zip(self._instances, self.attributes().values())
        }


def has_suspend_method(queue: Attributes) -> bool:
    return queue.get("suspend_method", "NONE").upper() not in ("NONE", "SIGSTOP")


def subordinates(value: str) -> list[str]:
    """The queues in `a.q=2 b.q`, or in the slot-wise `slots=4(a.q:0:sr, b.q:1:lr)`."""
    _threshold, slot_wise, listed = value.partition("(")
    return [name.partition(":")[0] for name in pairs(listed.rstrip(")") if slot_wise else value)]


def is_set(params: str, name: str) -> bool:
    """A switch in a list such as qmaster_params, where a bare name means true."""
    return pairs(params.upper()).get(name) in ("", "1", "TRUE")


def current_user() -> str:
    return pwd.getpwuid(os.geteuid()).pw_name


def has_rights(engine: GridEngine, user: str, manager: bool = False) -> bool:
    """Whether `user` is an operator or a manager. A listed @userset gets the benefit of the doubt."""
    lists = ("-sm",) if manager else ("-sm", "-so")
    return any(name == user or name.startswith("@") for switch in lists for name in names(engine, switch))


def require_rights(engine: GridEngine, manager: bool = False) -> None:
    user = current_user()
    if not has_rights(engine, user, manager):
        role, switch = ROLES[manager]
        raise GridwardenError(
            f"{user} has no {role} rights in this cell, so no job was touched. "
            f"Run as another user, or have a manager run: qconf {switch} {user}"
        )
