"""Run node agents and the JSV in a lab cluster, and submit the jobs that Grid Engine alone cannot stop.

`Cluster.reset()` undoes all of it.
"""

import os
import re
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from plugins.module_utils._core.deploy.settings import EVERY_QALTER_SWITCH

from .installation import BINARIES
from .product import PROJECT, build_archive
from .sealed import child_of, wait_for

SENSOR = PROJECT / "roles/gridwarden_node/files/gridwarden-load-sensor"
JSV = PROJECT / "plugins/plugin_utils/_jsv.py"
_MPI_PROGRAM = """
import os, sys, time
from mpi4py import MPI
world, rounds, total = MPI.COMM_WORLD, 0, 0
open(f"{sys.argv[1]}/ready.{world.rank}", "w").close()
while not world.bcast(rounds and os.path.exists(f"{sys.argv[1]}/finish")):
    rounds += 1
    total += world.allreduce(rounds * (world.rank + 1))
    time.sleep(0.2)
if world.rank == 0:
    print("right" if rounds and total == sum(range(rounds + 1)) * sum(range(world.size + 1)) else "wrong")
"""


def _script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def _new_folder(cluster, mode=0o755):
    folder = Path(tempfile.mkdtemp(dir=cluster.folder))
    folder.chmod(mode)
    return folder


def install_jsv(cluster, *arguments):
    """Make it the cell's server JSV, as in `install_jsv(cluster, "--allowance", "0.5")`. Returns its launcher."""
    command = [sys.executable, "-IS", JSV, "--bin-dir", BINARIES, "--priority-queue", "owner.q", *arguments]
    launcher = _script(_new_folder(cluster) / "jsv", f"exec {shlex.join(map(str, command))}")
    cluster.set_global(jsv_url=f"script:{launcher}", jsv_allowed_mod=EVERY_QALTER_SWITCH)
    return launcher


class Agents:
    """Gives every node the load sensor. Nodes are named as `node1`."""

    def __init__(self, cluster, python=sys.executable):
        self.cluster, self.folder = cluster, _new_folder(cluster)
        self._command = (python, "-I", build_archive(self.folder)[1], "node")
        self._running = {}
        cluster.on_reset.append(self._remove)
        complexes = cluster.run("qconf", "-sc")
        if "gridwarden_agent" not in complexes:
            cluster.load("-Mc", f"{complexes}gridwarden_agent gridwarden_agent INT == YES NO 0 0\n")
        sensor = _script(self.folder / "sensor", f'exec {SENSOR} "{self.folder}/$(basename "$PWD")"')
        cluster.set_global(load_sensor=sensor)

    def argv(self, node, *arguments):
        place = ("--spool", self.cluster.folder / "spool/execd" / node, "--run-dir", self.folder / node)
        return self.cluster.command(*self._command, *place, *arguments)

    def start(self, *nodes, reported=True):
        """With `reported`, wait until the qmaster shows gridwarden_agent=1, which takes a few load reports."""
        for node in nodes:
            with (self.folder / f"{node}.log").open("a") as log:
                outer = subprocess.Popen(self.argv(node), env=self.cluster.environment, stdout=log, stderr=log)
            self._running[node] = outer, child_of(outer.pid)
        wait_for(lambda: all(self._is_alive(node) for node in nodes), 60, "the agents to start")
        if reported:
            self.wait_reported(1, *nodes)

    def stop(self, *nodes, number=signal.SIGTERM):
        """Every agent, if none is named."""
        for node in nodes or list(self._running):
            outer, pid = self._running.pop(node)
            if outer.poll() is None:
                os.kill(pid, number)
            outer.wait(60)

    def pid(self, node):
        """As this process sees it."""
        return self._running[node][1]

    def log(self, node):
        return (self.folder / f"{node}.log").read_text()

    def _remove(self):
        """The qmaster keeps a complex for as long as a host's load reports have it."""

        def removed():
            complexes = self.cluster.run("qconf", "-sc")
            with suppress(RuntimeError):
                self.cluster.load("-Mc", re.sub(r"gridwarden_agent .*\n", "", complexes))
            return "gridwarden_agent" not in self.cluster.run("qconf", "-sc")

        self.stop()
        for seconds in (15, 90):
            self.cluster.set_global(load_sensor="none", load_report_time="0:0:1")
            with suppress(TimeoutError):
                wait_for(removed, seconds, every=0.5)
                return
            # An execd withdraws only what it has reported itself, so one that was restarted needs the sensor again.
            self.cluster.set_global(load_sensor=self.folder / "sensor")
            time.sleep(10)
        raise TimeoutError("a host still has the load value gridwarden_agent")

    def _is_alive(self, node):
        """A killed agent's file may still be there."""
        with suppress(FileNotFoundError):
            return (self.cluster.sealed.proc / (self.folder / node / "alive").read_text().split()[0]).exists()
        return False

    def wait_reported(self, value, *nodes):
        def reported(node):
            return re.search(rf"gridwarden_agent={value}\b", self.cluster.run("qconf", "-se", node))

        wait_for(lambda: all(map(reported, nodes)), 90, f"gridwarden_agent={value} on {nodes}", every=0.3)


class Guest:
    """A job that runs until `finish()`. Its script finds its own folder in $1."""

    def __init__(self, cluster, script, *options, ready=1, user="guest1"):
        """Returns when the job has made `ready` files named `ready.*` in its folder."""
        self.cluster, self.folder = cluster, _new_folder(cluster, 0o777)
        cluster.on_reset.append(self._let_end)
        path, output = _script(self.folder / "job", script), self.folder / "output"
        qsub = ("qsub", "-terse", "-b", "y", "-shell", "n", "-j", "y", "-o", output, *options, path, self.folder)
        self.number = cluster.run(*qsub, user=user).split()[0].partition(".")[0]
        cluster.run("qconf", "-tsm")
        wait_for(lambda: len(list(self.folder.glob("ready.*"))) >= ready, 120, f"job {self.number} to start")
        wait_for(lambda: self.number in cluster.run("qstat", "-u", user, "-s", "r").split(), what="state r")

    @classmethod
    def mpi(cls, cluster, *options, nodes=("node1", "node2"), slots=2, ready=None):
        """Open MPI's ranks, spread over `nodes`. It prints `right` if its sums are."""
        settings = "--mca btl tcp,self --mca pml ob1 --mca mpi_yield_when_idle 1 --bind-to none"
        mpirun = f"PATH={BINARIES}:/usr/bin mpirun"  # Debian's takes the first qrsh on PATH
        script = f'{mpirun} {settings} --mca orte_tmpdir_base "$1" /usr/bin/python3 "$1/program.py" "$1"'
        script = f"cat >\"$1/program.py\" <<'END'{_MPI_PROGRAM}END\n{script}"
        return cls(cluster, script, *_across(nodes, slots), *options, ready=slots if ready is None else ready)

    @classmethod
    def inherit(cls, cluster, *options, nodes=("node1", "node2"), slots=2, busy=False):
        """One `qrsh -inherit` task on each of `nodes`. With `busy`, each burns a core."""
        task = f'{BINARIES}/qrsh -inherit -nostdin "$host" /bin/sh "$1/task" "$1" &'
        script = f"cat >\"$1/task\" <<'END'\n{until_finished(busy)}\nEND\n"
        script += f'for host in $(cut -d" " -f1 "$PE_HOSTFILE"); do\n{task}\ndone\nwait'
        return cls(cluster, script, *_across(nodes, slots), *options, ready=len(nodes))

    @classmethod
    def pty(cls, cluster, *options, node="node1", busy=False):
        return cls(cluster, until_finished(busy), "-q", f"guest.q@{node}", "-pty", "y", *options)

    @classmethod
    def plain(cls, cluster, *options, node="node1", busy=False):
        return cls(cluster, until_finished(busy), "-q", f"guest.q@{node}", *options)

    def processes(self):
        """The kernel's state of each live process of the job, on every node, by pid: T when it is stopped."""
        found = {}
        for process in self.cluster.sealed.proc.glob("[0-9]*"):
            with suppress(OSError):
                if f"JOB_ID={self.number}".encode() in (process / "environ").read_bytes().split(b"\0"):
                    found[int(process.name)] = (process / "stat").read_text().rpartition(") ")[2][0]
        return found

    def is_stopped(self):
        """A shell that waits in vfork for a stopped child shows D."""
        states = set(self.processes().values())
        return "T" in states and states <= {"T", "D"}

    def is_running(self):
        states = set(self.processes().values())
        return bool(states) and "T" not in states

    def wait_stopped(self):
        wait_for(self.is_stopped, what=f"every process of job {self.number} to stop", every=0.02)

    def wait_running(self):
        wait_for(self.is_running, what=f"every process of job {self.number} to run", every=0.02)

    def finish(self):
        """Let it end, and return the words that it printed."""
        self._let_end()
        wait_for(lambda: not self.processes(), 60, f"job {self.number} to end")
        return (self.folder / "output").read_text().split()

    def _let_end(self):
        """qdel does not reach a -pty job."""
        (self.folder / "finish").touch()


def _across(nodes, slots):
    return "-q", ",".join(f"guest.q@{node}" for node in nodes), "-pe", "mpi", slots


def until_finished(busy):
    return f'touch "$1/ready.$$"; until [ -e "$1/finish" ]; do {":" if busy else "sleep 0.5"}; done; echo finished'
