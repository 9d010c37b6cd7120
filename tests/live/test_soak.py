"""A seeded soak: work keeps arriving on a real cluster while one fault follows another.

SOAK_SECONDS sets its length. The default is one round of every fault; `make soak` runs for twenty minutes.
"""

import json
import os
import random
import signal
import statistics
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

from plugins.module_utils._core.preempt.guards import LAUNCH_SECONDS
from tests.conftest import require
from tests.lab.agents import Agents, install_jsv
from tests.lab.cluster import Cluster, why_unavailable
from tests.lab.jobs import Jobs
from tests.lab.product import COMMAND, Controller, Product, write_config
from tests.lab.sealed import wait_for
from tests.lab.shims import Shims

SECONDS = int(os.environ.get("SOAK_SECONDS", "1"))
SEED = int(os.environ.get("SOAK_SEED", "1"))
NODES = ("node1", "node2", "node3")
JOB = """#!/bin/sh
if [ "$PE" = mpi ]; then
    PATH=$PATH:/usr/bin mpirun --bind-to none --mca orte_tmpdir_base "$TMPDIR" /bin/sleep $1 || exit
else
    sleep $1
fi
touch {finished}/$JOB_ID.$SGE_TASK_ID
"""
# The machine's clock is not ours to set, so the controller's wall clock is shifted by the number in a file.
SHIFTED_CLOCK = """
import os, pathlib, time
real = time.time
time.time = lambda: real() + float(pathlib.Path(os.environ["CLOCK_SHIFT"]).read_text() or 0)
"""


class Soak:
    def __init__(self, cluster, shims):
        self.cluster, self.shims, self.jobs = cluster, shims, Jobs(cluster)
        self.chance, self.counts, self.working = random.Random(SEED), Counter(), True
        self.expected, self.by_people = set(), set()
        self.mpi_jobs, self.running_since, self.beside_outage = set(), {}, set()
        self.is_cut_off = False
        self.finished, self.disk, self.shift = (cluster.folder / name for name in ("finished", "disk", "shift"))
        self.output = cluster.folder / "output"
        self.disk.mkdir()
        for folder in (self.finished, self.output):
            folder.mkdir()
            folder.chmod(0o1777)
        self.shift.write_text("0")
        cluster.run("mount", "-t", "tmpfs", "-o", "size=4m,mode=755", "tmpfs", self.disk)
        cluster.set_global(max_unheard="0:0:10")
        cluster.set_global(execd_params="NOTIFY_SUSP=none,ENABLE_ADDGRP_KILL=true")
        install_jsv(cluster)
        self.agents = Agents(cluster)
        self.agents.start(*NODES)  # by when execd has the new settings too
        self.script = cluster.folder / "job.sh"
        self.script.write_text(JOB.format(finished=self.finished))
        self.script.chmod(0o755)
        policy = {"priority_queues": ["owner.q"], "slots_per_host": 4, "shield": True, "resume_delay": 1}
        order = {"job_order": "no_sort", "strict_fifo": True}
        dispatch = {"prime": order, "non_prime": order, "configure_scheduler": True}
        sections = {"preempt": policy, "dispatch": dispatch, "dispatch_interval": 1, "schedlog": {}}
        self.config = write_config(cluster.folder / "soak.yml", state_dir=self.disk, command_timeout=3, **sections)
        # For the controller and all that it starts, daylight-saving time begins 20 s from now.
        change = time.gmtime(time.time() + 20)
        zone = f"STD0DST,{change.tm_yday - 1}/{time.strftime('%H:%M:%S', change)},{(change.tm_yday + 100) % 365}"
        self.product = Product(cluster, CLOCK_SHIFT=str(self.shift), TZ=zone)
        self.start_controller()

    def start_controller(self):
        self.controller = Controller(self.product, self.config, (COMMAND[0], "-c", SHIFTED_CLOCK + COMMAND[-1]))

    def state_file(self, name):
        return Path(f"/proc/{self.cluster.sealed.init}/root{self.disk / name}")

    def in_ledger(self):
        with suppress(FileNotFoundError):
            entries = json.loads(self.state_file("ledger.json").read_text())["suspensions"]
            return {f"{entry['job']}.{entry['task']}".removesuffix(".0") for entry in entries}
        return set()

    # Users.

    def use_the_cluster(self):
        chance = random.Random(SEED + 1)
        while self.working:
            time.sleep(chance.uniform(0.1, 0.6))
            with suppress(RuntimeError):  # the qmaster is away
                states = self.jobs.states()
                self.note_mpi_tasks(states)
                undone = {task for task in self.by_people if "s" not in states.get(task, "s")}
                assert not undone, f"a person's suspension of {undone} was undone"
                chance.choices([self.submit, self.suspend, self.resume, self.delete], [12, 2, 3, 1])[0](chance, states)

    def note_mpi_tasks(self, states):
        tasks = [task for task, state in states.items() if "q" not in state and task.partition(".")[0] in self.mpi_jobs]
        self.running_since = {task: self.running_since.get(task, time.monotonic()) for task in tasks}
        self.beside_outage.update(tasks if self.is_cut_off else ())

    def submit(self, chance, states):
        if sum("q" in state for state in states.values()) > 6:
            return
        owner = chance.random() < 0.35
        tasks = chance.choice([0, 0, 0, 3])
        options = chance.choice([(), (), ("-pe", "smp", 2), ("-pe", "smp", 3), ("-notify",), ("-l", "h_rt=900")])
        options = ("-pe", "mpi", 2) if not owner and chance.random() < 0.1 else options
        self.counts.update(word for word in ("mpi", "-notify", "h_rt=900") if word in options)
        options += ("-t", f"1-{tasks}") if tasks else ()
        qsub = ("qsub", "-terse", "-b", "y", "-o", self.output, "-j", "y", "-q", "owner.q" if owner else "guest.q")
        seconds = chance.randint(1, 6) if owner else chance.randint(5, 20)
        reply = self.cluster.run(*qsub, *options, self.script, seconds, user="owner1" if owner else "guest1")
        job = reply.strip().partition(".")[0]
        self.mpi_jobs |= {job} if "mpi" in options else set()
        self.expected |= {f"{job}.{number}" for number in range(1, tasks + 1)} or {job}
        self.counts["owners" if owner else "guests"] += tasks or 1

    def suspend(self, chance, states):
        # A person who suspends mpirun during its launch kills it, with no help from gridwarden.
        launching = {task for task, since in self.running_since.items() if time.monotonic() - since < LAUNCH_SECONDS}
        task = chance.choice(
            [None, *(task for task, state in states.items() if state == "r" and task not in launching)]
        )
        if task and " - suspended" in self.cluster.run("qmod", "-sj", task):
            self.counts["suspended by people"] += 1
            if task in self.in_ledger():  # laid over an entry, and so not to be told from ours
                self.cluster.run("qmod", "-usj", task)
            else:
                self.by_people.add(task)

    def resume(self, chance, states):
        task = chance.choice([None, *(task for task, state in states.items() if state == "s")])
        if task and "unsuspended" in self.cluster.run("qmod", "-usj", task, check=False):
            self.by_people.discard(task)
            self.counts["resumed by people"] += 1

    def delete(self, chance, states):
        task = chance.choice([None, *(task for task, state in states.items() if state in ("r", "s"))])
        if task:
            self.expected.discard(task)
            self.cluster.run("qdel", task)
            self.by_people.discard(task)
            self.counts["deleted by people"] += 1

    # Faults.

    def kill_controller(self):
        for _kill in range(3):
            time.sleep(self.chance.uniform(0.3, 3))
            self.controller.stop(signal.SIGKILL)
            self.start_controller()

    def kill_agent(self):
        node = self.chance.choice(NODES)
        self.agents.stop(node, number=signal.SIGKILL)
        time.sleep(self.chance.uniform(0, 6))
        self.agents.start(node, reported=False)

    def restart_qmaster(self):
        self.cluster.stop_qmaster()
        time.sleep(3)
        self.cluster.start_qmaster()
        self.cluster.wait_for_nodes()

    def cut_off_node(self):
        node = self.chance.choice(self.cluster.nodes)
        self.is_cut_off = True
        self.cluster.set_link(node, "down")
        with suppress(TimeoutError):  # the qmaster does not always notice, which is the harder case
            wait_for(lambda: self.cluster.run("qselect", "-qs", "u", check=False), 40, every=0.5)
            self.counts["nodes seen unreachable"] += 1
        time.sleep(3)
        self.cluster.set_link(node, "up")
        self.cluster.wait_for_nodes()
        self.is_cut_off = False

    def hang_qstat(self):
        self.with_qstat("sleep 600")

    def cut_qstat_short(self):
        self.with_qstat('"$REAL" "$@" | head -c 900')

    def with_qstat(self, script):
        self.shims.replace("qstat", script)
        time.sleep(7)
        self.shims.restore()

    def fill_disk(self):
        self.cluster.run(
            "sh",
            "-c",
            f"timeout 8 sh -c 'while :; do cat /dev/zero >>{self.disk}/filler; sleep 0.1; done'",
            check=False,
        )
        self.cluster.run("rm", self.disk / "filler")

    def rotate_log(self):
        log = self.cluster.common / "schedule"
        wait_for(log.exists, 60)
        log.rename(log.with_suffix(".1"))

    def truncate_log(self):
        (self.cluster.common / "schedule").write_bytes(b"")

    def step_clock(self):
        for shift in ("3600", "-3600", "0"):
            self.shift.write_text(shift)
            time.sleep(3)

    def endure(self):
        """Kills come only in the first third, so that one process lives long enough to show a leak."""
        faults = [self.restart_qmaster, self.cut_off_node, self.hang_qstat, self.cut_qstat_short, self.fill_disk]
        faults += [self.rotate_log, self.truncate_log, self.step_clock, self.kill_agent]
        started, usage = time.monotonic(), []
        while not usage or time.monotonic() - started < SECONDS:
            kills = [self.kill_controller] if time.monotonic() - started < SECONDS / 3 else []
            usage = [] if kills else usage
            for fault in kills + self.chance.sample(faults, len(faults)):
                fault()
                self.counts[fault.__name__] += 1
                time.sleep(self.chance.uniform(3, 6))
                assert self.controller.is_running(), self.controller.log.read_text()
                usage.append(self.usage())
        return usage

    def was_lost_to_outage(self, task, log):
        """The qmaster can drop a task that it fails to deliver, and MPI may not survive the loss of a host."""
        messages = (self.cluster.folder / "spool/qmaster/messages").read_text()
        untouched = f"INFO suspend {task}:" not in log
        if task not in self.beside_outage:
            return untouched and f"failed delivering job {task if '.' in task else f'{task}.1'}\n" in messages
        return untouched or any("failed sending task" in path.read_text() for path in self.output.glob(f"*.o{task}"))

    def usage(self):
        """Megabytes, and open files between passes."""
        process = Path(f"/proc/{self.controller.pid}")
        files = min(time.sleep(0.03) or len(list((process / "fd").iterdir())) for _ in range(15))
        return int((process / "statm").read_text().split()[1]) * 4096 / 1e6, files


def what_became_of(soak, job):
    """The cell is removed after a failure, so its records go into the message."""
    logged = [line for line in soak.controller.log.read_text().splitlines() if job in line]
    printed = [path.read_text() for path in soak.output.glob(f"*.o{job}*")]
    return soak.cluster.run("qacct", "-j", job, check=False), logged, printed


@pytest.mark.xdist_group("soak")
def test_nothing_is_lost_left_suspended_or_undone():
    require(why_unavailable())
    with Cluster.start() as cluster, Shims(cluster) as shims, ThreadPoolExecutor() as pool:
        soak = Soak(cluster, shims)
        users = pool.submit(soak.use_the_cluster)
        try:
            usage = soak.endure()
        finally:
            soak.working = False
        users.result()

        def only_peoples_suspensions_are_left():
            states = soak.jobs.states()
            for task in soak.by_people & states.keys() if any("q" in state for state in states.values()) else ():
                assert "s" in states[task]
                cluster.run("qmod", "-usj", task)  # it holds slots that pending jobs need
                soak.by_people.discard(task)
                return False
            return states == dict.fromkeys(soak.by_people & states.keys(), "s")

        wait_for(only_peoples_suspensions_are_left, 300, every=0.5)
        status = soak.controller.wait_until(lambda now: now["healthy"] and not now["suspended"] and not now["shielded"])
        assert soak.jobs.stopped() <= soak.by_people
        assert "gridwarden_shield" not in cluster.run("qconf", "-srqsl", check=False)
        for task in soak.jobs.states():
            cluster.run("qmod", "-usj", task)
        wait_for(lambda: not soak.jobs.states(), 60)
        lost = soak.expected - {path.name.removesuffix(".undefined") for path in soak.finished.iterdir()}
        log = soak.controller.log.read_text()
        outages_took = {task for task in lost if soak.was_lost_to_outage(task, log)}
        lost, soak.counts["lost by Grid Engine to an outage"] = lost - outages_took, len(outages_took)
        assert not lost, [what_became_of(soak, task.partition(".")[0]) for task in lost]

        actions = Counter(line.split()[1] for line in log.splitlines() if line.startswith("INFO"))
        halves = [usage[: len(usage) // 2], usage[len(usage) // 2 :]]
        memory, files = ([statistics.median(sample[at] for sample in half) for half in halves] for at in (0, 1))
        print(f"\n{dict(soak.counts)}\n{dict(actions)}\nMB {memory}, open files {files}, {status['problems']}")
        assert "Traceback" not in log, log
        assert min(actions["suspend"], actions["resume"], soak.counts["suspended by people"]) > 0
        assert memory[1] < memory[0] + 2
        assert files[1] <= files[0] + 1
        assert soak.controller.stop() == 0
        soak.agents.stop()
