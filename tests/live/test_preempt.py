"""sge_preempt against a real qmaster, judged by the jobs' own processes too."""

import json
import os
import signal
import subprocess
import time
from contextlib import suppress

import pytest

from plugins.module_utils._core.gridengine.prologs import with_prolog
from plugins.module_utils._core.gridengine.reader import EVERYTHING, read_snapshot
from tests.lab.product import done, site_of
from tests.lab.sealed import child_of, wait_for


def files_under(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def journal(cluster):
    return [json.loads(line) for line in (cluster.common / "gridwarden/journal.jsonl").read_text().splitlines()]


@pytest.mark.parametrize(
    ("guests", "owners", "frozen_slots"),
    [((1, 1, 1, 1), (3,), 3), ((1, 1, 1, 1), (4,), 4), ((1, 3), (1,), 1), ((2, 2), (1, 1), 2)],
)
def test_host_ends_within_its_slots_where_native_subordination_does_not(jobs, product, guests, owners, frozen_slots):
    slots = dict(zip(jobs.guests(*guests), guests, strict=True))
    slots.update({jobs.owner(size): size for size in owners})

    result = product.preempt()

    jobs.wait_stopped(*(action["job"] for action in result["actions"]))
    assert sum(slots[task] for task in jobs.stopped()) == frozen_slots
    assert sum(slots[task] for task, state in jobs.processes().items() if state != "T") == 4
    assert result["unrelieved"] == []


def test_guest_that_arrives_on_a_full_host_is_frozen_once_it_has_started(jobs, product):
    jobs.owner(options=("-t", "1-4"))
    late = jobs.submit("guest.q@node1")
    wait_for(lambda: jobs.states()[late] != "qw", every=0.01)

    assert done(product.preempt()) == [("suspend", late)]
    jobs.wait_stopped(late)


def test_mpi_guest_is_unrelieved_until_opted_in(jobs, product):
    mpi = jobs.submit("guest.q", "-pe", "mpi", 3)
    jobs.wait_running(mpi)
    owner = jobs.owner(node="node2", options=("-t", "1-4"))

    result = product.preempt()
    assert not result["changed"]
    [left] = result["unrelieved"]
    assert (left["host"], left["excess"]) == ("node2.lab", 1)
    assert f"job {mpi} is spared: it spans several hosts" in left["reason"]
    assert not jobs.stopped()

    [action] = product.preempt(suspend_multi_host_jobs=True)["actions"]
    assert (action["job"], action["slots"], action["hosts"]) == (mpi, 3, ["node1.lab", "node2.lab", "node3.lab"])
    assert not product.preempt(suspend_multi_host_jobs=True)["changed"]
    jobs.delete(owner)
    assert done(product.preempt(suspend_multi_host_jobs=True)) == [("resume", mpi)]


def test_preview_then_change_then_ok_then_resume(cluster, jobs, product):
    guests = jobs.guests(1, 1, 2)
    [lone] = jobs.guests(4, node="node2")
    owners = [jobs.owner(3), jobs.owner(node="node2")]
    expected = sorted([guests[1], guests[2], lone])

    preview = product.preempt(check=True)
    assert preview["changed"]
    assert not (cluster.common / "gridwarden").exists()
    jobs.wait_stopped()
    assert [diff["before_header"] for diff in preview["diff"]] == ["node1.lab", "node2.lab"]
    assert preview["diff"][0]["before"].startswith("7 of 4 slots active\n")
    assert preview["diff"][0]["after"].startswith("4 of 4 slots active\n")

    real = product.preempt()
    assert (real["changed"], real["actions"], real["diff"]) == (True, preview["actions"], preview["diff"])
    jobs.wait_stopped(*expected)
    assert "gridwarden=suspended since 20" in cluster.run("qstat", "-j", lone)
    assert not product.preempt()["changed"]

    jobs.delete(*owners)
    stored = files_under(cluster.common / "gridwarden")
    assert done(product.preempt(check=True)) == [("resume", job) for job in expected]
    assert files_under(cluster.common / "gridwarden") == stored
    assert done(product.preempt()) == [("resume", job) for job in expected]
    jobs.wait_stopped()
    assert "gridwarden=" not in cluster.run("qstat", "-j", lone)
    lines = journal(cluster)
    assert [line["action"] for line in lines] == ["suspend"] * 3 + ["resume"] * 3
    assert all(line["reason"] and line["outcome"] == "done" for line in lines)


def test_what_a_user_suspended_stays_suspended(cluster, jobs, product):
    theirs, ours = jobs.guests(2, 2)
    cluster.run("qmod", "-sj", theirs, user="guest1")
    owner = jobs.owner(4)
    assert done(product.preempt()) == [("suspend", ours)]

    jobs.delete(owner)
    assert done(product.preempt()) == [("resume", ours)]
    assert not product.preempt(state="released")["changed"]
    jobs.wait_stopped(theirs)


def test_task_that_its_user_resumed_leaves_the_ledger(cluster, jobs, product):
    [guest] = jobs.guests(4)
    owner = jobs.owner()
    product.preempt()
    cluster.run("qmod", "-usj", guest, user="guest1")
    assert done(product.preempt()) == [("suspend", guest)]

    cluster.run("qmod", "-usj", guest, user="guest1")
    jobs.delete(owner)
    assert not product.preempt()["changed"]
    cluster.run("qmod", "-sj", guest, user="guest1")
    assert not product.preempt()["changed"]
    jobs.wait_stopped(guest)


def test_jobs_that_suspension_would_harm_are_spared(cluster, jobs, product):
    commands = dict.fromkeys(("ckpt_command", "migr_command", "restart_command", "clean_command", "signal"), "none")
    cluster.load(
        "-Ackpt", {"ckpt_name": "move", "interface": "userdefined", "ckpt_dir": "/tmp", "when": "x", **commands}
    )
    cluster.set_queue("guest.q", ckpt_list="move")
    cluster.add_queue("odd.q", suspend_method="NONE,[node1.lab=SIGTERM]")
    spared = {
        jobs.submit("guest.q@node1", "-notify"): "-notify",
        jobs.submit("guest.q@node1", "-ckpt", "move"): "migrate",
        jobs.submit("odd.q@node1"): "suspend_method",
    }
    [plain] = jobs.guests(1)
    jobs.wait_running(*spared)
    jobs.owner(4)

    result = product.preempt()

    assert done(result) == [("suspend", plain)]
    reasons = result["unrelieved"][0]["reason"].split("; ")
    for job, why in spared.items():
        assert any(reason.startswith(f"job {job} is spared") and why in reason for reason in reasons)
    jobs.wait_stopped(plain)
    assert spared.keys() <= jobs.processes().keys()


@pytest.mark.parametrize("set_by", ["job", "queue"])
def test_task_with_h_rt_runs_again_in_time_and_another_takes_its_place(cluster, jobs, product, set_by):
    cluster.add_queue("short.q", h_rt="48" if set_by == "queue" else "INFINITY")
    [other] = jobs.guests(3)
    jobs.owner()
    limited = jobs.submit("short.q@node1", *(("-l", "h_rt=48") if set_by == "job" else ()))
    jobs.wait_running(limited)
    assert done(product.preempt(h_rt_frozen_share=0.25)) == [("suspend", limited)]

    swap = wait_for(lambda: done(product.preempt(h_rt_frozen_share=0.25)), 20, every=0.5)

    assert swap == [("resume", limited), ("suspend", other)]
    jobs.wait_stopped(other)
    assert jobs.processes()[limited] == "S"
    assert not product.preempt(h_rt_frozen_share=0.25)["changed"]


def test_h_rt_that_a_later_qalter_hides_still_counts(cluster, jobs, product):
    [guest] = jobs.guests(4, options=("-l", "h_rt=40"))
    jobs.owner()
    assert done(product.preempt(h_rt_frozen_share=0.25)) == [("suspend", guest)]
    cluster.run("qalter", "-l", "arch=*", guest, user="guest1")
    assert "<CE_name>h_rt<" not in cluster.run("qstat", "-xml", "-j", guest)

    assert wait_for(lambda: done(product.preempt(h_rt_frozen_share=0.25)), 20, every=0.5) == [("resume", guest)]
    assert not product.preempt(h_rt_frozen_share=0.25)["changed"]


def test_job_in_an_advance_reservation_is_spared(cluster, jobs, product):
    reservation = cluster.run("qrsub", "-q", "guest.q@node1", "-pe", "smp", 4, "-d", 600).split()[3]
    try:
        jobs.wait_running(jobs.submit(None, "-ar", reservation, slots=4, user=None))
        jobs.owner()
        result = product.preempt()
    finally:
        cluster.run("qrdel", reservation)

    assert (result["changed"], "advance reservation" in result["unrelieved"][0]["reason"]) == (False, True)


def test_prolog_is_found_wherever_it_is_set(cluster, jobs):
    jobs.guests(2)
    jobs.guests(1, node="node2")
    engine = site_of(cluster).engine
    snapshot = read_snapshot(engine, EVERYTHING, 0)

    def slow_hosts():
        return sorted(snapshot.task(run).hosts[0] for run in with_prolog(engine, snapshot, snapshot.tasks))

    assert slow_hosts() == []
    pe, local = cluster.show("-sp", "smp"), cluster.show("-sconf", "node2.lab")
    try:
        cluster.load("-Mp", {**pe, "start_proc_args": "/bin/echo"})
        assert slow_hosts() == ["node1.lab"]
        cluster.load("-Mconf", {**local, "prolog": "/bin/echo"}, name="node2.lab")
        assert slow_hosts() == ["node1.lab", "node2.lab"]
    finally:
        cluster.load("-Mp", pe)
        cluster.load("-Mconf", local, name="node2.lab")
    cluster.set_global(prolog="/bin/echo")
    assert slow_hosts() == ["node1.lab", "node2.lab"]


def test_guest_that_was_suspended_during_its_prolog_does_stop(cluster, jobs, product):
    jobs.owner(4)
    cluster.set_queue("guest.q", prolog="/usr/bin/perl -e sleep(18)")
    guest = jobs.submit("guest.q@node1")
    jobs.wait_running(guest)
    assert done(product.preempt()) == [("suspend", guest)]
    assert guest not in jobs.processes()

    wait_for(lambda: not product.preempt()["changed"] and jobs.stopped() == {guest}, 90, every=0.5)

    assert done(product.preempt(state="released")) == [("resume", guest)]
    jobs.wait_stopped()


def test_suspension_that_a_starting_guest_missed_is_repeated(cluster, jobs, product):
    """A busy host loses the signal by chance. Here the guest is continued behind the qmaster's back."""
    jobs.owner(4)
    [guest] = jobs.guests(1)
    assert done(product.preempt()) == [("suspend", guest)]
    jobs.wait_stopped(guest)
    cluster.run("pkill", "-CONT", "-x", "sleep")
    assert (jobs.stopped(), jobs.states()[guest]) == (set(), "s")

    wait_for(lambda: not product.preempt()["changed"] and jobs.stopped() == {guest}, every=0.5)


def test_release_from_the_wrong_folder_does_not_pass_for_success(jobs, product, tmp_path):
    [guest] = jobs.guests(4)
    jobs.owner()
    product.preempt(state_dir=tmp_path)

    assert f"Job {guest} is suspended" in product.preempt(state="released", fails=True)["msg"]
    assert "no state folder" in product.command("release", "--state-dir", tmp_path / "typo", status=2).stderr
    product.command("release", "--state-dir", tmp_path)
    jobs.wait_stopped()


@pytest.fixture
def qrsh(cluster, jobs):
    """Opens a session as a guest, and returns its job's number."""
    clients = []

    def start(*arguments):
        argv = cluster.command("qrsh", "-now", "n", "-q", "guest.q@node1", "-N", "mine", *arguments, user="guest1")
        for _attempt in range(4):  # on a loaded machine, Grid Engine now and then fails to open a session
            client = subprocess.Popen(argv, env=cluster.environment, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
            clients.append(client)
            with suppress(TimeoutError):
                wait_for(lambda: clients[-1].poll() is not None or "r" in jobs.states().values())
            time.sleep(1)
            states = jobs.states()
            if client.poll() is None and list(states.values()) == ["r"]:
                return next(iter(states))
            print(states, cluster.run("tail", cluster.folder / "spool/qmaster/messages"))
            close()
            cluster.reset()
        raise AssertionError("qrsh did not start")

    def close():
        """A client whose job never started does not notice its deletion."""
        cluster.run("qdel", "-u", "*", check=False)
        while clients:
            client = clients.pop()
            try:
                client.communicate(timeout=10)
            except subprocess.TimeoutExpired:
                os.kill(child_of(client.pid), signal.SIGKILL)
                client.communicate()

    yield start
    close()


def test_the_type_of_a_job_decides_and_not_its_name(jobs, product, qrsh):
    session = qrsh("sleep", 600)
    [batch] = jobs.guests(1, options=("-N", "QLOGIN"))
    jobs.owner(4)

    result = product.preempt()

    assert done(result) == [("suspend", batch)]
    assert result["unrelieved"][0]["reason"] == f"job {session} is spared: it is interactive"
    jobs.wait_stopped(batch)


def test_login_session_is_not_load_unless_asked(jobs, product, qrsh):
    qrsh()
    [batch] = jobs.guests(1)
    jobs.owner(3)

    assert not product.preempt()["changed"]
    assert done(product.preempt(count_login_sessions=True)) == [("suspend", batch)]


def test_one_task_of_an_array_is_suspended_without_its_siblings(cluster, jobs, product):
    odd = ("-v", "ODD=\x01\x1b[31m</JB_env_list>", "-N", "a<b&{{7}}")
    [array] = jobs.guests(1, options=("-t", "1-4", *odd))
    jobs.owner()

    [action] = product.preempt()["actions"]

    assert (action["job"], action["name"]) == (f"{array}.4", "a<b&{{7}}")
    jobs.wait_stopped(f"{array}.4")
    assert "gridwarden=tasks 4 suspended since" in cluster.run("qstat", "-j", array)


def test_release_needs_no_policy_and_resumes_into_an_overload(jobs, product):
    [guest] = jobs.guests(4)
    jobs.owner()
    product.preempt()

    assert done(product.module("sge_preempt", state="released", check=True)) == [("resume", guest)]
    assert done(product.module("sge_preempt", state="released")) == [("resume", guest)]
    jobs.wait_stopped()
    assert not product.module("sge_preempt", state="released")["changed"]
    assert done(product.preempt()) == [("suspend", guest)]


def test_task_is_resumed_when_its_queue_leaves_the_policy(cluster, jobs, product):
    cluster.add_queue("other.q")
    [guest] = jobs.guests(4)
    jobs.owner()
    product.preempt()

    result = product.preempt(guest_queues=["other.q"])

    assert done(result) == [("resume", guest)]
    assert "outside the guest queues" in result["unrelieved"][0]["reason"]


def test_queue_suspension_is_left_alone(cluster, jobs, product):
    [guest] = jobs.guests(4)
    owner = jobs.owner()
    product.preempt()
    cluster.run("qmod", "-sq", "guest.q@node1")
    jobs.delete(owner)

    assert done(product.preempt()) == [("resume", guest)]

    time.sleep(1)
    assert (jobs.states()[guest], jobs.stopped()) == ("S", {guest})


def test_capacity_by_default_and_by_host_group(jobs, product):
    [host] = product.module("sge_snapshot", hosts=["node1"], include=["hosts"])["hosts"]
    capacity = min(host["processors"], 4)
    jobs.guests(1, options=("-t", "1-4"))
    jobs.owner()

    assert len(product.preempt(check=True, slots_per_host=None)["actions"]) == min(4, 5 - capacity)
    assert len(product.preempt(check=True, slots_per_host_overrides={"@allhosts": 3})["actions"]) == 2
    assert not product.preempt(check=True, slots_per_host_overrides={"node*": 1, "NODE1": 5})["changed"]


def test_run_is_recognised_whatever_the_callers_time_zone(jobs, product):
    [guest] = jobs.guests(4)
    owner = jobs.owner()
    product.environment["TZ"] = "JST-9"
    product.preempt()
    jobs.delete(owner)
    product.environment["TZ"] = "PST8PDT"

    assert done(product.preempt()) == [("resume", guest)]
