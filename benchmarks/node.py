"""The node agent and the JSV, on a real cell: how soon everything stops, and what they cost."""

import statistics
import sys
import time
from pathlib import Path

from tests.lab.agents import Agents, Guest, install_jsv
from tests.lab.cluster import Cluster
from tests.lab.sealed import child_of, wait_for

from .harness import Figure, at_most, peak_megabytes, timed

_IDLE_SECONDS, _SUSPENDED_SECONDS, _SUSPENSIONS, _SUBMISSIONS = 30, 60, 5, 30
_ACCEPTING_JSV = """#!/bin/sh
while read -r word _; do
    case $word in START) echo STARTED ;; BEGIN) echo RESULT STATE ACCEPT ;; QUIT) exit ;; esac
done
"""


def run():
    with Cluster.start(nodes=2) as cluster:
        agents = Agents(cluster)
        agents.start("node1", "node2")
        plain, guests = Guest.plain(cluster), {"Open MPI": Guest.mpi(cluster, slots=4), "-pty": Guest.pty(cluster)}
        yield from _idle(cluster, agents.pid("node1"))
        native = statistics.median(_stop_seconds(cluster, plain))
        for name, guest in guests.items():
            slowest = max(_stop_seconds(cluster, guest))
            what = f"From qmod until every process of the {name} job stops, slowest of {_SUSPENSIONS}"
            yield at_most(10, what, slowest, "a plain job", native)
        yield _long_suspension(cluster, guests.values())
        cluster.reset()
        yield from _jsv(cluster)


def _idle(cluster, agent):
    processes = [Path(f"/proc/{pid}") for pid in (agent, child_of(agent))]
    execd = cluster.sealed.proc / (cluster.folder / "spool/execd/node1/execd.pid").read_text().strip()

    def busy_seconds(*family):
        threads = (thread for process in family for thread in (process / "task").iterdir())
        return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads) / 1e9

    def megabytes(process, field):
        return int((process / "smaps_rollup").read_text().partition(f"\n{field}:")[2].split()[0]) * 1024 / 1e6

    before = busy_seconds(*processes), busy_seconds(execd)
    time.sleep(_IDLE_SECONDS)
    after = busy_seconds(*processes), busy_seconds(execd)
    ours, theirs = (100 * (end - start) / _IDLE_SECONDS for start, end in zip(before, after, strict=True))
    yield at_most(1, "The idle agent's share of a core", ours, "sge_execd", theirs, "%")
    # The guard is a fork, and shares the rest of its memory with the agent.
    memory = megabytes(processes[0], "Rss") + megabytes(processes[1], "Private_Dirty")
    what = f"Memory of the agent and its guard, on Python {sys.version_info.major}.{sys.version_info.minor}"
    yield at_most(2, what, memory, "bare Python", peak_megabytes(sys.executable, "-c", "pass"), "MB")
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

    accepting = cluster.folder / "accepting-jsv"
    accepting.write_text(_ACCEPTING_JSV)
    accepting.chmod(0o755)
    without, with_other, with_ours = [], [], []
    for _ in range(3):
        cluster.set_global(jsv_url="none")
        without += submissions()
        cluster.set_global(jsv_url=f"script:{accepting}")
        with_other += submissions()
        install_jsv(cluster)
        with_ours += submissions()
    ours, other, none = map(statistics.median, (with_ours, with_other, without))
    yield at_most(1.5, "qsub with the JSV", ours, "with a JSV that only accepts", other)
    yield Figure("The same", ours, "s", "with no JSV", none)
