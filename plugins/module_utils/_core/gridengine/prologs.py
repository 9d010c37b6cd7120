"""Find the tasks that Grid Engine shows as running before their own process exists."""

from __future__ import annotations

from collections.abc import Sequence
from fnmatch import fnmatchcase

from ..cluster.model import Run, Task
from ..cluster.objects import GLOBAL, HOST_CONFIGS, PARALLEL_ENVIRONMENTS, Attributes
from ..cluster.snapshot import Snapshot
from . import objects, qconf
from .client import GridEngine

_QUICK = ("NONE", "/BIN/TRUE")


def with_prolog(engine: GridEngine, snapshot: Snapshot, tasks: Sequence[Task]) -> set[Run]:
    """Those with a prolog from their queue, their host or the cell, or a start procedure from their PE."""
    names = {part.instance for task in tasks for part in task.parts} & snapshot.instances.keys()
    settings = qconf.InstanceSettings(engine, [snapshot.instances[name] for name in names])
    if _is_set(objects.show(engine, GLOBAL), "prolog"):
        return {task.run for task in tasks}
    slow = {name for name, queue in settings.attributes().items() if _is_set(queue, "prolog")}
    spellings, hosts = engine.cell.host_names(snapshot.hosts), {host for task in tasks for host in task.hosts}
    configured = [host for host in objects.names(engine, HOST_CONFIGS) if spellings.resolve(host) in hosts]
    local = objects.read(engine, HOST_CONFIGS, configured)
    slow |= {spellings.resolve(host) for host, found in local.items() if _is_set(found, "prolog")}
    parallel = {task.job: snapshot.job(task.job).pe for task in tasks if snapshot.job(task.job).pe}
    environments = objects.read(engine, PARALLEL_ENVIRONMENTS) if parallel else {}
    slow_pes = [name for name, pe in environments.items() if _is_set(pe, "start_proc_args")]
    return {
        task.run
        for task in tasks
        if any(part.instance in slow or part.host in slow for part in task.parts)
        or any(fnmatchcase(name, parallel.get(task.job, "")) for name in slow_pes)
    }


def _is_set(attributes: Attributes, name: str) -> bool:
    return attributes.get(name, "NONE").upper() not in _QUICK
