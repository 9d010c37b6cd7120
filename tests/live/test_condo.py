"""The condo's config on a real qmaster: where jobs land, and what becomes of them when a host changes hands."""

import pytest

from plugins.module_utils._core.condo.owners import policy_of, read_owners
from tests.lab.product import done
from tests.lab.sealed import wait_for

OWNERS = {
    "chem": {"hosts": ["node1", "NODE2.lab"], "users": ["owner1"], "slots": 2},
    "physics": {"hosts": ["node3"], "groups": ["guest3"], "slots": 3},
}
OPTIONS = {
    "guest_queue": "spare.q",
    "replaces": ["owner.q", "guest.q", "all.q"],
    "parallel_environments": ["smp", "mpi"],
}


@pytest.fixture
def build(cluster, product):
    """The lab's own two queues stand for the all.q of a new cell."""

    def run(owners=OWNERS, **options):
        planned = product.module("_condo_plan", owners=owners, condo={**OPTIONS, **options})
        return {**product.module("sge_config", config=planned["config"]), "warnings": planned["warnings"]}

    usual = cluster.show("-sp", "mpi")
    yield run
    cluster.reset()
    cluster.run("qconf", "-dp", "guest_mpi", check=False)
    cluster.load("-Mp", usual)
    for group in cluster.run("qconf", "-shgrpl").split():
        if group.startswith("@condo"):
            cluster.run("qconf", "-dhgrp", group)
    for name in cluster.run("qconf", "-sul").split():
        if name.startswith("condo"):
            cluster.run("qconf", "-dul", name)


def places(cluster, *numbers):
    """The queue instances of some jobs, without their domain."""
    rows = map(str.split, cluster.run("qstat", "-u", "*", "-s", "rs", "-g", "t").splitlines()[2:])
    return {row[7].removesuffix(".lab") for row in rows if row and row[0] in numbers and "@" in row[7]}


def start(jobs, user, *options, **more):
    number = jobs.submit(None, *options, user=user, **more)
    jobs.wait_running(number)
    return number


def test_an_owner_lands_in_their_own_queue_and_is_a_guest_only_on_the_hosts_of_others(cluster, product, jobs, build):
    cluster.set_host("node1", "slots=2")
    assert "may land in guest.q" in str(build(replaces=["owner.q"])["warnings"])
    assert build()["warnings"] == []
    assert not build()["changed"]
    assert "slots=4" in cluster.show("-se", "node1")["complex_values"]
    findings = product.module("sge_preflight_info", preempt=policy_of(read_owners(OWNERS)))["findings"]
    assert {finding["id"] for finding in findings} <= {"tight_integration", "process_groups"}  # the agents cure these

    by_unix_group, stranger = start(jobs, "guest3"), start(jobs, "guest1", "-l", "h=node1")
    assert places(cluster, by_unix_group, stranger) == {"physics.q@node3", "spare.q@node1"}
    too_wide = jobs.submit(None, "-pe", "mpi", 5, user="owner1")
    own = start(jobs, "owner1", "-pe", "mpi", 4)
    assert places(cluster, own) == {"chem.q@node1", "chem.q@node2"}
    overflow, as_guest = start(jobs, "owner1"), start(jobs, "owner1", "-pe", "guest_mpi", 2)
    assert places(cluster, overflow, as_guest) == {"spare.q@node3"}
    assert jobs.states()[too_wide] == "qw"
    assert places(cluster, start(jobs, "guest1", "-pe", "mpi", 3)) == {"spare.q@node1", "spare.q@node2"}


def test_a_host_changes_hands_and_a_group_leaves_and_no_job_is_lost(cluster, product, jobs, build):
    [earlier] = jobs.guests(1, node="node1")
    build()
    old, guest = start(jobs, "owner1", "-l", "h=node2"), start(jobs, "guest1", "-l", "h=node2", slots=2)
    wait_for(lambda: jobs.processes().keys() == {earlier, old, guest})
    assert done(product.module("sge_preempt", **policy_of(read_owners(OWNERS))))[-1] == ("suspend", guest)

    moved = {"chem": {**OWNERS["chem"], "hosts": ["node1"]}, "physics": {**OWNERS["physics"], "hosts": "node2,node3"}}
    build(moved)
    assert not build(moved)["changed"]
    new = start(jobs, "guest3", "-l", "h=node2")
    assert places(cluster, old, new) == {"chem.q@node2", "physics.q@node2"}
    assert not product.module("sge_preempt", **policy_of(read_owners(moved)))["changed"]
    jobs.wait_stopped(guest)
    assert cluster.run("qselect", "-qs", "o").split() == ["chem.q@node2.lab"]
    assert not cluster.run("qselect", "-qs", "c", check=False)

    alone = {"physics": {**OWNERS["physics"], "hosts": ["node1", "node2", "node3"]}}
    build(alone)
    assert not build(alone)["changed"]
    assert places(cluster, start(jobs, "owner1", "-l", "h=node1")) == {"spare.q@node1"}
    jobs.delete(new)
    product.module("sge_preempt", **policy_of(read_owners(alone)))
    jobs.wait_stopped()
    assert {earlier, old, guest} <= jobs.processes().keys()
