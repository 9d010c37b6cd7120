"""Read the cluster for one frame of the view."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from ...module_utils._core.cluster import totals
from ...module_utils._core.cluster.anonymize import Aliases, Anonymizer
from ...module_utils._core.cluster.objects import QUEUES
from ...module_utils._core.cluster.selection import Selection, select
from ...module_utils._core.cluster.snapshot import Snapshot
from ...module_utils._core.errors import GridwardenError
from ...module_utils._core.gridengine import objects
from ...module_utils._core.gridengine.details import read_details
from ...module_utils._core.gridengine.maintenance import drained_hosts
from ...module_utils._core.gridengine.reader import ReadScope, read_snapshot
from ...module_utils._core.passes.site import Site
from ...module_utils._core.preempt.ledger import Ledger
from ...module_utils._core.preempt.policy import PreemptPolicy
from ...module_utils._core.preempt.ranks import RanksAndCapacities, unmatched
from ...module_utils._core.store import snapshots
from ...module_utils._core.store.ledger import LedgerFile
from ...module_utils._core.views import slotmap
from ...module_utils._core.views.anonymous import anonymous_cluster, anonymous_ledger
from ...module_utils._core.views.slotmap import HostLine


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


class Source:
    """Aliases and letters hold from one frame to the next."""

    def __init__(self, place: Site | Path, policy: PreemptPolicy, wanted: Selection, anonymize: bool) -> None:
        self._policy, self._wanted = policy, wanted
        self.anonymous, self._aliases = anonymize, Aliases()
        self._letters: dict[str, dict[str, str]] = {}
        self._warnings: list[str] = []
        self._ledger = Ledger()
        self._drained: dict[str, str] = {}
        self._read: Callable[[], Snapshot]
        if isinstance(place, Path):
            self._title, self._read = place.name, partial(self._read_file, place)
        else:
            self._title, self._read = f"cell {place.cell.name}", partial(self._read_cell, place)

    def frame(self) -> Frame:
        cluster, policy, title = self._read(), self._policy, self._title
        shown, ledger = select(cluster, self._wanted), self._ledger
        filtered = shown is not cluster
        drained = {host: reason for host, reason in self._drained.items() if host in shown.hosts}
        if self.anonymous:
            names = Anonymizer(cluster, self._aliases)
            cluster, policy = anonymous_cluster(names, cluster, policy)
            ledger = anonymous_ledger(names, ledger)
            shown, title = names.snapshot(shown) if filtered else cluster, "anonymised"
            drained = {names.host(host): "reason withheld" for host in drained}
        hosts = slotmap.host_lines(cluster, policy, ledger, shown)
        if self._wanted.users or self._wanted.states:
            hosts = [line for line in hosts if shown.tasks_on(line.name)]
        work = {"user": totals.by_user(shown), "queue": totals.by_queue(shown)}
        self._letters = {kind: slotmap.letters(work[kind], self._letters.get(kind)) for kind in work}
        ranks = RanksAndCapacities(policy, cluster)
        roles = {name: slotmap.role_of(ranks, name) for name in work["queue"] if slotmap.has_roles(policy)}
        return Frame(
            title,
            shown,
            filtered or shown.filtered,
            hosts,
            work["user"],
            work["queue"],
            roles,
            self._letters,
            [*self._warnings, *_running_on(hosts)],
            drained,
        )

    def _read_file(self, path: Path) -> Snapshot:
        cluster = snapshots.load(path)
        self._warnings = snapshots.caveats(cluster) if slotmap.has_roles(self._policy) else []
        slotmap.check_names(self._policy, cluster.queues, cluster)
        return cluster

    def _read_cell(self, site: Site) -> Snapshot:
        policy = self._policy
        scope = ReadScope(tasks=True, pending=True, hostgroups=bool(self._wanted.hosts or policy.hostgroups))
        cluster = read_snapshot(site.engine, scope, site.now())
        with suppress(GridwardenError):  # Son of Grid Engine shows quota sets only to an admin host
            self._drained = drained_hosts(site.engine)
        # A queue whose hosts are all gone has no instances, but it exists.
        missing = unmatched([name for tier in policy.tiers for name in tier], cluster.queues)
        slotmap.check_names(policy, objects.names(site.engine, QUEUES) if missing else cluster.queues, cluster)
        # Only a job's type tells a login session from load. That is costly to ask, and matters only on a crowded host.
        doubtful = {task.job for host in _crowded(cluster, policy) for task in cluster.tasks_on(host)}
        doubtful |= {
            task.job for task in cluster.tasks if task.suspended and cluster.job(task.job).pe
        }  # for qrsh -inherit
        with suppress(GridwardenError):  # an ordinary user may not read it
            self._ledger = LedgerFile(site.folder, site.cell.common.parent).load()
        return site.inspector.with_facts(replace(cluster, jobs={**cluster.jobs, **read_details(site.engine, doubtful)}))


def _running_on(hosts: list[HostLine]) -> list[str]:
    notes = list(dict.fromkeys(note for line in hosts for note in line.running_on))
    return [f"{notes[0]} (and {len(notes) - 1:,} more such jobs)"] if len(notes) > 1 else notes


def _crowded(cluster: Snapshot, policy: PreemptPolicy) -> list[str]:
    ranks = RanksAndCapacities(policy, cluster)
    hosts = (host for host in cluster.hosts if cluster.instances_on(host))
    return [host for host in hosts if totals.on_host(cluster, host).running_slots > ranks.capacity(host)]
