"""Small clusters for the planner, and what happens to them when a plan is carried out."""

from dataclasses import replace

from plugins.module_utils._core.cluster.model import Host, Job, Part, QueueInstance, Task
from plugins.module_utils._core.cluster.snapshot import Snapshot
from plugins.module_utils._core.options import build
from plugins.module_utils._core.preempt.ledger import Ledger, Suspension
from plugins.module_utils._core.preempt.policy import PreemptPolicy

NOW = 1_000_000
QUEUES = ("top.q", "owner.q", "guest.q", "other.q")


def policy(**options):
    usual = {} if "priority_tiers" in options else {"priority_queues": ["owner.q"]}
    return build(PreemptPolicy, {**usual, "slots_per_host": 4, **options})


def task(job, slots=1, queue="guest.q", hosts="a", state="r", age=None, number=0, user="guest1"):
    """`slots` on each of `hosts`. By default a higher job number is newer."""
    parts = tuple(Part(queue, host, slots) for host in hosts)
    start = NOW - (1000 - job if age is None else age)
    return Task(job, number, start, "work", user, state, slots * len(parts), parts)


def owner(job, slots=1, **more):
    return task(job, slots, **{"queue": "owner.q", "user": "owner1", **more})


def snapshot_of(tasks, jobs=None, hosts="abc", states=None, now=NOW, agents="", **more):
    """`jobs` has the details of some jobs, and `states` the state of some queue instances or hosts."""
    jobs, states = jobs or {}, states or {}
    used = {}
    for part in (part for each in tasks for part in each.parts):
        used[part[:2]] = used.get(part[:2], 0) + part.slots
    instances = [
        QueueInstance(q, h, 64, used.get((q, h), 0), 0, states.get(f"{q}@{h}", "") + states.get(h, ""), rerun=True)
        for q in QUEUES
        for h in hosts
    ]
    numbers = {each.job for each in (*tasks, *more.get("pending", ()))}
    return Snapshot(
        now,
        sorted(tasks),
        instances={item.name: item for item in instances},
        hosts={name: Host(name, agent=name in agents) for name in hosts},
        jobs={number: Job(number, described=True, **jobs.get(number, {})) for number in numbers},
        **more,
    )


def ours(*tasks, seconds=10, confirmed=True, limits=None):
    """`limits` has the h_rt of some jobs."""
    entries = {
        each.run: Suspension(
            each.hosts,
            each.slots,
            each.user,
            NOW - seconds,
            confirmed=confirmed,
            time_limit=(limits or {}).get(each.job),
        )
        for each in tasks
    }
    return Ledger(suspensions=entries)


def moves(plan):
    return sorted((action.kind, action.target) for action in plan.actions)


def carry_out(plan, snapshot):
    """The snapshot and the ledger after every action has worked."""
    tasks = {each.run: each for each in snapshot.tasks}
    for action in plan.actions:
        if action.kind == "requeue":
            del tasks[action.task.run]
        elif action.task:
            state = action.task.state.replace("s", "") or "r"
            tasks[action.task.run] = action.task._replace(state=state if action.kind == "resume" else "s")
    ledger = plan.ledger.after(plan.actions, snapshot.time)
    return replace(snapshot, tasks=sorted(tasks.values())), ledger
