"""The collection and the archive as they are shipped, away from the checkout."""

import shutil
import subprocess
import sys
import tarfile

import pytest

from plugins.plugin_utils import _archive
from tests.conftest import require
from tests.lab.product import PROJECT, TOOLS, Product


@pytest.fixture
def python():
    """The oldest that a managed host may have."""
    folder = PROJECT / ".cache" / "oldest"
    require(not (folder / "ready").exists() and "tools/oldest-python found no Python 3.9")
    return folder / "bin" / "python"


@pytest.fixture
def source(tmp_path):
    """A git repository with the files of this checkout."""
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=PROJECT, text=True).splitlines():
        if (PROJECT / name).exists():
            (tmp_path / "source" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(PROJECT / name, tmp_path / "source" / name)
    git = ["git", "-C", tmp_path / "source", "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "test"]):
        subprocess.run([*git, *step], check=True)
    return tmp_path / "source"


@pytest.mark.parametrize("origin", ["tarball", "git"])
def test_installed_collection_runs_preview(source, tmp_path, origin):
    (tmp_path / "ansible.cfg").touch()
    user = Product(ANSIBLE_COLLECTIONS_PATH=str(tmp_path / "installed"), ANSIBLE_CONFIG=str(tmp_path / "ansible.cfg"))
    galaxy, wanted = (TOOLS / "ansible-galaxy", "collection"), f"git+file://{source}"
    if origin == "tarball":
        assert user.run(*galaxy, "build", PROJECT, "--output-path", tmp_path).returncode == 0
        [wanted] = tmp_path.glob("*.tar.gz")
        with tarfile.open(wanted) as packed:
            assert not [name for name in packed.getnames() if name.startswith((".", "tests", "dist"))]
    installed = user.run(*galaxy, "install", "--offline", wanted)
    assert installed.returncode == 0, installed.stderr

    demo = tmp_path / "installed/ansible_collections/gridwarden/sge/demo"
    shown = user.playbook("gridwarden.sge.preview", "-e", f"@{demo}/policy.yml", gridwarden_src=demo / "cluster.json")

    assert shown.returncode == 0, shown.stdout
    assert "+job 2 (guest2, align), 1 slot: suspended" in shown.stdout


def test_playbooks_and_modules_on_a_real_cell(jobs, product, tmp_path, python):
    [guest] = jobs.guests(4, options=("-N", "{{7+7}}"))
    jobs.owner()

    def play(name):
        policy = {"gridwarden_priority_queues": ["owner.q"], "gridwarden_preempt": {"slots_per_host": 4}}
        finished = product.playbook(name, ansible_python_interpreter=python, saved=tmp_path / "s.json", **policy)
        assert finished.returncode == 0, finished.stdout + finished.stderr
        return finished.stdout

    assert f"+job {guest} (guest1, {{{{7+7}}}}), 4 slots: suspended" in play("gridwarden.sge.preview")
    jobs.wait_stopped()
    assert "changed=1" in play("gridwarden.sge.enforce")
    jobs.wait_stopped(guest)
    assert "changed=0" in play("gridwarden.sge.enforce")
    play(PROJECT / "tests" / "data" / "every_module.yml")
    jobs.wait_stopped()


def test_preview_lays_policies_over_each_other_as_the_role_does(offline):
    shown = offline.playbook(
        "gridwarden.sge.preview",
        gridwarden_src=PROJECT / "demo" / "cluster.json",
        gridwarden_priority_queues=["owner.q"],
        gridwarden_preempt={"slots_per_host": 4, "slots_per_host_overrides": {"node1": 6, "node2": 9}},
        gridwarden_host_preempt={"slots_per_host_overrides": {"node2": None}},
    )
    assert "+6 of 6 slots active" in shown.stdout
    assert "+4 of 4 slots active" in shown.stdout


def test_archive_is_reproducible_and_needs_no_ansible(jobs, product, config, source, tmp_path, python):
    archive = tmp_path / "gridwarden.pyz"
    subprocess.run([sys.executable, source / "plugins/plugin_utils/_archive.py", archive], check=True)
    assert archive.read_bytes() == _archive.build()
    assert subprocess.run([python, "-c", "import ansible"], check=False, capture_output=True).returncode
    [guest] = jobs.guests(4)
    jobs.owner()

    for command in ("check", "once", "status", "history", "top"):
        finished = product.run(python, "-I", archive, command, "--config", config(schedlog={}))
        assert finished.returncode == 0, finished.stderr

    jobs.wait_stopped(guest)
