"""Eight owners arrive together, each behind another kind of guest, in the condo of extensions/molecule/condo.

Everything is judged by the jobs' processes and output, so it serves for any scheme of preemption.
"""

import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field

from .agents import Guest, until_finished
from .jobs import Jobs
from .sealed import wait_for

OWNER_SECONDS = 15  # more than the guest with an h_rt has to spare
_H_RT = 45
_RESOURCES = (("ram", "MEMORY", "node7", "8G"), ("gpu", "INT", "node8", "1"))
# A long step was a suspension, and is not counted as work.
_WORK = f"""
import time
worked = 0
while worked < 0.8 * {_H_RT}:
    before = time.monotonic()
    time.sleep(0.2)
    worked += min(time.monotonic() - before, 1)
print("finished")
"""


class _Guest(Guest):
    def __init__(self, cluster, script, *options, **more):
        super().__init__(cluster, f"echo started\n{script}", *options, **more)


@dataclass
class Row:
    kind: str
    guest: Guest
    request: tuple = ()  # all that the owner asks for
    tasks: int = 1
    owner: str = ""
    submitted: float = 0
    first_processes: set = field(default_factory=set)
    owner_seen: bool = False
    owner_ended: bool = False
    seconds: float | None = None  # from qsub until the owner ran, and none of the guest's processes did on its host
    shared_later: bool = False
    same_processes: bool = False  # some of the guest's first processes were still there when the owner had its cores
    starts: int = 0
    finished: bool = False

    @property
    def served(self):
        return self.seconds is not None and not self.shared_later


def run(cell, patience):
    """An owner that has not started after `patience` seconds is deleted."""
    _add_resources(cell)
    rows, jobs = _start_guests(cell), Jobs(cell)
    processes = _processes(cell)
    for number, row in enumerate(rows, 1):
        row.first_processes, row.submitted = set(processes[row.guest.number]), time.monotonic()
        row.owner = jobs.submit(None, *row.request, user=f"owner{number}", seconds=OWNER_SECONDS)
    while waiting := [row for row in rows if _is_watched(row, patience)]:
        processes = _processes(cell)
        for row in waiting:
            _observe(row, processes)
        time.sleep(0.1)
    cell.run("qdel", *(row.owner for row in rows), check=False)
    for row in rows:
        (row.guest.folder / "finish").touch()
    wait_for(lambda: not cell.run("qstat", "-u", "*"), 120 + patience, "the guests to end", every=0.5)
    for row in rows:
        words = row.guest.finish()
        row.starts = words.count("started") // row.tasks
        row.finished = words.count("finished") + words.count("right") == row.tasks
    return rows


def _add_resources(cell):
    for name, kind, node, amount in _RESOURCES:
        if f"\n{name} " not in cell.run("qconf", "-sc"):
            cell.add_complexes(f"{name} {name} {kind} <= YES YES 0 0")
            cell.run("qconf", "-mattr", "exechost", "complex_values", f"{name}={amount}", node)


def _start_guests(cell):
    """The guest with a limit starts last, so that it still runs when its owner comes."""
    loop = until_finished(busy=False)

    def on(node, script, *options, **more):
        return _Guest(cell, script, "-q", f"guest.q@{node}", *options, **more)

    mpi = _Guest.mpi(cell, "-masterq", "guest.q@node9", nodes=("node4", "node9"))
    memory, gpu = on("node7", loop, "-l", "ram=6G"), on("node8", loop, "-l", "gpu=1")
    array = on("node1", loop, "-t", "1-2", ready=2)
    return [
        Row("An array of two tasks", array, ("-pe", "smp", 2), tasks=2),
        Row("A plain `-notify` job", on("node2", loop, "-notify")),
        Row("A `-notify` job that traps the signals", on("node3", f"trap : USR1 USR2\n{loop}", "-notify")),
        Row("Open MPI on two hosts", mpi, ("-l", "h=node4")),
        Row("`qrsh -inherit` on one host", _Guest.inherit(cell, nodes=("node5",), slots=1)),
        Row(
            "A job that needs 80% of its `h_rt`",
            on("node6", f"touch \"$1/ready.$$\"; /usr/bin/python3 -c '{_WORK}'", "-l", f"h_rt={_H_RT}"),
        ),
        Row("A job that holds the memory", memory, ("-l", "ram=6G")),
        Row("A job that holds the GPU", gpu, ("-l", "gpu=1")),
    ]


def _is_watched(row, patience):
    return not row.owner_ended and (row.owner_seen or time.monotonic() < row.submitted + patience)


def _processes(cell):
    """By job number and pid: the kernel's state, and the host, which is known by its network."""
    found = defaultdict(dict)
    for process in cell.sealed.proc.glob("[0-9]*"):
        with suppress(OSError):
            for entry in (process / "environ").read_text("latin-1").split("\0"):
                if entry.startswith("JOB_ID="):
                    state = (process / "stat").read_text().rpartition(") ")[2][0]
                    found[entry.partition("=")[2]][process] = state, (process / "ns/net").readlink()
    return found


def _observe(row, processes):
    owner, guest = processes[row.owner], processes[row.guest.number]
    if not any(process.exists() for process in owner):  # it may have ended while the guest's were read
        row.owner_ended = row.owner_seen
        return
    row.owner_seen = True
    hosts = {host for _state, host in owner.values()}
    beside = {state for state, host in guest.values() if host in hosts}
    # A shell that waits in vfork for a stopped child shows D.
    alone = beside in (set(), {"T"}, {"T", "D"}) and all(state != "T" for state, _host in owner.values())
    if row.seconds is not None:
        row.shared_later |= not alone
    elif alone:
        row.seconds, row.same_processes = time.monotonic() - row.submitted, bool(row.first_processes & guest.keys())
