"""Other people's captures of four Grid Engine lineages. They are not ours to ship, so they are read in place."""

import csv

import pytest

from plugins.module_utils._core.cluster.model import BATCH, LOGIN, Host
from plugins.module_utils._core.errors import GridwardenError
from plugins.module_utils._core.gridengine.details import parse_details
from plugins.module_utils._core.gridengine.hosts import parse_hosts
from plugins.module_utils._core.store import snapshots
from tests.lab.product import PROJECT

CAPTURES = PROJECT.parent / "shared" / "captures"
EXPECTED = CAPTURES / "EXPECTED.tsv"
ROWS = list(csv.DictReader(EXPECTED.read_text().splitlines(), delimiter="\t")) if EXPECTED.exists() else []
COUNTS = ("running_tasks", "suspended_tasks", "pending_tasks", "used_slots")

pytestmark = pytest.mark.skipif(not ROWS, reason="the public captures are not beside this checkout")


def capture(pattern):
    return next(CAPTURES.glob(pattern))


@pytest.mark.parametrize("expected", ROWS, ids=lambda row: row["file"])
def test_module_gives_the_expected_counts_or_refuses(offline, expected):
    refused = expected["used_slots"] == "-"

    result = offline.module("sge_snapshot", src=CAPTURES / expected["file"], fails=refused)

    if refused:
        assert ("qmaster cannot be reached" if "masterdown" in expected["file"] else "no job list") in result["msg"]
    else:
        assert [result["summary"][name] for name in COUNTS] == [int(expected[name]) for name in COUNTS]


def test_names_and_types():
    assert snapshots.load(capture("ocs9.1.7*__2.xml")).pending[0].name == "a<b"
    assert snapshots.load(capture("*ext-urg-pri*")).job(3064076).kind == LOGIN


def test_replies_to_qstat_j():
    assert parse_details(capture("*qstat-j-xml-unknown*").read_bytes()) == {}
    with pytest.raises(GridwardenError, match="qmaster cannot be reached"):
        parse_details(capture("*masterdown*").read_bytes())
    job = parse_details(capture("ocs*qstat-j-xml__*").read_bytes())[7]
    assert (job.kind, job.requests, job.queues, job.pe) == (BATCH, {"gpu": "1"}, ("all.q@ocs-worker1",), "make")


def test_reply_to_qhost():
    hosts, instances = parse_hosts(capture("*qhost*").read_bytes())
    assert ("global" in hosts, hosts["i-002"]) == (False, Host("i-002", 176, 0.0))
    assert instances["main.q@i-002"][2:5] == (88, 2, 3)
