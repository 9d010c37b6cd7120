"""What the JSV adds, without a qmaster."""

import select
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.plugin_utils import _jsv
from plugins.plugin_utils._jsv import Queue, Settings, Verifier, as_asked, changes, parse_queues

SETTINGS = Settings(priority_queues=["owner*"])


def queue(name="guest.q", h_rt=(), s_rt=(), calendar=False):
    return Queue(name, {"h_rt": list(h_rt), "s_rt": list(s_rt)}, calendar)


@pytest.mark.parametrize(
    ("job", "queues", "requests"),
    [
        ({"l_hard": "h_rt=0:1:0,arch=x"}, [queue()], "h_rt=120,arch=x"),
        ({"l_hard": "h_rt=60,s_rt=50"}, [queue(h_rt=[70])], "h_rt=70,s_rt=60"),
        ({"l_hard": "s_rt=50"}, [queue(h_rt=[70])], "s_rt=60"),
        ({"l_hard": "h_rt=60"}, [queue(calendar=True)], "h_rt=60"),
        ({"l_hard": "h_rt=60", "q_hard": "g*@node1"}, [queue(), queue("short.q", [70])], "h_rt=120"),
        ({"l_hard": "h_rt=60", "q_hard": "*@@rack"}, [queue(), queue("short.q", [70])], "h_rt=70"),
        ({"l_hard": "h_rt=60", "q_hard": "!owner.q"}, [queue(), queue("short.q", [70])], "h_rt=70"),
        ({"l_hard": "h_rt=60", "q_hard": "guest.q", "masterq": "s*"}, [queue(), queue("short.q", [70])], "h_rt=70"),
        ({"l_hard": "h_rt=2000000000"}, [queue()], "h_rt=2000000000"),
        ({"l_hard": "h_rt=60", "q_hard": "owner.q"}, [queue(), queue("owner.q")], None),
        ({"l_hard": "h_rt=60", "ar": "7"}, [queue()], None),
        ({"l_hard": "h_rt=INFINITY"}, [queue()], None),
        ({}, [queue(h_rt=[70])], None),
    ],
)
def test_what_is_added(job, queues, requests):
    assert changes(job, queues, SETTINGS).get("l_hard") == requests


times = st.integers(1, 200)


@given(times, times, st.lists(times, max_size=3), st.lists(times, max_size=3), st.floats(0, 3))
def test_no_limit_is_crossed_and_the_request_can_be_taken_back(h_rt, s_rt, hard, soft, allowance):
    job = {"l_hard": f"h_rt={h_rt},s_rt={s_rt}", "ac": "a=b"}
    changed = changes(job, [queue(h_rt=hard, s_rt=soft)], Settings(allowance))
    new_h_rt, new_s_rt = (int(entry.partition("=")[2]) for entry in changed["l_hard"].split(","))
    assert all((h_rt <= limit) == (new_h_rt <= limit) for limit in hard)
    assert all((s_rt <= limit) == (new_s_rt <= limit) for limit in soft)
    assert new_h_rt - new_s_rt >= h_rt - s_rt
    assert as_asked(changed) == job


def test_limits_are_read_from_every_override():
    text = (
        "qname    a.q\ncalendar  NONE,[n1=NONE]\ns_rt   INFINITY\nh_rt  1:0:0,[n1=600],[@rack=INFINITY]\n"
        "complex_values  NONE,[n2=gpu=1,s_rt=0:5:0]\n"
        "qname    b.q\ncalendar  NONE,[n1=night]\ns_rt   INFINITY\nh_rt  INFINITY\ncomplex_values  NONE\n"
    )
    assert parse_queues(text, "hf:h_rt=00:08:20\nhf:h_rt=infinity\n") == [
        queue("a.q", [3600, 600, 500], [300]),
        queue("b.q", [500], calendar=True),
    ]


@given(st.lists(st.sampled_from(["PARAM ac ", "PARAM l_hard ", "h_rt=", "gridwarden_extra_time=", *"1:.,+\n"])))
def test_any_job_gets_one_answer_that_lets_it_through(pieces):
    class Reader:
        def queues(self):
            return [queue()]

    *earlier, result = Verifier(SETTINGS, Reader(), None).verify("".join(pieces).split("\n"))
    assert result in ("RESULT STATE ACCEPT", "RESULT STATE CORRECT")
    assert all(line.startswith(("PARAM ", "LOG ")) and "\n" not in line for line in earlier)


def test_a_line_begin_in_a_jobs_text_gets_no_answer():
    with subprocess.Popen(
        [sys.executable, "-IS", _jsv.__file__, "--bin-dir", "/nonexistent"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        bufsize=0,
    ) as jsv:
        jsv.stdin.write(b"START\n")
        assert jsv.stdout.readline() == b"STARTED\n"
        jsv.stdin.write(b"PARAM CMDARG0 text\nBEGIN\n")
        select.select([jsv.stdout], [], [], 30)
        jsv.stdin.write(b"START\nPARAM l_hard h_rt=1\nBEGIN\n")
        assert [jsv.stdout.readline().split()[0] for _ in range(3)] == [b"SEND", b"LOG", b"RESULT"]
        assert jsv.communicate(b"QUIT\n")[0] == b""
