"""A cluster that stays up, for playing on: `python -m tests.lab.sandbox up|shell|down`."""

import json
import os
import sys
from pathlib import Path

from plugins.module_utils._core.deploy.settings import PARTS

from .agents import Agents
from .cluster import Cluster, why_unavailable
from .jobs import Jobs
from .product import COMMAND, PROJECT, Product, build_archive, write_config
from .sealed import Sealed

RECORD = PROJECT / ".cache" / "sandbox.json"
WELCOME = """The sandbox is up: three nodes of four slots, with owners and guests. Enter it with `make sandbox-shell`:

  qstat -f -u '*'
  ansible-playbook -i localhost, -c local -e @demo/policy.yml gridwarden.sge.preview
  ansible-playbook -i localhost, -c local -e @demo/policy.yml gridwarden.sge.enforce
  qdel -u owner1
  gridwarden run &
  qsub -q owner.q@node3 -pe smp 3 -b y -o /dev/null -j y sleep 20

End it with `make sandbox-down`."""


def prepare(cluster):
    """What gridwarden_prepare_cell and the role gridwarden_node do. With no systemd here, the lab starts the agents."""
    python, archive = build_archive(cluster.folder)
    parts = [part for part in PARTS if part != "agent"]
    arguments = ["--priority-queue=owner.q"]
    Product(cluster).module("_enrollment", prepare=parts, python=python, archive=archive, jsv_arguments=arguments)
    Agents(cluster).start("node1", "node2", "node3", reported=False)


def populate(cluster):
    jobs = Jobs(cluster)
    jobs.guests(1, options=("-N", "sweep", "-t", "1-4"))
    jobs.guests(1, 3, node="node2", options=("-N", "align"), user="guest2")
    jobs.guests(2, node="node3", options=("-N", "pipeline", "-notify"), user="guest3")
    jobs.guests(2, node="node3", options=("-N", "render"))
    for node, slots in (("node1", 3), ("node2", 1)):
        jobs.owner(slots, node, options=("-N", "simulate"))
    jobs.submit("guest.q", "-N", "later", "-t", "1-200", "-h", user="guest2")


def running():
    """The sandbox, if the process on record is still the one that was started for it."""
    try:
        record = json.loads(RECORD.read_text())
        alive = record["folder"] in Path(f"/proc/{record['init']}/cmdline").read_text()
    except FileNotFoundError:
        return None
    return Cluster(record["folder"], Sealed(record["init"]), nodes=3) if alive else None


def up():
    if why_unavailable():
        sys.exit(f"No sandbox: {why_unavailable()}.")
    if not running():
        cluster = Cluster.start(stay=True)
        RECORD.write_text(json.dumps({"folder": str(cluster.folder), "init": cluster.sealed.init}))
        prepare(cluster)
        populate(cluster)
        policy = {"priority_queues": ["owner.q"], "slots_per_host": 4}
        config = write_config(cluster.folder / "config.yml", sge_root=cluster.root, preempt=policy, schedlog={})
        cluster.run("install", "-D", "-m", "644", config, "/etc/gridwarden/default.yml")  # the sandbox's own /etc
        launcher = cluster.folder / "gridwarden"
        launcher.write_text(f"#!{sys.executable}\nimport sys; sys.path.insert(0, {str(PROJECT)!r})\n{COMMAND[-1]}\n")
        launcher.chmod(0o755)
    print(WELCOME)


def shell():
    cluster = running() or sys.exit("No sandbox is running. Start one with `make sandbox`.")
    environment = {
        **os.environ,
        **cluster.environment,
        "PATH": f"{cluster.folder}:{Path(sys.executable).parent}:{cluster.environment['PATH']}",
        "ANSIBLE_PYTHON_INTERPRETER": sys.executable,
        "PS1": "sandbox# ",
    }
    os.execvpe("nsenter", cluster.command("bash", "--norc", cwd=PROJECT), environment)


def down():
    if cluster := running():
        cluster.stop()
    RECORD.unlink(missing_ok=True)


if __name__ == "__main__":
    {"up": up, "shell": shell, "down": down}[sys.argv[1]]()
