"""Saved listings: dialects, files as people save them, and bad input."""

import codecs
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils._core.cluster import units
from plugins.module_utils._core.cluster.model import Part
from plugins.module_utils._core.errors import GridwardenError
from plugins.module_utils._core.gridengine.details import parse_details
from plugins.module_utils._core.gridengine.listing import parse_listing
from plugins.module_utils._core.store import snapshots
from plugins.module_utils._core.store.files import MAX_INPUT

from .listings import document, full_cluster, instance, row

SAMPLE = document(
    instance("guest.q@a.site", 3, row(1, slots=2) + row(2, "s", tasks=7))
    + instance("owner.q@A", 1, row(3, user="owner1"), more="<load_avg>1.5</load_avg><state>d</state>")
    + instance("guest.q@b.site", 2, row(1, slots=2)),
    row(2, "hqw", tasks="8,10-4000000000:2"),
).encode()


@pytest.fixture
def load(tmp_path):
    def read(data):
        (tmp_path / "saved").write_bytes(data if isinstance(data, bytes) else data.encode())
        return snapshots.load(tmp_path / "saved")

    return read


def test_indexes(load):
    snapshot = load(SAMPLE)
    assert snapshot.tasks_of(1)[0].parts == (Part("guest.q", "a.site", 2), Part("guest.q", "b.site", 2))
    assert [task.id for task in snapshot.tasks_on("a.site")] == ["1", "2.7", "3"]
    assert {item.queue: item.state for item in snapshot.instances_on("a.site")} == {"guest.q": "", "owner.q": "d"}
    assert (sorted(snapshot.hosts), snapshot.hosts["a.site"].load) == (["a.site", "b.site"], 1.5)
    assert snapshot.instances["guest.q@a.site"].free == 29
    assert snapshot.pending_of(2)[0].tasks == 1999999997
    assert (snapshot.job(3).number, units.iso(snapshot.time)) == (3, "2027-01-02T03:04:05Z")


@pytest.mark.parametrize(
    "saved",
    [
        SAMPLE.replace(b"\n", b"\r\n"),
        codecs.BOM_UTF8 + SAMPLE,
        b"\n\n " + SAMPLE + b"\n\n",
        SAMPLE.replace(b"\n", b"\n\n"),
    ],
    ids=["CRLF", "BOM", "blank lines around", "blank lines within"],
)
def test_file_as_people_save_it(load, saved):
    assert load(saved) == load(SAMPLE)


def test_dialects_of_state_and_time(load):
    zombie = row(4, queue_name="q@a").replace("running", "zombie")
    preempted = row(5, "P").replace("running", "pending")
    snapshot = load(document(row(1, "Rr", time="2027-01-02T03:04:05.678", queue_name="q@a"), zombie + preempted))
    assert [(task.job, task.start) for task in snapshot.tasks] == [(1, 1798859045)]
    assert [(waiting.job, waiting.eligible) for waiting in snapshot.pending] == [(5, False)]
    assert {units.timestamp(text) for text in ("1798859045", "1798859045678", "1798859045678901")} == {1798859045}
    assert units.iso(units.timestamp("-224058496")) == "2099-01-01T00:00:00Z"


def test_odd_bytes_in_a_name_stay_text(load):
    data = document(row(1, name="NAME", queue_name="q@a")).encode().replace(b"NAME", b"a%lt;\x1b[2J\xff\xc2\x9b&amp;")
    assert load(data).tasks[0].name == "a<?[2J\ufffd?&"


def test_odd_job_in_the_details_does_not_hide_the_others():
    def element(number, more):
        return f"<element><JB_job_number>{number}</JB_job_number>{more}<JB_notify>true</JB_notify></element>"

    odd = "<JB_env_list><VA_value>\x01</VA_value></JB_env_list><JB_list><job ids><a>1</a></job ids></JB_list>"
    jobs = (
        element(1, f"{odd}<JB_type>0</JB_type>")
        + element(2, "<JB_type>?</JB_type>")
        + element(3, "<JB_type>5</JB_type>")
    )
    found = parse_details(f"<detailed_job_info><djob_info>{jobs}</djob_info></detailed_job_info>".encode())
    assert {number: (job.kind, job.notify) for number, job in found.items()} == {1: ("batch", True), 3: ("login", True)}


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "is empty"),
        (SAMPLE[:-40], "cut short"),
        (b"<html><job_info/></html>", "foreign"),
        (b"<Data><Job/></Data>", "foreign"),
        (SAMPLE.decode().encode("utf-16"), "UTF-8"),
        (SAMPLE.replace(b"<slots>2", b"<slots>two"), "cannot be read"),
        (SAMPLE.replace(b"<slots_used>3", b"<slots_used>9"), "filtered"),
        (SAMPLE.replace(b"8,10-", b"8,x-"), "not a task range"),
        (b'{"format": "gridwarden-snapshot", "version": 2}', "Upgrade"),
        (b'{"format": "gridwarden-snapshot", "ver', "cut short"),
        (b'{"name": "something else"}', "damaged"),
    ],
)
def test_bad_file_is_named(load, content, words):
    with pytest.raises(GridwardenError, match=f"saved.*{words}"):
        load(content)


def test_entities_are_not_read(load, tmp_path):
    (tmp_path / "secret").write_text("hidden")
    doctype = f'<!DOCTYPE job_info [<!ENTITY x SYSTEM "file://{tmp_path}/secret">]>\n<job_info>'
    with pytest.raises(GridwardenError, match="DOCTYPE") as raised:
        load(document(row(1, name="&x;", queue_name="q@a")).replace("<job_info>", doctype, 1))
    assert "hidden" not in str(raised.value)


def test_file_past_the_limit_is_refused(tmp_path):
    (tmp_path / "huge").write_bytes(SAMPLE)
    os.truncate(tmp_path / "huge", MAX_INPUT + 1)
    with pytest.raises(GridwardenError, match="size limit"):
        snapshots.load(tmp_path / "huge")


@given(st.integers(1, 3000))
def test_result_does_not_depend_on_where_the_input_is_cut_into_pieces(size):
    data = full_cluster(2).replace("work", "wörk").encode()
    pieces = [data[at : at + size] for at in range(0, len(data), size)]
    assert parse_listing(pieces, "pieces") == parse_listing([data], "whole")


@given(st.lists(st.tuples(st.integers(1, 50), st.integers(0, 50), st.integers(1, 9)), min_size=1))
def test_ranges_count_as_if_expanded(spans):
    text = ",".join(f"{first}-{first + more}:{step}" for first, more, step in spans)
    assert units.count_tasks(text) == sum(len(range(first, first + more + 1, step)) for first, more, step in spans)
