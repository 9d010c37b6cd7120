"""Read the hosts on which preemption may have something to do, and plan for them."""

from __future__ import annotations

from dataclasses import replace

from ..cluster.objects import QUEUES
from ..cluster.snapshot import Snapshot
from ..errors import DoubtfulViewError, GridwardenError, PolicyError
from ..gridengine import objects, reader
from ..gridengine.owned_objects import read_quota_set
from ..gridengine.reader import ReadScope
from ..preempt import planner
from ..preempt.ledger import Ledger
from ..preempt.plan import Plan
from ..preempt.policy import PreemptPolicy
from ..preempt.ranks import mismatches
from ..preempt.shield import SHIELD
from .site import Actor, Site
from .waiting_owners import read_whole_cell

_OWNERS_EVERY, _OWNERS_AT_LEAST_EVERY, _OWNERS_PUT_OFF = 3, 120, 10  # seconds


def read_and_plan(site: Site, policy: PreemptPolicy | None, ledger: Ledger, actor: Actor) -> tuple[Snapshot, Plan]:
    scope = ReadScope(hostgroups=policy.hostgroups if policy else ())
    usage = site.watcher.read(scope, site.now(), ledger.overloads)
    errors, warnings = mismatches(policy, usage.queues, usage.hostgroups) if policy else ([], [])
    if policy and errors:  # a queue whose hosts are all gone has no instances, but it exists
        errors, warnings = mismatches(policy, objects.names(site.engine, QUEUES), usage.hostgroups)
    if errors and not actor.unattended:
        raise PolicyError(" ".join(errors))
    hosts = _ledger_hosts(site, ledger, usage) | (planner.hosts_to_examine(usage, policy) if policy else set())
    whole_placement = bool(hosts) and needs_whole_placement(site, policy, usage)
    ours = {SHIELD: read_quota_set(site.engine, SHIELD.name)} if SHIELD in ledger.objects else None
    cell, may_look = None, True
    while True:
        snapshot = replace(site.watcher.examine(usage, hosts, whole_placement), whole_cell=cell, our_objects=ours)
        if policy:
            snapshot = site.inspector.with_facts(snapshot)
        plan = planner.plan_or_release(snapshot, policy, ledger)
        if stale := _hosts_changed_by(plan, ledger) & snapshot.remembered:
            site.watcher.forget(stale)
        elif policy and may_look and _owners_are_due(site, plan):
            complaints = errors if policy.requeue_for_pending_owners else warnings
            cell, may_look = _whole_cell(site, usage, policy, ledger, complaints), False
            if cell and not (cell.tasks or ledger.claims):  # no owner waits, so the plan stands
                return snapshot, replace(plan, blocked=(), errors=[*errors, *plan.errors], warnings=warnings)
        else:
            return snapshot, replace(plan, errors=[*errors, *plan.errors], warnings=warnings)


def needs_whole_placement(site: Site, policy: PreemptPolicy | None, usage: Snapshot, urgent: bool = False) -> bool:
    """Whether a task on several hosts may be acted on, so that all its hosts must be known."""
    opted_in = policy and (policy.suspend_multi_host_jobs or policy.requeue_multi_host_jobs)
    return bool(opted_in or (policy and site.inspector.agents(usage, urgent)))


def _hosts_changed_by(plan: Plan, ledger: Ledger) -> set[str]:
    """Another actor may have acted on a host since it was read, so dropping an entry needs a fresh read too."""
    dropped = ledger.suspensions.keys() - plan.ledger.suspensions.keys()
    return {
        *(host for action in plan.actions for host in action.hosts),
        *(host for run in dropped for host in ledger.suspensions[run].hosts),
        *(name.partition("@")[2] for name in ledger.shields - plan.ledger.shields),
    }


def _owners_are_due(site: Site, plan: Plan) -> bool:
    """Pending jobs are slow to read, so a controller reads them now and then, and when it has nothing else to do."""
    wait = site.owners_due_at + (_OWNERS_PUT_OFF if plan.actions else 0) - site.clock()
    return not 0 < wait <= _OWNERS_AT_LEAST_EVERY + _OWNERS_PUT_OFF


def _whole_cell(
    site: Site, usage: Snapshot, policy: PreemptPolicy, ledger: Ledger, complaints: list[str]
) -> Snapshot | None:
    """Trouble with pending jobs must not hold up suspending and resuming."""
    began = site.clock()
    try:
        return read_whole_cell(site, usage, policy, ledger)
    except GridwardenError as error:
        complaints.append(f"Cannot tell whether guests keep owners pending: {error}")
        return None
    finally:
        # The look takes at most a fifth of the time where it can let an owner in, and else a twentieth.
        pause = max(_OWNERS_EVERY, (4 if policy.requeue_for_pending_owners else 19) * (site.clock() - began))
        site.owners_due_at = site.clock() + min(pause, _OWNERS_AT_LEAST_EVERY)


def _ledger_hosts(site: Site, ledger: Ledger, usage: Snapshot) -> set[str]:
    """In qhost's spelling. A host may leave the cluster, but not while a task of ours is suspended on it."""
    if all(map(usage.instances_on, hosts := ledger.hosts)):
        return hosts
    names = site.cell.host_names(usage.hosts)
    hosts = set(map(names.resolve, hosts))
    for task in reader.list_jobs(site.engine, "s", usage.time).tasks:
        host = names.resolve(task.parts[0].host)
        if task.run in ledger.suspensions and not (host in hosts and usage.instances_on(host)):
            raise DoubtfulViewError(
                f"qstat shows job {task.id} suspended on {host}, but qhost -q does not show its queue there. "
                "Check that both are Grid Engine's own commands."
            )
    return hosts
