"""Real cells on systemd hosts: `python -m tests.lab.hosts_fleet up FOLDER FLEET`, and `down FOLDER`.

The fleet `masters` is for the roles of qmaster hosts. north is Debian's default cell, on north1 with the shadow master
north2. south and annex share the host south1. The one execution host, node1, serves all three.

The fleet `cluster` is one of Debian's default cells, with the qmaster head, the execution hosts node1 and node2, the
login node login1 and Open MPI. Each of these cells has owner.q and guest.q on every execution host.

The fleet `bare` is the qmaster head and nine execution hosts, with only all.q and the default intervals.
"""

import sys
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

from .cluster import QUICK_SCHEDULER, USERS, Cluster, attributes
from .hosts import SHARED as EXPORT
from .hosts import Hosts
from .installation import BINARIES, SHARED
from .sealed import wait_for


class Layout(NamedTuple):
    masters: tuple
    root: str
    cell: str
    admin_user: str
    port: int
    nodes: tuple = ("node1",)
    logins: tuple = ()
    is_bare: bool = False

    @property
    def hosts(self):
        return (*self.masters, *self.nodes, *self.logins)


_NINE_NODES = tuple(f"node{number}" for number in range(1, 10))
_USERS = {**USERS, **{f"owner{number}": 7200 + number for number in range(2, 9)}}
LAYOUTS = {
    "north": Layout(("north1", "north2"), "/var/lib/gridengine", "default", "sgeadmin", 6444),
    "south": Layout(("south1",), "/opt/sge", "south", "sgeadmin", 7444),
    "annex": Layout(("south1",), "/opt/sge", "annex", "none", 8444),
    "main": Layout(("head",), "/var/lib/gridengine", "default", "sgeadmin", 6444, ("node1", "node2"), ("login1",)),
    "bare": Layout(("head",), "/var/lib/gridengine", "default", "sgeadmin", 6444, _NINE_NODES, is_bare=True),
}
FLEETS = {"masters": ("north", "south", "annex"), "cluster": ("main",), "bare": ("bare",)}


class _Processes(NamedTuple):
    """One cell's part of the hosts' processes, since all the cells number their jobs from 1."""

    proc: Path
    cell: str

    def glob(self, pattern):
        for process in self.proc.glob(pattern):
            with suppress(OSError):
                if f"SGE_CELL={self.cell}" in (process / "environ").read_text("latin-1").split("\0"):
                    yield process


class Cell(Cluster):
    """A Cluster whose commands run on whichever host is its acting qmaster."""

    def __init__(self, hosts, name):
        self.hosts, self.name, self.layout = hosts, name, LAYOUTS[name]
        self.inside = f"{EXPORT}/{name}"
        processes = SimpleNamespace(proc=_Processes(hosts.proc, self.layout.cell))
        super().__init__(hosts[self.layout.nodes[0]].path(self.inside), processes, nodes=0)
        self.nodes = list(self.layout.nodes)
        self.common = self.folder / "cell" / "common"
        self.variables = {
            "SGE_ROOT": self.layout.root,
            "SGE_CELL": self.layout.cell,
            "SGE_QMASTER_PORT": self.layout.port,
            "SGE_EXECD_PORT": self.layout.port + 1,
        }
        self._settings = [f"{key}={value}" for key, value in self.variables.items()]

    @property
    def master(self):
        return self.hosts[wait_for((self.common / "act_qmaster").read_text).strip()]

    def command(self, *argv, user=None, cwd="/"):
        become = ["setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups"] if user else []
        argv = [str(word).replace(str(self.folder), self.inside) for word in argv]  # as the hosts see the folder
        path = f"PATH={self.environment['PATH']}"
        return self.master.command("env", f"--chdir={cwd}", path, "SGE_SINGLE_LINE=1", *self._settings, *become, *argv)

    def start_qmaster(self, on=None):
        self._start_daemon(self.hosts[on] if on else self.master, "sge_qmaster")
        wait_for(lambda: self.run("qconf", "-sm", check=False), 60, "the qmaster")

    def start_execd(self, node):
        self._start_daemon(self.hosts[node], "sge_execd")

    def stop_qmaster(self):
        host = self.master
        self.run("qconf", "-km")
        wait_for(lambda: host.unit(f"sge_qmaster-{self.name}", "ActiveState") == "inactive", 60, "the qmaster to end")

    def delete_jobs(self):
        self.run("qdel", "-u", "*", check=False)
        wait_for(lambda: not self.run("qstat", "-u", "*"), 90, "the jobs to end")

    def install(self):
        self._write_cell()
        for name in self.layout.hosts:
            root = self.layout.root
            links = f"mkdir -p {root}/{self.layout.cell}; cp -an /var/lib/gridengine/[blu]* {root} || true"
            self.hosts[name].run("sh", "-ec", f"{links}; mount --bind {self.inside}/cell {root}/{self.layout.cell}")
        self.run("spoolinit", "berkeleydb", "libspoolb", f"{self.inside}/db", "init")
        self.run("spooldefaults", "configuration", f"{self.inside}/global")
        self.run("spooldefaults", "complexes", SHARED / "util/resources/centry")
        self.run("spooldefaults", "usersets", SHARED / "util/resources/usersets")
        self.run("spooldefaults", "managers", "root")
        if self.layout.admin_user != "none":
            self.run("spooldefaults", "managers", self.layout.admin_user)  # or its scheduler starts no job
            self.run("chown", "-R", f"{self.layout.admin_user}:", self.inside)
        self.start_qmaster()
        self.run("qconf", "-ah", ",".join((*self.layout.masters, *self.nodes)), check=False)
        self.run("qconf", "-as", ",".join((*self.layout.masters, *self.layout.logins)))
        for node in self.nodes:
            self.start_execd(node)
        self.load("-Ahgrp", {"group_name": "@allhosts", "hostlist": " ".join(self.nodes)})
        if self.layout.is_bare:
            self.load("-Aq", {**self.show("-sq"), "qname": "all.q", "hostlist": "@allhosts", "pe_list": "NONE"})
            return
        self.add_parallel_environments()
        self.set_scheduler(**{**QUICK_SCHEDULER, "params": "PROFILE=0"})
        for queue in ("owner.q", "guest.q"):
            self.add_queue(queue)

    def _write_cell(self):
        self.common.mkdir(parents=True)
        for name in ("qmaster", "execd", "db"):
            (self.folder / name).mkdir()
        (self.common / "settings.sh").write_text("".join(f"export {setting}\n" for setting in self._settings))
        (self.common / "act_qmaster").write_text(f"{self.layout.masters[0]}\n")
        bootstrap = {
            "admin_user": self.layout.admin_user,
            "spooling_params": f"{self.inside}/db",
            "qmaster_spool_dir": f"{self.inside}/qmaster",
        }
        first_gid = self.layout.port + 30000  # a job is signalled by its extra group, and the cells share a node
        configuration = {
            "execd_spool_dir": f"{self.inside}/execd",
            "mailer": "/bin/true",
            "load_report_time": "0:0:40" if self.layout.is_bare else "0:0:4",
            "gid_range": f"{first_gid}-{first_gid + 99}",
        }
        for template, target, changes in (
            ("default-bootstrap", self.common / "bootstrap", bootstrap),
            ("default-configuration", self.folder / "global", configuration),
        ):
            usual = attributes((SHARED / template).read_text().replace("\\\n", " "))
            target.write_text(_lines({**usual, **changes}))

    def _start_daemon(self, host, program):
        unit = ("--collect", f"--unit={program}-{self.name}", "--property=Type=forking", "--property=GuessMainPID=no")
        host.run("systemd-run", *unit, *(f"--setenv={setting}" for setting in self._settings), BINARIES / program)


def _lines(values):
    return "".join(f"{name} {value}\n" for name, value in values.items())


def up(folder, fleet):
    hosts = Hosts.up(folder, list(dict.fromkeys(host for cell in FLEETS[fleet] for host in LAYOUTS[cell].hosts)))
    try:
        for host in hosts.values():
            with host.path("/etc/passwd").open("a") as passwd, host.path("/etc/group").open("a") as group:
                passwd.writelines(f"{name}:x:{uid}:{uid}::/tmp:/bin/sh\n" for name, uid in _USERS.items())
                group.writelines(f"{name}:x:{uid}:\n" for name, uid in _USERS.items())
        cells = [Cell(hosts, name) for name in FLEETS[fleet]]
        for cell in cells:
            cell.install()
        wait_for(lambda: not any(cell.run("qselect", "-qs", "u", check=False) for cell in cells), 60, "the nodes")
    except BaseException:
        Hosts.down(folder)
        raise


if __name__ == "__main__":
    {"up": up, "down": Hosts.down}[sys.argv[1]](Path(sys.argv[2]), *sys.argv[3:])
