"""Actions as a before and an after, host by host."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from ..cluster.snapshot import grouped
from ..cluster.units import counted
from .plan import DISABLE, ENABLE, REQUEUE, RESUME, SUSPEND, Action, Plan

_AFTER = {SUSPEND: "suspended", RESUME: "running", REQUEUE: "requeued", DISABLE: "disabled", ENABLE: "enabled"}


def host_diffs(plan: Plan, actions: Iterable[Action]) -> list[dict[str, str]]:
    """In the form that Ansible shows under --diff."""
    on_host = grouped(((host, action) for action in actions for host in action.hosts), lambda pair: pair[0])
    return [_diff(plan, host, [action for _host, action in on_host[host]]) for host in sorted(on_host)]


def _diff(plan: Plan, host: str, actions: Sequence[Action]) -> dict[str, str]:
    before, after = [], []
    for action in actions:
        task = action.task
        if task:
            slots = task.slots_on(host)
            subject = f"job {task.id} ({task.user}, {task.name}), {counted(slots, 'slot')}"
            was = "suspended" if task.suspended else "running"
        else:
            subject, was = action.instance, "enabled" if action.kind == DISABLE else "disabled"
        before.append(f"{subject}: {was}\n")
        after.append(f"{subject}: {_AFTER[action.kind]} ({action.reason})\n")
    if host in plan.loads:
        load, capacity = plan.loads[host]
        change = sum(action.slots_gained(host) for action in actions)
        before.insert(0, f"{load} of {capacity} slots active\n")
        after.insert(0, f"{load + change} of {capacity} slots active\n")
    return {"before_header": host, "after_header": host, "before": "".join(before), "after": "".join(after)}
