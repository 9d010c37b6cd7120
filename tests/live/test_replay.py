"""Replay what a real cluster wrote in its accounting file, and hold the result to what really happened."""

import time

import pytest

from tests.lab.accounting import flush_at_once, wait_accounted
from tests.lab.installation import BINARIES
from tests.lab.sealed import wait_for


@pytest.fixture(autouse=True)
def accounting(cluster):
    flush_at_once(cluster)


def let_seconds_pass():
    """The accounting file has whole seconds, and must show each step apart from the next."""
    time.sleep(2)


def test_replay_finds_the_suspensions_of_the_journal(cluster, jobs, product, controller):
    config = controller().config
    sizes = {"node1": (1, 1, 1, 1), "node2": (1, 3), "node3": (2, 1, 1)}
    numbers = [number for node, slots in sizes.items() for number in jobs.guests(*slots, node=node)]

    def settle(slots):
        let_seconds_pass()
        wait_for(lambda: product.json("status", "--config", config, status=None)["suspended_slots"] == slots, 60)
        let_seconds_pass()

    first = [jobs.owner(3, "node1"), jobs.owner(1, "node2"), jobs.owner(2, "node3")]
    settle(3 + 1 + 2)
    second = [jobs.owner(1, "node1"), jobs.owner(2, "node2")]
    settle(4 + 3 + 2)
    jobs.delete(*first)
    settle(1 + 3)
    jobs.delete(*second)
    settle(0)
    jobs.delete(*numbers)
    wait_accounted(cluster, *numbers, *first, *second)

    lines = product.json("history", "--config", config)
    nothing, _native, replayed = product.json("replay", "--config", config)["results"]

    suspended = [line["job"] for line in lines if line["action"] == "suspend"]
    assert len(suspended) >= 7
    assert (replayed["suspensions"], replayed["tasks_frozen"]) == (len(suspended), len(set(suspended)))
    assert nothing["overload_slot_seconds"] > replayed["overload_slot_seconds"] == 0


def test_native_baseline_suspends_what_grid_engine_does(cluster, jobs, product, config):
    cluster.set_queue("owner.q", subordinate_list="slots=4(guest.q:0:sr)")
    numbers = [*jobs.guests(1, 1, 1, 1), *jobs.guests(1, 3, node="node2")]
    owners = [jobs.owner(3), jobs.owner(1), jobs.owner(4, "node2")]
    let_seconds_pass()
    suspended = [task for task, state in jobs.states().items() if "S" in state]
    jobs.delete(*owners)
    jobs.delete(*numbers)
    wait_accounted(cluster, *numbers, *owners)

    native = product.json("replay", "--config", config())["results"][1]

    assert native["suspensions"] == len(suspended) == 2
    assert native["overload_slot_seconds"] > 0


def test_pe_tasks_and_failed_starts_of_a_real_file(cluster, jobs, product, config):
    script = cluster.folder / "mpi.sh"
    script.write_text(
        '#!/bin/sh\nfor host in $(cut -d" " -f1 $PE_HOSTFILE); do\n'
        f"{BINARIES}/qrsh -inherit $host true\ndone\nsleep 2\n"
    )
    qsub = ("qsub", "-terse", "-o", "/dev/null", "-j", "y", "-q", "guest.q", "-pe", "mpi", 6, script)
    mpi = cluster.run(*qsub, user="guest1").strip()
    failed = jobs.submit("owner.q", "-wd", "/nonexistent")
    wait_accounted(cluster, mpi, failed)

    result = product.json("replay", "--config", config(preempt={"priority_queues": ["owner.q"]}))

    counts = {key: result[key] for key in ("records", "never_ran", "unreadable_lines", "runs", "spanning_runs")}
    assert counts == {"records": 5, "never_ran": 1, "unreadable_lines": 0, "runs": 3, "spanning_runs": 3}
