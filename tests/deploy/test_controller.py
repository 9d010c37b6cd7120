"""The scenario `controller`: the role and the fleet playbooks, on real systemd hosts with real qmasters.

Each test leaves the fleet as the example inventory has it, until the last ones fail over and uninstall.
"""

import re

import pytest
import yaml

from tests.lab.jobs import Jobs
from tests.lab.sealed import wait_for

from .scenario import MEMBERS, Scenario, changes, exposure

pytestmark = pytest.mark.xdist_group("molecule-controller")

SERVICES = ("north1", "north2", "south1")
DISPATCH = {"limits": {"per_user": 8}}
TWO_CELLS = "--limit=north:south"


@pytest.fixture(scope="module")
def fresh(tmp_path_factory):
    with Scenario.created("controller", tmp_path_factory.mktemp("molecule")) as scenario:
        yield scenario


@pytest.fixture(scope="module")
def converged(fresh):
    fresh.molecule("converge")
    return fresh


@pytest.fixture
def fleet(converged):
    yield converged
    for cell in converged.cells.values():
        cell.delete_jobs()


def crowd(cell, queue="owner.q"):
    """Four guests fill the node, and an owner arrives. Returns the newest guest and the owner."""
    jobs = Jobs(cell)
    guests = jobs.guests(1, 1, 1, 1)
    return jobs, guests[-1], jobs.owner(queue=queue)


def frozen(cell):
    jobs, guest, owner = crowd(cell)
    jobs.wait_stopped(guest, seconds=60)
    return jobs, guest, owner


def running(fleet, members=SERVICES):
    return {name: {key: fleet.status(name)[key] for key in ("pid", "policy", "reloads")} for name in members}


def add_queue(fleet, queue, *cells):
    for cell in cells:
        fleet.cells[cell].add_queue(queue, pe_list="NONE")
        wait_for(lambda: not fleet.cells[cell].run("qselect", "-qs", "u", check=False), 60)  # noqa: B023


def test_check_mode_on_fresh_hosts_shows_the_diff_and_changes_nothing(fresh):
    packages = fresh.packages()
    assert "python3-lxml" not in packages["north1"]
    output = fresh.molecule("check")
    for shown in ("+  - owner.q", "+Type=notify", "+OnUnitInactiveSec=2", "add operator:gridwarden"):
        assert shown in output
    assert (fresh.footprint(), fresh.packages()) == (fresh.fresh, packages)


def test_a_second_converge_changes_nothing(fleet):
    before = running(fleet)
    fleet.molecule("idempotence")
    fleet.molecule("verify")
    assert running(fleet) == before


def test_the_only_change_to_a_cell_is_one_operator(fleet):
    after = fleet.footprint()
    for cell in fleet.cells:
        assert after[cell] == {**fleet.fresh[cell], "-so": "gridwarden\n"}


def test_policies_of_fleet_group_and_host_are_merged(fleet):
    common = {"priority_queues": ["owner.q"], "slots_per_host": 4}
    policies = {name: yaml.safe_load(fleet.config(name).read_text())["preempt"] for name in MEMBERS}
    assert policies["north1"] == policies["north2"] == {**common, "exempt_users": ["backup"]}
    assert policies["south1"] == {**common, "job_notes": False}


@pytest.mark.parametrize("member", MEMBERS)
def test_units_are_sandboxed_and_not_root(fleet, member):
    assert fleet.unit(member, "User") == "gridwarden"
    assert exposure(fleet.host(member), f"gridwarden-{MEMBERS[member][1]}.service") <= 2


@pytest.mark.parametrize(("cell", "member", "mode"), [("north", "north1", "resident"), ("annex", "annex1", "timer")])
def test_an_owner_gets_a_guest_suspended_and_then_resumed(fleet, cell, member, mode):
    jobs, _guest, owner = frozen(fleet.cells[cell])
    assert fleet.status(member)["mode"] == mode
    jobs.delete(owner)
    jobs.wait_stopped(seconds=60)


def test_the_pidfile_names_the_service(fleet):
    pidfile = fleet.host("north1").path("/run/gridwarden-default/gridwarden.pid")
    assert pidfile.read_text().strip() == fleet.unit("north1", "MainPID")


@pytest.mark.parametrize(
    ("variables", "said"),
    [
        (
            {"gridwarden_priority_queues": None, "gridwarden_preempt": {}, "gridwarden_host_preempt": {}},
            "Set gridwarden_priority_queues",
        ),
        ({"gridwarden_preempt": {"slots_per_hots": 4}}, "Did you mean slots_per_host?"),
        ({"gridwarden_preempt": {"priority_queues": ["guest.q"]}}, "Keep only the first"),
        ({"gridwarden_priority_queues": ["ownr.q"]}, "ownr.q"),
        ({"gridwarden_state_dir": "/var/lib/elsewhere"}, "Uninstall first"),
        ({"gridwarden_sge_cell": "annex", "gridwarden_instance": "south"}, "already serve"),
        ({"gridwarden_metrics_file": "/var/lib/nowhere/sge.prom"}, "/var/lib/nowhere, does not exist"),
    ],
)
def test_bad_settings_stop_the_role_before_any_change(fleet, variables, said):
    output = fleet.play("deploy", "--limit=south1", fails=True, **variables)
    assert said in output
    assert changes(output) == {"south1": 0}


def test_a_policy_change_reloads_and_only_new_code_restarts(fleet):
    before = running(fleet)["north1"]
    fleet.play("deploy", "--limit=north1", gridwarden_host_preempt={"min_run_time": 5})
    reloaded = running(fleet)["north1"]
    assert (reloaded["pid"], reloaded["reloads"]) == (before["pid"], before["reloads"] + 1)
    assert reloaded["policy"] != before["policy"]

    version = fleet.collection / "plugins/module_utils/_core/version.py"
    released = version.read_text()
    version.write_text(f'{released}VERSION = "99.0"\n')
    try:
        fleet.play("deploy", "--limit=north1")
    finally:
        version.write_text(released)
    status = fleet.status("north1")
    assert (status["version"], status["policy"]) == ("99.0", before["policy"])
    assert status["pid"] != before["pid"]
    assert len(list(fleet.host("north1").path("/usr/local/lib/gridwarden").iterdir())) == 1
    fleet.play("deploy", "--limit=north1")


def test_a_metrics_file_that_the_service_cannot_write_fails_the_role_with_the_cause(fleet):
    host, variables = fleet.host("south1"), {"gridwarden_metrics_file": "/srv/metrics/sge.prom"}
    host.run("mkdir", "/srv/metrics")
    output = fleet.play("deploy", "--limit=south1", fails=True, gridwarden_health_timeout="5s", **variables)
    assert re.search(r"no healthy pass.*/srv/metrics/sge\.prom.*Permission denied", output)
    host.run("chown", "gridwarden", "/srv/metrics")
    fleet.wait_healthy("south1")
    assert "gridwarden_passes_total" in host.path("/srv/metrics/sge.prom").read_text()
    fleet.play("deploy", "--limit=south1")


def test_switching_modes_keeps_the_ledger_and_leaves_one_unit_running(fleet):
    jobs, guest, owner = frozen(fleet.cells["south"])
    fleet.play("deploy", "--limit=south1", gridwarden_mode="timer", gridwarden_timer_interval=2)
    assert (fleet.unit("south1", "ActiveState", "timer"), fleet.status("south1")["mode"]) == ("active", "timer")
    assert not fleet.host("south1").path("/run/gridwarden-south").exists()
    assert "multi-user.target.wants/gridwarden-south" not in str(fleet.footprint()["south1"])
    jobs.wait_stopped(guest)

    fleet.play("deploy", "--limit=south1")
    assert (fleet.unit("south1", "LoadState", "timer"), fleet.status("south1")["mode"]) == ("not-found", "resident")
    assert fleet.unit("south1", "UnitFileState") == "enabled"
    jobs.delete(owner)
    jobs.wait_stopped()


def test_the_watchdog_restarts_a_hung_controller(fleet):
    fleet.play("deploy", "--limit=south1", gridwarden_command_timeout=5)
    jobs, _guest, owner = frozen(fleet.cells["south"])
    hung = fleet.unit("south1", "MainPID")
    fleet.host("south1").run("kill", "-STOP", hung)
    jobs.delete(owner)
    jobs.wait_stopped(seconds=90)
    assert fleet.unit("south1", "MainPID") != hung
    assert "Watchdog timeout" in fleet.host("south1").run("journalctl", "--unit=gridwarden-south")
    fleet.play("deploy", "--limit=south1")


def test_a_release_holds_until_root_enforces_and_the_service_carries_on(fleet):
    jobs, guest, owner = frozen(fleet.cells["north"])
    fleet.play("release", "--limit=north")
    assert jobs.states()[guest] == "r"
    jobs.wait_stopped()  # execd sends the signal after the qmaster has answered
    assert changes(fleet.play("deploy", "--limit=north1")) == {"north1": 0}
    assert fleet.status("north1")["released"]
    assert not jobs.stopped()

    fleet.command("north1", "enforce")  # as root, which rewrites the ledger
    jobs.wait_stopped(guest)
    jobs.delete(owner)
    jobs.wait_stopped()
    fleet.wait_healthy("north1")


def test_a_changed_queue_list_reaches_two_cells_with_one_reload_each(fleet):
    add_queue(fleet, "chem.q", "north", "south")
    jobs, guest, _owner = crowd(fleet.cells["south"], queue="chem.q")
    before, new = running(fleet), {"gridwarden_priority_queues": ["owner.q", "chem.q"]}

    output = fleet.play("rollout", TWO_CELLS, "--check", **new)
    assert "Would suspend or requeue 1 slots, and resume 0." in output
    output = fleet.play("rollout", TWO_CELLS, fails=True, gridwarden_rollout_max_suspended_slots=0, **new)
    assert "would suspend 1 slots, and gridwarden_rollout_max_suspended_slots is 0" in output
    assert (running(fleet), jobs.stopped()) == (before, set())

    output = fleet.play("rollout", TWO_CELLS, **new)
    assert output.index("changed: [south1]") < output.index("changed: [north1]")  # the canary is first
    jobs.wait_stopped(guest)
    for name, after in running(fleet).items():
        assert (after["pid"], after["reloads"]) == (before[name]["pid"], before[name]["reloads"] + 1)
        assert after["policy"] != before[name]["policy"]
        assert "chem.q" in fleet.config(name).read_text()
    assert set(changes(fleet.play("rollout", TWO_CELLS, **new)).values()) == {0}

    table = fleet.play("status")
    assert re.search(r"south1 south south1 enforcing \S+ \w{12} \S+Z 1 inventory", table)
    assert re.search(r"north2 default north1 standby \S+ \w{12} \S+Z - inventory", table)
    assert re.search(r"annex1 annex south1 enforcing \S+ \w{12} \S+Z 0 none", table)

    assert "resume 1 slots" in fleet.play("rollout", fails=True, gridwarden_rollout_max_resumed_slots=0)
    fleet.play("rollout")
    jobs.wait_stopped()


def test_a_queue_that_the_canary_lacks_stops_the_rollout_there(fleet):
    add_queue(fleet, "north.q", "north")
    before, configs = running(fleet), [fleet.config(name).read_text() for name in SERVICES]
    output = fleet.play("rollout", TWO_CELLS, fails=True, gridwarden_priority_queues=["owner.q", "north.q"])
    assert re.search(r"fatal: \[south1\].*north\.q", output)
    assert (running(fleet), [fleet.config(name).read_text() for name in SERVICES]) == (before, configs)
    assert all(fleet.status(name)["healthy"] for name in SERVICES)


def test_a_policy_with_no_healthy_pass_is_put_back_on_both_masters_and_goes_no_further(fleet):
    fleet.play("rollout", "--limit=north", gridwarden_shadow=True)
    before = running(fleet)
    # Shadow mode needs no lock while it has nothing to record. The preview, made by root, cannot see this fault.
    lock = fleet.cells["north"].common / "gridwarden/lock"
    lock.chmod(0)
    try:
        output = fleet.play(
            "rollout",
            TWO_CELLS,
            fails=True,
            gridwarden_preempt={"slots_per_host": 3},
            gridwarden_rollout_canary=False,
            gridwarden_health_timeout=15,
        )
    finally:
        lock.chmod(0o640)
    assert re.search("no healthy pass.*Permission denied.*The old policy is back, and healthy", output)
    after = running(fleet)
    assert after["south1"] == before["south1"]
    for name in ("north1", "north2"):
        assert after[name] == {**before[name], "reloads": before[name]["reloads"] + 2}
        assert not fleet.status(name)["drift"]
    fleet.play("rollout", "--limit=north")


def test_dispatch_has_manager_rights_for_as_long_as_it_is_configured(fleet):
    south, before = fleet.cells["south"], fleet.footprint()["south"]
    fleet.play("rollout", "--limit=south", gridwarden_dispatch=DISPATCH)
    assert "gridwarden" in south.run("qconf", "-sm").split()
    assert fleet.footprint()["south"]["-srqsl"] != before["-srqsl"]
    fleet.play("rollout", "--limit=south")
    assert fleet.footprint()["south"] == before


def test_status_shows_hosts_that_are_down_or_unhealthy_and_fails(fleet, tmp_path):
    gone = tmp_path / "gone.yml"
    gone.write_text("all: {hosts: {gone: {ansible_ssh_args: -o ProxyCommand=false}, node1: {}}}")
    fleet.host("south1").run("systemctl", "stop", "gridwarden-south")
    try:
        table = fleet.play("status", f"--inventory={gone}", fails=True)
    finally:
        fleet.host("south1").run("systemctl", "start", "gridwarden-south")
    for row in ("gone - - unreachable", "node1 default north1 not deployed", "south1 south south1 unhealthy"):
        assert row in table
    assert "south1: No controller is running on this host." in table


def test_the_controller_publishes_as_the_admin_user(fleet):
    annex = fleet.cells["annex"]
    annex.set_scheduler(params="MONITOR=1")
    fleet.play("deploy", "--limit=annex1", gridwarden_publish_schedule=True)
    assert fleet.unit("annex1", "User") == "root"  # this cell has no other
    wait_for((annex.common / "schedule.last").exists, 60)
    assert annex.run("qconf", "-so", check=False) == ""
    annex.set_scheduler(params="PROFILE=0")
    fleet.play("deploy", "--limit=annex1")


def test_after_a_failover_the_other_controller_resumes_the_guest(fleet):
    north = fleet.cells["north"]
    jobs, guest, owner = frozen(north)
    fleet.host("north1").run("systemctl", "stop", "gridwarden-default")
    north.stop_qmaster()
    north.start_qmaster(on="north2")
    wait_for(lambda: not north.run("qselect", "-qs", "u", check=False), 180, "node1 to find the new qmaster", 0.5)
    jobs.wait_stopped(guest)
    jobs.delete(owner)
    jobs.wait_stopped(seconds=60)
    # The controller logs a resume when its pass has ended, which is after the job has begun to run.
    wait_for(
        lambda: f"resume {guest}" in fleet.host("north2").run("journalctl", "--unit=gridwarden-default"), every=0.5
    )
    fleet.host("north1").run("systemctl", "start", "gridwarden-default")


def test_uninstalling_a_standby_or_one_of_two_cells_leaves_the_others_working(fleet):
    north = fleet.cells["north"]
    standby = {"north1": "north2", "north2": "north1"}[north.master.name]
    jobs, guest, owner = frozen(north)
    fleet.play("uninstall", f"--limit={standby},annex1")
    assert not fleet.config(standby).exists()
    assert north.run("qconf", "-so") == "gridwarden\n"
    assert fleet.status("south1")["healthy"]
    jobs.wait_stopped(guest)
    jobs.delete(owner)
    jobs.wait_stopped()
    fleet.play("deploy", f"--limit={standby},annex1")


def test_uninstalling_with_guests_suspended_leaves_nothing(fleet):
    fleet.play("rollout", "--limit=south", gridwarden_dispatch=DISPATCH)
    watched = [frozen(cell)[0] for cell in fleet.cells.values()]
    installed = fleet.footprint()
    fleet.play("uninstall", "--check", "--diff")
    assert all(jobs.stopped() for jobs in watched)
    assert fleet.footprint()["north"] == installed["north"]

    fleet.play("uninstall")
    for jobs in watched:
        jobs.wait_stopped()
    assert fleet.footprint() == fleet.fresh
    assert set(changes(fleet.play("uninstall")).values()) == {0}
