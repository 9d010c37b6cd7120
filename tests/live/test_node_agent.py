"""The node agent, judged by the jobs' own processes."""

import os
import signal
import subprocess
import time

import pytest

from tests.lab.agents import Agents, Guest
from tests.lab.cluster import USERS
from tests.lab.sealed import child_of, wait_for

SUSPENDED_SECONDS = float(os.environ.get("SUSPENDED_SECONDS", "1"))
WAIT = 'touch "$1/ready.$$"; until [ -e "$1/finish" ]; do sleep 0.5; done'


@pytest.fixture
def agents(cluster):
    started = Agents(cluster)
    yield started
    started.stop()
    assert all("Traceback" not in log.read_text() for log in started.folder.glob("*.log"))


def suspend(cluster, *guests):
    cluster.run("qmod", "-sj", *(guest.number for guest in guests))
    for guest in guests:
        guest.wait_stopped()


def resume(cluster, *guests):
    cluster.run("qmod", "-usj", *(guest.number for guest in guests))
    for guest in guests:
        guest.wait_running()


def test_mpi_and_pty_jobs_stop_whole_and_finish(cluster, agents):
    agents.start("node1", "node2")
    agents.wait_reported(0, "node3")
    mpi, pty, bystander = Guest.mpi(cluster), Guest.pty(cluster), Guest.pty(cluster)
    suspend(cluster, mpi, pty)
    time.sleep(SUSPENDED_SECONDS)
    assert mpi.is_stopped() and pty.is_stopped() and bystander.is_running()
    resume(cluster, mpi, pty)
    assert mpi.finish()[-1] == "right"
    assert pty.finish() == ["finished"]
    agents.stop("node1", number=signal.SIGKILL)
    agents.wait_reported(0, "node1")


def test_what_escapes_the_signal_is_stopped_and_nothing_else(cluster, agents):
    cluster.set_global(execd_params="ENABLE_ADDGRP_KILL=false")
    agents.start("node1")  # the report shows that execd has the new configuration
    forking = 'setsid timeout 900 sh -c "until [ -e $1/finish ]; do sleep 0.3 & sleep 0.05; done" &'
    guest = Guest(cluster, f"{forking}\n{WAIT}", "-q", "guest.q@node1")
    shell = Guest(cluster, f"bash -mc 'sh -c \"$0\" - $1; echo $?' '{WAIT}' $1", "-q", "guest.q@node1", "-pty", "y")
    group = (cluster.folder / f"spool/execd/node1/active_jobs/{guest.number}.1/addgrpid").read_text().strip()

    def outsider(user):
        ids = (f"--reuid={USERS[user]}", f"--regid={USERS[user]}", f"--groups={group}")
        pid = cluster.run("sh", "-c", 'setpriv "$@" sleep 900 >/dev/null 2>&1 & echo $!', "-", *ids).strip()
        cluster.on_reset.append(lambda: cluster.run("kill", "-KILL", pid))
        return pid

    def state(pid):
        return cluster.run("ps", "-o", "state=", pid).strip()

    other_user = outsider("guest2")
    suspend(cluster, guest, shell)
    late = outsider("guest1")
    wait_for(lambda: state(late) == "T", what="a process that started late to stop")
    cluster.run("kill", "-CONT", *guest.processes(), user="guest1")
    guest.wait_stopped()
    assert state(other_user) != "T"

    cluster.run("qmod", "-sq", "guest.q@node1")
    cluster.run("qmod", "-usj", shell.number)
    time.sleep(1)
    assert shell.is_stopped()
    cluster.run("qmod", "-usq", "guest.q@node1")
    shell.wait_running()
    resume(cluster, guest)
    assert shell.finish() == ["0"]


def test_nothing_stays_stopped_when_the_agent_ends(cluster, agents):
    agents.start("node1", reported=False)
    pty = Guest.pty(cluster)
    suspend(cluster, pty)
    for number in (signal.SIGKILL, signal.SIGTERM):
        agents.stop("node1", number=number)
        pty.wait_running()
        agents.start("node1", reported=False)
        pty.wait_stopped()

    def kill_with_its_guard():
        os.kill(child_of(agents.pid("node1")), signal.SIGKILL)
        agents.stop("node1", number=signal.SIGKILL)
        cluster.run("qmod", "-usj", pty.number)
        assert pty.is_stopped()

    kill_with_its_guard()
    agents.start("node1", reported=False)
    pty.wait_running()
    suspend(cluster, pty)
    kill_with_its_guard()
    subprocess.run(agents.argv("node1", "--release"), check=True)
    assert pty.finish() == ["finished"]


def test_an_execd_restart_leaves_nothing_stopped(cluster, agents):
    agents.start("node1", "node2", reported=False)
    wide = Guest.inherit(cluster, "-masterq", "guest.q@node1")
    pty, later = Guest.pty(cluster, node="node2"), Guest.pty(cluster, node="node2")
    suspend(cluster, wide, pty)
    with cluster.execd_down("node2"):
        resume(cluster, wide, pty)  # node2 never hears of it
    wait_for(lambda: not cluster.run("qselect", "-qs", "u", check=False), 90, "node2 to report")
    wait_for(lambda: cluster.run("qmod", "-f", "-sj", later.number) and later.is_stopped(), every=0.5)
    assert wide.is_running() and pty.is_running()
    resume(cluster, later)
    agents.stop("node2")
    agents.start("node2", reported=False)
    time.sleep(1)
    assert wide.is_running()
    assert pty.finish() == ["finished"]


def test_the_administrators_notify_time_and_suspend_method_stand(cluster, agents):
    cluster.set_queue("guest.q", notify="0:10:0,[node2.lab=0:0:2]", suspend_method="NONE,[node3.lab=SIGWINCH]")
    agents.start("node1", "node2", "node3", reported=False)
    trapping = f"trap : USR1 USR2; {WAIT}"
    warned, overdue, own_method = (
        Guest(cluster, trapping, "-q", f"guest.q@{node}", "-notify", "-pty", "y")
        for node in ("node1", "node2", "node3")
    )
    cluster.run("qmod", "-sj", warned.number, overdue.number, own_method.number)
    overdue.wait_stopped()
    assert warned.is_running() and own_method.is_running()
    cluster.run("qdel", overdue.number)
    wait_for(lambda: "T" not in overdue.processes().values(), what="a deleted job to be let go")
    for guest in (warned, overdue, own_method):
        guest.finish()
