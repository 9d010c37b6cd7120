"""Read a cell's configuration, with what the ledgers show to be the controller's."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import Any

from ..cluster import objects as kinds
from ..cluster.names import matches
from ..cluster.objects import Attributes, entries, split_overrides
from ..cluster.settings import Setting
from ..config.cell import NAMED_BY_HOST, CellConfig
from ..config.planner import DELETED, REPLACED
from ..config.references import MAY_NEED
from ..config.showing import as_config
from ..config.wanted import Wanted, hosts_named
from ..gridengine import objects, qconf, reader, templates
from ..gridengine.client import GridEngine
from ..store import enrollment
from ..store.ledger import DispatchLedgerFile
from .site import Site

_NUMEROUS = (kinds.EXEC_HOSTS, kinds.HOST_CONFIGS, kinds.USERS)  # these are read only if they matter
_USED_BY_NUMEROUS = {kinds.COMPLEXES, kinds.USERSETS, kinds.PROJECTS}


def read_config(site: Site, wanted: Collection[str]) -> dict[str, Any]:
    """In the shape that sge_config takes."""
    held = list(_held(site))  # before and after, since a controller may set or undo something meanwhile
    found = {kind: objects.read(site.engine, kind, _names(site.engine, kind)) for kind in {kinds.COMPLEXES, *wanted}}
    cell = CellConfig(found, {*held, *_held(site)}, site.cell.host_names(_hosts_in(found)))
    return as_config(cell, wanted)


def read_for_planning(site: Site, wanted: Wanted, state: str) -> CellConfig:
    engine = site.engine
    found: dict[str, dict[str, Attributes]] = {kind: {} for kind in objects.KINDS}
    for kind in objects.KINDS if state == DELETED else _kinds_that_matter(wanted):
        names = _names(engine, kind)
        found[kind] = objects.read(engine, kind) if names is None else {name: {} for name in names}
    hosts = site.cell.host_names(_hosts_in(found))
    strangers = templates.resolve_hosts(engine, {name for name in hosts_named(wanted) if name not in hosts})
    hosts = site.cell.host_names([*hosts, *(name for name in strangers.values() if name and name not in hosts)])
    cell = CellConfig(found, list(_held(site)), hosts, strangers)
    for kind in _NUMEROUS:
        named = {cell.host(name) if kind in NAMED_BY_HOST else name for name in wanted.get(kind, ())}
        if state != DELETED:
            existing = [name for name in found[kind] if name in named or hosts.resolve(name) in named]
            found[kind].update(objects.read(engine, kind, existing))
        elif _USED_BY_NUMEROUS & wanted.keys():
            found[kind].update(objects.read(engine, kind, found[kind]))
    for kind in NAMED_BY_HOST:
        found[kind] = {hosts.resolve(name): attributes for name, attributes in found[kind].items()}
    if state == DELETED:
        return replace(cell, in_use={**_rights_in_use(site, cell), **_with_jobs(site, cell, wanted)})
    needed = (kind for kind, named in wanted.items() if state == REPLACED or named.keys() - found[kind].keys())
    defaults = {kind: templates.read_template(engine, kind) for kind in needed}
    return replace(cell, templates=defaults, in_use=_rights_in_use(site, cell))


def _kinds_that_matter(wanted: Wanted) -> set[str]:
    return {kinds.COMPLEXES, *wanted, *(needed for kind in wanted for needed in MAY_NEED.get(kind, ()))}


def _names(engine: GridEngine, kind: str) -> list[str] | None:
    if kind not in _NUMEROUS:
        return None
    return [*(["global"] if kind == kinds.EXEC_HOSTS else ()), *objects.names(engine, kind)]


def _hosts_in(found: Mapping[str, Mapping[str, Attributes]]) -> Iterator[str]:
    names = [name for kind in NAMED_BY_HOST for name in found.get(kind, ())]
    for attributes in (*found.get(kinds.HOSTGROUPS, {}).values(), *found.get(kinds.QUEUES, {}).values()):
        names += entries(attributes["hostlist"])
        names += (host for text in attributes.values() for host in split_overrides(text)[1])
    return (name for name in names if not name.startswith("@") and name != "global")


def _held(site: Site) -> Iterator[Setting]:
    """Dispatch's other objects, and its calendars on queues, are known by their names."""
    for item, owned in DispatchLedgerFile(site.folder, site.cell.common.parent).load().objects.items():
        if item.kind == kinds.SCHEDULER:
            yield Setting("dispatch", kinds.SCHEDULER, "", item.name, "", owned.written, owned.before)
    record = enrollment.load(site.folder)
    yield from (*record.settings, *map(enrollment.as_setting, record.granted))


def _rights_in_use(site: Site, cell: CellConfig) -> dict[tuple[str, str], str]:
    user, managers = qconf.current_user(), cell.objects[kinds.MANAGERS]
    own = [user] if user in managers else [name for name in managers if name.startswith("@")]
    members = enrollment.load(site.folder).hosts.values()
    needs = [enrollment.as_setting(grant) for member in members for grant in member.needs]
    return {
        **{(need.kind, cell.hosts.resolve(need.name)): "the controller needs it" for need in needs},
        **{(kind, "root"): "Grid Engine does not allow it" for kind in (kinds.MANAGERS, kinds.OPERATORS)},
        (kinds.MANAGERS, site.cell.bootstrap().get("admin_user", "")): "that is the cell's admin user",
        **{(kinds.MANAGERS, name): "this task runs by those rights" for name in own},
        (kinds.ADMIN_HOSTS, cell.hosts.resolve(site.cell.acting_qmaster())): "this task runs on that host",
    }


def _with_jobs(site: Site, cell: CellConfig, wanted: Wanted) -> dict[tuple[str, str], str]:
    """A suspended job keeps its slots, so it counts. So does a waiting job that could use no other queue."""
    queues = wanted.get(kinds.QUEUES, {}).keys()
    if not (queues or wanted.get(kinds.EXEC_HOSTS)):
        return {}
    busy = {}
    remaining = cell.objects[kinds.QUEUES].keys() - queues
    snapshot = reader.read_snapshot(site.engine, reader.ReadScope(pending=bool(queues)), site.now())
    for job in snapshot.jobs.values():
        asked = [entry.partition("@")[0] or "*" for entry in job.queues]
        if not any(matches(queue, asked) for queue in remaining):
            busy.update({(kinds.QUEUES, q): f"job {job.number} waits for it" for q in queues if matches(q, asked)})
    for instance in snapshot.instances.values():
        if instance.used:
            reason = f"{instance.name} has jobs. Drain it first"
            busy[kinds.QUEUES, instance.queue] = busy[kinds.EXEC_HOSTS, cell.hosts.resolve(instance.host)] = reason
    return busy
