"""Planning dispatch for a long queue, and what one more job costs."""

import random
from collections.abc import Iterator
from dataclasses import replace

from plugins.module_utils._core.cluster.actions import HOLD, ORDER
from plugins.module_utils._core.cluster.model import Consumable, Host, Job, Part, Pending, QueueInstance, Task
from plugins.module_utils._core.cluster.rules import Complex, ParallelEnvironment, QueueRules, Rules
from plugins.module_utils._core.cluster.snapshot import Snapshot
from plugins.module_utils._core.dispatch.ledger import Ledger
from plugins.module_utils._core.dispatch.planner import plan
from plugins.module_utils._core.dispatch.policy import DispatchPolicy
from plugins.module_utils._core.dispatch.view import View
from plugins.module_utils._core.options import build

from .harness import Figure, at_most, best_of

NOW = 1_900_000_000
QUEUES = ("owner.q", "guest.q")
HOSTS, SLOTS = 1000, 32
ORDERED = {"job_order": "short_walltime_first", "sort_queues": True}
LIMITED = {"limits": {"per_user": 400, "per_group": 4000}, "priority_queues": ["owner.q"]}
POLICIES = {
    "an order": {"prime": ORDERED},
    "every part": {"prime": {**ORDERED, "help_starving": True, "strict_fifo": True}, **LIMITED},
}


def busy_cluster(waiting):
    """1,000 hosts that guests nearly fill, and a queue in which hardly two jobs are alike."""
    chance = random.Random(1)
    hosts = {f"n{n}": Host(f"n{n}", SLOTS, free={"slots": 4 * (n % 50 == 0), "h_vmem": 2.0**35}) for n in range(HOSTS)}
    used = {host.name: SLOTS - int(host.free["slots"]) for host in hosts.values()}
    instances = [QueueInstance(q, host, SLOTS, used[host] * (q == "guest.q")) for q in QUEUES for host in hosts]
    places = [host for host in hosts for _ in range(used[host] // 4)]
    tasks = [
        Task(number, 0, NOW - 100, "job", f"user{number % 100}", "r", 4, (Part("guest.q", host, 4),))
        for number, host in enumerate(places, 1)
    ]
    jobs, pending = {task.job: Job(task.job, pe="smp") for task in tasks}, []
    for number in range(100_000, 100_000 + waiting):
        slots = chance.choice((1, 1, 1, 2, 4, 8, 16))
        requests = {"h_rt": str(chance.randrange(60, 200_000)), "h_vmem": f"{chance.randrange(1, 65) * 32}M"}
        jobs[number] = Job(number, requests=requests, queues=(chance.choice(QUEUES),), pe="smp" * (slots > 1))
        pending.append(Pending(number, "", 1, NOW - 200_000 + number, "job", f"user{number % 100}", "qw", slots))
    consumables = {"h_vmem": Consumable(per_slot=True, default=2**30)}
    snapshot = Snapshot(NOW, tasks, pending, {i.name: i for i in instances}, hosts, jobs, consumables=consumables)
    groups = {number: f"group{number % 10}" for number in jobs}
    rules = Rules(
        {"h_rt": Complex("TIME"), "h_vmem": Complex("MEMORY")},
        dict.fromkeys(snapshot.instances, QueueRules(limits={"h_rt": "INFINITY", "h_vmem": "INFINITY"})),
        {"smp": ParallelEnvironment(10**6, "$pe_slots")},
    )
    return View(replace(snapshot, rules=rules), groups=groups)


def all_day(options):
    return build(DispatchPolicy, {**options, "prime_start": "00:00", "prime_end": "24:00"})


def commands_for_a_new_job(view, policy):
    """Those of the first pass, and those of the pass after one more submission."""

    def commands(made):
        single = sum(bool(action.change) or action.kind == ORDER for action in made.actions)
        return single + len({action.kind for action in made.actions} - {ORDER}) + len(set(made.notes.values()))

    whole = view.snapshot
    first = plan(replace(view, snapshot=replace(whole, pending=whole.pending[:-1])), policy, Ledger())
    assert not any(action.kind == HOLD for action in first.actions)
    given = {action.job: action.tickets for action in first.actions if action.kind == ORDER}
    jobs = {number: job._replace(override_tickets=given.get(number, 0)) for number, job in whole.jobs.items()}
    newest = whole.pending[-1].job
    jobs[newest] = jobs[newest]._replace(requests={"h_rt": "2000"})  # near the front of its queue
    ledger = Ledger(tickets={job: (tickets,) for job, tickets in given.items()}, notes=first.notes)
    return commands(first), commands(plan(replace(view, snapshot=replace(whole, jobs=jobs)), policy, ledger))


def run() -> Iterator[Figure]:
    small, large = busy_cluster(5_000), busy_cluster(50_000)
    for name, options in POLICIES.items():
        policy = all_day(options)
        # A fresh snapshot each time, so that its indexes are paid for.
        few, many = (
            best_of(3, lambda v=view, p=policy: plan(replace(v, snapshot=replace(v.snapshot)), p, Ledger()))
            for view in (small, large)
        )
        what = f"Plan dispatch with {name}: 50,000 pending jobs, 1,000 hosts"
        yield at_most(10, what, many, "5,000 pending jobs", few)
    first, later = commands_for_a_new_job(large, all_day(POLICIES["an order"]))
    what = "Changes sent for one new job among 50,000"
    yield at_most(0.01, what, later, "the first pass", first, "commands")
