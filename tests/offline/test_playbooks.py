"""What the playbooks refuse, on this machine and with no qmaster."""

import pytest

from tests.lab.product import PROJECT

SAVED = PROJECT / "demo" / "cluster.json"


@pytest.fixture
def standby(tmp_path):
    """The variables of a cell whose qmaster runs on another host."""
    common = tmp_path / "default" / "common"
    common.mkdir(parents=True)
    (common / "act_qmaster").write_text("192.0.2.1\n")  # an address, so that no name is looked up
    (common / "bootstrap").write_text("admin_user none\n")
    return {"gridwarden_sge_root": tmp_path, "gridwarden_sge_cell": "default", "ansible_become": False}


@pytest.mark.parametrize("name", ["preview", "enforce", "report", "deploy", "rollout"])
def test_owners_that_are_named_twice_and_differently_are_refused(offline, standby, tmp_path, name):
    done = offline.playbook(
        f"gridwarden.sge.{name}",
        "--check",
        gridwarden_src=SAVED,
        gridwarden_report_dest=tmp_path / "page.html",
        gridwarden_priority_queues=["owner.q"],
        gridwarden_preempt={"priority_queues": ["guest.q"]},
        **standby,
    )
    assert done.returncode
    assert "Keep only the first" in done.stdout


def test_status_still_shows_a_host_whose_policy_is_wrong(offline, standby):
    policy = {"gridwarden_priority_queues": ["owner.q"], "gridwarden_preempt": {"priority_queues": ["guest.q"]}}
    assert "not deployed" in offline.playbook("gridwarden.sge.status", **policy, **standby).stdout


def test_report_takes_null_owners_for_no_policy_as_the_role_does(offline, tmp_path):
    page = tmp_path / "page.html"
    done = offline.playbook(
        "gridwarden.sge.report", gridwarden_src=SAVED, gridwarden_report_dest=page, gridwarden_priority_queues=None
    )
    assert done.returncode == 0, done.stdout
    assert "No policy was given" in page.read_text()


@pytest.mark.parametrize(("name", "word"), [("deploy", "y"), ("rollout", "ture")])
def test_a_doubtful_word_for_shadow_mode_does_not_mean_enforce(offline, standby, name, word):
    done = offline.playbook(
        f"gridwarden.sge.{name}", "--check", gridwarden_priority_queues=["owner.q"], gridwarden_shadow=word, **standby
    )
    assert done.returncode
    assert "gridwarden_shadow must be true or false" in done.stdout


@pytest.mark.parametrize(
    ("word", "state", "refused"),
    [(True, "enforced", True), ("y", "enforced", True), ("no", "enforced", False), (True, "released", False)],
)
def test_enforce_suspends_nothing_in_shadow_mode(offline, standby, word, state, refused):
    policy = {"gridwarden_priority_queues": ["owner.q"], "gridwarden_preempt": {"state": state}}
    done = offline.playbook("gridwarden.sge.enforce", gridwarden_shadow=word, **policy, **standby)
    assert (bool(done.returncode), "gridwarden_shadow is on" in done.stdout) == (refused, refused)


@pytest.mark.parametrize("name", ["preview", "report"])
def test_command_timeout_reaches_the_module(offline, standby, tmp_path, name):
    variables = {"gridwarden_priority_queues": ["owner.q"], "gridwarden_report_dest": tmp_path / "page.html"}
    done = offline.playbook(f"gridwarden.sge.{name}", gridwarden_command_timeout=-1, **variables, **standby)
    assert "command_timeout" in done.stdout


def test_a_release_that_reaches_only_a_standby_fails(offline, standby):
    done = offline.playbook("gridwarden.sge.release", **standby)
    assert done.returncode
    assert "Nothing was released" in done.stdout
    assert "192.0.2.1" in done.stdout
