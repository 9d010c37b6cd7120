"""Three real hosts: when the guest's process stops and runs again, against the owner's own clock."""

import random
import statistics
import time
from contextlib import contextmanager
from pathlib import Path

from tests.lab.cluster import Cluster
from tests.lab.jobs import Jobs
from tests.lab.product import Controller, Product, build_archive, write_config
from tests.lab.sealed import wait_for

from .harness import Figure

TRIALS = 20
IDLE_SECONDS = 30
POLICY = {"priority_queues": ["owner.q"], "slots_per_host": 4}


def run():
    with Cluster.start() as cluster:
        Jobs(cluster).guests(1, options=("-t", "1-4"))
        cluster.set_queue("owner.q", subordinate_list="slots=4(guest.q:0:sr)")
        native_stops, native_resumes = trials(cluster)
        cluster.set_queue("owner.q", subordinate_list="NONE")
        with controlled(cluster) as controller:
            yield from idle_cost(controller)
            stops, resumes = trials(cluster)
        yield from compared("Guest stopped after owner's start, MONITOR=1", stops, native_stops, 0)
        yield from compared("Guest resumed after owner's end, MONITOR=1", resumes, native_resumes, 2)
        cluster.use_default_scheduler()
        with controlled(cluster):
            stops, resumes = trials(cluster)
        yield from compared("Guest stopped after owner's start, default scheduler", stops, native_stops, 1)
        yield from compared("Guest resumed after owner's end, default scheduler", resumes, native_resumes, 2)


@contextmanager
def controlled(cluster):
    config = write_config(cluster.folder / "config.yml", sge_root=cluster.root, preempt=POLICY, schedlog={})
    controller = Controller(Product(cluster), config, build_archive(cluster.folder))
    try:
        controller.wait_healthy()
        yield controller
    finally:
        controller.stop()


def compared(what, delays, native, limit):
    in_time, natively = (sum(delay < limit for delay in each) for each in (delays, native))
    medians = (1000 * statistics.median(each) for each in (delays, native))
    yield Figure(f"{what}: median", next(medians), "ms", "native", next(medians))
    yield Figure(f"{what}: under {limit} s", in_time, f"of {TRIALS}", "native", natively, "19 of 20", in_time >= 19)


def trials(cluster):
    """The owner's script notes the time as its first and its last step."""
    chance, clock, script = random.Random(1), cluster.folder / "clock", cluster.folder / "owner.sh"
    script.write_text(f"#!/bin/bash\necho $EPOCHREALTIME >{clock}\nsleep $1\necho $EPOCHREALTIME >>{clock}\n")
    script.chmod(0o755)
    guests = [cluster.sealed.proc / pid / "stat" for pid in cluster.run("pgrep", "-f", "^/bin/sleep 3600").split()]

    def moment_when(stopped):
        wait_for(lambda: any(") T " in stat.read_text() for stat in guests) == stopped, every=0.001)
        return time.time()

    stops, resumes = [], []
    for _trial in range(TRIALS):
        time.sleep(chance.uniform(1, 2))  # out of step with the scheduler's and the controller's seconds
        qsub = ("qsub", "-q", "owner.q@node1", "-b", "y", "-shell", "n", "-o", "/dev/null", "-j", "y")
        cluster.run(*qsub, script, round(chance.uniform(2.5, 3.5), 2))
        if "MONITOR" not in cluster.run("qconf", "-ssconf"):
            cluster.run("qconf", "-tsm")  # in place of a wait of up to 15 s
        stopped, resumed = moment_when(True), moment_when(False)
        started, ended = map(float, clock.read_text().split())
        stops.append(stopped - started)
        resumes.append(resumed - ended)
    return stops, resumes


def idle_cost(controller):
    def family():
        children = Path(f"/proc/{controller.pid}/task/{controller.pid}/children").read_text().split()
        return [Path(f"/proc/{pid}") for pid in (controller.pid, *children)]

    def processor_seconds():
        return (
            sum(sum(map(int, (each / "stat").read_text().rpartition(")")[2].split()[11:15])) for each in family()) / 100
        )

    time.sleep(3)
    before = processor_seconds()
    time.sleep(IDLE_SECONDS)
    share = 100 * (processor_seconds() - before) / IDLE_SECONDS
    memory = sum(int((each / "statm").read_text().split()[1]) for each in family()) * 4096 / 1e6
    yield Figure("Idle controller, with its child commands: processor", share, "%", target="under 2", met=share < 2)
    yield Figure("Idle controller, with qevent: memory", memory, "MB", target="under 60", met=memory < 60)
