"""Each kind of owner that guests keep out is seen, and gets in, on real execution hosts."""

import time
from typing import NamedTuple

import pytest

from plugins.module_utils._core.gridengine.rules import users_admitted
from tests.lab.agents import Guest
from tests.lab.product import done, site_of
from tests.lab.sealed import wait_for

COMPLEXES = [
    "gpu gpu INT <= YES JOB 0 0",
    "licence licence INT <= YES YES 0 0",
    "seat seat INT <= YES JOB 0 0",
    "excl excl BOOL EXCL YES YES 0 0",
]
POLICY = {"priority_queues": ["owner.q"], "slots_per_host": 4}
ON_TWO = "-q owner.q@node1,owner.q@node2"


class Case(NamedTuple):
    values: dict  # complex_values by host
    guests: list  # the oldest first; those that are to be requeued end in *
    owner: str
    lacking: str


CASES = {
    "parallel, on a part-full host": Case(
        {"node1": "slots=4"}, ["node1 -pe smp 2", "node1 *"], "-q owner.q@node1 -pe smp 2", "slots on node1.lab"
    ),
    "across hosts": Case(
        {"node1": "slots=4", "node2": "slots=4"},
        ["node1 -pe smp 3", "node2 -pe smp 2 *", "node1 *"],
        f"{ON_TWO} -pe mpi 5",
        "slots on node2.lab",
    ),
    "memory by the slot, and a load value": Case(
        {"node1": "h_vmem=8G"},
        ["node1 -l h_vmem=3G *"],
        "-q owner.q@node1 -pe smp 4 -l h_vmem=2G,mem_free=1M",
        "h_vmem on node1.lab",
    ),
    "a GPU by the job, and a queue's consumable": Case(
        {"node1": "gpu=2", "node2": "gpu=1"},
        ["node1 -l gpu=1", "node1 -l gpu=1 *", "node2 -l gpu=1"],
        f"{ON_TWO} -pe smp 3 -l gpu=1,seat=1",
        "gpu on node1.lab",
    ),
    "a licence of the cell": Case(
        {"global": "licence=3"},
        ["node2 -l licence=1", "* -pe smp 2 -l licence=1 *"],
        "-q owner.q@node1 -pe smp 2 -l licence=1",
        "licence in the cell",
    ),
    "an exclusive guest": Case(
        {"node1": "excl=true"}, ["node1 -l excl=true *"], "-q owner.q@node1", "excl on node1.lab"
    ),
    "an exclusive owner": Case(
        {"node1": "excl=true", "node2": "excl=true"},
        ["node2 -pe smp 4", "node1 *"],
        f"{ON_TWO} -l excl=true",
        "excl on node1.lab",
    ),
    "a parallel environment's slots": Case(
        {}, ["node2 -pe smp 3", "* -pe smp 2 *"], "-q owner.q@node1 -pe smp 3", "slots of the parallel environment smp"
    ),
    "a quota on each host": Case(
        {}, ["node3 -pe smp 3", "node3 *"], "-q owner.q@node3", "slots under the quota site/1 node3"
    ),
}


@pytest.fixture
def site_cell(cluster):
    cluster.add_complexes(*COMPLEXES)
    cluster.make_consumable("h_vmem", default="256M")
    cluster.set_queue("owner.q", complex_values="NONE,[node1=seat=1]")
    cluster.load("-Arqs", "{\nname site\nenabled TRUE\nlimit hosts {node3} to slots=4\n}\n")
    return cluster


@pytest.mark.parametrize("name", CASES)
def test_owner_starts_after_the_cheapest_requeue_and_the_guest_runs_again(site_cell, jobs, product, controller, name):
    cluster, case = site_cell, CASES[name]
    if "environment" in name:
        cluster.set_pe("smp", slots=6)
    for host, values in case.values.items():
        cluster.set_host(host, values)
    guests, victims = [], []
    for host, *options in map(str.split, case.guests):
        time.sleep(-time.time() % 1)  # qstat gives whole seconds, in which each guest must be newer than the last
        guests.append(Guest.plain(cluster, *(option for option in options if option != "*"), node=host))
        victims += guests[-1:] if "*" in options else []
    numbers = sorted(guest.number for guest in victims)
    probe = jobs.submit("", *case.owner.split(), user="owner1")
    seen = product.preempt()
    [blocked] = seen["blocked_owners"]
    assert (done(seen), blocked["job"], blocked["remedy_code"]) == ([], probe, "requeue_is_off"), blocked
    assert case.lacking in blocked["lacking"]
    jobs.delete(probe)
    running = controller(preempt={**POLICY, "requeue_for_pending_owners": True})

    submitted, owner = time.monotonic(), jobs.submit("", *case.owner.split(), user="owner1")
    wait_for(lambda: owner in jobs.processes(), 60, "the owner's process")

    print(f"\n{name}: the owner ran after {time.monotonic() - submitted:.1f} s")
    assert sorted(job for job, state in jobs.states().items() if "R" in state) == numbers
    jobs.delete(owner)
    jobs.wait_running(*numbers)
    for guest in guests:
        guest.finish()
    wait_for(lambda: not jobs.states(), 60, "the guests to end")
    running.wait_until(lambda status: status["healthy"] and not status["shielded"])


def test_owners_behind_guests_that_cannot_be_requeued_are_counted_and_named(site_cell, jobs, product, controller):
    site_cell.set_host("node1", "gpu=1")
    [guest] = jobs.guests(1, options=("-r", "n", "-l", "gpu=1"))
    first, _second = (jobs.submit("owner.q@node1", "-l", "gpu=1", user="owner1") for _ in range(2))
    running = controller(preempt={**POLICY, "requeue_for_pending_owners": True})

    [blocked] = running.wait_until(lambda status: status["blocked_owners"])["blocked_owners"]

    assert (blocked["job"], blocked["jobs"], blocked["guests"]) == (first, 2, [{"job": guest, "user": "guest1"}])
    remedy = f"job {guest} of guest1 must end first, and is not requeued because it is not rerunnable"
    for command in (["status"], ["plan"], ["explain", first]):
        said = product.command(*command, "-c", running.config).stdout
        assert all(words in " ".join(said.split()) for words in ("gpu on node1.lab", remedy))
    [metrics] = (site_cell.common / "gridwarden").glob("metrics.*.prom")
    assert f'gridwarden_blocked_owner_jobs{{cell="{site_cell.common.parent}",queue="owner.q"}} 2' in metrics.read_text()
    jobs.delete(guest)
    jobs.wait_running(first)
    running.wait_until(lambda status: not status["blocked_owners"])


@pytest.mark.parametrize(
    ("user_lists", "members", "listed"),
    [
        ("chem", "owner1,guest3", ["guest3", "owner1"]),
        ("chem", "guest3,@owner1", ["*"]),
        ("chem,[node1=NONE]", "guest3", ["*"]),
        ("NONE,[node2=chem]", "guest3", ["*"]),
    ],
)
def test_owner_is_found_however_its_queue_admits_it(cluster, jobs, product, user_lists, members, listed):
    cluster.run("qconf", "-au", members, "chem")
    cluster.set_queue("owner.q", user_lists=user_lists)
    cluster.set_host("node1", "slots=4")
    jobs.guests(4)
    owner = jobs.submit("owner.q@node1", user="owner1")

    assert [each["job"] for each in product.preempt()["blocked_owners"]] == [owner]
    assert users_admitted(site_of(cluster).engine, ["owner.q"]) == listed
