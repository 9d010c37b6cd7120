"""gridwarden_prepare_cell against a real qmaster: what it sets, and that it puts back only what is still its own."""

import json
import re
import sys

import pytest

from plugins.module_utils._core.deploy.settings import PARTS
from tests.lab.product import build_archive

SENSOR = "/usr/local/lib/gridwarden/load-sensor"
SITE_JSV = """#!/bin/sh
while read -r line; do
    case $line in
        START) echo STARTED ;;
        BEGIN) echo "PARAM A billed"; echo "RESULT STATE CORRECT" ;;
        QUIT) exit ;;
    esac
done
"""


@pytest.fixture
def prepare(cluster, product, tmp_path):
    """On a cell with Grid Engine's own defaults, where node2 has settings of its own."""
    cluster.use_default_scheduler()
    own = cluster.show("-sconf", "node2.lab")
    cluster.on_reset.append(lambda: cluster.load("-Mconf", own, name="node2.lab"))
    cluster.load("-Mconf", {**own, "execd_params": "KEEP_ACTIVE=false", "load_sensor": "/opt/gpus"}, name="node2.lab")
    usual = {
        "python": sys.executable,
        "archive": build_archive(tmp_path)[1],
        "jsv_arguments": ["--priority-queue=owner.q"],
    }

    def run(prepare=PARTS, **options):
        return product.module("_enrollment", **{**usual, **options}, **({"prepare": prepare} if prepare else {}))

    yield run
    for path in cluster.common.glob("gridwarden-jsv*"):
        path.unlink()


def settings(cluster):
    shown = (("-sconf",), ("-sconf", "node1.lab"), ("-sconf", "node2.lab"), ("-ssconf",), ("-sc",))
    files = [path.name for path in cluster.common.glob("gridwarden*")]
    return [cluster.run("qconf", *switches).replace("NONE", "none") for switches in shown], files


def submitted(cluster, jobs):
    return cluster.run("qstat", "-j", jobs.submit("guest.q", "-h", "-l", "h_rt=100"))


def test_a_cell_is_prepared_once_and_put_back_whole(cluster, jobs, prepare):
    cluster.set_global(load_report_time="0:0:6")
    before = settings(cluster)
    diffs = {diff.get("after_header"): diff.get("after") for diff in prepare(check=True)["diff"]}
    assert diffs["scheduler"] == "params MONITOR=1\nmax_reservation 1\n"
    assert diffs["host_configs node2.lab"] == (
        f"execd_params KEEP_ACTIVE=false,NOTIFY_SUSP=none,ENABLE_ADDGRP_KILL=true\nload_sensor /opt/gpus,{SENSOR}\n"
    )
    assert "host_configs node1.lab" not in diffs
    assert settings(cluster) == before

    prepare()
    configuration = cluster.show("-sconf")
    assert "NOTIFY_SUSP=none,ENABLE_ADDGRP_KILL=true" in configuration["execd_params"]
    assert (configuration["load_sensor"], configuration["loglevel"]) == (SENSOR, "log_info")
    assert configuration["load_report_time"] == "00:00:01"
    assert "gridwarden_agent" in cluster.run("qconf", "-sc")
    assert "h_rt=200" in submitted(cluster, jobs)
    cluster.run("qalter", "-u", "guest1", "-l", "h_rt=50")
    assert not prepare()["changed"]
    assert not prepare(prepare=None)["changed"]  # as in a rollout

    prepare(state="absent")
    assert settings(cluster) == before
    assert "h_rt=100" in submitted(cluster, jobs)


def test_what_a_person_set_before_or_has_changed_since_stays(cluster, prepare):
    cluster.set_global(loglevel="log_info", execd_params="NOTIFY_SUSP=SIGTSTP")
    prepare()
    cluster.set_scheduler(max_reservation=32)
    cluster.set_global(
        execd_params="NOTIFY_SUSP=none,ENABLE_ADDGRP_KILL=false,S_DESCRIPTORS=4096", load_sensor=f"{SENSOR},/opt/disks"
    )
    prepare(state="absent")
    configuration, scheduler = cluster.show("-sconf"), cluster.show("-ssconf")
    assert configuration["execd_params"] == "NOTIFY_SUSP=SIGTSTP,ENABLE_ADDGRP_KILL=false,S_DESCRIPTORS=4096"
    assert (configuration["load_sensor"], configuration["loglevel"]) == ("/opt/disks", "log_info")
    assert (scheduler["max_reservation"], scheduler["params"].lower()) == ("32", "none")


def test_a_site_s_own_jsv_goes_on_working_and_keeps_its_limits_on_qalter(cluster, jobs, prepare):
    site = cluster.folder / "site-jsv"
    site.write_text(SITE_JSV)
    site.chmod(0o755)
    cluster.set_global(jsv_url=f"script:{site}", jsv_allowed_mod="ac,h")
    prepare()
    prepare(jsv_arguments=["--allowance=2"])
    (cluster.common / "gridwarden-jsv").unlink()
    prepare(jsv_arguments=["--allowance=0.5"])
    assert re.search(r"account: +billed.*h_rt=150", submitted(cluster, jobs), re.DOTALL)
    assert cluster.show("-sconf")["jsv_allowed_mod"] == "ac,h"

    prepare(prepare=["notify"])
    configuration = cluster.show("-sconf")
    assert (configuration["jsv_url"], configuration["execd_params"]) == (f"script:{site}", "NOTIFY_SUSP=none")
    assert not list(cluster.common.glob("gridwarden-jsv*"))


def test_the_settings_stay_while_another_master_asks_for_them(cluster, prepare):
    prepare()
    path, prepared = cluster.common / "gridwarden/enrollment.json", settings(cluster)
    record = json.loads(path.read_text())
    path.write_text(json.dumps({**record, "hosts": {**record["hosts"], "shadow": record["hosts"]["qmaster"]}}))
    prepare(state="absent")
    assert settings(cluster) == prepared


def test_an_edited_record_cannot_have_root_name_a_program(cluster, prepare):
    before = settings(cluster)
    prepare()
    path = cluster.common / "gridwarden/enrollment.json"
    record = json.loads(path.read_text())
    [jsv] = (setting for setting in record["settings"] if setting.get("attribute") == "jsv_url")
    jsv["before"] = "script:/bin/true"
    record["settings"].append({**jsv, "attribute": "prolog", "written": "none", "before": "/bin/true"})
    path.write_text(json.dumps(record))
    prepare(state="absent")
    assert settings(cluster) == before


def test_a_gid_range_that_holds_a_real_group_stops_everything(cluster, prepare):
    cluster.set_global(gid_range="7000-7101", execd_params="ENABLE_ADDGRP_KILL=false")
    before, _files = settings(cluster)
    assert "The group owner1 has the id 7101" in prepare(fails=True)["msg"]
    assert settings(cluster)[0] == before


def test_the_record_of_the_first_release_is_taken_over(cluster, prepare):
    before = settings(cluster)
    cluster.run("qconf", "-ao", "warden")
    folder = cluster.common / "gridwarden"
    folder.mkdir(mode=0o750)
    (folder / "lock").touch()
    (folder / "enrollment.json").write_text(
        '{"format":"gridwarden-enrollment","version":1,"made_folder":true,"granted":["operator:warden"],'
        '"hosts":{"qmaster":{"user":"warden","uid":7105,"needs":["operator:warden"]}}}'
    )
    prepare(user="warden", rights="operator")
    prepare(state="absent")
    assert settings(cluster) == before
    assert "warden" not in cluster.run("qconf", "-so", check=False)
