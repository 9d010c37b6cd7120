"""What the cell's configuration says of host groups, consumables, queue instances and rights."""

from __future__ import annotations

import os
import pwd
from collections.abc import Collection, Iterable, Mapping

from ..cluster.model import Consumable, QueueInstance
from ..cluster.objects import COMPLEXES, GLOBAL, HOSTGROUPS, MANAGERS, OPERATORS, QUEUES, Attributes, entries
from ..cluster.units import amount_or_none, time_limit
from ..errors import GridwardenError
from . import objects
from .client import GridEngine
from .defaults import default_requests

ROLES = {False: ("operator", "-ao"), True: ("manager", "-am")}
_NAMED_ONE_BY_ONE = 200


def read_hostgroups(
    engine: GridEngine, hosts: Iterable[str], wanted: Collection[str] | None = None
) -> dict[str, frozenset[str]]:
    """The members of all groups, or of those `wanted` that exist."""
    groups = [group for group in objects.names(engine, HOSTGROUPS) if wanted is None or group in wanted]
    known = engine.cell.host_names(hosts)
    calls = engine.each(("qconf", "-shgrp_resolved", group) for group in groups)
    return {group: frozenset(map(known.resolve, call.text().split())) for group, call in zip(groups, calls)}


def read_listed_hosts(engine: GridEngine, kind: str) -> list[str]:
    """The admin hosts or the submit hosts. From OCS 9.2, these lists can hold host groups."""
    listed = objects.names(engine, kind)
    calls = engine.each(("qconf", "-shgrp_resolved", name) for name in listed if name.startswith("@"))
    return [name for name in listed if not name.startswith("@")] + [host for c in calls for host in c.text().split()]


def queues_if_allowed(engine: GridEngine) -> list[str] | None:
    """None where qconf refuses this host. Son of Grid Engine shows its configuration only to admin hosts."""
    try:
        return objects.names(engine, QUEUES)
    except GridwardenError as error:
        if "denied: host" in str(error):
            return None
        raise


def read_consumables(engine: GridEngine) -> dict[str, Consumable]:
    return consumables_among(objects.read(engine, COMPLEXES))


def consumables_among(complexes: Mapping[str, Attributes]) -> dict[str, Consumable]:
    return {
        name: Consumable(
            per_slot=found["consumable"] == "YES",
            default=amount_or_none(found["default"]) or 0,
            per_host=found["consumable"] == "HOST",
            exclusive=found["relop"] == "EXCL",
        )
        for name, found in complexes.items()
        if found["consumable"] != "NO"
    }


def has_jsv(engine: GridEngine) -> bool:
    on_server = objects.show(engine, GLOBAL).get("jsv_url", "none").lower() != "none"
    return on_server or "-jsv" in default_requests(engine.cell)


def refused_by_jsv(engine: GridEngine, switches: Collection[str]) -> list[str]:
    """The qalter switches that a server JSV rules out. -ot is refused only where all changes are."""
    cell = objects.show(engine, GLOBAL) if switches else {}
    if cell.get("jsv_url", "none").lower() == "none":
        return []
    allowed = entries(cell.get("jsv_allowed_mod", ""))
    return [switch for switch in switches if switch not in allowed and not (allowed and switch == "ot")]


class InstanceSettings:
    """Starts reading the settings of some queue instances.

    Asking for one instance costs as much as the cell has, so that is done only where a queue varies by host.
    """

    def __init__(self, engine: GridEngine, instances: Collection[QueueInstance]) -> None:
        self._instances, self._engine = instances, engine
        queues = sorted({instance.queue for instance in instances})
        self._call = engine.start("qconf", "-sq", ",".join(queues)) if queues else None

    def attributes(self) -> dict[str, Attributes]:
        queues = {found.get("qname"): found for found in objects.parse(self._call.text() if self._call else "")}
        for queue in queues.values():
            queue.pop("slots", None)  # these vary the most, and qhost has given them
        uniform = {name for name, queue in queues.items() if not any("[" in value for value in queue.values())}
        varied = [instance for instance in self._instances if instance.queue not in uniform]
        wanted = {f"{each.queue}@*" if len(varied) > _NAMED_ONE_BY_ONE else each.name for each in varied}
        hosts = self._engine.cell.host_names(instance.host for instance in varied)
        own = {
            f"{found.get('qname')}@{hosts.resolve(found.get('hostname', ''))}": found
            for found in objects.read_instances(self._engine, sorted(wanted))
        }
        settings = {
            each.name: {
                **(queues[each.queue] if each.queue in uniform else own.get(each.name, {})),
                "slots": str(each.slots),
            }
            for each in self._instances
        }
        for name, found in settings.items():
            if "h_rt" not in found:
                raise GridwardenError(f"qconf -sq did not describe {name}. Run it by hand to see why.")
        return settings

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


def current_user() -> str:
    return pwd.getpwuid(os.geteuid()).pw_name


def has_rights(engine: GridEngine, user: str, manager: bool = False) -> bool:
    """Whether `user` is an operator or a manager. A listed @userset gets the benefit of the doubt."""
    lists = (MANAGERS,) if manager else (MANAGERS, OPERATORS)
    return any(name == user or name.startswith("@") for kind in lists for name in objects.names(engine, kind))


def require_rights(engine: GridEngine, manager: bool = False) -> None:
    user = current_user()
    if not has_rights(engine, user, manager):
        role, switch = ROLES[manager]
        raise GridwardenError(
            f"{user} has no {role} rights in this cell, so no job was touched. "
            f"Run as another user, or have a manager run: qconf {switch} {user}"
        )
