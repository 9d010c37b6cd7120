"""Drive a molecule scenario step by step, and run playbooks on its hosts."""

import json
import os
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from tests.conftest import require
from tests.lab.hosts import Hosts, why_unavailable
from tests.lab.hosts_fleet import FLEETS, Cell
from tests.lab.product import PROJECT
from tests.lab.sealed import wait_for

# For each fleet of tests/lab/hosts_fleet.py, as in the scenarios' molecule.yml.
INVENTORIES = {
    "masters": ("examples/inventory", "extensions/molecule/shared/inventory.yml"),
    "cluster": ("extensions/molecule/shared/cluster.yml",),
    "bare": ("extensions/molecule/shared/condo.yml",),
}
# Each inventory host's machine and instance.
MEMBERS = {
    "north1": ("north1", "default"),
    "north2": ("north2", "default"),
    "south1": ("south1", "south"),
    "annex1": ("south1", "annex"),
}
_LISTS = ("-so", "-sm", "-ss", "-sh", "-ssconf", "-sconf", "-sc", "-srqsl", "-scall")


class Scenario:
    def __init__(self, name, folder, fleet="masters"):
        self.name, self.folder, self.fleet = name, folder, fleet
        self.collection = folder / "collections/ansible_collections/gridwarden/sge"
        self.environment = {
            **{key: value for key, value in os.environ.items() if not key.startswith(("SGE_", "ANSIBLE_"))},
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "LC_ALL": "C.UTF-8",
            "NO_COLOR": "1",
            "MOLECULE_EPHEMERAL_DIRECTORY": str(folder),
            "ANSIBLE_COLLECTIONS_PATH": str(folder / "collections"),
        }

    @classmethod
    @contextmanager
    def created(cls, name, folder, fleet="masters"):
        require(why_unavailable())
        scenario = cls(name, folder, fleet)
        try:
            scenario.molecule("create")
            scenario.hosts = Hosts.open(folder / "lab")
            scenario.cells = {cell: Cell(scenario.hosts, cell) for cell in FLEETS[fleet]}
            scenario.fresh = scenario.footprint()
            yield scenario
        finally:
            scenario.molecule("destroy")

    def molecule(self, step):
        return self._run("molecule", step, "--scenario-name", self.name)

    def play(self, playbook, *arguments, fails=False, **variables):
        """Returns the output, with each run of white space made one space."""
        inventories = [f"--inventory={path}" for path in INVENTORIES[self.fleet]]
        name = playbook if "/" in str(playbook) else f"gridwarden.sge.{playbook}"
        output = self._run("ansible-playbook", *inventories, name, *arguments, "-e", json.dumps(variables), fails=fails)
        return " ".join(output.split())

    def host(self, member):
        return self.hosts[MEMBERS[member][0]]

    def unit(self, member, field, kind="service"):
        return self.host(member).unit(f"gridwarden-{MEMBERS[member][1]}.{kind}", field)

    def config(self, member):
        return self.host(member).path(f"/etc/gridwarden/{MEMBERS[member][1]}.yml")

    def command(self, member, verb):
        """The installed command, as an administrator would run it."""
        config = f"--config=/etc/gridwarden/{MEMBERS[member][1]}.yml"
        return json.loads(self.host(member).run("gridwarden", verb, "--json", config, check=False))

    def status(self, member):
        return self.command(member, "status")

    def wait_healthy(self, member):
        wait_for(lambda: self.status(member)["healthy"], 60, f"{member} to be healthy")

    def footprint(self):
        """All that a role could change: files, accounts, units, and each cell's settings."""
        found = {}
        for name, host in self.hosts.items():
            folders = ("/etc", "/usr/local", "/run", "/srv/shared", "/var/lib", "/var/mail")
            files = host.run("find", *folders, "-path", "*gridwarden*", check=False)
            found[name] = {
                "files": sorted(path for path in files.splitlines() if not path.startswith("/run/systemd/")),
                "accounts": host.path("/etc/passwd").read_text() + host.path("/etc/group").read_text(),
                "units": host.run("systemctl", "list-units", "--all", "--plain", "--no-legend", "gridwarden*"),
            }
        for name, cell in self.cells.items():
            shown = {switch: cell.run("qconf", switch, check=False) for switch in _LISTS}
            found[name] = {switch: text.replace(" NONE\n", " none\n") for switch, text in shown.items()}
        return found

    def packages(self):
        return {name: host.run("dpkg-query", "--show") for name, host in self.hosts.items()}

    def _run(self, *argv, fails=False):
        done = subprocess.run(
            argv,
            env=self.environment,
            cwd=PROJECT,
            input="",
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
            timeout=900,
        )
        assert bool(done.returncode) == fails, done.stdout
        assert "Traceback" not in done.stdout, done.stdout
        return done.stdout


def changes(output):
    """How many tasks changed each host."""
    return {host: int(count) for host, count in re.findall(r"(\w+) : ok=\d+ changed=(\d+)", output)}


def exposure(host, unit):
    """systemd's score, from 0 for a unit that can do nothing to 10 for one that can do anything."""
    return float(re.search(r"exposure level for \S+ ([\d.]+)", host.run("systemd-analyze", "security", unit))[1])
