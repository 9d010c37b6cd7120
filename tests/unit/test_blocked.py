"""Pending owners that guests keep out, on small made-up cells."""

import itertools
import random
from dataclasses import replace

import pytest

from plugins.module_utils._core.cluster.eligibility import EligibleInstances
from plugins.module_utils._core.cluster.model import Consumable, Host, Pending
from plugins.module_utils._core.cluster.resources import FreeResources, Needs
from plugins.module_utils._core.cluster.rules import ParallelEnvironment, Rules
from plugins.module_utils._core.preempt.ledger import Ledger
from plugins.module_utils._core.preempt.planner import plan
from plugins.module_utils._core.preempt.requeueing import work_lost
from plugins.module_utils._core.preempt.room import RoomSearch
from plugins.module_utils._core.preempt.shield import SHIELD

from .scenes import NOW, carry_out, moves, owner, policy, snapshot_of, task

REQUEUE = policy(requeue_for_pending_owners=True, guest_queues=["guest.q"])
CONSUMABLES = {"gpu": Consumable(False, 0), "licence": Consumable(True, 0)}
PES = {"smp": ParallelEnvironment(99, "$pe_slots"), "mpi": ParallelEnvironment(99, "$fill_up")}


def cell(tasks, slots=2, waiting=1, jobs=None, owners=(50,), hosts="ab", **asks):
    """Hosts of four slots and two GPUs, four licences, and pending owners from job 50 on."""
    rows = [
        Pending(job, "1-9" if waiting > 1 else "", waiting, NOW - 500, "work", "owner1", "qw", slots) for job in owners
    ]
    jobs = {**{job: {"queues": ("owner.q",), "pe": "smp", **asks} for job in owners}, **(jobs or {})}
    snapshot = snapshot_of(tasks, jobs, hosts, pending=rows, consumables=CONSUMABLES)

    def asked(each, name):
        return int(snapshot.job(each.job).requests.get(name, 0))

    def free(host):
        here = snapshot.tasks_on(host)
        return {"slots": 4 - sum(each.slots for each in here), "gpu": 2 - sum(asked(each, "gpu") for each in here)}

    return replace(
        snapshot,
        hosts={host: Host(host, free=free(host)) for host in hosts},
        rules=Rules(pes=PES, cell_free={"licence": 4 - sum(asked(each, "licence") * each.slots for each in tasks)}),
        requeue_targets=dict.fromkeys(owners, tuple(f"owner.q@{host}" for host in hosts)),
    )


def requeued(made):
    return [job for kind, job in moves(made) if kind == "requeue"]


def test_takes_the_host_that_loses_least():
    tasks = [task(1, 4, age=100), task(2, hosts="b", age=150), task(3, hosts="b", age=200), task(4, 2, hosts="b")]
    made = plan(cell(tasks), REQUEUE, Ledger(), NOW)
    assert moves(made) == [("disable", "guest.q@b"), ("requeue", "2"), ("requeue", "3")]


def test_array_gets_room_on_several_hosts_at_once():
    assert requeued(plan(cell([task(1, 4), task(2, 4, hosts="b")], waiting=9), REQUEUE, Ledger(), NOW)) == ["1", "2"]


def test_room_that_one_requeue_frees_serves_two_owners():
    snapshot = cell([task(1, 4), task(2, 4, hosts="b")], owners=(50, 51))
    assert requeued(plan(snapshot, REQUEUE, Ledger(), NOW)) == ["2"]


def test_never_takes_what_a_person_suspended_and_says_so():
    made = plan(cell([task(1, 4, state="s"), owner(2, 4, hosts="b")]), REQUEUE, Ledger(), NOW)
    assert moves(made) == []
    assert "job 1 of guest1 must end first" in str(made.blocked[0].remedy)


def test_owner_that_waits_for_other_owners_is_not_blocked():
    assert plan(cell([owner(1, 3), task(2), owner(3, 4, hosts="b")]), REQUEUE, Ledger(), NOW).blocked == []


def test_nothing_is_requeued_without_the_qmasters_word():
    snapshot = replace(cell([task(1, 4), task(2, 4, hosts="b")]), requeue_targets={})
    assert moves(plan(snapshot, REQUEUE, Ledger(), NOW)) == []


def test_licence_is_kept_from_guests_on_every_host():
    licensed = {"requests": {"licence": "1"}}
    [closing, _requeue] = plan(
        cell([task(1, 4, hosts="b")], jobs={1: licensed}, **licensed), REQUEUE, Ledger(), NOW
    ).actions
    assert closing.change.after.splitlines()[2:] == [
        "limit queues guest.q hosts {a} to slots=0",
        "limit queues guest.q hosts {*} to licence=0",
    ]


def test_owner_that_does_not_take_its_room_costs_no_more_work_nor_does_its_twin():
    snapshot = cell([task(1, 4), task(2, 4, hosts="b")])
    _after, ledger = carry_out(plan(snapshot, REQUEUE, Ledger(), NOW), snapshot)
    freed = cell([task(1, 4)])
    assert moves(plan(freed, REQUEUE, ledger, NOW + 299)) == []

    given_up = plan(freed, REQUEUE, ledger, NOW + 300)

    assert moves(given_up) == [("enable", "guest.q@b")]
    refilled = cell([task(1, 4), task(3, 4, hosts="b")], owners=(50, 51))
    later = plan(refilled, REQUEUE, carry_out(given_up, freed)[1], NOW + 9999)
    assert (moves(later), later.blocked[0].remedy.code) == ([], "room_not_taken")


def test_refused_requeue_leads_to_the_next_guest():
    snapshot = cell([task(1, 4), task(2, 4, hosts="b")])
    first = plan(snapshot, REQUEUE, Ledger(), NOW)
    closing, refused = first.actions

    second = plan(snapshot, REQUEUE, first.ledger.after([closing], NOW).refusing([refused]), NOW + 1)

    assert moves(second) == [("disable", "guest.q@a"), ("enable", "guest.q@b"), ("requeue", "1")]


def test_cheapest_guest_is_waited_for_while_it_is_being_started():
    snapshot = cell([task(1, 4), task(2, 4, hosts="b", state="t", age=0)])
    assert moves(plan(snapshot, REQUEUE, Ledger(), NOW)) == []


def test_pass_that_has_not_read_the_pending_jobs_keeps_the_room():
    snapshot = cell([task(1, 4), task(2, 4, hosts="b")])
    after, ledger = carry_out(plan(snapshot, REQUEUE, Ledger(), NOW), snapshot)
    partial = replace(after, pending=(), examined=frozenset("b"))

    made = plan(partial, REQUEUE, ledger, NOW + 1)

    assert (moves(made), made.blocked) == ([], None)
    deleted = replace(partial, our_objects={SHIELD: ""})
    assert moves(plan(deleted, REQUEUE, ledger, NOW + 1)) == [("disable", "guest.q@b")]


@pytest.mark.parametrize("seed", range(4))
def test_room_is_as_cheap_as_brute_force(seed):
    chance = random.Random(seed)
    for _cell in range(25):
        pe = chance.choice(["smp", "mpi"])
        sizes = [(host, slots) for host in "abc" for slots in chance.choice([(1, 1, 2), (1, 3), (4,), (2, 1)])]
        tasks = [task(job, slots, hosts=host, age=chance.randint(1, 99)) for job, (host, slots) in enumerate(sizes, 1)]
        # Across hosts, the choice is exact for what the hosts count.
        names = ["gpu", "licence"] if pe == "smp" else ["gpu"]
        jobs = {each.job: {"requests": {chance.choice(names): str(chance.randint(0, 1))}} for each in tasks}
        slots, requests = (
            chance.randint(1, 4 if pe == "smp" else 9),
            {name: str(chance.randint(0, 1)) for name in names},
        )
        snapshot = cell(tasks, slots, jobs=jobs, hosts="abc", pe=pe, requests=requests)
        needs = Needs(snapshot)
        free, need = FreeResources(needs), needs.of(snapshot.job(50), slots)
        eligible = EligibleInstances([each for each in snapshot.instances.values() if each.queue == "owner.q"])

        room = RoomSearch(snapshot, free, lambda _task: True).cheapest(eligible, need)

        sets = itertools.chain.from_iterable(itertools.combinations(tasks, size) for size in range(len(tasks) + 1))
        for gone in sorted(sets, key=loss):
            with free.without(gone):
                if free.find(eligible, need):
                    break
        assert room.loss == loss(gone)


def loss(tasks):
    return sum(work_lost(each, NOW) for each in tasks)
