"""Requeueing, the shield, tiers and the brake, against a real qmaster."""

import time

import pytest

from plugins.module_utils._core.gridengine import reader
from plugins.module_utils._core.gridengine.run_facts import QUICK_REPORT_TIME
from tests.lab.agents import Guest
from tests.lab.product import done, site_of
from tests.lab.sealed import wait_for

UNBLOCK = {"requeue_for_pending_owners": True}


def disabled(cluster):
    return set(cluster.run("qselect", "-qs", "d", check=False).split())


def requeued(result):
    return [job for kind, job in done(result) if kind == "requeue"]


def scheduler_has_run(cluster):
    log = cluster.common / "schedule"
    runs = log.read_text().count("::::::::")
    wait_for(lambda: log.read_text().count("::::::::") >= runs + 2)


def test_owner_blocked_by_host_slots_gets_the_room_of_the_cheapest_guests(cluster, jobs, product):
    cluster.set_host("node1.lab", "slots=4")
    [old] = jobs.guests(2)
    time.sleep(6)
    young = sorted(jobs.guests(1, 1))  # as text, like done()
    rival = jobs.submit("guest.q@node1", slots=2)
    owner = jobs.submit("owner.q@node1", slots=2, user="owner1")
    assert not product.preempt()["changed"]

    preview = product.preempt(check=True, **UNBLOCK)
    result = product.preempt(**UNBLOCK)

    assert done(result) == done(preview) == [("disable", "guest.q@node1.lab"), *(("requeue", job) for job in young)]
    jobs.wait_running(owner)
    wait_for(lambda: jobs.processes().keys() == {old, owner})
    assert {jobs.states()[job] for job in (*young, rival)} <= {"Rq", "qw"}
    assert done(product.preempt(**UNBLOCK)) == [("enable", "guest.q@node1.lab")]
    assert not product.preempt(**UNBLOCK)["changed"]


def test_owner_does_not_wait_for_the_next_scheduling_run_after_a_requeue(cluster, jobs, product):
    cluster.set_host("node1.lab", "slots=4")
    jobs.guests(4)
    cluster.set_scheduler(schedule_interval="0:5:0", flush_submit_sec=0, flush_finish_sec=0)
    cluster.on_reset.append(lambda: cluster.run("qconf", "-tsm"))
    time.sleep(3)  # a run that was already due
    owner = jobs.submit("owner.q@node1", user="owner1")
    product.preempt(**UNBLOCK)
    wait_for(lambda: owner in jobs.processes(), 60)


def in_error(cluster, jobs):
    job = jobs.submit("owner.q@node1", "-wd", "/no/such/folder", user="owner1")
    wait_for(lambda: "E" in jobs.states()[job])


def without_access(cluster, jobs):
    cluster.run("qconf", "-au", "owner1", "outsiders")
    cluster.set_queue("owner.q", xuser_lists="outsiders")
    jobs.submit("owner.q@node1", user="owner1")


def barred_from_host(cluster, jobs):
    cluster.run("qconf", "-au", "owner1", "outsiders")
    cluster.run("qconf", "-aattr", "exechost", "xuser_lists", "outsiders", "node1")
    cluster.on_reset.append(lambda: cluster.run("qconf", "-rattr", "exechost", "xuser_lists", "NONE", "node1"))
    jobs.submit("owner.q@node1", slots=2, user="owner1")


def over_quota(cluster, jobs):
    cluster.load("-Arqs", "{\nname site\nenabled TRUE\nlimit users {*} queues owner.q to slots=3\n}\n")
    jobs.owner(2, node="node2")
    jobs.submit("owner.q@node1", slots=2, user="owner1")


def over_task_limit(cluster, jobs):
    job = jobs.submit("owner.q@node1,owner.q@node2", "-t", "1-3", "-tc", 1, user="owner1")
    wait_for(lambda: jobs.states().get(f"{job}.1") == "r")


HOPELESS = {
    "held": lambda c, jobs: jobs.submit("owner.q@node1", "-h", user="owner1"),
    "later": lambda c, jobs: jobs.submit("owner.q@node1", "-a", "209901010000", user="owner1"),
    "wrong architecture": lambda c, jobs: jobs.submit("owner.q@node1", "-l", "arch=none", user="owner1"),
    "more memory than is free": lambda c, jobs: jobs.submit("owner.q@node1", "-l", "mem_free=9999G", user="owner1"),
    "too wide": lambda c, jobs: jobs.submit("owner.q@node1", slots=5, user="owner1"),
    "no access": without_access,
    "over quota": over_quota,
    "over -tc": over_task_limit,
    "in error": in_error,
    "barred from the host": barred_from_host,
}


@pytest.mark.parametrize("case", HOPELESS)
def test_nothing_is_requeued_for_an_owner_that_would_not_start(cluster, jobs, product, case):
    cluster.set_host("node1.lab", "slots=4")
    if case == "in error":  # it must have had room to fail in
        in_error(cluster, jobs)
    jobs.guests(2, 2)
    if case != "in error":
        HOPELESS[case](cluster, jobs)

    assert done(product.preempt(**UNBLOCK)) == []


def test_job_that_is_not_rerunnable_is_never_lost(cluster, jobs, product):
    cluster.set_global(qmaster_params="ENABLE_RESCHEDULE_KILL=true")
    cluster.add_queue("once.q", rerun="FALSE")
    cluster.set_host("node1.lab", "slots=4")
    kept = [*jobs.guests(1, options=("-r", "n")), *jobs.guests(1, options=("-now", "y")), jobs.submit("once.q@node1")]
    [rerunnable] = jobs.guests(1)
    jobs.wait_running(*kept)
    wide = jobs.submit("owner.q@node1", slots=2, user="owner1")
    assert done(product.preempt(**UNBLOCK)) == []

    jobs.delete(wide)
    narrow = jobs.submit("owner.q@node1", user="owner1")
    assert requeued(product.preempt(**UNBLOCK)) == [rerunnable]
    jobs.wait_running(narrow)
    assert set(kept) <= jobs.processes().keys()


def test_processes_of_requeued_guests_end_on_a_prepared_cell(cluster, jobs, product):
    cluster.set_global(load_report_time=QUICK_REPORT_TIME)
    time.sleep(9)  # each execd hears of it with one report, and has by then set the time of the next
    for node in cluster.nodes:
        cluster.set_host(node, "slots=4")
    guests = [guest for node in cluster.nodes for guest in jobs.guests(4, node=node)]
    owners = [jobs.submit(f"owner.q@{node}", user="owner1") for node in cluster.nodes]

    assert requeued(product.preempt(**UNBLOCK)) == sorted(guests)

    wait_for(lambda: jobs.processes().keys() == set(owners), what="only the owners' processes to be left")


def test_guest_that_spans_hosts_is_requeued_and_kept_off_the_owners_host(cluster, jobs, product):
    cluster.set_pe("mpi", control_slaves="FALSE")
    mpi = jobs.submit("guest.q", "-pe", "mpi", 3)
    jobs.wait_running(mpi)
    owner = jobs.owner(4)

    result = product.preempt(requeue_multi_host_jobs=True)

    assert done(result) == [("disable", "guest.q@node1.lab"), ("requeue", mpi)]
    assert not product.preempt(requeue_multi_host_jobs=True)["changed"]
    jobs.delete(owner)
    assert done(product.preempt(requeue_multi_host_jobs=True)) == [("enable", "guest.q@node1.lab")]
    jobs.wait_running(mpi)


def test_guest_with_qrsh_inherit_tasks_is_not_requeued_since_it_would_hang(cluster, jobs, product):
    tight = Guest.inherit(cluster)
    jobs.owner(4)
    assert requeued(product.preempt(requeue_multi_host_jobs=True)) == []
    assert tight.is_running()

    # A young job is spared in any case. An older one depends on what the qmaster has heard of its tasks.
    engine, number = site_of(cluster).engine, int(tight.number)
    listed = reader.read_snapshot(engine, reader.ReadScope(tasks=True), 0)
    wait_for(lambda: reader.with_job_details(engine, listed, [number]).job(number).sub_tasks, every=0.5)


def test_guest_that_may_not_have_reported_its_tasks_yet_is_not_requeued_for_a_pending_owner(cluster, jobs, product):
    cluster.set_host("node1.lab", "slots=4")
    jobs.wait_running(jobs.submit("guest.q@node1", "-pe", "mpi", 4))
    jobs.submit("owner.q@node1", user="owner1")

    result = product.preempt(**UNBLOCK)

    assert (done(result), result["blocked_owners"][0]["remedy_code"]) == ([], "guest_must_end")


def test_guest_whose_checkpoint_environment_rules_out_a_requeue_is_passed_over(cluster, jobs, product):
    commands = dict.fromkeys(("ckpt_command", "migr_command", "restart_command", "clean_command", "signal"), "none")
    cluster.load(
        "-Ackpt", {"ckpt_name": "own", "interface": "userdefined", "ckpt_dir": "/tmp", "when": "s", **commands}
    )
    cluster.set_queue("guest.q", ckpt_list="own")
    cluster.set_host("node1.lab", "slots=4")
    [plain] = jobs.guests(3)
    jobs.guests(1, options=("-ckpt", "own"))
    owner = jobs.submit("owner.q@node1", user="owner1")

    assert requeued(product.preempt(**UNBLOCK)) == [plain]
    jobs.wait_running(owner)


@pytest.mark.parametrize(
    ("options", "policy"),
    [
        ((), {"requeue_frozen_after": 3}),
        (("-l", "h_rt=40"), {"requeue_at_h_rt_share": True, "h_rt_frozen_share": 0.25}),
    ],
)
def test_guest_frozen_too_long_is_requeued_and_runs_elsewhere(cluster, jobs, product, options, policy):
    cluster.run("qmod", "-d", "guest.q@node2", "guest.q@node3")
    guest = jobs.submit("guest.q", *options, slots=2)
    jobs.wait_running(guest)
    jobs.owner(4)
    cluster.run("qmod", "-e", "guest.q@node2")
    policy = {**policy, "shield": True}
    assert done(product.preempt(**policy)) == [("disable", "guest.q@node1.lab"), ("suspend", guest)]

    assert wait_for(lambda: done(product.preempt(**policy)), every=0.5) == [("requeue", guest)]

    jobs.wait_running(guest)
    jobs.wait_stopped()
    assert "guest.q@node2" in cluster.run("qstat", "-u", "guest1")


def test_shield_makes_a_newcomer_wait_and_a_persons_qmod_outlasts_it(cluster, jobs, product):
    cluster.run("qmod", "-d", "guest.q@node2")
    reservation = cluster.run("qrsub", "-q", "guest.q@node1", "-a", "203001010000", "-d", "60").split()[3]
    cluster.on_reset.append(lambda: cluster.run("qrdel", reservation))
    first, second, third = (jobs.owner(4, node) for node in ("node1", "node2", "node3"))
    instances = [f"guest.q@{node}" for node in cluster.nodes]
    assert done(product.preempt(shield=True)) == [("disable", name) for name in instances]
    newcomer = jobs.submit("guest.q", "-w", "e", "-l", "h_rt=600")
    cluster.run("qmod", "-d", "*@node3")
    scheduler_has_run(cluster)
    assert jobs.states()[newcomer] == "qw"
    assert cluster.run("qrstat", "-u", "*").splitlines()[2].split()[2] == "w"
    assert not product.preempt(shield=True)["changed"]

    jobs.delete(second, third)
    assert done(product.preempt(shield=True)) == [("enable", name) for name in instances[1:]]
    assert done(product.preempt(state="released")) == [("enable", instances[0])]
    cluster.run("qmod", "-d", "owner.q@node1")
    jobs.delete(first)
    assert not product.preempt(shield=True)["changed"]
    jobs.wait_running(newcomer)
    assert "guest.q@node1" in cluster.run("qstat", "-u", "guest1")
    assert disabled(cluster) == {*instances[1:], "owner.q@node3.lab", "owner.q@node1.lab"}
    assert not cluster.run("qconf", "-srqsl", check=False).count("gridwarden")


def test_tiers_give_way_lowest_first(cluster, jobs, product):
    cluster.add_queue("urgent.q")
    tiers = {"priority_queues": None, "priority_tiers": [["urgent.q"], ["owner.q"]]}
    [guest] = jobs.guests(2)
    middle = jobs.owner(2)
    first = jobs.owner(2, queue="urgent.q")
    assert done(product.preempt(**tiers)) == [("suspend", guest)]
    second = jobs.owner(2, queue="urgent.q")
    assert done(product.preempt(**tiers)) == [("suspend", middle)]

    jobs.delete(first)
    assert done(product.preempt(**tiers)) == [("resume", middle)]
    jobs.delete(second)
    assert done(product.preempt(**tiers)) == [("resume", guest)]


def test_brake_stops_suspensions_and_not_resumes(jobs, product):
    [small] = jobs.guests(2, node="node2")
    leaving = jobs.owner(4, node="node2")
    assert done(product.preempt(brake_share=0.25)) == [("suspend", small)]
    jobs.guests(4)
    jobs.owner()
    jobs.delete(leaving)

    result = product.preempt(brake_share=0.25, fails=True)

    assert "would stop 4 of the cluster's 12 slots" in result["msg"]
    assert (result["changed"], done(result)) == (True, [("resume", small)])
    jobs.wait_stopped()


def test_owner_wins_against_a_protected_guest_after_the_wait(jobs, product):
    policy = {"min_run_time": 3600, "protection_wait": 8}
    [guest] = jobs.guests(4)
    jobs.owner()
    assert "protected" in product.preempt(**policy)["unrelieved"][0]["reason"]

    assert wait_for(lambda: done(product.preempt(**policy)), every=0.5) == [("suspend", guest)]
