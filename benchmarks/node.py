"""The node agent and the JSV, on a real cell: how soon everything stops, and what they cost."""

import statistics
import sys
import time
from pathlib import Path

from tests.lab.agents import Agents, Guest, install_jsv
from tests.lab.cluster import Cluster
from tests.lab.sealed import child_of, wait_for

from .harness import Figure, timed

_IDLE_SECONDS, _SUSPENDED_SECONDS, _SUSPENSIONS, _SUBMISSIONS = 30, 60, 5, 30


def run():
    with Cluster.start(nodes=2) as cluster:
        agents = Agents(cluster)
        agents.start("node1", "node2")
        plain, guests = Guest.plain(cluster), {"Open MPI": Guest.mpi(cluster, slots=4), "-pty": Guest.pty(cluster)}
        yield from _idle(agents.pid("node1"))
        native = statistics.median(_stop_seconds(cluster, plain))
        for name, guest in guests.items():
            slowest = max(_stop_seconds(cluster, guest))
            what = f"From qmod until every process of the {name} job stops, slowest of {_SUSPENSIONS}"
            yield Figure(what, slowest, "s", "a plain job", native, "under 0.5 s", slowest < 0.5)
        yield _long_suspension(cluster, guests.values())
        cluster.reset()
        yield _jsv(cluster)


def _idle(agent):
    processes = [Path(f"/proc/{pid}") for pid in (agent, child_of(agent))]

    def busy_seconds():
        return sum(int((process / "schedstat").read_text().split()[0]) for process in processes) / 1e9

    def megabytes(process, field):
        return int((process / "smaps_rollup").read_text().partition(f"\n{field}:")[2].split()[0]) * 1024 / 1e6

    before = busy_seconds()
    time.sleep(_IDLE_SECONDS)
    share = 100 * (busy_seconds() - before) / _IDLE_SECONDS
    yield Figure("The idle agent's share of a core", share, "%", target="under 0.2%", met=share < 0.2)
    # The guard is a fork, and shares the rest of its memory with the agent.
    memory = megabytes(processes[0], "Rss") + megabytes(processes[1], "Private_Dirty")
    what = f"Memory of the agent and its guard, on Python {sys.version_info.major}.{sys.version_info.minor}"
    yield Figure(what, memory, "MB", target="under 25 MB", met=memory < 25)
    sockets = sum("socket" in str(link.readlink()) for process in processes for link in (process / "fd").iterdir())
    yield Figure("Sockets that the agent holds", sockets, "sockets", target="none", met=not sockets)


def _stop_seconds(cluster, guest):
    def suspend():
        cluster.run("qmod", "-sj", guest.number)
        wait_for(guest.is_stopped, every=0.002)

    for _ in range(_SUSPENSIONS):
        yield timed(suspend)
        cluster.run("qmod", "-usj", guest.number)
        guest.wait_running()
        time.sleep(0.5)


def _long_suspension(cluster, guests):
    numbers = [guest.number for guest in guests]
    cluster.run("qmod", "-sj", *numbers)
    time.sleep(_SUSPENDED_SECONDS)
    stayed = all(guest.is_stopped() for guest in guests)
    cluster.run("qmod", "-usj", *numbers)
    right = sum(guest.finish()[-1] in ("right", "finished") for guest in guests)
    what = f"Of those two jobs, how many finish correctly after {_SUSPENDED_SECONDS} s of suspension"
    return Figure(what, right, "jobs", target="both", met=stayed and right == len(numbers))


def _jsv(cluster):
    def submissions():
        qsub = ("qsub", "-h", "-b", "y", "-l", "h_rt=1:0:0", "true")
        return [timed(lambda: cluster.run(*qsub, user="guest1")) for _ in range(_SUBMISSIONS)]

    without, with_jsv = [], []
    for _ in range(3):
        cluster.set_global(jsv_url="none")
        without += submissions()
        install_jsv(cluster)
        with_jsv += submissions()
    ours, baseline = statistics.median(with_jsv), statistics.median(without)
    return Figure("qsub with the JSV", ours, "s", "with none", baseline, "adds under 0.03 s", ours - baseline < 0.03)
