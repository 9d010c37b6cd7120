"""Read the hosts on which preemption may have something to do, and plan for them."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from ..cluster.names import HostNames
from ..cluster.objects import QUEUES
from ..cluster.snapshot import Snapshot
from ..errors import DoubtfulViewError, GridwardenError, PolicyError
from ..gridengine import objects, reader
from ..gridengine.openings import find_openings
from ..gridengine.watcher import Question
from ..preempt import blocked, planner
from ..preempt.ledger import Ledger
from ..preempt.plan import Plan
from ..preempt.policy import PreemptPolicy
from ..preempt.ranks import RanksAndCapacities, mismatches
from .site import Actor, Site


def read_and_plan(
    site: Site, policy: PreemptPolicy | None, ledger: Ledger, actor: Actor, dispatched_to: Collection[str]
) -> tuple[Snapshot, Plan]:
    question = _question(site, policy, ledger)
    snapshot = site.watcher.read(question, site.now(), dispatched_to)
    errors, warnings = mismatches(policy, snapshot.queues, snapshot.hostgroups) if policy else ([], [])
    if policy and errors:  # a queue whose hosts are all gone has no instances, but it exists
        errors, warnings = mismatches(policy, objects.names(site.engine, QUEUES), snapshot.hostgroups)
    if errors and not actor.unattended:
        raise PolicyError(" ".join(errors))
    unread = site.watcher.remembered
    while True:
        if policy and policy.requeue_for_pending_owners:
            snapshot = _with_openings(site, snapshot, policy, errors)
        plan = planner.plan_or_release(snapshot, policy, ledger)
        # Another actor may have acted on a host since it was read, so dropping an entry needs a fresh read too.
        dropped = ledger.suspensions.keys() - plan.ledger.suspensions.keys()
        touched = {host for action in plan.actions for host in action.hosts}
        touched |= {host for run in dropped for host in ledger.suspensions[run].hosts}
        touched |= {name.partition("@")[2] for name in ledger.shields - plan.ledger.shields}
        if not touched & unread:
            return snapshot, replace(plan, errors=[*errors, *plan.errors], warnings=warnings)
        site.watcher.forget(touched & unread)
        snapshot = site.watcher.read(question, site.now())
        unread = unread & site.watcher.remembered


def _with_openings(site: Site, snapshot: Snapshot, policy: PreemptPolicy, errors: list[str]) -> Snapshot:
    """Trouble with pending jobs must not hold up suspending and resuming."""
    try:
        openings = find_openings(
            site.engine, snapshot, list(blocked.candidates(snapshot, RanksAndCapacities(policy, snapshot)))
        )
    except GridwardenError as error:
        errors.append(f"Nothing is requeued for pending owners: {error}")
        openings = {}
    return replace(snapshot, openings=openings)


def _question(site: Site, policy: PreemptPolicy | None, ledger: Ledger) -> Question:
    def focus(census: Snapshot) -> set[str]:
        hosts = ledger.hosts
        if not all(map(census.instances_on, hosts)):
            hosts = set(map(HostNames(census.hosts).resolve, hosts))
            _check_none_hidden(site, ledger, census, hosts)
        return hosts | (planner.hosts_to_examine(census, policy) if policy else set())

    if not policy:
        return Question(focus)
    whole_placement = policy.suspend_multi_host_jobs or policy.requeue_multi_host_jobs
    return Question(focus, policy.hostgroups, whole_placement, pending=policy.requeue_for_pending_owners)


def _check_none_hidden(site: Site, ledger: Ledger, census: Snapshot, hosts: set[str]) -> None:
    """A host may leave the cluster, but not while a task of ours is frozen on it."""
    for task in reader.collect(reader.start_qstat(site.engine, "s")).tasks.values():
        host = HostNames(census.hosts).resolve(task.parts[0].host) if task.run in ledger.suspensions else None
        if host and not (host in hosts and census.instances_on(host)):
            raise DoubtfulViewError(
                f"qstat shows job {task.id} suspended on {host}, but qhost -q does not show its queue there. "
                "Check that both are Grid Engine's own commands."
            )
