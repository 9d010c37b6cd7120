"""Each finding, provoked by really misconfiguring a cell."""

import json
import re

import pytest

from tests.lab.installation import OCS
from tests.lab.product import COMMAND

POLICY = {"priority_queues": ["owner.q"]}


def quota(cluster, *rules, enabled="TRUE"):
    cluster.load("-Arqs", "\n".join(["{", "name site", f"enabled {enabled}", *(f"limit {r}" for r in rules), "}", ""]))


def consumable(cluster, host):
    cluster.make_consumable("virtual_free")
    cluster.set_host(host, "virtual_free=4G")


def load_adjustments(cluster):
    cluster.set_queue("owner.q", load_thresholds="np_load_avg=1.75")
    cluster.set_scheduler(job_load_adjustments="np_load_avg=0.5")


@pytest.fixture
def findings(cluster, product):
    cluster.set_queue("guest.q", pe_list="smp")
    if OCS:
        cluster.set_global(execd_params="ENABLE_ADDGRP_KILL=true")

    def read(preempt=POLICY, **options):
        found = product.module("sge_preflight_info", preempt=preempt, **options)["findings"]
        assert all(finding["message"] and finding["remedy"] for finding in found)
        return [(finding["id"], finding["severity"]) for finding in found]

    return read


def test_sound_cell_has_no_finding(cluster, product, findings, config):
    cluster.set_host("node1.lab", "slots=8")
    quota(cluster, "users {*} queues guest.q to slots=8", "queues owner.q to slots=8", "hosts {*} to slots=4")

    assert findings() == []
    assert product.json("check", "-c", config())["wake_up"]["signal"] == "schedule log"


def test_slow_load_reports_matter_only_where_guests_are_requeued(cluster, findings):
    cluster.set_global(load_report_time="0:0:6")
    assert findings() == []
    assert findings({**POLICY, "requeue_for_pending_owners": True}) == [("load_report", "warning")]
    assert findings({**POLICY, "requeue_frozen_after": 60}) == [("load_report", "warning")]


MISTAKES = {
    "host slots": (lambda c: c.set_host("node2.lab", "slots=4"), [("host_slots", "error")]),
    "some host slots": (lambda c: c.set_host("node2.lab", "slots=6"), [("host_slots", "warning")]),
    "host consumable": (lambda c: consumable(c, "node1.lab"), [("consumable", "warning")]),
    "global consumable": (lambda c: consumable(c, "global"), [("consumable", "warning")]),
    "host quota": (lambda c: quota(c, "hosts {*} to slots=4"), [("quota", "warning")]),
    "joint quota": (lambda c: quota(c, "queues owner.q,guest.q to slots=9"), [("quota", "warning")]),
    "quota for each user": (lambda c: quota(c, "users {*} to slots=4"), [("quota", "warning")]),
    "suspend threshold": (
        lambda c: c.set_queue("owner.q", suspend_thresholds="np_load_avg=900"),
        [("suspend_thresholds", "error")],
    ),
    "small PE": (lambda c: c.set_pe("smp", slots=12), [("pe_slots", "warning")]),
    "quota for each queue": (lambda c: quota(c, "queues {*} to slots=9"), []),
    "quota for guests": (lambda c: quota(c, "queues !owner.q hosts {*} to slots=4"), []),
    "disabled quota": (lambda c: quota(c, "hosts {*} to slots=4", enabled="FALSE"), []),
    "load threshold": (
        lambda c: c.set_queue("owner.q", load_thresholds="NONE,[node3.lab=np_load_avg=0.9]"),
        [("load_thresholds", "error")],
    ),
    "load adjustments": (load_adjustments, [("load_thresholds", "warning"), ("job_load_adjustments", "warning")]),
    "slot-wise": (
        lambda c: c.set_queue("owner.q", subordinate_list="slots=4(guest.q:0:sr)"),
        [("subordination", "error")],
    ),
    "queue-wise": (lambda c: c.set_queue("owner.q", subordinate_list="guest.q=1"), [("subordination", "error")]),
    "submit host": (lambda c: c.run("qconf", "-ds", "qmaster.lab"), [("submit_host", "warning")]),
    "reschedule kill": (
        lambda c: c.set_global(qmaster_params="ENABLE_RESCHEDULE_KILL=true"),
        [("reschedule_kill", "warning")],
    ),
    "stale reads": (
        lambda c: c.set_global(qmaster_params="DISABLE_AUTOMATIC_SESSIONS=true"),
        [("stale_reads", "error")],
    ),
    "tight PE": (lambda c: c.set_queue("guest.q", pe_list="smp mpi"), [("tight_integration", "warning")]),
    "process groups": (
        lambda c: c.set_global(execd_params="ENABLE_ADDGRP_KILL=false"),
        [("process_groups", "warning")],
    ),
    "suspend method": (lambda c: c.set_queue("guest.q", suspend_method="SIGTSTP"), [("suspend_method", "warning")]),
    "sge_qstat": (lambda c: (c.common / "sge_qstat").write_text("-l arch=none\n"), [("sge_qstat", "error")]),
    "default scheduler": (lambda c: c.use_default_scheduler(), [("wake_up", "warning")]),
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_misconfiguration(cluster, findings, mistake):
    misconfigure, expected = MISTAKES[mistake]
    misconfigure(cluster)
    assert findings() == expected


def test_hosts_slots_are_to_be_raised_since_ocs_puts_back_a_limit_that_is_removed(cluster, product, findings):
    cluster.set_host("node1.lab", "slots=2")
    [finding] = product.module("sge_preflight_info", preempt=POLICY)["findings"]
    assert finding["remedy"].startswith("Raise slots in the hosts' complex_values to the sum of their queues' slots")

    cluster.set_host("node1.lab", "slots=8")
    assert findings() == []


def test_share_of_guests_that_could_be_suspended_and_how_far_to_raise_a_limit(cluster, jobs, product, findings, config):
    jobs.guests(3), jobs.guests(2, node="node2", options=("-notify",)), jobs.guests(1, options=("-l", "h_rt=900"))
    jobs.owner()

    said = product.command("check", "-c", config()).stdout

    assert "Could be suspended now: 3 of 6 guest slots (50%)." in said
    assert re.search("Not 2 slots.*Add NOTIFY_SUSP=none.*\n.*Not 1 slot.*Install gridwarden's JSV", said)
    cluster.set_queue("guest.q", h_rt="1:0:0")
    [finding] = product.module("sge_preflight_info", preempt=POLICY)["findings"]
    assert finding["remedy"].endswith("to 2:00:00, and put -l h_rt=1:00:00 in sge_request.")
    cluster.set_queue("guest.q", h_rt="2:0:0")
    (cluster.common / "sge_request").write_text("-l h_rt=1:00:00\n")
    cluster.on_reset.append((cluster.common / "sge_request").unlink)
    assert findings() == []


def test_requeueing_answers_host_limits(cluster, findings):
    cluster.set_host("node1.lab", "slots=4")
    cluster.set_global(load_report_time="0:0:1")
    assert findings({**POLICY, "requeue_for_pending_owners": True}) == []


def test_names_that_match_nothing(findings):
    assert findings({"priority_queues": ["owner.q", "gpu-*"]}) == [("unknown_name", "warning")]
    assert findings({"priority_queues": ["owner.q", "onwer.q"]}) == [("unknown_name", "error")]


def test_dispatch_is_checked_too(cluster, findings):
    cluster.run("qconf", "-ao", "warden")
    found = findings(dispatch={"prime": {"job_order": "no_sort"}}, user="warden")
    assert found == [("rights", "error"), ("dispatch_weights", "error")]


def test_rights(cluster, findings):
    assert findings(user="warden") == [("rights", "error")]
    cluster.run("qconf", "-ao", "warden")
    assert findings(user="warden") == []


def test_state_folder_that_a_shadow_master_cannot_see(cluster, findings, tmp_path):
    assert findings(state_dir=tmp_path) == []
    listing = cluster.common / "shadow_masters"
    listing.write_text("qmaster.lab\nnode1.lab\n")
    try:
        assert findings() == []
        assert findings(state_dir=tmp_path) == [("state_dir", "warning")]
    finally:
        listing.unlink()


def test_host_that_is_no_admin_host(cluster, product, config):
    on_node = ("nsenter", f"--net={cluster.folder}/node3.lab.net", "unshare", "--uts", "sh", "-c")
    cluster.run("qconf", "-dh", "node3.lab")
    try:
        done = product.run(*on_node, 'hostname node3.lab; exec "$@"', "-", *COMMAND, "check", "--json", "-c", config())
    finally:
        cluster.run("qconf", "-ah", "node3.lab")

    assert done.returncode == 1, done.stderr
    assert json.loads(done.stdout)["findings"][0]["id"] == "admin_host"
