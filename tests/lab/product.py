"""Run the product as its users do: as a module, through a playbook, or as the command."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from plugins.module_utils._core.gridengine.cell import CellOptions
from plugins.module_utils._core.gridengine.process import Process
from plugins.module_utils._core.passes.site import Site
from plugins.plugin_utils import _archive

from .cluster import USERS
from .sealed import child_of, wait_for

PROJECT = Path(__file__).resolve().parents[2]
TOOLS = Path(sys.executable).parent
COLLECTIONS = PROJECT / ".cache" / "collections"
COMMAND = (sys.executable, "-c", "import sys; from plugins.plugin_utils._cli.main import main; sys.exit(main())")


class Product:
    """On the qmaster host of `cluster`, or on this machine with no Grid Engine if that is None."""

    def __init__(self, cluster=None, user=None, **environment):
        self.cluster, self.user = cluster, user
        inherited = {key: value for key, value in os.environ.items() if not key.startswith(("SGE_", "ANSIBLE_"))}
        cell = {"SGE_ROOT": str(cluster.root)} if cluster else {}
        ansible = {"ANSIBLE_COLLECTIONS_PATH": str(COLLECTIONS), "ANSIBLE_CALLBACK_RESULT_FORMAT": "json"}
        self.environment = {**inherited, **cell, **ansible, "LC_ALL": "C.UTF-8", **environment}

    def argv(self, *argv):
        if self.user:  # it may read anything, since the checkout and its Python need not be open to all
            ids = (f"--reuid={USERS[self.user]}", f"--regid={USERS[self.user]}", "--clear-groups")
            argv = ("setpriv", *ids, "--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search", *argv)
        return self.cluster.command(*argv, cwd=PROJECT) if self.cluster else list(map(str, argv))

    def run(self, *argv):
        return subprocess.run(
            self.argv(*argv),
            env=self.environment,
            cwd=PROJECT,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
            timeout=600,
        )

    def module(self, name, check=False, fails=False, **options):
        """The module's result, with its diff. Asserts that it fails, or does not, as `fails` says."""
        arguments = {**options, "_ansible_check_mode": check, "_ansible_diff": True}
        with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
            json.dump({"ANSIBLE_MODULE_ARGS": arguments}, file, default=str)
            file.flush()
            done = self.run(sys.executable, "-m", f"plugins.modules.{name}", file.name)
        assert "Traceback" not in done.stderr + done.stdout, done.stderr + done.stdout
        result = json.loads(done.stdout)
        assert bool(result.get("failed")) == fails, result
        result["warnings"] = [json.dumps(warning) for warning in result.get("warnings", ())]
        return result

    def preempt(self, **options):
        return self.module("sge_preempt", **{"priority_queues": ["owner.q"], "slots_per_host": 4, **options})

    def playbook(self, name, *arguments, **variables):
        """Runs on localhost, and returns the finished process."""
        local = {"ansible_python_interpreter": sys.executable, **variables}
        command = (TOOLS / "ansible-playbook", "-i", "localhost,", "-c", "local")
        return self.run(*command, name, *arguments, "-e", json.dumps(local, default=str))

    def command(self, *arguments, status=0):
        done = self.run(*COMMAND, *arguments)
        assert "Traceback" not in done.stderr, done.stderr
        assert status is None or done.returncode == status, (done.returncode, done.stdout, done.stderr)
        return done

    def json(self, *arguments, status=0):
        return json.loads(self.command(*arguments, "--json", status=status).stdout)


class Controller:
    """`gridwarden run` on a lab cluster."""

    def __init__(self, product, config, command=COMMAND):
        self.product, self.config = product, Path(config)
        self.log = self.config.with_suffix(".log")
        with self.log.open("a") as log:
            argv = product.argv(*command, "run", "--config", config)
            self._outer = subprocess.Popen(argv, env=product.environment, stdout=log, stderr=log)
        self.pid = child_of(self._outer.pid)

    def status(self):
        return self.product.json("status", "--config", self.config, status=None)

    def wait_until(self, condition, seconds=30):
        try:
            return wait_for(lambda: (status := self.status()) and condition(status) and status, seconds)
        except TimeoutError:
            raise AssertionError(f"{self.status()}\n{self.log.read_text()}") from None

    def wait_healthy(self):
        return self.wait_until(lambda status: status["healthy"] and status["mode"] == "resident")

    def is_running(self):
        return self._outer.poll() is None

    def send(self, number):
        os.kill(self.pid, number)

    def stop(self, number=signal.SIGTERM):
        if self.is_running():
            with suppress(ProcessLookupError):
                self.send(number)
        return self._outer.wait(60)


def site_of(cluster):
    """The core, in this process, with its commands run on the cluster's qmaster host."""

    def runner(argv, environment):
        return Process([shutil.which("nsenter"), *cluster.command(*argv)[1:]], environment)

    return Site(CellOptions(sge_root=str(cluster.root), sge_cell="default"), runner=runner)


def build_archive(folder):
    """Returns the command line that runs it."""
    (folder / "gridwarden.pyz").write_bytes(_archive.build())
    return sys.executable, folder / "gridwarden.pyz"


def write_config(path, **values):
    path.write_text(json.dumps(values, default=str))  # JSON is YAML
    return path


def done(result):
    """The actions of a result, as pairs such as ("suspend", "12")."""
    return sorted((action["action"], action["job"] or action["queue_instance"]) for action in result["actions"])
