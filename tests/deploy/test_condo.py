"""The scenario `condo`: a bare cell becomes a condo, and eight owners get their cores from eight kinds of guest."""

import pytest

from tests.lab import eight_guests

from .scenario import Scenario, changes

pytestmark = pytest.mark.xdist_group("molecule-condo")


@pytest.fixture(scope="module")
def fresh(tmp_path_factory):
    with Scenario.created("condo", tmp_path_factory.mktemp("molecule"), fleet="bare") as scenario:
        yield scenario


@pytest.fixture(scope="module")
def lab(fresh):
    fresh.molecule("converge")
    return fresh


def test_a_mistake_or_check_mode_changes_nothing_on_a_bare_cell(fresh):
    output = fresh.play("condo", fails=True, gridwarden_owners={"chem": {"hosts": ["node10"], "users": ["owner1"]}})
    assert "node10, which is not an execution host" in output
    output = fresh.play("condo", "--check", "--diff", "--limit=head,node1")
    for shown in ("+ user_lists condo_chem", "+ queue_sort_method seqno", "+execd_params NOTIFY_SUSP", "+ - chem.q"):
        assert shown in output
    assert fresh.footprint() == fresh.fresh
    assert fresh.cells["bare"].run("qconf", "-sql").split() == ["all.q"]


def test_a_second_run_changes_nothing_and_preflight_finds_nothing(lab):
    lab.molecule("idempotence")
    lab.molecule("verify")


def test_the_playbook_deploy_keeps_the_condo_as_it_is(lab):
    assert changes(lab.play("deploy", gridwarden_hosts="qmasters")) == {"head": 0}


def test_eight_owners_keep_their_cores_and_eight_guests_finish(lab):
    lab.molecule("verify")
    rows = eight_guests.run(lab.cells["bare"], patience=180)
    assert [row.kind for row in rows if not (row.served and row.finished)] == [], rows
    assert [(row.starts, row.same_processes) for row in rows] == [(1, True)] * 6 + [(2, False)] * 2
