"""Finding, publishing, parsing and following the schedule log."""

import os
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils._core.passes import schedlog
from plugins.module_utils._core.schedlog import interval
from plugins.plugin_utils._controller.schedule_tail import ScheduleTail

MARK = b"::::::::\n"
RUN = (
    b"3:1:RUNNING:1798893753:2496073542:Q:guest.q@a:slots:3.000000\n"
    b"4:2:STARTING:1798893760:660:Q:owner.q@a:slots:1.000000\n"
    b"5:1:RESERVING:1798894000:3660:P:mpi:slots:6.000000\n"
    b"5:1:RESERVING:1798894000:3660:L:site/1/u:slots:6.000000\n"
    b"5:1:RESERVING:1798894000:3660:Q:guest.q@a:slots:4.000000\n"
    b"5:1:RESERVING:1798894000:3660:Q:guest.q@a:h_vmem:4096.000000\n"
    b"5:1:RESERVING:1798894000:3660:Q:guest.q@b:slots:2.000000\n"
    b"0:0:RESERVING:1798899000:600:Q:guest.q@b:slots:1.000000\n"
)
MICROSECONDS = RUN.replace(b":1798894000:3660:", b":1798894000123456:3660000000:")


@pytest.fixture
def log(tmp_path):
    return tmp_path / "schedule"


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (MARK + b"old\n" + MARK + RUN + MARK + RUN[:70], RUN),
        (RUN + MARK + MICROSECONDS + MARK, MICROSECONDS),
        (MARK + RUN + MARK + RUN + MARK[:-1], RUN),
        (b"\xef\xbb\xbf" + (MARK + RUN + b"\n" + MARK).replace(b"\n", b"\r\n"), (RUN + b"\n").replace(b"\n", b"\r\n")),
    ],
    ids=["marker opens", "marker closes, in microseconds", "half a marker", "saved on Windows"],
)
def test_dialects(offline, log, content, expected):
    log.write_bytes(content)

    result = offline.module("sge_schedlog", src=log, include=["running"])

    assert log.with_name("schedule.last").read_bytes() == expected
    counts = [
        result["summary"][name] for name in ("records", "running", "starting", "reserving", "advance_reservations")
    ]
    assert counts == [8, 1, 1, 1, 1]
    [held] = result["reservations"]
    assert [held[key] for key in ("job", "start", "duration", "slots", "hosts")] == [
        "5",
        1798894000,
        3660,
        6,
        ["a", "b"],
    ]
    assert (result["running"][0]["duration"], result["starting"][0]["task"]) == (None, 2)


def test_changed_only_for_new_content_and_never_fresher_than_the_log(offline, log):
    dest, long_ago = log.with_name("schedule.last"), time.time() - 7200
    log.write_bytes(MARK + RUN + MARK)
    os.utime(log, (long_ago, long_ago))
    assert offline.module("sge_schedlog", src=log, check=True)["changed"]
    assert not dest.exists()

    assert [offline.module("sge_schedlog", src=log)["changed"] for _ in range(2)] == [True, False]
    assert dest.stat().st_mtime == pytest.approx(long_ago, abs=1)

    log.write_bytes(MARK + RUN + MARK + RUN + MARK)
    assert not offline.module("sge_schedlog", src=log)["changed"]
    assert dest.stat().st_mtime > long_ago + 7000

    with dest.open("rb") as reader:
        log.write_bytes(MARK + RUN.replace(b"3:1", b"9:1") + MARK)
        assert offline.module("sge_schedlog", src=log)["changed"]
        assert reader.read() == RUN  # replaced, and not written over


@pytest.mark.parametrize("content", [None, b"", RUN, MARK + RUN])
def test_no_interval_names_the_setting(offline, log, content):
    if content is not None:
        log.write_bytes(content)
    assert "MONITOR=1" in offline.module("sge_schedlog", src=log, fails=True)["msg"]
    assert not log.with_name("schedule.last").exists()


def test_log_is_never_its_own_destination(offline, log):
    log.write_bytes(MARK + RUN + MARK)
    assert "destroy" in offline.module("sge_schedlog", src=log, dest=log, fails=True)["msg"]


@given(
    st.lists(st.sampled_from([MARK, MARK, b"1:a\n", b":::", b"\n", b"x" * 20 + b"\n"]), max_size=20), st.integers(1, 40)
)
def test_backward_search_agrees_with_reading_forward(tmp_path_factory, pieces, block):
    log = tmp_path_factory.getbasetemp() / "searched"
    log.write_bytes(b"".join(pieces))
    runs = []
    for line in log.read_bytes().splitlines(keepends=True):
        runs = [*runs, b""] if line == MARK else [*runs[:-1], *(last + line for last in runs[-1:])]

    with pytest.MonkeyPatch.context() as patch, log.open("rb") as file:
        patch.setattr(interval, "_BLOCK", block)
        span = interval.last_interval(file.fileno())
        assert (span and b"".join(interval.read_span(file.fileno(), span))) == (runs[-2] if len(runs) > 1 else None)


def test_log_with_no_marker_in_reach_is_refused(log, monkeypatch):
    monkeypatch.setattr(interval, "MAX_INTERVAL", 2**17)
    log.write_bytes(MARK + RUN * 1000 + MARK)
    with pytest.raises(schedlog.GridwardenError, match="no marker"):
        schedlog.publish(log, log.with_name("last"))


def test_tail_reports_each_dispatch_once_whatever_happens_to_the_file(log):
    def starting(job):
        return b"%d:1:STARTING:1798893760:660:Q:owner.q@a:slots:1.000000\n" % job

    def after(data, path=log):
        with path.open("ab") as file:
            file.write(data)
        return [dispatch.job for dispatch in tail.read().dispatches]

    log.write_bytes(starting(1))
    tail = ScheduleTail(log)
    assert after(starting(20)[:1]) == []
    assert after(starting(20)[1:]) == [20]
    with log.open("ab") as file:
        file.write(starting(3))
    log.rename(log.with_name("old"))
    assert after(starting(4) + starting(5)) == [3, 4, 5]
    log.write_bytes(b"")
    assert after(starting(6)) == [6]
    log.unlink()
    assert tail.read().dispatches == []
    assert after(starting(7)) == [7]
    tail.close()


def test_tail_gives_the_bookings_of_the_last_run_that_dispatched(log):
    def line(job, state, place="Q:guest.q@a", slots=1):
        return f"{job}:1:{state}:1798893760:660:{place}:slots:{slots}.000000\n".encode()

    spanning = line(2, "RUNNING", "P:mpi", 3) + line(2, "RUNNING", "Q:guest.q@ab", 2) + line(2, "RUNNING")
    others = line(3, "RUNNING", "Q:guest.q@ab") + line(4, "RESERVING") + line(0, "RUNNING")
    log.write_bytes(b"")
    tail = ScheduleTail(log)
    text = line(9, "STARTING") + MARK + spanning + others + line(21, "SUSPENDED") + line(5, "STARTING") + MARK + others
    for at in range(0, len(text), 50):
        with log.open("ab") as file:
            file.write(text[at : at + 50])
        tail.read()

    assert [(each.job, each.state, each.instances, each.granted) for each in tail.bookings_on(["a"])] == [
        (2, "running", {"guest.q@ab": 2, "guest.q@a": 1}, 3),
        (21, "suspended", {"guest.q@a": 1}, 0),
        (5, "starting", {"guest.q@a": 1}, 0),
    ]
    tail.close()
