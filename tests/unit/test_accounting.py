"""The accounting file in each dialect, and as it is really found."""

import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils._core.errors import GridwardenError
from plugins.module_utils._core.gridengine.accounting import MAX_LINE, LineCounts, Record, read_accounting
from tests.lab.accounting import colon_line, json_line

T = 1_800_000_000
HEADER = "# Version: 8.1.9\n# \n# DO NOT MODIFY THIS FILE MANUALLY!\n# \n"
DIALECTS = {
    "soge": colon_line,
    "sge 6.1": lambda *fields, **more: colon_line(*fields, **more).rsplit(":", 2)[0] + "\n",
    "univa": lambda *fields, **more: colon_line(*fields, univa=True, **more),
    "ocs": json_line,
}
each_dialect = pytest.mark.parametrize("line", DIALECTS.values(), ids=DIALECTS)


def common_part(records):
    """Without what only Univa writes, at the very end of a line."""
    return [record._replace(command="") for record in records]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("accounting") / "accounting"

    def read(content):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        counts = LineCounts()
        return list(read_accounting(path, counts, lambda _more: None)), counts

    return read


@each_dialect
def test_dialects_give_the_same_record(read, line):
    category = "-U staff -q guest.q -l h_vmem=1G,h_rt=3600 -soft -l s_rt=5 -pe smp 2"
    text = line(14, "guest.q", "n1.lab", T, T + 9, 2, task=3, user="ann", project="bio", category=category)

    [record] = read(text)[0]
    expected = Record(
        "n1.lab", "guest.q", 14, 3, T, T, T + 9, 2, "ann", "users", "bio", "work", category, "", *[False] * 3
    )
    assert (record._replace(command=""), record.kind, record.time_limit) == (expected, "batch", 3600)


@each_dialect
@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"category": "-l h_rt=1:30:00,s_rt=1:00:00"}, {"time_limit": 3600, "pe_task": False}),
        ({"category": "-l h_rt=INFINITY"}, {"time_limit": None}),
        ({"category": "-q a.q -I y"}, {"kind": "qrsh"}),
        ({"category": "-I y", "name": "QLOGIN"}, {"kind": "login"}),
        ({"category": "-l licence=a:1:b", "pe_task": "1.node3"}, {"pe_task": True}),
        ({"failed": 100}, {"end": T + 9, "failed": True}),
        ({"name": "lab:case:0001:post"}, {"name": "lab:case:0001:post", "job": 1, "start": T, "slots": 1}),
        ({"name": "7:8", "category": "-l h_rt=0:1:0"}, {"name": "7:8", "job": 1, "time_limit": 60}),
    ],
)
def test_what_a_record_says_of_its_job(read, line, fields, expected):
    [record], _counts = read(line(1, "guest.q", "a", T, T + 9, **fields))
    assert {name: getattr(record, name) for name in expected} == expected


@pytest.mark.parametrize("dialect", ["soge", "univa", "ocs"])
def test_advance_reservation_is_read(read, dialect):
    assert read(DIALECTS[dialect](1, "guest.q", "a", T, T + 9, arid=3))[0][0].in_reservation


@each_dialect
def test_failed_starts_and_requeue_notes_are_counted_and_are_no_runs(read, line):
    records, counts = read(
        line(1, "guest.q", "a", 0, 0, failed=28)
        + line(2, "guest.q", "a", 0, 0, failed=25)
        + line(2, "guest.q", "a", T, 0, failed=19)
        + line(2, "guest.q", "b", T, T + 5)
    )
    assert [(record.job, record.host) for record in records] == [(2, "b")]
    assert (counts.records, counts.never_ran, counts.unreadable) == (4, 3, 0)


@each_dialect
@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", " \n\n").encode(),
        lambda text: text.rstrip().encode(),
        lambda text: text.replace("work", "caf\xe9").encode("latin-1"),
        lambda text: gzip.compress(text[:200].encode("utf-8-sig")) + gzip.compress(text[200:].encode()),
    ],
    ids=["crlf", "bom", "blank lines", "no last newline", "latin-1", "gzip in two members"],
)
def test_file_reads_the_same_however_it_was_saved(read, line, saved):
    text = line(1, "guest.q", "a", T, T + 5) + HEADER + line(2, "owner.q", "a", T, T + 6)
    clean = read(text)
    records, counts = read(saved(text))
    assert len(clean[0]) == 2
    assert ([record._replace(name="work") for record in common_part(records)], counts) == (
        common_part(clean[0]),
        clean[1],
    )


@each_dialect
def test_last_line_cut_anywhere_is_read_rightly_or_counted(read, line):
    first, last = line(1, "guest.q", "a", T, T + 5), line(22, "guest.q", "a", T, T + 66, 12, pe_task="1.a")
    whole = common_part(read(first + last)[0])
    for cut in range(2, len(last)):
        records, counts = read(first + last[:cut])
        assert (common_part(records), counts.unreadable) in ((whole, 0), (whole[:1], 1))
    assert "line 2 of" in read(first + last[:50])[1].first_unreadable


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("qname        all.q\nhostname     node1\n", "not a Grid Engine accounting file"),
        (f"{T}:acct:" + colon_line(1, "guest.q", "a", T, T + 5), "not the reporting file"),
        (colon_line(1, "guest.q", "a", T, T + 5).encode("utf-16"), "in UTF-8"),
        (colon_line(1, "guest.q", "a", T, T + 5).replace("\n", "\r") * 2, "carriage return"),
        ("x" * 2 * MAX_LINE, "longer than the limit"),
        (gzip.compress(colon_line(1, "guest.q", "a", T, T + 5).encode())[:-20], "cut gzip"),
    ],
    ids=["qacct", "reporting", "utf-16", "cr", "endless line", "cut gzip"],
)
def test_other_files_are_refused_with_the_cause(read, content, complaint):
    with pytest.raises(GridwardenError, match=complaint):
        read(content)


@given(st.sampled_from(list(DIALECTS.values())), st.integers(0, 300), st.integers(0, 12), st.text(max_size=30))
def test_damage_to_one_line_never_costs_another(read, line, at, length, junk):
    good, victim = line(1, "guest.q", "a", T, T + 5), line(2, "guest.q", "a", T, T + 5)
    records, _counts = read(good + victim[:at] + junk + victim[at + length :] + "\n" + good)
    assert records[0] == records[-1] == read(good)[0][0]
