"""Three real cells on four systemd hosts: `python -m tests.lab.hosts_fleet up|down FOLDER`.

north is Debian's default cell, on north1 with the shadow master north2. south and annex share the host south1.
The one execution host, node1, serves all three.
"""

import sys
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

from .cluster import QUICK_SCHEDULER, USERS, Cluster, attributes
from .hosts import SHARED as EXPORT
from .hosts import Host, Hosts
from .installation import BINARIES, SHARED
from .sealed import wait_for


class RanksAndCapacities(NamedTuple):
    masters: tuple
    root: str
    cell: str
    admin_user: str
    port: int


LAYOUTS = {
    "north": RanksAndCapacities(("north1", "north2"), "/var/lib/gridengine", "default", "sgeadmin", 6444),
    "south": RanksAndCapacities(("south1",), "/opt/sge", "south", "sgeadmin", 7444),
    "annex": RanksAndCapacities(("south1",), "/opt/sge", "annex", "none", 8444),
}


class _Processes(NamedTuple):
    """One cell's part of the node's /proc, since all the cells number their jobs from 1."""

    node: Host
    cell: str

    def glob(self, pattern):
        for process in self.node.proc.glob(pattern):
            with suppress(OSError):
                if f"SGE_CELL={self.cell}" in (process / "environ").read_text("latin-1").split("\0"):
                    yield process


class Cell(Cluster):
    """A Cluster whose commands run on whichever host is its acting qmaster."""

    def __init__(self, hosts, name):
        self.hosts, self.name, self.layout = hosts, name, LAYOUTS[name]
        self.inside = f"{EXPORT}/{name}"
        node = hosts["node1"]
        super().__init__(node.path(self.inside), SimpleNamespace(proc=_Processes(node, self.layout.cell)), nodes=1)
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
        path = f"PATH={self.environment['PATH']}"
        return self.master.command("env", f"--chdir={cwd}", path, "SGE_SINGLE_LINE=1", *self._settings, *become, *argv)

    def load(self, switch, values, name="object"):
        (self.folder / name).write_text(_lines(values))
        self.run("qconf", switch, f"{self.inside}/{name}")

    def start_qmaster(self, on=None):
        self._start_daemon(self.hosts[on] if on else self.master, "sge_qmaster")
        wait_for(lambda: self.run("qconf", "-sm", check=False), 60, "the qmaster")

    def stop_qmaster(self):
        host = self.master
        self.run("qconf", "-km")
        wait_for(lambda: host.unit(f"sge_qmaster-{self.name}", "ActiveState") == "inactive", 60, "the qmaster to end")

    def delete_jobs(self):
        self.run("qdel", "-u", "*", check=False)
        wait_for(lambda: not self.run("qstat", "-u", "*"), 90, "the jobs to end")

    def install(self):
        self._write_cell()
        for name in (*self.layout.masters, "node1"):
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
        self.run("qconf", "-ah", ",".join((*self.layout.masters, "node1")), check=False)
        self.run("qconf", "-as", ",".join(self.layout.masters))
        self._start_daemon(self.hosts["node1"], "sge_execd")
        self.load("-Ahgrp", {"group_name": "@allhosts", "hostlist": "node1"})
        self.set_scheduler(**{**QUICK_SCHEDULER, "params": "PROFILE=0"})
        for queue in ("owner.q", "guest.q"):
            self.add_queue(queue, pe_list="NONE")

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
            "load_report_time": "0:0:4",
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
    return values if isinstance(values, str) else "".join(f"{name} {value}\n" for name, value in values.items())


def up(folder):
    hosts = Hosts.up(folder, ("north1", "north2", "south1", "node1"))
    try:
        for host in hosts.values():
            with host.path("/etc/passwd").open("a") as passwd, host.path("/etc/group").open("a") as group:
                passwd.writelines(f"{name}:x:{uid}:{uid}::/tmp:/bin/sh\n" for name, uid in USERS.items())
                group.writelines(f"{name}:x:{uid}:\n" for name, uid in USERS.items())
        cells = [Cell(hosts, name) for name in LAYOUTS]
        for cell in cells:
            cell.install()
        wait_for(lambda: not any(cell.run("qselect", "-qs", "u", check=False) for cell in cells), 60, "node1")
    except BaseException:
        Hosts.down(folder)
        raise


if __name__ == "__main__":
    {"up": up, "down": Hosts.down}[sys.argv[1]](Path(sys.argv[2]))
