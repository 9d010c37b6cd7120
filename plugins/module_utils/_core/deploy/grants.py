"""The few Grid Engine settings that a role may make. Each is named by text, such as `operator:gridwarden`."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Collection

from ..cluster.names import same_host
from ..gridengine import qconf
from ..gridengine.client import GridEngine, failure

MONITOR = "scheduler:MONITOR=1"
_LISTS = {"operator": "o", "manager": "m", "submit_host": "s"}  # as in qconf -so, -ao and -do


def is_in_force(engine: GridEngine, grant: str, leaving: Collection[str] = ()) -> bool:
    """A manager is an operator too, unless that grant is among those `leaving`."""
    if grant == MONITOR:
        return qconf.is_set(qconf.show(engine, "-ssconf")["params"], "MONITOR")
    kind, name = grant.split(":", 1)
    listed = qconf.names(engine, f"-s{_LISTS[kind]}")
    if kind == "submit_host":
        return any(same_host(name, host) for host in listed)
    higher = f"manager:{name}"
    return name in listed or (kind == "operator" and higher not in leaving and is_in_force(engine, higher))


def give(engine: GridEngine, grant: str) -> None:
    if grant == MONITOR:
        _set_monitor(engine, True)
    else:
        kind, name = grant.split(":", 1)
        engine.start("qconf", f"-a{_LISTS[kind]}", name).output()


def take_back(engine: GridEngine, grant: str) -> None:
    """It is no error if someone has taken it back already."""
    if grant == MONITOR:
        _set_monitor(engine, False)
        return
    kind, name = grant.split(":", 1)
    reply = engine.start("qconf", f"-d{_LISTS[kind]}", name).reply()
    if reply.status and is_in_force(engine, grant, leaving=[f"manager:{name}"]):
        raise failure("qconf", reply)


def _set_monitor(engine: GridEngine, on: bool) -> None:
    settings = qconf.show(engine, "-ssconf")
    params = re.split(r"[,;\s]+", settings["params"])
    kept = [entry for entry in params if entry.partition("=")[0].upper() not in ("", "NONE", "MONITOR")]
    settings["params"] = ",".join(kept + ["MONITOR=1"] * on) or "none"
    with tempfile.NamedTemporaryFile("w") as file:
        file.writelines(f"{name} {value}\n" for name, value in settings.items())
        file.flush()
        engine.start("qconf", "-Msconf", file.name).output()
