"""A real Grid Engine cell from Debian's packages or from an installed OCS, sealed in namespaces of its own.

Hosts are qmaster.lab and node1.lab, node2.lab and so on. Each node has owner.q and guest.q.
"""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from .installation import BINARIES, BOOTSTRAP, CONFIGURATION, INSTALLED, OCS, PE_DEFAULTS, SHARED, UTILITIES
from .sealed import Sealed, wait_for

USERS = {"owner1": 7101, "guest1": 7102, "guest2": 7103, "guest3": 7104, "warden": 7105}
QUICK_SCHEDULER = {
    "schedule_interval": "0:0:2",
    "flush_submit_sec": "1",
    "flush_finish_sec": "1",
    "params": "MONITOR=1",
    "max_reservation": "8",
    "job_load_adjustments": "NONE",
}


def why_unavailable():
    if os.geteuid() != 0:
        return "a real Grid Engine cluster needs root, for its namespaces"
    if not all(path.exists() for path in (BINARIES / "sge_qmaster", BINARIES / "sge_execd")) or not shutil.which("ip"):
        return "Debian's gridengine-master, gridengine-exec and iproute2 are not installed"
    if subprocess.run(["unshare", "--pid", "--fork", "--net", "true"], check=False, capture_output=True).returncode:
        return "this machine does not allow new namespaces"
    return None


def attributes(text):
    lines = (line.split(None, 1) for line in text.splitlines() if line.strip() and not line.startswith("#"))
    return {name: value.strip() for name, value in lines}


class Cluster:
    def __init__(self, folder, sealed, nodes, slots=4):
        self.folder, self.sealed, self.slots = Path(folder), sealed, slots
        self.nodes = [f"node{number}.lab" for number in range(1, nodes + 1)]
        self.root = self.folder / "root"
        self.common = self.root / "default" / "common"
        self.environment = {
            "PATH": f"{BINARIES}:{UTILITIES}:/usr/sbin:/usr/bin:/sbin:/bin",
            "LANG": "C.UTF-8",
            "SGE_ROOT": str(self.root),
            "SGE_CELL": "default",
            "SGE_QMASTER_PORT": "7444",
            "SGE_EXECD_PORT": "7445",
            "SGE_SINGLE_LINE": "1",
        }
        self._pristine = {}
        self.on_reset = []

    @classmethod
    def start(cls, nodes=3, slots=4, simulated=False, stay=False):
        """With `simulated`, the qmaster is real and a job lasts as many seconds as its first argument says."""
        folder = Path(tempfile.mkdtemp(prefix="gridwarden-lab-"))
        folder.chmod(0o755)
        cluster = cls(folder, Sealed.create(str(folder), stay), nodes, slots)
        try:
            cluster._build(simulated)
        except BaseException:
            cluster.stop()
            raise
        return cluster

    def stop(self):
        self.sealed.destroy()
        shutil.rmtree(self.folder, ignore_errors=True)

    def __enter__(self):
        return self

    def __exit__(self, *_error):
        self.stop()

    def command(self, *argv, user=None, cwd="/"):
        """The command line that runs `argv` on the qmaster host."""
        become = ["setpriv", f"--reuid={USERS[user]}", f"--regid={USERS[user]}", "--clear-groups"] if user else []
        return [*self.sealed.enter, f"--wdns={cwd}", *become, *map(str, argv)]

    def run(self, *argv, user=None, check=True):
        done = subprocess.run(
            self.command(*argv, user=user),
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
        if check and done.returncode:
            raise RuntimeError(f"{argv} exited with {done.returncode}: {done.stdout}{done.stderr}")
        return done.stdout

    def load(self, switch, values, name="object"):
        """Give qconf an object from a file, as in `load("-Aq", {...})`. `values` is a mapping or text."""
        path = self.folder / name
        path.write_text(values if isinstance(values, str) else "".join(f"{k} {v}\n" for k, v in values.items()))
        self.run("qconf", switch, path)

    def show(self, *arguments):
        return attributes(self.run("qconf", *arguments))

    def set_scheduler(self, **changes):
        self.load("-Msconf", {**self.show("-ssconf"), **changes})

    def set_global(self, **changes):
        self.load("-Mconf", {**self.show("-sconf"), **changes}, name="global")

    def set_queue(self, queue, **changes):
        self.load("-Mq", {**self.show("-sq", queue), **changes})

    def add_queue(self, queue, **changes):
        usual = {"hostlist": "@allhosts", "slots": self.slots, "load_thresholds": "NONE", "shell": "/bin/sh"}
        self.load(
            "-Aq", {**self.show("-sq"), "qname": queue, **usual, "pe_list": "smp mpi", "rerun": "TRUE", **changes}
        )

    def add_parallel_environments(self):
        for name, rule in (("smp", "$pe_slots"), ("mpi", "$round_robin")):
            unused = dict.fromkeys(("user_lists", "xuser_lists", "start_proc_args", "stop_proc_args"), "NONE")
            flags = {"control_slaves": "TRUE" if name == "mpi" else "FALSE", "job_is_first_task": "FALSE"}
            fixed = {"urgency_slots": "min", "accounting_summary": "FALSE", **PE_DEFAULTS}
            self.load("-Ap", {"pe_name": name, "slots": 999999, "allocation_rule": rule, **unused, **flags, **fixed})

    def set_pe(self, name, **changes):
        before = self.show("-sp", name)
        self.on_reset.append(lambda: self.load("-Mp", before))
        self.load("-Mp", {**before, **changes})

    def add_complexes(self, *rows):
        self.load("-Mc", self.run("qconf", "-sc") + "\n".join([*rows, ""]))

    def set_host(self, host, complex_values):
        """OCS limits a host's slots to its processors unless a limit is given, so there it gets one out of reach."""
        if OCS and host != "global" and "slots=" not in complex_values:
            complex_values = f"slots=999,{complex_values}".removesuffix(",NONE")
        self.run("qconf", "-rattr", "exechost", "complex_values", complex_values, host)

    def make_consumable(self, name, default="0"):
        rows = [line.split() for line in self.run("qconf", "-sc").splitlines() if not line.startswith("#")]
        rows = [[*row[:5], "YES", default, row[7]] if row[0] == name else row for row in rows]
        self.load("-Mc", "".join(" ".join(row) + "\n" for row in rows))

    def use_default_scheduler(self):
        self.load("-Msconf", self._pristine["factory"])

    def start_qmaster(self):
        self.run("sge_qmaster")
        wait_for(lambda: self.run("qconf", "-sm", check=False), what="the qmaster")

    def stop_qmaster(self):
        self.run("qconf", "-km")
        try:
            wait_for(lambda: not self._qmaster_pids(), 20)
        except TimeoutError:  # on a loaded machine its shutdown sometimes hangs
            self.run("kill", "-KILL", *self._qmaster_pids(), check=False)
            wait_for(lambda: not self._qmaster_pids(), what="the qmaster to end")

    def _qmaster_pids(self):
        return self.run("pgrep", "-x", "sge_qmaster", check=False).split()

    @contextmanager
    def execd_down(self, node, hostname=None):
        """Kill the node's execd, which leaves its jobs running, and start another afterwards."""
        pid = (self.folder / "spool/execd" / node / "execd.pid").read_text().strip()
        self.run("kill", "-KILL", pid)
        try:
            yield
        finally:
            inside = ("nsenter", f"--net={self.folder}/{node}.lab.net", "unshare", "--uts")
            self.run(*inside, "sh", "-ec", f"hostname {hostname or f'{node}.lab'}; sge_execd >/dev/null 2>&1")

    def wait_for_nodes(self):
        wait_for(lambda: not self.run("qselect", "-qs", "u", check=False), 240, "the nodes to report", every=0.2)

    def set_link(self, host, state):
        """Cut a node off (`down`) or bring it back (`up`)."""
        self.run("ip", "link", "set", host.partition(".")[0], state)

    def reset(self):
        """Remove every job, and put the configuration back as it was."""
        while self.on_reset:
            self.on_reset.pop()()
        for name in ("sge_qstat", "schedule.last"):
            (self.common / name).unlink(missing_ok=True)
        for name in ("gridwarden", "gridwarden-public"):
            shutil.rmtree(self.common / name, ignore_errors=True)
        (self.common / "act_qmaster").write_text("qmaster.lab\n")
        self.run("qdel", "-u", "*", check=False)
        self.run("qmod", "-usq", "*", check=False)
        # OCS answers no qstat while it deletes a large array, which can take minutes.
        wait_for(lambda: not self.run("sh", "-c", "qstat -u '*' 2>&1", check=False), 300, "the jobs to end")
        self.run("qmod", "-e", "*", check=False)
        self.run("qmod", "-cq", "*", check=False)
        self._delete_all("-srqsl", "-drqs")
        for queue in ("owner.q", "guest.q"):
            self.load("-Mq", self._pristine[queue])
        self._delete_all("-sql", "-dq", keep=("owner.q", "guest.q"))
        for host in ("global", *self.nodes):
            self.set_host(host, "NONE")
        for listing, deletion in (("-scall", "-dcal"), ("-sckptl", "-dckpt"), ("-so", "-do"), ("-sprjl", "-dprj")):
            self._delete_all(listing, deletion)
        self._delete_all("-sul", "-dul", keep=("arusers", "deadlineusers", "defaultdepartment"))
        self._delete_all("-sm", "-dm", keep=("root",))
        self.run("qconf", "-as", "qmaster.lab", check=False)
        self.load("-Mc", self._pristine["complexes"])
        self.load("-Msconf", self._pristine["scheduler"])
        if self.run("qconf", "-sconf") != self._pristine["global"]:
            self.load("-Mconf", self._pristine["global"], name="global")

    def _delete_all(self, listing, deletion, keep=()):
        for name in set(self.run("qconf", listing, check=False).split()) - set(keep):
            self.run("qconf", deletion, name, check=False)

    def _build(self, simulated):
        self._name_hosts_and_users()
        self._install_cell(simulated)
        self.start_qmaster()
        self.run("qconf", "-as", "qmaster.lab")
        for number, node in enumerate(self.nodes, 1):
            lists = ("load_scaling", "complex_values", "user_lists", "xuser_lists", "projects", "xprojects")
            self.load("-Ae", {"hostname": node, **dict.fromkeys((*lists, "usage_scaling", "report_variables"), "NONE")})
            if not simulated:
                self._start_node(number, node)
        self.load("-Ahgrp", {"group_name": "@allhosts", "hostlist": " ".join(self.nodes)})
        self.add_parallel_environments()
        self._pristine["factory"] = self.run("qconf", "-ssconf")
        self.set_scheduler(**QUICK_SCHEDULER)
        for queue in ("owner.q", "guest.q"):
            self.add_queue(queue, tmpdir=self.folder)  # in /tmp, job 1 of one cell would remove that of another
            self._pristine[queue] = self.run("qconf", "-sq", queue)
        for name, switch in (("scheduler", "-ssconf"), ("complexes", "-sc"), ("global", "-sconf")):
            self._pristine[name] = self.run("qconf", switch)
        self.run("qconf", "-tsm")
        if not simulated:
            self.wait_for_nodes()
            for node in self.nodes:
                self.set_host(node, "NONE")

    def _name_hosts_and_users(self):
        # An overlay, since a bind mount is lost when a package replaces the file under it.
        upper, work = self.folder / "etc", self.folder / "etc.work"
        upper.mkdir(mode=0o755)
        work.mkdir()
        names = enumerate(["qmaster.lab", *self.nodes])
        hosts = "".join(f"{_address(at)} {name} {name.partition('.')[0]}\n" for at, name in names)
        (upper / "hosts").write_text(f"127.0.0.1 localhost\n{hosts}")
        (upper / "nsswitch.conf").write_text("passwd: files\ngroup: files\nhosts: files\nservices: files\n")
        passwd = "".join(f"{name}:x:{uid}:{uid}::/tmp:/bin/sh\n" for name, uid in USERS.items())
        (upper / "passwd").write_text(f"root:x:0:0::{self.folder}:/bin/bash\n{passwd}")
        (upper / "group").write_text("root:x:0:\n" + "".join(f"{name}:x:{uid}:\n" for name, uid in USERS.items()))
        self.run("mount", "-t", "overlay", "-o", f"lowerdir=/etc,upperdir={upper},workdir={work}", "overlay", "/etc")
        self.run("hostname", "qmaster.lab")
        # A bridge with no address of its own takes that of a later port, which cuts the earlier nodes off for a while.
        self.run("ip", "link", "add", "lab", "address", "02:00:00:00:00:01", "type", "bridge")
        self.run("sh", "-ec", f"ip link set lo up; ip address add {_address(0)}/16 dev lab; ip link set lab up")

    def _install_cell(self, simulated):
        spool = self.folder / "spool"
        for folder in (self.common, spool / "qmaster", spool / "execd", spool / "db"):
            folder.mkdir(parents=True)
        for name in ("bin", "lib", "util", "utilbin"):
            (self.root / name).symlink_to(INSTALLED / name)
        exported = ("SGE_ROOT", "SGE_CELL", "SGE_QMASTER_PORT", "SGE_EXECD_PORT")
        (self.common / "settings.sh").write_text("".join(f"export {key}={self.environment[key]}\n" for key in exported))
        (self.common / "act_qmaster").write_text("qmaster.lab\n")
        bootstrap = {"admin_user": "none", "ignore_fqdn": "true", "spooling_params": spool / "db", **BOOTSTRAP}
        _rewrite("default-bootstrap", self.common / "bootstrap", qmaster_spool_dir=spool / "qmaster", **bootstrap)
        _rewrite(
            "default-configuration",
            self.folder / "global",
            execd_spool_dir=spool / "execd",
            mailer="/bin/true",
            min_uid=0,
            min_gid=0,
            load_report_time="0:0:4",
            max_aj_instances=1000000,
            max_aj_tasks=1000000,
            qmaster_params="SIMULATE_EXECDS=true" if simulated else "none",
            **CONFIGURATION,
        )
        self.run("spoolinit", "berkeleydb", "libspoolb", spool / "db", "init")
        self.run("spooldefaults", "configuration", self.folder / "global")
        self.run("spooldefaults", "complexes", INSTALLED / "util/resources/centry")
        self.run("spooldefaults", "usersets", INSTALLED / "util/resources/usersets")
        self.run("spooldefaults", "managers", "root", check=False)  # OCS 9.2 does this by itself

    def _start_node(self, number, node):
        self.run("qconf", "-ah", node)
        self.run("qconf", "-as", node)
        # Nodes share a process table, and a job is signalled by its extra group: each node needs its own.
        self.load("-Aconf", {"gid_range": f"{30000 + 400 * number}-{30399 + 400 * number}"}, name=node)
        link, space = node.partition(".")[0], self.folder / f"{node}.net"
        space.touch()
        inside = (
            f"hostname {node}; ip link set lo up; ip address add {_address(number)}/16 dev eth0; ip link set eth0 up"
        )
        self.run("unshare", f"--net={space}", "ip", "link", "add", "eth0", "type", "veth", "peer", link, "netns", "1")
        self.run("ip", "link", "set", link, "master", "lab", "up")
        self.run("nsenter", f"--net={space}", "unshare", "--uts", "sh", "-ec", f"{inside}; sge_execd >/dev/null 2>&1")


def _address(number):
    return f"10.91.{number // 200}.{number % 200 + 1}"


def _rewrite(template, target, **changes):
    values = {**attributes((SHARED / template).read_text().replace("\\\n", " ")), **changes}
    target.write_text("".join(f"{name} {value}\n" for name, value in values.items() if value is not None))
