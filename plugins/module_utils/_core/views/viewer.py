"""What the person who asks can learn of a live cell.

An administrator has the state folder and qconf. An ordinary user lacks the first and, since Son of Grid Engine answers
qconf only on admin hosts, on a login node the second too. What the controller has published stands in for each.
"""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from ..cluster.model import Consumable
from ..cluster.snapshot import Snapshot
from ..cluster.units import iso
from ..errors import GridwardenError
from ..gridengine import qconf, reader
from ..gridengine.maintenance import drained_hosts
from ..passes.publishing import SETTINGS_EVERY
from ..passes.site import Site
from ..passes.waiting_owners import read_whole_cell
from ..preempt import planner
from ..preempt.ledger import Ledger
from ..preempt.policy import PreemptPolicy
from ..store.ledger import LedgerFile
from ..store.public import Settings

_STALE_AFTER = 10 * SETTINGS_EVERY


class Viewer:
    """For one answer or one frame. `configured` is a config file's policy, which wins over the published one."""

    def __init__(self, site: Site, configured: PreemptPolicy | None) -> None:
        self.site, self._configured = site, configured
        self.policy = configured or self._published.policy

    @cached_property
    def has_state(self) -> bool:
        """With no config, a state folder that is missing may only be somewhere else."""
        path = self.site.folder.path
        if os.path.exists(path):
            return os.access(path, os.R_OK | os.X_OK)
        return self._published.state_dir in ("", str(path)) and bool(
            self._configured or self.site.cell.is_acting_here()
        )

    @property
    def has_qconf(self) -> bool:
        return self._listed_queues is not None

    @property
    def queues(self) -> Collection[str]:
        """Also those whose hosts are all gone."""
        return self._listed_queues or self._published.queues

    @property
    def staleness(self) -> list[str]:
        """A warning, if the answer rests on what was published long ago."""
        is_old = 0 < self._published.time < self.site.now() - _STALE_AFTER
        if self._published.policy and is_old and not (self.has_state and self._configured):
            return [f"gridwarden made its last pass at {iso(self._published.time)}, so it may not be running."]
        return []

    @property
    def lacks_exemptions(self) -> bool:
        return self._published.has_exemptions and not self._configured

    def ledger(self) -> Ledger | None:
        """None where nothing tells what gridwarden has done."""
        if self.has_state:
            return LedgerFile(self.site.folder, self.site.cell.common.parent).load()
        return LedgerFile(self.site.public, None).load() if self._published.state_dir else None

    def read(self, scope: reader.ReadScope) -> Snapshot:
        if not self.has_qconf:
            scope = replace(scope, known_hostgroups=self._published.hostgroups)
        return reader.read_snapshot(self.site.engine, scope, self.site.now())

    def with_task_details(self, snapshot: Snapshot) -> Snapshot:
        if self.has_qconf:
            return reader.with_task_details(self.site.engine, snapshot)
        jobs = {task.job for task in snapshot.tasks}
        return self._published.applied_to(reader.with_job_details(self.site.engine, snapshot, jobs))

    def with_facts(self, snapshot: Snapshot) -> Snapshot:
        if self.has_qconf and self.has_state:
            return self.site.inspector.with_facts(snapshot)
        runs = self.site.public.last_pass().runs
        if self.has_qconf:  # the last pass also knew since when -notify has been harmless
            snapshot = self.site.inspector.with_facts(snapshot)
            return replace(snapshot, runs={**snapshot.runs, **runs})
        agents = self.site.inspector.agents(snapshot) if snapshot.tasks else ()
        hosts = {name: host._replace(agent=True) if name in agents else host for name, host in snapshot.hosts.items()}
        return replace(snapshot, runs=runs, hosts=hosts)

    def drained(self) -> Mapping[str, str]:
        return drained_hosts(self.site.engine) if self.has_qconf else self._published.drained

    def consumables(self) -> Mapping[str, Consumable]:
        return qconf.read_consumables(self.site.engine) if self.has_qconf else self._published.consumables

    def blocked_owners(self, snapshot: Snapshot, ledger: Ledger) -> Sequence[dict[str, Any]]:
        """As BlockedOwner.as_dict gives them."""
        if not (self.policy and snapshot.pending):
            return []
        if not self.has_qconf:
            return [
                each for each in self.site.public.last_pass().blocked_owners if snapshot.pending_of(int(each["job"]))
            ]
        cell = read_whole_cell(self.site, snapshot, self.policy, ledger)
        if not cell.tasks:
            return []
        plan = planner.plan(replace(snapshot, whole_cell=cell), self.policy, ledger, snapshot.time)
        return [each.as_dict() for each in plan.blocked or ()]

    @cached_property
    def _published(self) -> Settings:
        try:
            return self.site.public.settings()
        except GridwardenError:
            if self._configured:  # an administrator's answer does not need it
                return Settings()
            raise

    @cached_property
    def _listed_queues(self) -> list[str] | None:
        return qconf.queues_if_allowed(self.site.engine)
