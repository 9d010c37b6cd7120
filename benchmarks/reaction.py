"""Three real hosts: when a guest's process stops and runs again, beside one that native subordination suspends."""

import random
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from statistics import median, quantiles

from tests.lab.cluster import Cluster
from tests.lab.jobs import Jobs
from tests.lab.product import Controller, Product, build_archive, write_config
from tests.lab.sealed import wait_for

from .harness import at_most, peak_megabytes

PARTS = ("idle", "monitored", "default")
TRIALS = 10
IDLE_SECONDS = 10
POLICY = {"priority_queues": ["owner.q"], "guest_queues": ["guest.q"], "slots_per_host": 4}


def run(parts=PARTS):
    with Cluster.start() as cluster:
        # One owner displaces both guests, so that the second in which execd reports its end is the same for both.
        jobs = Jobs(cluster)
        cluster.add_queue("native.q")
        cluster.set_queue("owner.q", subordinate_list="slots=1(native.q:0:sr)")
        jobs.wait_running(jobs.submit("guest.q@node1", slots=4), jobs.submit("native.q@node1", seconds=3601))
        stamping = f"while read -r line; do echo $EPOCHREALTIME $line; done >{cluster.folder}/events"
        cluster.run("bash", "-c", f"cd /proc; (qevent -ts | {stamping}) &>/dev/null &")  # it ends with the cell
        with controlled(cluster) as controller:
            if "idle" in parts:
                yield from idle_cost(cluster, controller)
            if "monitored" in parts:
                stops, starts, _reports, *resumes = trials(cluster)
                what = "Dispatch to the guest's stop, MONITOR=1: median"
                yield at_most(1, what, median(stops), "to the owner's start", median(starts), "ms")
                yield resuming("MONITOR=1", *resumes)
            if "default" in parts:
                cluster.use_default_scheduler()
                stops, _starts, reports, *resumes = trials(cluster)
                what = "Dispatch to the guest's stop, default scheduler: 90th percentile"
                yield at_most(1.25, what, late(stops), "to a bare qevent's report", late(reports), "ms")
                yield resuming("default scheduler", *resumes)


def resuming(setting, ours, native):
    what = f"Owner's end to the guest's resume, {setting}: median"
    return at_most(1.25, what, median(ours), "native", median(native), "ms")


def late(delays):
    return quantiles(delays, n=10, method="inclusive")[-1]


@contextmanager
def controlled(cluster):
    config = write_config(cluster.folder / "config.yml", sge_root=cluster.root, preempt=POLICY, schedlog={})
    controller = Controller(Product(cluster), config, build_archive(cluster.folder))
    try:
        controller.wait_healthy()
        yield controller
    finally:
        controller.stop()


def trials(cluster):
    """Milliseconds. Native subordination's stop marks the dispatch, and the owner notes its start and end."""
    chance, clock, script = random.Random(1), cluster.folder / "clock", cluster.folder / "owner.sh"
    script.write_text(f"#!/bin/bash\necho $EPOCHREALTIME >{clock}\nsleep $1\necho $EPOCHREALTIME >>{clock}\n")
    script.chmod(0o755)

    def stop_and_resume(seconds):
        pid = wait_for(lambda: cluster.run("pgrep", "-f", f"^/bin/sleep {seconds}", check=False).strip())
        stat, moments = cluster.sealed.proc / pid / "stat", []
        for stopped in (True, False):
            wait_for(lambda stopped=stopped: (") T " in stat.read_text()) == stopped, every=0.001)
            moments.append(time.time())
        return moments

    rows = []
    with ThreadPoolExecutor(2) as pool:
        for trial in range(TRIALS):
            ours, native = pool.submit(stop_and_resume, 3600), pool.submit(stop_and_resume, 3601)
            time.sleep(chance.uniform(0.5, 1.5))  # out of step with the scheduler's and the controller's seconds
            qsub = ("qsub", "-terse", "-q", "owner.q@node1", "-b", "y", "-shell", "n", "-o", "/dev/null", "-j", "y")
            owner = cluster.run(*qsub, script, 1.5 + trial / TRIALS).strip()
            if "MONITOR" not in cluster.run("qconf", "-ssconf"):
                cluster.run("qconf", "-tsm")  # in place of a wait of up to 15 s
            (stopped, resumed), (dispatched, natively) = ours.result(), native.result()
            started, ended = map(float, clock.read_text().split())
            events = (cluster.folder / "events").read_text().splitlines()
            reported = next(float(line.split()[0]) for line in events if f"JOB_START ({owner}." in line)
            after_dispatch = [moment - dispatched for moment in (stopped, started, reported)]
            rows.append((*after_dispatch, resumed - ended, natively - ended))
    return [[1000 * seconds for seconds in column] for column in zip(*rows, strict=True)]


def idle_cost(cluster, controller):
    def family():
        children = Path(f"/proc/{controller.pid}/task/{controller.pid}/children").read_text().split()
        return [Path(f"/proc/{pid}") for pid in (controller.pid, *children)]

    def ticks():
        return sum(sum(map(int, (each / "stat").read_text().rpartition(")")[2].split()[11:15])) for each in family())

    before = ticks()
    time.sleep(IDLE_SECONDS)
    ours = 10 * (ticks() - before) / IDLE_SECONDS
    timing = "TIMEFORMAT='%U %S'; exec 2>&1; time for i in {1..100}; do qstat -u '*' >/dev/null; done"
    qstat = 10 * sum(map(float, cluster.run("bash", "-c", timing).split()))
    yield at_most(3, "Idle controller and its commands: processor time a second", ours, "one qstat", qstat, "ms")
    memory = sum(int((each / "statm").read_text().split()[1]) for each in family()) * 4096 / 1e6
    python = peak_megabytes(sys.executable, "-c", "import lxml.etree, yaml")
    yield at_most(3, "Idle controller, with qevent: memory", memory, "Python with lxml and yaml", python, "MB")
