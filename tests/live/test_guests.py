"""Every guest really stops, and none loses work. Judged by the jobs' own processes and output."""

import json
import time

import pytest

from tests.lab.agents import Agents, Guest, install_jsv
from tests.lab.product import Product, done
from tests.lab.sealed import wait_for

WAIT = 'touch "$1/ready.$$"; until [ -e "$1/finish" ]; do sleep 0.5; done; echo finished'
# As Nextflow's wrapper does, it takes either warning for the end of the job.
TRAPPING = f"trap 'echo warned; exit 140' USR1 USR2; {WAIT}"


def unrelieved(result):
    return {item["host"].partition(".")[0]: item["reason"] for item in result["unrelieved"]}


def set_execd_params(cluster, jobs, value, spooled):
    """Wait until node1 starts its jobs with the line `spooled`, which takes a load report."""

    def arrived():
        [probe] = jobs.guests(1, options=("-notify",))
        config = (cluster.folder / f"spool/execd/node1/active_jobs/{probe}.1/config").read_text()
        jobs.delete(probe)
        return spooled in config.split()

    cluster.set_global(execd_params=value)
    wait_for(arrived, 90, f"node1 to hear of {value}")


@pytest.fixture
def usual_execd_params(cluster, jobs):
    """The next test's jobs must not start under this one's setting."""
    before = cluster.show("-sconf")["execd_params"]
    yield
    cluster.reset()
    set_execd_params(cluster, jobs, before, "notify_susp_type=1")


class WithoutSpool(Product):
    """As on a qmaster host that cannot see execd's spool."""

    def argv(self, *argv):
        hide = f'mount -t tmpfs none {self.cluster.folder}/spool/execd && exec "$@"'
        return super().argv("unshare", "--mount", "sh", "-c", hide, "sh", *argv)


def journal(cluster, action):
    lines = map(json.loads, (cluster.common / "gridwarden/journal.jsonl").read_text().splitlines())
    return [line for line in lines if line["action"] == action]


def metric(cluster, name):
    [text] = (path.read_text() for path in cluster.common.glob("gridwarden/metrics.*.prom"))
    return next(float(line.split()[-1]) for line in text.splitlines() if line.startswith(f"gridwarden_{name}{{"))


@pytest.mark.usefixtures("usual_execd_params")
def test_notify_guests_are_suspended_only_if_they_started_with_no_signal(cluster, jobs, product):
    earlier = Guest.plain(cluster, "-notify")
    set_execd_params(cluster, jobs, "NOTIFY_SUSP=none", "notify_susp_type=2")
    safe = [Guest.plain(cluster, "-notify"), Guest(cluster, TRAPPING, "-q", "guest.q@node1", "-notify")]
    owner = jobs.owner(4)

    # With no spool to read and no history, nothing is known. The pass records that it has seen the setting.
    blind, record = WithoutSpool(cluster), cluster.common / "gridwarden/history.json"
    assert done(blind.preempt()) == []
    seen = json.loads(record.read_text())
    assert set(seen["silent_since"]) == set(cluster.nodes)
    assert done(blind.preempt(check=True)) == []
    record.write_text(json.dumps({**seen, "silent_since": dict.fromkeys(cluster.nodes, int(time.time()) - 3600)}))
    assert len(done(blind.preempt(check=True))) == 3
    record.unlink()

    result = product.preempt()

    assert done(result) == sorted(("suspend", guest.number) for guest in safe)
    assert f"job {earlier.number} is spared" in unrelieved(result)["node1"]
    assert "NOTIFY_SUSP=none" in unrelieved(result)["node1"]
    for guest in safe:
        guest.wait_stopped()
    jobs.delete(owner)
    product.preempt()
    assert [guest.finish() for guest in (earlier, *safe)] == [["finished"]] * 3


def test_a_warned_guest_is_not_called_stopped_and_a_notify_time_of_0_is_safe(cluster, jobs, product):
    ignoring = Guest(cluster, f"trap '' USR1; {WAIT}", "-q", "guest.q@node1", "-notify")
    cluster.set_queue("guest.q", notify="0:0:0")
    unwarned = Guest.plain(cluster, "-notify", node="node2")
    jobs.owner(4), jobs.owner(4, node="node2")

    assert done(product.preempt()) == [("suspend", unwarned.number)]
    unwarned.wait_stopped()
    result = product.preempt(suspend_notify_jobs=True)

    assert done(result) == [("suspend", ignoring.number)]
    assert "runs on for 60 s, which NOTIFY_SUSP=none" in unrelieved(result)["node1"]
    assert ignoring.is_running()
    assert not [line for line in journal(cluster, "suspend") if line.get("shared_host") == "node1.lab"]


def test_mpi_and_pty_guests_are_taken_where_agents_run_and_reported_where_none_does(cluster, jobs, product, controller):
    agents = Agents(cluster)
    mpi, pty = Guest.mpi(cluster), Guest.pty(cluster, node="node3")
    owners = [jobs.owner(4, node=node) for node in ("node1", "node2", "node3")]

    share = product.module("sge_preflight_info", preempt={"priority_queues": ["owner.q"]})["suspendable"]
    assert [(rest["code"], rest["slots"]) for rest in share["remainders"]] == [("multi_host", 2), ("pty", 1)]
    spared, forced = product.preempt(check=True), product.preempt(check=True, suspend_multi_host_jobs=True)
    assert ("suspend", mpi.number) in set(done(forced)) - set(done(spared))
    assert set(unrelieved(spared)) == set(unrelieved(forced)) == {"node1", "node2", "node3"}
    assert "only if each has the node agent" in unrelieved(spared)["node2"]
    assert "qrsh -inherit tasks of it run on" in unrelieved(forced)["node2"]
    assert "a -pty job runs on" in unrelieved(forced)["node3"]

    jobs.delete(*owners)
    agents.start("node1", "node2", "node3")
    report = product.module("sge_preflight_info", preempt={"priority_queues": ["owner.q"]})
    assert (report["suspendable"]["share"], report["findings"]) == (1, [])
    running = controller()
    owners = [jobs.owner(4, node=node) for node in ("node2", "node3")]
    mpi.wait_stopped()
    pty.wait_stopped()
    running.wait_until(lambda status: (status["suspended_tasks"], status["overload_slots"]) == (2, 0))
    jobs.delete(*owners)
    assert "right" in mpi.finish()
    assert pty.finish() == ["finished"]


def test_mpi_guest_that_launches_beside_an_owner_finishes(cluster, jobs, controller):
    Agents(cluster).start("node1", "node2")
    controller()
    # The other host answers late, so mpirun is still waiting for it when the controller first sees the overload.
    late = cluster.folder / "late-orted"
    late.write_text('#!/bin/sh\nsleep 1.2\nexec /usr/bin/orted "$@"\n')
    late.chmod(0o755)
    owner = jobs.owner(4)
    mpi = Guest.mpi(cluster, "-v", f"OMPI_MCA_orte_launch_agent={late}", ready=0)

    mpi.wait_stopped()
    jobs.delete(owner)

    wait_for(lambda: len(list(mpi.folder.glob("ready.*"))) == 2 or not mpi.processes(), 60)
    assert "right" in mpi.finish()


def test_a_guest_that_runs_on_is_found_out_and_another_is_taken(cluster, jobs, product, config, controller):
    blind = WithoutSpool(cluster)
    busy, tight = Guest.pty(cluster, busy=True), Guest.inherit(cluster, nodes=("node2",), slots=1)
    jobs.owner(3), jobs.owner(4, node="node2")
    running = controller(using=blind)
    [plain] = jobs.guests(1)  # it is the newest, so it goes first
    wait_for(lambda: jobs.stopped() == {plain})
    jobs.delete(plain)
    late = jobs.owner(1)

    running.wait_until(lambda status: status["overload_slots"] == 2, 120)

    assert busy.is_running()
    assert not tight.is_stopped()
    assert {line["job"] for line in journal(cluster, "unrelieved")} == {busy.number, tight.number}
    assert metric(cluster, "running_on_tasks") == 2
    [found] = blind.json("explain", busy.number, "--config", config())["findings"]
    assert (found["runs_on"], "not known to have stopped" in found["summary"]) == ("uses_cpu", True)
    shown = " ".join(blind.command("top", "--config", config()).stdout.split())
    assert "2 overloaded by 2 slots" in shown
    assert "not known to have stopped" in shown

    jobs.delete(late)
    [plain] = jobs.guests(1)
    wait_for(lambda: jobs.stopped() == {plain} and jobs.states()[busy.number] == "r")


@pytest.mark.usefixtures("usual_execd_params")
def test_without_addgrp_kill_no_guest_is_known_to_stop(cluster, jobs, product):
    set_execd_params(cluster, jobs, "ENABLE_ADDGRP_KILL=false,NOTIFY_SUSP=none", "notify_susp_type=2")
    guest = Guest(cluster, f"timeout 900 sh -c '{WAIT}' sh \"$1\"; true", "-q", "guest.q@node1")
    owner = jobs.owner(4)

    result = product.preempt()

    wait_for(lambda: "T" in guest.processes().values())
    assert not guest.is_stopped()
    assert "ENABLE_ADDGRP_KILL=false" in unrelieved(result)["node1"]
    jobs.delete(owner)
    assert done(product.preempt()) == [("resume", guest.number)]
    assert guest.finish() == ["finished"]


H_RT = 30
# Counts only the time for which it really runs: a suspension lengthens one step, and no step counts for more than 1 s.
WORK = f"""exec /usr/bin/python3 -IS -c '
import sys, time
open(sys.argv[1] + "/ready.0", "w").close()
left, last = {0.8 * H_RT}, time.time()
while left > 0:
    time.sleep(0.1)
    left, last = left - min(time.time() - last, 1), time.time()
print("finished")' "$1"
"""


def test_guests_with_an_h_rt_all_finish_with_extra_time_and_without(cluster, jobs, controller):
    cluster.set_global(reporting_params="accounting=true reporting=false flush_time=0:0:1 accounting_flush_time=0:0:0")
    running = controller()
    jobs.owner(1)

    def four_guests(node):
        return [Guest(cluster, WORK, "-q", f"guest.q@{node}", "-l", f"h_rt={H_RT}") for _guest in range(4)]

    unprepared = four_guests("node1")
    install_jsv(cluster)
    prepared = four_guests("node2")
    jobs.owner(1, node="node2")  # only now, or the last guest could be suspended before it says that it is ready
    prepared[-1].wait_stopped()
    running.stop()  # no pass would come in time, so it resumes them
    prepared[-1].wait_running()
    controller()

    numbers = {guest.number for guest in (*unprepared, *prepared)}
    wait_for(lambda: not numbers & jobs.states().keys(), 4 * H_RT, "the guests to end")

    assert [guest.finish() for guest in (*unprepared, *prepared)] == [["finished"]] * 8
    for number in numbers:
        record = wait_for(lambda number=number: cluster.run("qacct", "-j", number, check=False))
        assert [line.split()[1] for line in record.splitlines() if line.startswith("failed")] == ["0"]
    suspended = {line["job"] for line in journal(cluster, "suspend")}
    assert suspended <= {guest.number for guest in prepared}
    assert "the controller is stopping" in journal(cluster, "resume")[0]["reason"]


def test_a_run_keeps_the_limit_that_its_queue_had_at_its_start(cluster, jobs, product):
    cluster.set_queue("guest.q", h_rt="1:0:0")
    [limited] = jobs.guests(2)
    product.preempt()
    cluster.set_queue("guest.q", h_rt="INFINITY")
    product.preempt()
    time.sleep(1)  # starts are whole seconds
    [unlimited] = jobs.guests(2)
    jobs.owner(4)

    result = product.preempt()

    assert done(result) == [("suspend", unlimited)]
    assert f"job {limited} is spared" in unrelieved(result)["node1"]


def test_no_easy_escape(cluster, jobs, product, config, controller):
    install_jsv(cluster)
    altered = [*jobs.guests(1, 1, options=("-l", "h_rt=3600")), *jobs.guests(1)]
    jobs.owner(4)
    running = controller()
    jobs.wait_stopped(*altered)

    cluster.run("qalter", "-l", "h_rt=1", altered[0], user="guest1")
    cluster.run("qalter", "-dc", "gridwarden_extra_time", altered[1], user="guest1")
    cluster.run("qalter", "-notify", altered[2], user="guest1")
    cluster.set_queue("guest.q", h_rt="0:0:1")
    assert done(WithoutSpool(cluster).preempt()) == []
    cluster.set_queue("guest.q", h_rt="INFINITY")

    def resume_and_look():
        cluster.run("qmod", "-usj", altered[2], user="guest1", check=False)
        status = running.status()
        return any("guest1 not to run qmod -usj" in problem for problem in status["problems"]) and status

    assert wait_for(resume_and_look, 90, "the alarm", every=0.2)["overload_slots"] == 1
    product.command("status", "--config", config(), status=1)
    jobs.wait_stopped(*altered)


def test_dispatch_orders_jobs_by_the_time_that_they_asked_for(cluster, jobs, product):
    jobs.guests(4)
    without_extra = jobs.submit("guest.q@node1", "-l", "h_rt=1500")
    install_jsv(cluster)
    short, long, forged = (jobs.submit("guest.q@node1", "-l", f"h_rt={seconds}") for seconds in (1000, 2000, 3000))
    cluster.run("qalter", "-ac", "gridwarden_extra_time=h_rt:1+5999", forged, user="guest1")
    period = {"job_order": "short_walltime_first"}

    orders = [
        product.module("sge_dispatch", prime=period, non_prime=period, configure_scheduler=True) for _ in range(2)
    ]
    product.module("sge_dispatch", state="released")

    assert [result["order"] for result in orders] == [[short, without_extra, long, forged]] * 2


def test_a_resume_that_a_dead_execd_missed_is_repeated(cluster, jobs, product, controller):
    guest = Guest.plain(cluster, "-pe", "smp", 4)
    jobs.owner()
    product.preempt()
    guest.wait_stopped()

    with cluster.execd_down("node1"):
        result = product.preempt(state="released")

    assert done(result) == [("resume", guest.number)]
    assert f"Job {guest.number} may still be stopped" in " ".join(result["warnings"])
    assert guest.is_stopped()
    controller()  # it stays released, and mends this all the same
    wait_for(guest.is_running, 120, "the repeated resume")
    assert guest.finish() == ["finished"]
