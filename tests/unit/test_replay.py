"""Replays of small accounting files whose results can be worked out on paper."""

import json
import os
import pty
import subprocess
from contextlib import suppress
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plugins.module_utils._core.cluster.model import Host, QueueInstance, Task
from plugins.module_utils._core.cluster.snapshot import Snapshot
from plugins.module_utils._core.errors import PolicyError
from plugins.module_utils._core.replay.compare import Replay, compare
from plugins.module_utils._core.replay.planned import Planned
from plugins.module_utils._core.store import snapshots
from tests.lab.accounting import colon_line
from tests.lab.product import COMMAND, PROJECT, write_config
from tests.unit.scenes import policy

T = 1_800_000_000
NO_CELL = Snapshot(0)


def guest(start, end, slots=1, queue="guest.q", host="a", **more):
    return {"queue": queue, "host": host, "start": T + start, "end": T + end, "slots": slots, **more}


def owner(start, end, slots=1, **more):
    return guest(start, end, slots, **{"queue": "owner.q", **more})


def write(path, runs):
    """Jobs are numbered in the order given, and written in order of end."""
    numbered = [{"job": job, **run} for job, run in enumerate(runs, 1)]
    path.write_text("".join(colon_line(**run) for run in sorted(numbered, key=lambda run: run["end"])))
    return path


@pytest.fixture(scope="module")
def replay(tmp_path_factory):
    path = tmp_path_factory.mktemp("replay") / "accounting"

    def replay(runs, cell=NO_CELL, stretch=False, **options):
        """The scores of no preemption, the native rule and the policy, without those that are 0."""
        result = compare(Replay([write(path, runs)], {"p": policy(**options)}, cell, stretch=stretch))
        return [{key: value for key, value in each.items() if value and key != "policy"} for each in result["results"]]

    return replay


def cell_of(hosts, slots=4, hostgroups=None, **settings):
    instances = [QueueInstance(q, host, slots, 0, **settings) for q in ("owner.q", "guest.q") for host in hosts]
    return Snapshot(
        T,
        instances={item.name: item for item in instances},
        hosts={host: Host(host) for host in hosts},
        hostgroups=hostgroups or {},
    )


FULL_HOST = [guest(0, 1000), guest(1, 1000), guest(2, 1000), guest(3, 1000)]


def test_wide_owner_under_each_rule(replay):
    nothing, native, ours = replay([*FULL_HOST, owner(100, 200, 3)])

    assert nothing == {"overload_slot_seconds": 300, "overload_host_seconds": 100}
    assert native == {
        "suspensions": 1,
        "tasks_frozen": 1,
        "frozen_slot_seconds": 100,
        "longest_freeze_seconds": 100,
        "overload_slot_seconds": 200,
        "overload_host_seconds": 100,
    }
    assert ours == {"suspensions": 3, "tasks_frozen": 3, "frozen_slot_seconds": 300, "longest_freeze_seconds": 100}


def test_guest_in_an_advance_reservation_is_spared(replay):
    assert "suspensions" not in replay([guest(0, 900, 4, arid=1), owner(10, 20, 2)])[2]


def test_job_with_colons_in_its_name_is_replayed(replay):
    assert replay([guest(0, 900, 4, name="lab:case:0001:post"), owner(10, 20, 2)])[2]["suspensions"] == 1


def test_guests_alone_are_no_overload_and_an_owner_that_follows_one_freezes_nothing(replay):
    nothing, _native, ours = replay([guest(0, 100, 4), guest(0, 100, 4), owner(100, 200, 4)])
    assert nothing == ours == {}


@pytest.mark.parametrize(
    ("runs", "options", "expected"),
    [
        (
            [guest(0, 900, 4, category="-l h_rt=1000"), owner(10, 800)],
            {"h_rt_frozen_share": 0.25},
            {"longest_freeze_seconds": 249},
        ),
        (
            [guest(0, 990, 4, category="-l h_rt=1000"), owner(800, 990)],
            {"h_rt_frozen_share": 0.25},
            {"longest_freeze_seconds": 99},
        ),
        ([guest(0, 900, 4), owner(10, 800)], {"min_run_time": 30}, {"overload_host_seconds": 20}),
        ([guest(0, 900, 4), owner(10, 800)], {"min_run_time": 500}, {"overload_host_seconds": 60}),
        ([guest(0, 900, 4), owner(10, 20), owner(99, 800)], {"min_run_time": 500}, {"overload_host_seconds": 70}),
        ([guest(0, 900, 4), owner(10, 20), owner(22, 24)], {"resume_delay": 7}, {"longest_freeze_seconds": 21}),
        (
            [guest(0, 900), guest(45, 900, 3), owner(50, 100)],
            {"min_run_time": 40, "max_frozen_time": 10},
            {"longest_freeze_seconds": 35},
        ),
        ([guest(0, 900, 4), owner(10, 20)], {"resume_delay": 7}, {"longest_freeze_seconds": 17}),
        ([guest(0, 900, 4), owner(10, 800)], {"requeue_frozen_after": 40}, {"requeues": 1, "lost_slot_seconds": 200}),
        ([*FULL_HOST, owner(10, 110)], {"max_frozen_time": 60}, {"tasks_frozen": 2, "longest_freeze_seconds": 60}),
        ([owner(0, 50, 4), guest(10, 40), guest(60, 70)], {"shield": True}, {"kept_out": 1, "suspensions": 0}),
        ([guest(0, 90, 4, user="ann"), owner(10, 20)], {"exempt_users": ["a*"]}, {"suspensions": 0}),
        ([guest(0, 90, 4, project="bio"), owner(10, 20)], {"exempt_projects": ["bio"]}, {"suspensions": 0}),
        ([guest(0, 90, 4, category="-I y"), owner(10, 20)], {}, {"suspensions": 0, "overload_host_seconds": 10}),
        ([guest(0, 90, 4, name="QLOGIN"), owner(10, 20)], {}, {"suspensions": 0, "overload_host_seconds": 0}),
        ([guest(0, 90, 4), owner(10, 20)], {"brake_share": 0.1}, {"suspensions": 1}),
        ([guest(0, 50, 4), owner(10, 90)], {}, {"ended_frozen": 1, "frozen_slot_seconds": 160}),
    ],
)
def test_options_take_effect_at_their_second(replay, runs, options, expected):
    ours = replay(runs, **options)[2]
    assert {key: ours.get(key, 0) for key in expected} == expected


def test_stretch_keeps_a_frozen_task_until_its_work_is_done(replay):
    # The guest has 40 s of work left at 10, resumes at 90, and so is still there at 129 but not at 130.
    runs = [guest(0, 50, 4), owner(10, 90), guest(129, 200), guest(130, 200)]
    ours = replay(runs, stretch=True)[2]
    assert (ours["longest_freeze_seconds"], ours["kept_out"]) == (80, 1)
    assert "ended_frozen" not in ours


def test_stretch_shows_the_native_rule_freezing_a_task_past_its_h_rt(replay):
    runs = [guest(0, 50, category="-l h_rt=100"), *[owner(10, 500)] * 4]
    _nothing, native, ours = replay(runs, stretch=True)
    assert (native["out_of_time"], native["longest_freeze_seconds"]) == (1, 90)
    assert "out_of_time" not in ours


def test_pe_tasks_place_a_job_on_its_other_hosts_and_add_no_load(replay):
    tasks = [guest(1, 90, 8, job=9, host=host, pe_task=f"{n}.{host}") for host in "ab" for n in (1, 2)]
    runs = [*tasks, guest(0, 100, 8, job=9), owner(10, 20, host="b")]

    assert replay(runs)[2] == {"overload_slot_seconds": 10, "overload_host_seconds": 10}
    assert replay(runs, suspend_multi_host_jobs=True)[2]["frozen_slot_seconds"] == 40


def test_job_wider_than_its_host_is_taken_to_span_hosts(replay):
    assert replay([guest(0, 100, 64), owner(10, 20)])[2] == {"overload_slot_seconds": 10, "overload_host_seconds": 10}


def test_cell_gives_capacities_groups_and_queue_settings(replay):
    runs = [guest(0, 900, 4), owner(10, 800)]
    groups = {"@big": frozenset({"a.lab"})}

    limited = replay(runs, cell_of(["a.lab"], time_limit=1000), slots_per_host=None, h_rt_frozen_share=0.25)
    assert limited[2]["longest_freeze_seconds"] == 249
    assert replay(runs, cell_of(["a.lab"], 5), slots_per_host=None)[2] == {}
    assert replay(runs, cell_of(["a.lab"], hostgroups=groups), slots_per_host_overrides={"@big": 8})[2] == {}
    assert "suspensions" not in replay(runs, cell_of(["a.lab"], suspend_method=True))[2]


def test_unknown_capacity_is_never_guessed(tmp_path):
    path = write(tmp_path / "accounting", [guest(0, 9, 4), owner(1, 5), owner(1, 5, host="gone")])
    policies = {"p": policy(slots_per_host=None)}

    with pytest.raises(PolicyError, match="sets no slots_per_host"):
        compare(Replay([path], policies, NO_CELL))
    with pytest.raises(PolicyError, match="every host with owners is unknown"):
        compare(Replay([path], policies, cell_of(["other"])))
    assert "left out: 1 (gone)" in compare(Replay([path], policies, cell_of(["a"])))["warnings"][0]


RUNS = st.lists(
    st.builds(
        lambda start, seconds, slots, queue, limit, name: guest(
            start, start + seconds, slots, queue, name=name, category=f"-l h_rt={seconds + limit}" * bool(limit)
        ),
        st.integers(0, 30),
        st.integers(0, 40),
        st.sampled_from([1, 1, 1, 2, 3, 6]),
        st.sampled_from(["guest.q", "guest.q", "guest.q", "owner.q", "top.q", "other.q"]),
        st.sampled_from([0, 0, 1, 10, 33]),
        st.sampled_from(["work"] * 9 + ["QLOGIN"]),
    ),
    min_size=4,
    max_size=14,
).map(lambda runs: [*runs, owner(8, 30), guest(0, 1), guest(0, 1, queue="top.q")])
OPTIONS = st.fixed_dictionaries(
    {"protection_wait": st.sampled_from([0, 4, 60])},
    optional={
        "priority_tiers": st.just([["top.q"], ["owner.q"]]),
        "guest_queues": st.just(["guest.q"]),
        "min_run_time": st.integers(1, 15),
        "max_suspensions": st.integers(1, 2),
        "max_frozen_time": st.integers(1, 12),
        "resume_delay": st.integers(1, 6),
        "requeue_frozen_after": st.integers(1, 20),
        **dict.fromkeys(["shield", "requeue_at_h_rt_share", "count_login_sessions"], st.just(True)),
    },
)


WITHOUT_PROTECTIONS = st.fixed_dictionaries(
    {"h_rt_frozen_share": st.sampled_from([0, 0.3])},
    optional={
        "guest_queues": st.just(["guest.q"]),
        "requeue_frozen_after": st.integers(1, 20),
        **dict.fromkeys(["requeue_at_h_rt_share", "count_login_sessions"], st.just(True)),
    },
)


class EverySecond(Planned):
    def look(self, host):
        self._make_pass(host)
        self.wake = host.now + 1 if host.present else 2**62


def plain_snapshot(now, tasks, jobs, instances):
    return Snapshot(now, [Task(*task) for task in tasks.values()], instances=instances, jobs=jobs)


@settings(max_examples=300)
@given(RUNS, OPTIONS | WITHOUT_PROTECTIONS, st.booleans())
def test_result_is_that_of_a_plain_pass_in_every_second(replay, runs, options, stretch):
    quick = replay(runs, stretch=stretch, **options)
    with (
        mock.patch("plugins.module_utils._core.replay.compare.Planned", EverySecond),
        mock.patch("plugins.module_utils._core.replay.planned.HostView", plain_snapshot),
    ):
        assert replay(runs, stretch=stretch, **options) == quick


@given(RUNS, st.randoms())
def test_order_of_the_lines_and_a_file_given_twice_change_nothing(tmp_path_factory, runs, chance):
    folder = tmp_path_factory.mktemp("order")
    lines = write(folder / "ordered", runs).read_text().splitlines(keepends=True)
    chance.shuffle(lines)
    (folder / "shuffled").write_text("".join(lines))

    def results(*names):
        return compare(Replay([folder / name for name in names], {"p": policy()}, NO_CELL))["results"]

    assert results("ordered") == results("shuffled") == results("shuffled", "ordered")


@pytest.fixture
def arguments(tmp_path):
    usual = {"priority_queues": ["owner.q"], "slots_per_host": 4}
    runs = [guest(0, 9000, 4, host=host) for host in "ab"] + [owner(10, 7210, host=host) for host in "ab"]
    return [
        *("replay", write(tmp_path / "accounting", runs)),
        *("-p", write_config(tmp_path / "strict.yml", preempt=usual)),
        *("-p", write_config(tmp_path / "gentle.yml", preempt={**usual, "min_run_time": 99, "brake_share": 0.5})),
    ]


def test_command_compares_policies_with_no_grid_engine(offline, arguments):
    done = offline.command(*arguments, "--processes", 2)

    rows = {line[:25].strip(): line[25:].split() for line in done.stdout.splitlines()}
    assert rows["suspensions"] == ["0", "0", "2", "2"]
    assert rows["slot-hours suspended"] == ["0.0", "0.0", "16.0", "15.9"]
    assert rows["overload left, slot-hours"] == ["4.0", "4.0", "0.0", "0.033"]
    assert "A replay cannot know" in done.stdout
    assert done.stderr == "gridwarden: warning: gentle: brake_share cannot be replayed, and was left off.\n"
    result = offline.json(*arguments, "--processes", 1)
    assert [each["policy"] for each in result["results"]] == ["no preemption", "native slot-wise", "strict", "gentle"]
    assert result == offline.json(*arguments, "--processes", 2)


def test_command_takes_capacities_from_a_saved_snapshot(offline, arguments, tmp_path):
    snapshots.save(cell_of("ab", 5), tmp_path / "cell.json")
    config = write_config(tmp_path / "sized.yml", preempt={"priority_queues": ["owner.q"]})

    result = offline.json(*arguments[:2], "-p", config, *arguments[2:4], "--src", tmp_path / "cell.json")

    assert [each["suspensions"] for each in result["results"]] == [0, 0, 0, 2]


@pytest.mark.parametrize(
    ("config", "more", "status", "complaint"),
    [
        ({"preempt": {"priority_queues": ["ownr.q"], "slots_per_host": 4}}, [], 2, "Did you mean owner.q?"),
        ({"shadow": True}, [], 2, "no preempt section"),
        (None, ["--until", "2001-01-01"], 1, "no run to replay"),
        (None, ["--since", "31/01/2027"], 2, "is not a time"),
        (None, ["--processes", "0"], 2, "--processes"),
    ],
)
def test_command_refuses_bad_input(offline, arguments, tmp_path, config, more, status, complaint):
    if config:
        more = ["-p", write_config(tmp_path / "bad.yml", **config)]
    assert complaint in offline.command(*arguments, *more, status=status).stderr


def test_progress_bar_shows_on_a_terminal_and_keeps_out_of_the_json(arguments):
    master, slave = pty.openpty()
    argv = list(map(str, [*COMMAND, *arguments, "--json"]))
    environment = {**os.environ, "TERM": "xterm"}
    with subprocess.Popen(argv, cwd=PROJECT, env=environment, stdout=subprocess.PIPE, stderr=slave) as process:
        os.close(slave)
        shown = b""
        with suppress(OSError), open(master, "rb", buffering=0) as terminal:
            while chunk := terminal.read(4096):
                shown += chunk
        assert json.load(process.stdout)["runs"] == 4
    assert b"replaying" in shown
    assert b"100%" in shown
