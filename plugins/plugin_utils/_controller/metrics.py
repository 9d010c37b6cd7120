"""The controller's status as Prometheus metrics, for node_exporter's textfile collector."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from ...module_utils._core.cluster.actions import Action
from ...module_utils._core.cluster.model import Pending
from ...module_utils._core.cluster.snapshot import grouped
from ...module_utils._core.cluster.units import timestamp
from ...module_utils._core.preempt.plan import ORDER, Plan
from ...module_utils._core.preempt.policy import PreemptPolicy
from ...module_utils._core.preempt.ranks import GUEST, RanksAndCapacities
from ...module_utils._core.store.status import Status

ByQueue = dict[str, dict[str, int]]  # each metric's value for each queue

# Metric, type, the status field that it shows, and its help.
METRICS = (
    ("last_good_pass_timestamp_seconds", "gauge", "last_good_pass", "When the last pass without an error ended."),
    ("pass_duration_seconds", "gauge", "pass_seconds", "How long the last pass took."),
    ("reaction_seconds", "gauge", "reaction_seconds", "How long the last suspension took, from wake-up to qmod."),
    ("suspended_slots", "gauge", "suspended_slots", "The slots of the tasks that gridwarden has suspended."),
    ("suspended_tasks", "gauge", "suspended_tasks", "The tasks that gridwarden has suspended."),
    ("overload_slots", "gauge", "overload_slots", "The slots that run beyond capacity on hosts with owners."),
    ("running_on_tasks", "gauge", "running_on_tasks", "Suspended tasks that may not have stopped."),
    ("brake", "gauge", "brake", "1 while brake_share holds suspensions back."),
    ("released", "gauge", "released", "1 while the cell is released."),
    ("acting", "gauge", "acting", "1 on the acting qmaster, 0 on a standby."),
    ("shadow", "gauge", "shadow", "1 in shadow mode."),
    ("passes_total", "counter", "passes", "Passes made."),
    ("errors_total", "counter", "error_count", "Passes and reloads that had an error."),
)
QUEUE_METRICS = {
    "queue_slots": "The slots that the queue offers.",
    "queue_used_slots": "The queue's slots that running or suspended tasks hold.",
    "queue_suspended_slots": "The queue's slots that gridwarden has suspended.",
    "queue_running_on_tasks": "The queue's suspended tasks that are not known to have stopped.",
    "queue_overload_slots": "The slots beyond capacity on the hosts where this priority queue has tasks.",
    "queue_error_instances": "The queue's instances that are in state E.",
    "queue_unreachable_hosts": "The queue's hosts whose execd does not report.",
    "queue_dead_agents": "The queue's hosts whose node agent is installed and does not run.",
    "waiting_owner_jobs": "Pending jobs that may run in this priority queue, and are not held.",
    "waiting_owner_since_timestamp_seconds": "When the oldest waiting owner was submitted, if there is one.",
    "blocked_owner_jobs": "Waiting owners that only guests keep from starting.",
    "blocked_owner_since_timestamp_seconds": "When the oldest blocked owner was submitted, if there is one.",
}


def of_pass(plan: Plan, done: Sequence[Action], policy: PreemptPolicy) -> ByQueue:
    snapshot, ranks = plan.snapshot, RanksAndCapacities(policy, plan.snapshot)
    excess = {item.host: item.excess for item in plan.unrelieved_after(done)}
    ours = filter(None, map(snapshot.task, plan.ledger.after(done, 0).suspensions))
    running_on = filter(None, map(snapshot.task, plan.running_on))
    instances = snapshot.instances.values()
    owned = (each for each in instances if each.used and ranks.rank(each.queue) > GUEST)
    amounts: dict[str, Iterable[tuple[str, int]]] = {
        "queue_slots": ((each.queue, each.slots) for each in instances),
        "queue_used_slots": ((each.queue, each.used) for each in instances),
        "queue_suspended_slots": ((part.queue, part.slots) for task in ours for part in task.parts),
        "queue_running_on_tasks": ((task.parts[0].queue, 1) for task in running_on),
        "queue_overload_slots": ((each.queue, excess.get(each.host, 0)) for each in owned),
        "queue_error_instances": ((each.queue, 1) for each in instances if "E" in each.state),
        "queue_unreachable_hosts": ((each.queue, 1) for each in instances if each.unreachable),
    }
    return {name: _summed(snapshot.queues, pairs) for name, pairs in amounts.items()}


def of_survey(plan: Plan, waiting: Mapping[str, Sequence[Pending]], dead_agents: Iterable[str]) -> ByQueue:
    instances = (each for host in dead_agents for each in plan.snapshot.instances_on(host))
    return {
        "queue_dead_agents": _summed(plan.snapshot.queues, ((each.queue, 1) for each in instances)),
        "waiting_owner_jobs": {queue: len({row.job for row in rows}) for queue, rows in waiting.items()},
        "waiting_owner_since_timestamp_seconds": {
            queue: min(row.submitted for row in rows) for queue, rows in waiting.items() if rows
        },
    }


def as_text(cell: str, status: Status, by_queue: ByQueue) -> str:
    blocked = grouped(status["blocked_owners"], lambda row: row["queue"])
    jobs = ((queue, row["jobs"]) for queue, rows in blocked.items() for row in rows)
    since = {queue: min(timestamp(row["since"]) for row in rows) for queue, rows in blocked.items()}
    by_queue = {
        **by_queue,
        "blocked_owner_jobs": _summed(by_queue.get("waiting_owner_jobs", ()), jobs),
        "blocked_owner_since_timestamp_seconds": since,
    }

    def family(name: str, kind: str, meaning: str, label: str, values: Mapping[str, object]) -> Iterator[str]:
        yield f"# HELP gridwarden_{name} {meaning}\n# TYPE gridwarden_{name} {kind}\n"
        for key, value in values.items():
            second = f',{label}="{_escaped(key)}"' if label else ""
            yield f'gridwarden_{name}{{cell="{_escaped(cell)}"{second}}} {value}\n'

    actions = {**dict.fromkeys(ORDER, 0), **status["actions"]}
    families = [
        *(family(name, kind, meaning, "", {"": float(status[field])}) for name, kind, field, meaning in METRICS),
        family("actions_total", "counter", "Confirmed actions.", "action", actions),
        *(family(name, "gauge", meaning, "queue", by_queue.get(name, {})) for name, meaning in QUEUE_METRICS.items()),
    ]
    return "".join(line for lines in families for line in lines)


def _summed(queues: Iterable[str], amounts: Iterable[tuple[str, int]]) -> dict[str, int]:
    """Every queue has a value, so that a graph shows 0 and not a gap."""
    totals = Counter(dict.fromkeys(sorted(queues), 0))
    for queue, amount in amounts:
        totals[queue] += amount
    return dict(totals)


def _escaped(text: str) -> str:
    return text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
