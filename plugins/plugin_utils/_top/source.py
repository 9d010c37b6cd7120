"""Read the cluster for one frame of the view."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from ...module_utils._core.cluster import totals
from ...module_utils._core.cluster.anonymize import Aliases, Anonymizer
from ...module_utils._core.cluster.formatting import some, span
from ...module_utils._core.cluster.selection import Selection, select
from ...module_utils._core.cluster.snapshot import Snapshot
from ...module_utils._core.cluster.units import timestamp
from ...module_utils._core.gridengine.details import read_details
from ...module_utils._core.gridengine.hosts import read_resources, start_resources
from ...module_utils._core.gridengine.queue_errors import read_queue_errors
from ...module_utils._core.gridengine.reader import ReadScope
from ...module_utils._core.passes.site import Site
from ...module_utils._core.preempt.ledger import Ledger
from ...module_utils._core.preempt.policy import PreemptPolicy
from ...module_utils._core.preempt.ranks import RanksAndCapacities
from ...module_utils._core.store import snapshots
from ...module_utils._core.views import slotmap
from ...module_utils._core.views.anonymous import anonymous_cluster, anonymous_ledger
from ...module_utils._core.views.resources import Uses, uses_by_host
from ...module_utils._core.views.slotmap import HostLine
from ...module_utils._core.views.viewer import Viewer


@dataclass(frozen=True)
class Frame:
    title: str
    shown: Snapshot
    filtered: bool
    hosts: list[HostLine]
    users: dict[str, totals.Totals]
    queues: dict[str, totals.Totals]
    roles: dict[str, str]  # of each queue; empty with no policy
    letters: dict[str, dict[str, str]]  # for "user" and for "queue"
    warnings: list[str]
    drained: dict[str, str]  # why each drained host is
    queue_errors: dict[str, str]  # the cause, by queue instance
    blocked_owners: list[str]
    uses: dict[str, Uses]  # by host, and of the cell under the empty name


@dataclass(frozen=True)
class _Reading:
    cluster: Snapshot
    policy: PreemptPolicy
    warnings: list[str]
    ledger: Ledger = field(default_factory=Ledger)
    drained: Mapping[str, str] = field(default_factory=dict)
    causes: Mapping[str, str] = field(default_factory=dict)  # of queue errors
    blocked_owners: Sequence[dict[str, Any]] = ()
    memory: Mapping[str, tuple[float, float]] = field(default_factory=dict)


class Source:
    """Aliases and letters hold from one frame to the next."""

    def __init__(self, place: Site | Path, policy: PreemptPolicy, wanted: Selection, anonymize: bool) -> None:
        self._policy, self._wanted = policy, wanted
        self.anonymous, self._aliases = anonymize, Aliases()
        self._letters: dict[str, dict[str, str]] = {}
        self._read: Callable[[], _Reading]
        if isinstance(place, Path):
            self._title, self._read = place.name, partial(self._read_file, place)
        else:
            self._title, self._read = f"cell {place.cell.name}", partial(self._read_cell, place)

    def frame(self) -> Frame:
        read, title = self._read(), self._title
        shown = select(read.cluster, self._wanted)
        filtered = shown is not read.cluster
        blocked = [_blocked(each, shown.time) for each in read.blocked_owners if shown.pending_of(int(each["job"]))]
        if self.anonymous:
            names = Anonymizer(read.cluster, self._aliases)
            read = _anonymous(names, read)
            shown, title = names.snapshot(shown) if filtered else read.cluster, "anonymised"
            blocked = [f"{len(blocked):,} in all"] if blocked else []
        cluster, policy = read.cluster, read.policy
        hosts = slotmap.host_lines(cluster, policy, read.ledger, shown, read.drained)
        if self._wanted.users or self._wanted.states:
            hosts = [line for line in hosts if shown.tasks_on(line.name)]
        work = {"user": totals.by_user(shown), "queue": totals.by_queue(shown)}
        self._letters = {kind: slotmap.letters(work[kind], self._letters.get(kind)) for kind in work}
        ranks = RanksAndCapacities(policy, cluster)
        return Frame(
            title=title,
            shown=shown,
            filtered=filtered or shown.filtered,
            hosts=hosts,
            users=work["user"],
            queues=work["queue"],
            roles={name: slotmap.role_of(ranks, name) for name in work["queue"] if slotmap.has_roles(policy)},
            letters=self._letters,
            warnings=[*read.warnings, *_running_on(hosts)],
            drained={host: reason for host, reason in read.drained.items() if host in shown.hosts},
            queue_errors={name: read.causes.get(name, "") for name, it in shown.instances.items() if "E" in it.state},
            blocked_owners=blocked,
            uses=uses_by_host(cluster, read.memory),
        )

    def _read_file(self, path: Path) -> _Reading:
        cluster = snapshots.load(path)
        slotmap.check_names(self._policy, cluster.queues, cluster)
        return _Reading(cluster, self._policy, snapshots.caveats(cluster) if slotmap.has_roles(self._policy) else [])

    def _read_cell(self, site: Site) -> _Reading:
        qhost, has_roles = start_resources(site.engine), slotmap.has_roles(self._policy)
        viewer = Viewer(site, self._policy if has_roles else None)
        policy = viewer.policy or self._policy
        if not has_roles and self._policy.slots_per_host:
            policy = replace(policy, slots_per_host=self._policy.slots_per_host, slots_per_host_overrides=None)
        cluster = viewer.read(
            ReadScope(tasks=True, pending=True, hostgroups=bool(self._wanted.hosts or policy.hostgroups))
        )
        if has_roles:
            slotmap.check_names(policy, {*viewer.queues, *cluster.queues}, cluster)
        # Only a job's type tells a login session from load. That is costly to ask, and matters only on a crowded host.
        doubtful = {task.job for host in _crowded(cluster, policy) for task in cluster.tasks_on(host)}
        # It also tells of qrsh -inherit tasks, which may run on.
        doubtful |= {task.job for task in cluster.tasks if task.suspended and cluster.job(task.job).pe}
        resources, ledger = read_resources(qhost), viewer.ledger() or Ledger()
        cluster = replace(
            cluster,
            jobs={**cluster.jobs, **read_details(site.engine, doubtful)},
            hosts={name: resources.hosts.get(name, host) for name, host in cluster.hosts.items()},
            consumables=viewer.consumables(),
            rules=cluster.rules._replace(cell_free=resources.cell_free),
        )
        cluster = viewer.with_facts(cluster)
        return _Reading(
            cluster,
            policy,
            viewer.staleness,
            ledger,
            viewer.drained(),
            read_queue_errors(site.engine, cluster),
            viewer.blocked_owners(cluster, ledger),
            resources.memory,
        )


def _anonymous(names: Anonymizer, read: _Reading) -> _Reading:
    cluster, policy = anonymous_cluster(names, read.cluster, read.policy)
    return _Reading(
        cluster,
        policy,
        read.warnings,
        anonymous_ledger(names, read.ledger),
        drained={names.host(host): "reason withheld" for host in read.drained},
        memory={names.host(host): use for host, use in read.memory.items()},
    )


def _blocked(owner: dict[str, Any], now: int) -> str:
    others = f" (and {owner['jobs'] - 1:,} more)" if owner["jobs"] > 1 else ""
    guests = some([f"{guest['job']} of {guest['user']}" for guest in owner["guests"]], 2)
    return (
        f"job {owner['job']} of {owner['user']}{others} has waited {span(now - timestamp(owner['since']))} "
        f"for {some(owner['lacking'], 2)}, held by job {guests}"
    )


def _running_on(hosts: list[HostLine]) -> list[str]:
    notes = list(dict.fromkeys(note for line in hosts for note in line.running_on))
    return [f"{notes[0]} (and {len(notes) - 1:,} more such jobs)"] if len(notes) > 1 else notes


def _crowded(cluster: Snapshot, policy: PreemptPolicy) -> list[str]:
    ranks = RanksAndCapacities(policy, cluster)
    hosts = (host for host in cluster.hosts if cluster.instances_on(host))
    return [host for host in hosts if totals.on_host(cluster, host).running_slots > ranks.capacity(host)]
