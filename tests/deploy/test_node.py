"""The scenario `node`: the role gridwarden_node on real execution hosts, in a cell that has been prepared."""

import pytest

from tests.lab.agents import Guest
from tests.lab.jobs import Jobs
from tests.lab.sealed import wait_for

from .scenario import Scenario, changes, exposure

pytestmark = pytest.mark.xdist_group("molecule-node")

CONVERGE = "extensions/molecule/node/converge.yml"
UNIT = "gridwarden-node.service"


@pytest.fixture(scope="module")
def fresh(tmp_path_factory):
    with Scenario.created("node", tmp_path_factory.mktemp("molecule"), fleet="cluster") as scenario:
        scenario.cells["main"].set_scheduler(max_reservation=0)
        scenario.fresh = scenario.footprint()
        yield scenario


@pytest.fixture(scope="module")
def lab(fresh):
    fresh.molecule("converge")
    fresh.molecule("verify")
    return fresh


@pytest.fixture
def cell(lab):
    yield lab.cells["main"]
    lab.cells["main"].delete_jobs()


def test_check_mode_on_fresh_hosts_shows_the_diff_and_changes_nothing(fresh):
    packages = fresh.packages()
    output = fresh.molecule("check")
    for shown in ("+ExecStopPost=", "+execd_params NOTIFY_SUSP=none", "-loglevel log_warning", "+max_reservation 1"):
        assert shown in output
    assert (fresh.footprint(), fresh.packages()) == (fresh.fresh, packages)


def test_a_second_converge_changes_nothing(lab):
    lab.molecule("idempotence")


def test_each_host_has_only_what_it_needs(lab):
    node, login = lab.hosts["node1"], lab.hosts["login1"]
    assert exposure(node, UNIT) <= 3
    assert "python3-lxml" not in lab.packages()["node1"]
    assert login.unit(UNIT, "LoadState") == "not-found"
    assert "node2" in login.run("runuser", "--user=guest1", "--", "/usr/local/bin/gridwarden", "top")


def test_the_log_that_the_switch_turns_on_is_rotated(lab, cell):
    assert cell.master.unit("gridwarden-default.rotate.timer", "ActiveState") == "active"
    with (cell.common / "schedule").open("r+b") as log:
        log.truncate(101 * 2**20)
    cell.master.run("systemctl", "start", "gridwarden-default.rotate.service")
    (cell.common / "schedule.1").unlink()


def test_an_owner_stops_a_notify_guest_with_a_limit_and_it_finishes(cell):
    jobs, guest = Jobs(cell), Guest.plain(cell, "-notify", "-l", "h_rt=600", "-pe", "smp", 4)
    assert "h_rt=1200" in cell.run("qstat", "-j", guest.number)
    owner = jobs.owner()
    guest.wait_stopped()
    jobs.delete(owner)
    guest.wait_running()
    assert guest.finish() == ["finished"]


def test_mpi_ranks_stay_stopped_through_a_killed_agent_and_an_upgrade_and_then_finish(lab, cell):
    guest, node = Guest.mpi(cell), lab.hosts["node2"]
    cell.run("qmod", "-sj", guest.number)
    guest.wait_stopped()

    killed = node.unit(UNIT, "MainPID")
    node.run("kill", "-KILL", killed)
    wait_for(lambda: node.unit(UNIT, "ActiveState") == "active" and node.unit(UNIT, "MainPID") != killed, 60)
    guest.wait_stopped()

    version = lab.collection / "plugins/module_utils/_core/version.py"
    version.write_text(f'{version.read_text()}VERSION = "99.0"\n')
    before = node.unit(UNIT, "MainPID")
    lab.play(CONVERGE, "--limit=node2")
    assert node.unit(UNIT, "MainPID") != before
    assert "99.0" in node.run("gridwarden", "--version")
    assert len(list(node.path("/usr/local/lib/gridwarden").glob("*.pyz"))) == 1
    guest.wait_stopped()

    cell.run("qmod", "-usj", guest.number)
    guest.wait_running()
    assert guest.finish()[-1] == "right"


def test_uninstalling_leaves_no_process_stopped_and_puts_the_cell_back(lab, cell):
    guest = Guest.inherit(cell)
    cell.run("qmod", "-sj", guest.number)
    guest.wait_stopped()
    absent = {"gridwarden_node_state": "absent", "gridwarden_state": "absent"}
    lab.play(CONVERGE, **absent)
    assert not guest.is_stopped(), "the agent continues its tasks when it goes, though the job is still suspended"
    cell.run("qmod", "-usj", guest.number)
    guest.wait_running()
    assert guest.finish() == ["finished", "finished"]
    assert lab.footprint() == lab.fresh
    assert set(changes(lab.play(CONVERGE, **absent)).values()) == {0}
