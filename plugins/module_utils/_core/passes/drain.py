"""Draining and returning hosts, as passes with waiting in between. The lock is free meanwhile."""

from __future__ import annotations

import time
from collections.abc import Container, Sequence
from dataclasses import replace

from ..cluster.actions import DRAIN, Item
from ..cluster.formatting import some, span
from ..cluster.ledger import BaseLedger
from ..cluster.objects import QUOTA_SETS
from ..cluster.owned import QUOTA
from ..cluster.snapshot import Snapshot
from ..drain import planner, quota_sets
from ..drain.planner import Plan
from ..drain.policy import DRAINED, DrainPolicy
from ..errors import GridwardenError
from ..gridengine import maintenance, objects, reader
from ..store.ledger import LedgerFile, NoLedger
from .outcome import Outcome, standby_notice
from .path import make_pass
from .section import Section
from .site import Actor, Site

_LONGEST_PAUSE = 15
_RESERVATIONS_AHEAD = 86400  # one that begins sooner than this could start a job during the maintenance


class Drain(Section[BaseLedger, Plan]):
    idle_plan = Plan(BaseLedger())

    def __init__(self, site: Site, policy: DrainPolicy, actor: Actor, closed_earlier: Container[str] = ()) -> None:
        super().__init__(site, policy, actor)
        self.file, self._closed_earlier = NoLedger(site.folder, None), closed_earlier

    def needs_manager(self) -> bool:
        return True

    def plan(self, ledger: BaseLedger) -> Plan:
        site, engine = self.site, self.site.engine
        usage, hosts = _read_hosts(site, self.policy)
        snapshot = reader.with_tasks(engine, usage, hosts)
        preemption = LedgerFile(site.folder, site.cell.common.parent)
        if self.policy.requeue:
            snapshot = reader.with_task_details(engine, snapshot)
        found = objects.read(engine, QUOTA_SETS)
        texts = {Item(QUOTA, name): objects.as_text(attributes) for name, attributes in found.items()}
        plan = planner.plan(snapshot, self.policy, hosts, quota_sets.drains_in(found), texts, preemption.load())
        closing = (host for action in plan.actions if action.kind == DRAIN for host in action.hosts)
        if opened := [host for host in closing if host in self._closed_earlier]:
            raise GridwardenError(f"{some(opened)} was opened again while this drain waited, and is left open.")
        return plan


def run(site: Site, policy: DrainPolicy, actor: Actor) -> Outcome[Plan]:
    if not site.cell.is_acting_here():  # the next task would take down a host that still takes jobs
        raise GridwardenError(f"{standby_notice(site.cell.acting_qmaster())} Run this task there.")
    patient = policy.wait and actor is not Actor.PREVIEW
    if patient and policy.state != DRAINED:
        _wait_for_execds(site, policy)
    outcome = make_pass(Drain(site, policy, actor))
    if policy.state == DRAINED and actor is not Actor.PREVIEW and not outcome.errors:
        try:
            _wait_for_jobs(site, policy, outcome)
        except GridwardenError as error:  # the result must still say which hosts were closed
            outcome.errors.append(str(error))
    return outcome


def _read_hosts(site: Site, policy: DrainPolicy) -> tuple[Snapshot, list[str]]:
    scope = reader.ReadScope(hostgroups=any(name.startswith("@") for name in policy.hosts))
    usage = reader.read_snapshot(site.engine, scope, site.now())
    names = site.cell.host_names(usage.hosts)
    return usage, planner.hosts_named(replace(policy, hosts=tuple(map(names.resolve, policy.hosts))), usage)


def _wait_for_jobs(site: Site, policy: DrainPolicy, outcome: Outcome[Plan]) -> None:
    if any(action.kind == DRAIN for action in outcome.actions):
        maintenance.wait_for_scheduler(site.engine)
    began = time.monotonic()
    while True:
        latest = make_pass(Drain(site, policy, Actor.PERSON, closed_earlier=outcome.plan.tasks))
        left = latest.plan.tasks_after(latest.actions)
        outcome.plan = replace(latest.plan, tasks=left)
        outcome.actions += latest.actions
        outcome.errors += latest.errors
        busy = [f"{host} has job {some([task.id for task in tasks])}" for host, tasks in left.items() if tasks]
        names = site.cell.host_names(left)
        reservations = maintenance.reservations_before(site.engine, site.now() + _RESERVATIONS_AHEAD)
        reserved = [f"{host} is in advance reservation {number}" for number, host in reservations if host in names]
        if not policy.wait:
            outcome.warnings += [f"{each}, whose jobs start there even so." for each in dict.fromkeys(reserved)]
        if outcome.errors or not policy.wait or not (busy or reserved):
            return
        _pause(began, policy.wait, [*busy, *dict.fromkeys(reserved)])


def _wait_for_execds(site: Site, policy: DrainPolicy) -> None:
    began = time.monotonic()
    while True:
        usage, hosts = _read_hosts(site, policy)
        away = [host for host in hosts if usage.unreachable(host)] or maintenance.silent_hosts(site.engine, hosts)
        if not away:
            return
        _pause(began, policy.wait, [f"the execd of {host} does not report" for host in away])


def _pause(began: float, limit: int, obstacles: Sequence[str]) -> None:
    waited = time.monotonic() - began
    if waited >= limit:
        raise GridwardenError(f"After {span(limit)}, {some(obstacles)}. Drained hosts stay closed.")
    time.sleep(min(max(0.5, waited / 10), _LONGEST_PAUSE, limit - waited))
