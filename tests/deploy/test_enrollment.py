"""_enrollment against a real qmaster: it takes back what it gave, and nothing else."""

import json

import pytest

from tests.lab.cluster import USERS


@pytest.fixture
def enroll(product):
    return lambda **options: product.module("_enrollment", **{"user": "warden", **options})


def rights(cluster):
    return [role for role in "om" if "warden" in cluster.run("qconf", f"-s{role}", check=False).split()]


def test_manager_rights_last_only_as_long_as_they_are_asked_for(cluster, enroll):
    enroll(rights="manager")
    assert enroll(rights="operator", take_back=False)["surplus"] == ["manager:warden"]
    assert rights(cluster) == ["o", "m"]
    enroll(rights="operator")
    assert rights(cluster) == ["o"]
    assert not enroll(rights="operator")["changed"]
    enroll(state="absent")
    assert rights(cluster) == []
    assert not (cluster.common / "gridwarden").exists()


def test_a_manager_stays_one_until_dispatch_is_undone(cluster, product, enroll):
    enroll(rights="manager")
    product.module("sge_dispatch", limits={"per_user": 8})
    assert enroll(rights="operator")["surplus"] == ["manager:warden"]
    product.module("sge_dispatch", state="released")
    enroll(rights="operator")
    assert rights(cluster) == ["o"]


def test_what_a_person_granted_stays(cluster, enroll):
    cluster.run("qconf", "-ao", "warden")
    enroll(rights="operator", monitor=True, submit_host=True)
    enroll(state="absent")
    assert rights(cluster) == ["o"]
    assert cluster.show("-ssconf")["params"] == "MONITOR=1"
    assert "qmaster.lab" in cluster.run("qconf", "-ss")


def test_a_submit_host_is_added_on_request_and_taken_back(cluster, enroll):
    cluster.run("qconf", "-ds", "qmaster.lab")
    for options, listed in (({}, False), ({"submit_host": True}, True), ({"state": "absent"}, False)):
        enroll(**options)
        assert ("qmaster.lab" in cluster.run("qconf", "-ss")) == listed


def test_a_submit_host_that_is_listed_under_another_domain_stays(cluster, enroll):
    hosts = cluster.run("cat", "/etc/hosts")
    cluster.run("sed", "-i", "s/ qmaster$/ qmaster qmaster.elsewhere/", "/etc/hosts")
    cluster.run("hostname", "qmaster.elsewhere")
    try:
        assert not any("submit_host" in change for change in enroll(submit_host=True)["changes"])
        enroll(state="absent")
    finally:
        cluster.run("hostname", "qmaster.lab")
        cluster.run("sh", "-c", 'printf %s "$0" >/etc/hosts', hosts)
    assert "qmaster.lab" in cluster.run("qconf", "-ss")


def test_a_grant_that_a_person_has_removed_is_no_obstacle(cluster, enroll):
    enroll(rights="operator")
    cluster.run("qconf", "-do", "warden")
    assert enroll(state="absent")["changed"]


def test_a_folder_that_modules_made_is_lent_to_the_service_and_kept(cluster, product, enroll):
    product.preempt()
    folder = cluster.common / "gridwarden"
    for options, uid in (({}, USERS["warden"]), ({"state": "absent"}, 0)):
        enroll(**options)
        assert {path.stat().st_uid for path in (folder, *folder.iterdir())} == {uid}


def test_a_folder_with_other_files_is_refused(enroll, tmp_path):
    (tmp_path / "thesis.tex").touch()
    assert "holds other files" in enroll(state_dir=tmp_path, fails=True)["msg"]
    assert [(path.name, path.stat().st_uid) for path in tmp_path.iterdir()] == [("thesis.tex", 0)]


def test_the_last_host_cannot_leave_while_a_guest_is_frozen(cluster, jobs, product, enroll):
    enroll(rights="operator")
    jobs.guests(4)
    jobs.owner()
    product.preempt()
    assert "gridwarden.sge.release" in enroll(state="absent", fails=True)["msg"]
    assert rights(cluster) == ["o"]
    moved = product.module("_deployment_info", state_dir="/var/lib/elsewhere")["deployment"]
    assert "has open entries" in moved["state_dir_obstacle"]


def with_another_master(cluster, uid):
    path = cluster.common / "gridwarden/enrollment.json"
    record = json.loads(path.read_text())
    record["hosts"]["shadow"] = {**record["hosts"]["qmaster"], "uid": uid}
    path.write_text(json.dumps(record))


@pytest.mark.parametrize("stays", [[], ["preempt"]])
def test_a_master_that_stays_keeps_its_rights_and_only_a_person_s_release(cluster, product, enroll, stays):
    enroll(rights="operator")
    with_another_master(cluster, USERS["warden"])
    product.preempt(state="released")
    enroll(state="absent", stay_released=stays)
    assert rights(cluster) == ["o"]
    assert product.module("_deployment_info")["deployment"]["released"] == stays


def test_masters_whose_uids_differ_are_refused(cluster, enroll):
    enroll()
    with_another_master(cluster, 999)
    assert "same uid on every master" in enroll(fails=True)["msg"]
