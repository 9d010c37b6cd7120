"""The scenario `schedlog`: the schedule-log role by itself, as a service on north and from a timer on annex."""

import pytest

from tests.lab.jobs import Jobs
from tests.lab.sealed import wait_for

from .scenario import Scenario, exposure

pytestmark = pytest.mark.xdist_group("molecule-schedlog")

UNITS = {"north": "gridwarden-schedlog-default", "annex": "gridwarden-schedlog-annex"}


@pytest.fixture(scope="module")
def fresh(tmp_path_factory):
    with Scenario.created("schedlog", tmp_path_factory.mktemp("molecule")) as scenario:
        yield scenario


@pytest.fixture(scope="module")
def fleet(fresh):
    fresh.molecule("converge")
    return fresh


def wait_published(cell):
    (job,) = Jobs(cell).guests(1)
    last = cell.common / "schedule.last"
    wait_for(lambda: last.exists() and f"\n{job}:1:RUNNING:" in f"\n{last.read_text()}", 60, "schedule.last")


def test_check_mode_on_fresh_hosts_shows_the_diff_and_changes_nothing(fresh):
    packages = fresh.packages()
    output = fresh.molecule("check")
    for shown in ("+schedlog: {}", "add scheduler:MONITOR=1", "+    size 1M"):
        assert shown in output
    assert (fresh.footprint(), fresh.packages()) == (fresh.fresh, packages)


def test_a_second_converge_changes_nothing(fleet):
    fleet.molecule("idempotence")
    fleet.molecule("verify")


def test_monitor_is_the_only_change_to_a_cell(fleet):
    after = fleet.footprint()
    for cell in UNITS:
        scheduler = fleet.fresh[cell]["-ssconf"].replace("PROFILE=0", "PROFILE=0,MONITOR=1")
        assert after[cell] == {**fleet.fresh[cell], "-ssconf": scheduler}


@pytest.mark.parametrize(("name", "user"), [("north", "sgeadmin"), ("annex", "root")])
def test_units_are_sandboxed_and_run_as_the_admin_user(fleet, name, user):
    host = fleet.cells[name].master
    for unit in (f"{UNITS[name]}.service", f"{UNITS[name]}.rotate.service"):
        assert host.unit(unit, "User") == user
        assert exposure(host, unit) <= 2.5


@pytest.mark.parametrize("name", UNITS)
def test_it_publishes_before_and_after_a_rotation(fleet, name):
    cell = fleet.cells[name]
    wait_published(cell)
    assert cell.master.unit(f"{UNITS[name]}.rotate.timer", "ActiveState") == "active"
    cell.master.run("systemctl", "start", f"{UNITS[name]}.rotate.service")
    assert not (cell.common / "schedule.1").exists()
    with (cell.common / "schedule").open("a") as log:
        log.write("::::::::\n" * 120_000)
    cell.master.run("systemctl", "start", f"{UNITS[name]}.rotate.service")
    assert (cell.common / "schedule.1").stat().st_size > 2**20
    wait_published(cell)
    cell.delete_jobs()


def test_it_runs_beside_the_controller_and_leaves_its_guests_alone(fleet):
    fleet.play("deploy", "--limit=north1")
    host, jobs = fleet.hosts["north1"], Jobs(fleet.cells["north"])
    guests = jobs.guests(1, 1, 1, 1)
    jobs.owner()
    jobs.wait_stopped(guests[-1])
    assert "1 task, 1 slot" in host.run("gridwarden", "status")  # with no --config
    pidfile = host.path(f"/run/{UNITS['north']}/gridwarden.pid")
    assert pidfile.read_text().strip() == host.unit(UNITS["north"], "MainPID")

    fleet.play("deploy", "--limit=north1", gridwarden_with_schedlog=True, gridwarden_schedlog_mode="timer")
    assert not pidfile.exists()
    assert host.unit(f"{UNITS['north']}.timer", "ActiveState") == "active"
    assert jobs.stopped() == {guests[-1]}
    assert "MONITOR=1" in fleet.cells["north"].show("-ssconf")["params"]  # north2 still asks for it


def test_uninstalling_leaves_nothing_and_puts_the_scheduler_back(fleet):
    fleet.play("uninstall")
    assert fleet.footprint() == fleet.fresh
