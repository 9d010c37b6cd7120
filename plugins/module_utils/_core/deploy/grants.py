"""The few Grid Engine settings that a role may make. Each is named by text, such as `operator:gridwarden`."""

from __future__ import annotations

from collections.abc import Collection

from ..cluster.objects import SCHEDULER, SUBMIT_HOSTS, Meaning, is_set
from ..gridengine import objects, qconf
from ..gridengine.client import GridEngine, failure
from ..gridengine.process import Reply
from ..store.enrollment import GRANT_LISTS, MONITOR


def is_in_force(engine: GridEngine, grant: str, leaving: Collection[str] = ()) -> bool:
    """A manager is an operator too, unless that grant is among those `leaving`."""
    if grant == MONITOR:
        return is_set(objects.show(engine, SCHEDULER)["params"], "MONITOR")
    kind, name = grant.split(":", 1)
    if kind == "submit_host":
        cell, listed = engine.cell, qconf.read_listed_hosts(engine, SUBMIT_HOSTS)
        return name in cell.host_names(listed) or (cell.names_this_host([name]) and cell.names_this_host(listed))
    listed, higher = objects.names(engine, GRANT_LISTS[kind]), f"manager:{name}"
    return name in listed or (kind == "operator" and higher not in leaving and is_in_force(engine, higher))


def give(engine: GridEngine, grant: str) -> None:
    reply = _set(engine, grant, True)
    if reply.status:
        raise failure("qconf", reply)


def take_back(engine: GridEngine, grant: str) -> None:
    """It is no error if someone has taken it back already."""
    reply = _set(engine, grant, False)
    if reply.status and is_in_force(engine, grant, leaving=[grant.replace("operator:", "manager:")]):
        raise failure("qconf", reply)


def _set(engine: GridEngine, grant: str, on: bool) -> Reply:
    if grant == MONITOR:
        params = Meaning().merged("params", objects.show(engine, SCHEDULER)["params"], {"MONITOR": "1" if on else None})
        return objects.update(engine, SCHEDULER, "", {"params": params})
    kind, name = grant.split(":", 1)
    return objects.write(engine, GRANT_LISTS[kind], name, {} if on else None)
