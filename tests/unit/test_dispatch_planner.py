"""The dispatch planner on small made-up clusters."""

import itertools
import json
import random
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils._core.cluster.actions import Item
from plugins.module_utils._core.cluster.ledger import UNSURE, Owned
from plugins.module_utils._core.cluster.model import Consumable, Host, Job, Part, Pending, QueueInstance, Task
from plugins.module_utils._core.cluster.rules import Access, Complex, ParallelEnvironment, QueueRules, Rules
from plugins.module_utils._core.cluster.snapshot import Snapshot
from plugins.module_utils._core.cluster.units import fewest_slots
from plugins.module_utils._core.dispatch import blocking_quotas, reasons
from plugins.module_utils._core.dispatch.jobs import Budget
from plugins.module_utils._core.dispatch.ledger import Ledger
from plugins.module_utils._core.dispatch.planner import plan, plan_release
from plugins.module_utils._core.dispatch.policy import JOB_ORDERS, DispatchPolicy
from plugins.module_utils._core.dispatch.scheduler import MOST_TICKETS
from plugins.module_utils._core.dispatch.scope import TaskScope, scope_of
from plugins.module_utils._core.dispatch.tickets import numbered
from plugins.module_utils._core.dispatch.view import View
from plugins.module_utils._core.errors import GridwardenError
from plugins.module_utils._core.options import build
from plugins.module_utils._core.passes.outcome import Outcome
from plugins.module_utils._core.store import snapshots
from plugins.module_utils._core.store.folder import StateFolder
from plugins.module_utils._core.store.ledger import DispatchLedgerFile

GIB = 2**30
CONFIG = {
    Item("scheduler", "weight_ticket"): "0.500000",
    Item("scheduler", "weight_urgency"): "0.500000",
    Item("scheduler", "max_reservation"): "8",
    Item("complex", "h_vmem"): "h_vmem MEMORY <= YES YES 0 0",
    Item("queue_calendar", "guest.q"): "NONE",
    Item("queue_calendar", "owner.q"): "NONE",
}
COMPLEXES = {
    **dict.fromkeys(("h_vmem", "mem_free", "mem_total"), Complex("MEMORY")),
    "arch": Complex("STRING", "=="),
}
PES = {"smp": ParallelEnvironment(99, "$pe_slots"), "mpi": ParallelEnvironment(99, "$fill_up")}


class Cell:
    """Hosts of four slots and 8 GiB, on which a plan can be carried out."""

    def __init__(self, hosts=("n1",), rules=None, **facts):
        self.rules = rules or {}
        self.now, self.hosts, self.facts = 1_900_000_000, dict.fromkeys(hosts, ""), facts
        self.jobs, self.pending, self.tasks, self.held = {}, [], [], set()
        self.config, self.ledger = dict(CONFIG), Ledger()

    def submit(self, slots=1, queue="guest.q", user="ann", age=10, state="qw", tasks=1, pe="smp", **requests):
        number = len(self.jobs) + 1
        self.jobs[number] = Job(number, requests=requests, queues=(queue,) if queue else (), pe=pe * (slots > 1))
        self.pending.append(Pending(number, f"1-{tasks}" * (tasks > 1), tasks, self.now - age, "j", user, state, slots))
        return number

    def start(self, slots=1, queue="guest.q", host="n1", user="bob", state="r", **requests):
        number = self.submit(slots, queue, user, **requests)
        self.pending.pop()
        self.tasks.append(Task(number, 0, self.now - 5, "j", user, state, slots, (Part(queue, host, slots),)))
        return number

    def view(self):
        def used(queue, host):
            return sum(task.slots for task in self.tasks if task.parts[0][:2] == (queue, host))

        def memory(host):
            held = (int(self.jobs[t.job].requests.get("h_vmem", "0G")[:-1]) * t.slots_on(host) for t in self.tasks)
            return {"h_vmem": (8 - sum(held)) * GIB}

        instances = [
            QueueInstance(queue, host, 4, used(queue, host), state=state)
            for queue in ("guest.q", "owner.q")
            for host, state in self.hosts.items()
        ]
        pending = [row._replace(state="h" + row.state) if row.job in self.held else row for row in self.pending]
        snapshot = Snapshot(
            self.now,
            self.tasks,
            pending,
            {instance.name: instance for instance in instances},
            {host: Host(host, free=memory(host)) for host in self.hosts},
            dict(self.jobs),
            consumables={"h_vmem": Consumable(per_slot=True, default=0)},
            rules=Rules(**{"complexes": COMPLEXES, "pes": PES, **self.rules}),
        )
        return View(snapshot, dict(self.config), operator_holds=frozenset(self.held), **self.facts)

    def plan(self, budget=None, **options):
        usual = {"prime_start": "00:00", "prime_end": "24:00", "configure_scheduler": True}
        return plan(self.view(), build(DispatchPolicy, {**usual, **options}), self.ledger, budget or Budget())

    def apply(self, made, crash_after=None):
        for action in made.actions[:crash_after]:
            if change := action.change:
                self.config = {item: text for item, text in {**self.config, change.item: change.after}.items() if text}
            elif action.kind in ("hold", "release"):
                self.held ^= {action.job}
            elif action.kind in ("order", "unorder"):
                self.jobs[action.job] = self.jobs[action.job]._replace(override_tickets=action.tickets)
            else:
                self.jobs[action.job] = self.jobs[action.job]._replace(reserve=action.kind == "reserve")
        write = made.ledger.after if crash_after is None else made.ledger.intending
        notes = made.notes if crash_after is None else dict.fromkeys(made.notes, UNSURE)
        notes = {job: text for job, text in {**made.ledger.notes, **notes}.items() if text}
        self.ledger = replace(write(made.actions, self.now), notes=notes)
        return made

    def by_tickets(self):
        jobs = sorted(self.jobs.values(), key=lambda job: -job.override_tickets)
        return [job.number for job in jobs if job.override_tickets]


STARVE = {"prime": {"help_starving": True}, "starving_after": 100}
FIFO = {"prime": {"strict_fifo": True}}


def test_policy_with_no_part_set_changes_nothing():
    cell = Cell()
    wide = cell.submit(9)
    past = [{"start": "2020-01-01 08:00", "end": "2020-01-01 09:00"}]

    made = cell.plan(dedicated=past, dedicated_queue="guest.q")

    assert (made.actions, made.notes, made.unsatisfiable) == ([], {}, [wide])


@pytest.mark.parametrize(
    ("job", "reason"),
    [
        ({"slots": 2}, reasons.READY),
        ({"slots": 3}, reasons.NO_SLOTS),
        ({"h_vmem": "8G"}, reasons.NO_RESOURCES),
        ({"slots": 2, "h_vmem": "5G"}, reasons.NEVER_RESOURCES),
        ({"slots": 5}, reasons.NEVER_SLOTS),
        ({"slots": 8, "pe": "mpi"}, reasons.QUEUES_DOWN),
        ({"slots": 9, "pe": "mpi"}, reasons.NEVER_SLOTS),
        ({"queue": "guest.q@n2"}, reasons.QUEUES_DOWN),
        ({"queue": "guest.q@!n1"}, reasons.QUEUES_DOWN),
        ({"queue": "guest.q@n1|n2"}, reasons.READY),
        ({"queue": "!(owner.q|x)&*.q@n[!2]", "slots": 3}, reasons.NO_SLOTS),
        ({"queue": "guest.q|x&y@!!n1", "slots": 3}, reasons.NO_SLOTS),
        ({"queue": "(guest.q|x)&y"}, reasons.NO_QUEUE),
        ({"queue": "gone.q"}, reasons.NO_QUEUE),
        ({"arch": "vax"}, reasons.NO_MATCH),
        ({"arch": "vax|lx-*"}, reasons.READY),
        ({"state": "Eqw"}, reasons.IN_ERROR),
        ({"state": "hqw"}, reasons.HELD),
    ],
)
def test_room_is_free_now_or_not_yet_or_never(job, reason):
    cell = Cell(("n1", "n2"), {"host_values": {"n1": {"arch": "lx-amd64"}}})
    cell.hosts["n2"] = "au"
    cell.start(2, h_vmem="1G")
    number = cell.submit(**job)

    assert cell.plan().reasons == {number: reason}


def test_memory_that_is_reported_and_not_counted_down():
    cell = Cell(rules={"host_values": {"n1": {"mem_free": "2.000G", "mem_total": "16.000G"}}})
    numbers = [cell.submit(mem_free=size) for size in ("1G", "4G", "32G")]

    found = cell.plan(memory_complex="mem_free").reasons

    assert [found[number] for number in numbers] == [reasons.READY, reasons.NO_RESOURCES, reasons.NEVER_RESOURCES]


def test_job_is_deleted_only_if_the_qmaster_agrees():
    cell = Cell(refused=frozenset({2}))
    cell.submit(5)
    cell.submit(5)

    assert [(action.kind, action.job) for action in cell.plan(unsatisfiable="delete").actions] == [("delete", 2)]


def test_owners_go_first_and_access_lists_decide_who_is_one():
    cell = Cell(
        rules={"queues": {"owner.q@n1": QueueRules(Access(frozenset({"@physics"})))}}, groups={1: "art", 2: "physics"}
    )
    guest, owner = cell.submit(queue="", age=1000), cell.submit(queue="")

    made = cell.plan(**STARVE, priority_queues=["owner.q"], queue_priorities={"guest.q": 9})

    assert (made.starving, made.order) == (guest, [owner, guest])


def test_job_over_a_limit_neither_starves_nor_blocks_its_queue():
    cell = Cell()
    cell.start(user="ann")
    limited, other = cell.submit(4, age=1000), cell.submit(user="bob")

    made = cell.plan(prime={"help_starving": True, "strict_fifo": True}, starving_after=100, limits={"per_user": 1})

    assert made.starving is None
    assert str(made.reasons[limited]) == "its user's limit of 1 running jobs in the cell is reached"
    assert made.reasons[other] == reasons.READY


def test_only_the_emptiest_host_is_drained_for_a_starving_job():
    cell = Cell(("n1", "n2"))
    cell.start(3, host="n1")
    cell.start(1, host="n2")
    cell.submit(4, age=1000)

    cell.apply(cell.plan(**STARVE))

    assert cell.config[blocking_quotas.STARVING].splitlines()[2:] == [
        "limit users ann pes smp queues guest.q hosts n2 to slots=999999999",
        "limit queues guest.q hosts n2 to slots=0",
    ]


def test_starving_job_that_has_its_room_and_does_not_start_is_passed_over():
    cell = Cell()
    stuck, next_oldest = cell.submit(4, age=2000), cell.submit(4, age=1000)
    assert cell.apply(cell.plan(**STARVE)).starving == stuck
    cell.now += 200
    cell.apply(cell.plan(**STARVE))

    assert cell.plan(**STARVE).starving == next_oldest


def test_job_that_a_person_has_put_first_is_not_held_behind_another():
    cell = Cell()
    cell.start(2)
    blocked, favoured = cell.submit(3, age=1000), cell.submit()
    cell.jobs[favoured] = cell.jobs[favoured]._replace(override_tickets=2 * MOST_TICKETS)

    made = cell.apply(cell.plan(prime={"help_starving": True, "strict_fifo": True}, starving_after=100))

    assert (made.order, cell.by_tickets(), cell.held) == ([favoured, blocked], [favoured, blocked], set())


def test_odd_user_name_never_becomes_part_of_a_rule():
    cell = Cell()
    cell.start(2, user="x to slots=1", state="s")
    cell.submit(3, user="x to slots=1")

    cell.apply(cell.plan(**FIFO, limits={"per_user": 5}, priority_queues=["owner.q"]))

    assert blocking_quotas.FIFO in cell.config
    assert not any("x to" in text for text in cell.config.values())


def test_object_of_our_name_that_is_not_ours_is_left_alone():
    cell = Cell()
    cell.config[Item("quota_set", "gridwarden_total")] = "limit to slots=1"

    assert "does not show it as ours" in cell.plan(limits={"total": 3}).errors[0]
    assert plan_release(cell.view(), cell.ledger).actions == []


def test_weights_that_dwarf_the_others_are_accepted_and_the_tickets_outweigh_urgency():
    cell = Cell()
    cell.config[Item("scheduler", "weight_ticket")] = "500.000000"
    numbers = [cell.submit(4) for _ in range(20)]

    assert not cell.apply(cell.plan(prime={"job_order": "no_sort"}, configure_scheduler=False)).errors

    given_ = [cell.jobs[number].override_tickets for number in numbers]
    assert all(500 * (one - other) / max(given_) > 0.5 for one, other in itertools.pairwise(given_))


def test_bounded_passes_put_the_front_right_first_and_reach_the_whole_order():
    cell = Cell()
    cell.start(4)
    numbers = [cell.submit(h_rt=str(100 + n)) for n in range(30)]
    cell.apply(cell.plan(prime={"job_order": "short_walltime_first"}))

    for done in (10, 20, 30):
        made = cell.apply(cell.plan(Budget(10, 10), prime={"job_order": "large_walltime_first"}))
        assert sum(action.kind == "order" for action in made.actions) <= 10
        assert cell.by_tickets()[:done] == numbers[::-1][:done]


def test_jobs_at_a_limit_do_not_crowd_the_next_job_out_of_the_ordered_front():
    cell = Cell()
    cell.start(4, user="ann")
    for _ in range(10):
        cell.submit(user="ann")
    other = cell.submit(user="bob")

    cell.apply(cell.plan(prime={"job_order": "no_sort"}, limits={"per_user": 1}, order_depth=3))

    assert cell.by_tickets() == [2, 3, 4, other]


JOBS = st.fixed_dictionaries(
    {
        "slots": st.integers(1, 5),
        "queue": st.sampled_from(["guest.q", "owner.q", "", "guest.q@n2"]),
        "user": st.sampled_from(["ann", "bob"]),
        "age": st.integers(0, 300),
        "tasks": st.sampled_from([1, 1, 3]),
    },
    optional={"h_rt": st.sampled_from(["60", "9:00:00"]), "h_vmem": st.sampled_from(["1G", "3G"])},
)
POLICIES = st.fixed_dictionaries(
    {
        "prime": st.fixed_dictionaries(
            {"job_order": st.sampled_from(JOB_ORDERS), "help_starving": st.booleans(), "strict_fifo": st.booleans()}
        ),
        "starving_after": st.just(100),
    },
    optional={
        "limits": st.just({"total": 4, "per_user": 2}),
        "priority_queues": st.just(["owner.q"]),
        "unsatisfiable": st.just("hold"),
        "dedicated": st.just([{"start": "2030-03-17T20:00Z", "end": "2030-03-17T22:00Z"}]),
    },
)


def crowded(jobs):
    cell = Cell(("n1", "n2"))
    cell.start(2, h_vmem="2G")
    cell.start(3, host="n2", state="s")
    for job in jobs:
        cell.submit(**job)
    return cell


@given(st.lists(JOBS, max_size=12), POLICIES, POLICIES)
def test_one_pass_settles_the_order_and_gives_every_job_a_reason(jobs, earlier, options):
    cell = crowded(jobs)
    cell.apply(cell.plan(**earlier))

    first = cell.apply(cell.plan(**options))
    second = cell.plan(**options)

    assert (second.actions, second.notes) == ([], {})
    assert cell.by_tickets() == first.order
    assert first.reasons.keys() == {row.job for row in cell.pending}


@given(st.lists(JOBS, max_size=12), POLICIES, POLICIES, st.integers(0, 15))
def test_release_undoes_everything_even_after_a_crash(jobs, earlier, options, crash_after):
    cell = crowded(jobs)
    before = dict(cell.jobs)
    cell.apply(cell.plan(**earlier))
    cell.apply(cell.plan(**options), crash_after)

    cell.apply(plan_release(cell.view(), cell.ledger))

    assert (cell.config, cell.jobs, cell.held) == (CONFIG, before, set())
    assert cell.ledger.is_clear


def scope_in(cell, policy):
    view = cell.view()
    waiting = {row.job: cell.jobs[row.job] for row in cell.pending}
    return scope_of(replace(view, snapshot=replace(view.snapshot, tasks=(), jobs=waiting)), policy, policy.prime)


@pytest.mark.parametrize(
    ("job", "options", "scope"),
    [
        ({}, {"prime": {"job_order": "no_sort"}}, TaskScope(())),
        ({}, STARVE, TaskScope(())),
        ({"tasks": 3}, {}, TaskScope(("ann",))),
        ({}, {"limits": {"per_user": 3}}, TaskScope(("ann",))),
        ({}, {"limits": {"total": 3}}, TaskScope(("*",))),
        ({"age": 1000}, STARVE, TaskScope(("*",), requests=True, placed=True)),
        ({"h_vmem": "1G"}, {}, TaskScope(("*",), requests=True, placed=True)),
    ],
)
def test_running_tasks_are_read_only_for_the_parts_that_need_them(job, options, scope):
    assert scope_in(crowded([job]), build(DispatchPolicy, options)) == scope


@given(st.lists(JOBS, max_size=4), POLICIES, st.sampled_from([None, {"per_user": 1}, {"total": 2}]), st.booleans())
def test_tasks_outside_the_scope_change_no_plan(jobs, options, limits, small_pe):
    cell = crowded(jobs)
    cell.start(user="ann", queue="owner.q")
    policy = build(DispatchPolicy, {**options, "limits": limits, "prime_start": "00:00", "prime_end": "24:00"})
    if small_pe:
        cell.rules["pes"] = {"smp": ParallelEnvironment(6, "$pe_slots")}
    whole = cell.view()
    scope = scope_in(cell, policy)
    tasks = [task for task in cell.tasks if {"*", task.user} & set(scope.users)]
    known = {row.job for row in cell.pending} | {task.job for task in tasks if scope.requests}
    part = replace(whole.snapshot, tasks=tasks, jobs={number: cell.jobs[number] for number in known})

    assert plan(replace(whole, snapshot=part), policy, Ledger()) == plan(whole, policy, Ledger())


@given(st.lists(st.integers(0, 40) | st.integers(0, MOST_TICKETS), max_size=30), st.sampled_from([1, 7, 10**7]))
def test_tickets_fall_by_at_least_a_step_and_then_stay(current, step):
    values = numbered(current, step)

    assert all(one - other >= step for one, other in zip(values, [*values[1:], 0], strict=False))
    assert max(values, default=0) <= MOST_TICKETS
    assert numbered(values, step) == values


@pytest.mark.parametrize("step", [1, 10001])
def test_round_number_of_a_persons_tickets_does_not_pass_for_a_copy_of_ours(step):
    assert all(value % 10**6 for size in range(1, 60) for value in numbered([0] * size, step))


@pytest.mark.parametrize("where", ["head", "tail", "anywhere", "after its like", "before its like"])
def test_new_job_renumbers_few_others_wherever_it_lands(where):
    values, changed, chance = numbered([0] * 500, 1), 0, random.Random(0)
    for count in range(500):
        size = len(values)
        places = {"head": 0, "tail": size, "anywhere": chance.randrange(size), "after its like": 250 + count}
        values.insert(places.get(where, 250), 0)
        values, old = numbered(values, 1), values
        changed += sum(one != other for one, other in zip(values, old, strict=False))

    assert changed <= 5 * 500


def test_slot_ranges_count_by_their_smallest():
    assert list(map(fewest_slots, ["8", "2-8", "-8", "4-", "16,4-6"])) == [8, 2, 1, 4, 4]


STORED = {
    "format": "gridwarden-dispatch-ledger",
    "version": 1,
    "cell": "/sge/default",
    "objects": [{"kind": "quota_set", "name": "gridwarden_total", "before": "", "written": "a\nb"}],
    "tickets": {"7": [5, 9]},
    "holds": [8],
    "unsure": [],
    "let_go": [9],
    "reserved": [7],
    "leaders": [7],
    "ready_since": {"7": 1},
    "passed_over": {},
    "notes": {"why": [7, 8]},
    "groups": {},
}


def test_version_1_ledger_opens_and_is_written_back_alike(tmp_path):
    (tmp_path / "dispatch.json").write_text(json.dumps(STORED))
    ledger = DispatchLedgerFile(StateFolder(tmp_path), None).load()
    assert ledger.objects == {Item("quota_set", "gridwarden_total"): Owned("", "a\nb")}
    assert (ledger.tickets, ledger.notes) == ({7: (5, 9)}, {7: "why", 8: "why"})

    DispatchLedgerFile(StateFolder(tmp_path), "/sge/default").save(ledger)

    assert json.loads((tmp_path / "dispatch.json").read_text()) == {**STORED, "submitted": {}, "extra_times": {}}


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        ({"version": 2}, "Upgrade"),
        ({"holds": ["*"]}, "damaged"),
        ({"notes": 3}, "damaged"),
        ({}, "belongs to the cell"),
    ],
)
def test_ledger_that_cannot_be_trusted_is_refused(tmp_path, damage, complaint):
    (tmp_path / "dispatch.json").write_text(json.dumps({**STORED, **damage}))
    with pytest.raises(GridwardenError, match=complaint):
        DispatchLedgerFile(StateFolder(tmp_path), tmp_path).load()


def test_result_stays_compact_and_still_covers_every_job():
    cell = Cell()
    cell.start(4)
    for _ in range(3000):
        cell.submit()
    made = cell.plan(**FIFO)

    result = Outcome(made, made.actions).as_dict()

    assert (len(result["actions"]), len(result["reasons"]), len(result["order"])) == (1000, 1000, 3000)
    assert [group["jobs"] for group in result["waiting"]] == ["2", "3-3001"]
    assert result["action_counts"]["hold"] == 2999


def test_module_previews_a_saved_file_with_no_grid_engine(offline, tmp_path):
    cell = Cell()
    slow, quick = cell.submit(h_rt="2:00:00"), cell.submit(h_rt="600")
    snapshots.save(replace(cell.view().snapshot, time=0), tmp_path / "saved.json")
    options = {"src": tmp_path / "saved.json", "prime_start": 60, "non_prime": {"job_order": "short_walltime_first"}}

    result = offline.module("sge_dispatch", check=True, time_zone="UTC", **options)

    assert result["order"] == [str(quick), str(slow)]
    assert "check mode" in offline.module("sge_dispatch", fails=True, **options)["msg"]
