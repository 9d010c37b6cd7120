"""Close hosts, or open what a drain has closed. Pure, like every planner."""

from __future__ import annotations

import difflib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..cluster.actions import CLEAR_ERROR, DRAIN, REQUEUE, RETURN, Action, Change, Item
from ..cluster.ledger import BaseLedger
from ..cluster.model import Task
from ..cluster.names import host_matches
from ..cluster.plan import BasePlan
from ..cluster.reasons import Reason
from ..cluster.snapshot import Snapshot
from ..errors import PolicyError
from ..preempt.guards import Guards
from ..preempt.ledger import Ledger
from ..preempt.policy import PreemptPolicy
from . import quota_sets
from .policy import DRAINED, DrainPolicy

_NO_REASON = "no reason was given"
_DRAINING = Reason("draining", "{reason}")
_RETURNING = Reason("returning", "it was drained: {reason}")
_LEAVING = Reason("leaving", "its host is being drained: {reason}", option="requeue")
_CLEARING = Reason("clearing", "its host is returned to service", option="clear_errors")


@dataclass(frozen=True)
class Plan(BasePlan):
    tasks: Mapping[str, Sequence[Task]] = field(default_factory=dict)  # on each host, before the actions

    def tasks_after(self, done: Sequence[Action]) -> dict[str, list[Task]]:
        requeued = {action.task.run for action in done if action.task}
        return {host: [task for task in tasks if task.run not in requeued] for host, tasks in self.tasks.items()}

    def result(self, done: Sequence[Action]) -> dict[str, Any]:
        jobs = {host: [task.id for task in tasks] for host, tasks in self.tasks_after(done).items()}
        return {**super().result(done), "jobs": jobs}


def hosts_named(policy: DrainPolicy, snapshot: Snapshot) -> list[str]:
    hosts: set[str] = set()
    for name in policy.hosts:
        found = {host for host in snapshot.hosts if host_matches(host, name, snapshot.hostgroups)}
        if not found:
            near = difflib.get_close_matches(name.lower(), [*snapshot.hosts, *snapshot.hostgroups], 1)
            hint = f"Did you mean {near[0]}?" if near else "qconf -sel lists them."
            raise PolicyError(f"{name} matches no execution host, so nothing was changed. {hint}")
        hosts |= found
    return sorted(hosts)


def plan(
    snapshot: Snapshot,
    policy: DrainPolicy,
    hosts: Sequence[str],
    drains: quota_sets.Drains,
    texts: Mapping[Item, str],
    preemption: Ledger,
) -> Plan:
    """`texts` has the drains' quota sets as they stand, and `preemption` tells our suspensions from a person's."""
    if policy.state == DRAINED:
        reason = policy.reason or _NO_REASON
        actions = list(_closing(reason, hosts, drains.get(reason, frozenset()), texts))
        if policy.requeue:
            actions += [Action(REQUEUE, _LEAVING.given(reason=reason), task) for task in _movable(snapshot, preemption)]
    else:
        failed = (item for host in hosts for item in snapshot.instances_on(host) if "E" in item.state)
        actions = [Action(CLEAR_ERROR, _CLEARING, instance=item.name) for item in failed if policy.clear_errors]
        for reason in sorted(drains.keys() & {policy.reason} if policy.reason else drains):
            change = _change(reason, drains[reason].difference(hosts), texts)
            why = _RETURNING.given(reason=reason)
            actions += [Action(RETURN, why, instance=f"*@{h}", change=change) for h in hosts if h in drains[reason]]
    return Plan(BaseLedger(), actions, tasks={host: snapshot.tasks_on(host) for host in hosts})


def _closing(reason: str, hosts: Sequence[str], closed: frozenset[str], texts: Mapping[Item, str]) -> Iterator[Action]:
    change = _change(reason, closed.union(hosts), texts)
    if change.before != change.after:  # with no new host, someone has edited or disabled the set
        for host in [host for host in hosts if host not in closed] or hosts:
            yield Action(DRAIN, _DRAINING.given(reason=reason), instance=f"*@{host}", change=change)


def _change(reason: str, hosts: frozenset[str], texts: Mapping[Item, str]) -> Change:
    item = quota_sets.item_for(reason)
    return Change(item, texts.get(item, ""), quota_sets.as_text(reason, hosts))


def _movable(snapshot: Snapshot, preemption: Ledger) -> list[Task]:
    """Not a job that a person has suspended, nor one on several hosts, whose requeue can hang."""
    guards = Guards(snapshot, PreemptPolicy(priority_queues=("*",)), preemption, snapshot.time)
    return [
        task
        for task in snapshot.tasks
        if guards.may_requeue(task)
        and not task.spans_hosts
        and (not task.suspended or task.run in preemption.suspensions)
    ]
