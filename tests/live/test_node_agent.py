"""The node agent, judged by the jobs' own processes."""

import os
import signal
import time

import pytest

from tests.lab.agents import Agents, Guest

SUSPENDED_SECONDS = float(os.environ.get("SUSPENDED_SECONDS", "1"))


@pytest.fixture
def agents(cluster):
    started = Agents(cluster)
    yield started
    started.stop()
    assert all("Traceback" not in log.read_text() for log in started.folder.glob("*.log"))


def qmod(cluster, switch, *guests):
    cluster.run("qmod", switch, *(guest.number for guest in guests))
    for guest in guests:
        guest.wait_stopped() if switch == "-sj" else guest.wait_running()


def test_mpi_and_pty_jobs_stop_whole_and_finish(cluster, agents):
    agents.start("node1", "node2")
    agents.wait_reported(0, "node3")
    mpi, pty, bystander = Guest.mpi(cluster), Guest.pty(cluster), Guest.pty(cluster)
    qmod(cluster, "-sj", mpi, pty)
    time.sleep(SUSPENDED_SECONDS)
    assert mpi.is_stopped() and pty.is_stopped() and bystander.is_running()
    qmod(cluster, "-usj", mpi, pty)
    assert mpi.finish()[-1] == "right"
    assert pty.finish() == ["finished"]
    agents.stop("node1", number=signal.SIGKILL)
    agents.wait_reported(0, "node1")
