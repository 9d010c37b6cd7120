"""Statements whose figures can be worked out on paper, and random ones against a count of every minute."""

import csv
import gzip
import json
import random
from collections import Counter
from zoneinfo import ZoneInfo

import pytest

from plugins.module_utils._core.cluster.model import Host, Part, QueueInstance, Task
from plugins.module_utils._core.cluster.snapshot import Snapshot
from plugins.module_utils._core.gridengine import accounting
from plugins.module_utils._core.preempt.policy import PreemptPolicy
from plugins.module_utils._core.store import journal, status
from plugins.module_utils._core.store.folder import StateFolder
from plugins.module_utils._core.usage.gather import make_statement
from plugins.module_utils._core.usage.period import Period
from plugins.plugin_utils._cli.main import main
from tests.lab.accounting import colon_line, json_line
from tests.lab.product import write_config

HOUR, DAY = 3600, 86400
JANUARY = Period.month(2026, 1)
T = JANUARY.since
POLICY = PreemptPolicy(priority_queues=("chem.q", "bio.q"), guest_queues=("guest.q",), slots_per_host=4)
OWNED = {"a": "chem.q", "b": "chem.q", "c": "bio.q", "pool": "short.q"}


def cell(time=T + 40 * DAY, tasks=()):
    instances = [QueueInstance(queue, host, 4, 0) for host, own in OWNED.items() for queue in (own, "guest.q")]
    return Snapshot(time, tasks, instances={i.name: i for i in instances}, hosts={host: Host(host) for host in OWNED})


def run(job, queue, host, start, end, slots=1, line=colon_line, **more):
    """Times are hours after the start of January."""
    if "submitted" in more:
        more["submitted"] = T + int(more["submitted"] * HOUR)
    return line(job, queue, host, T + int(start * HOUR), T + int(end * HOUR), slots, **more)


def suspension(folder, job, start, end, **more):
    line = {"action": "resume", "outcome": "done", "job": job, "frozen_seconds": (end - start) * HOUR, **more}
    journal.append(folder, T + end * HOUR, [line])


def hours(group, *names):
    return [group[f"{name}_slot_hours"] for name in names]


@pytest.fixture
def folder(tmp_path):
    return StateFolder(tmp_path)


@pytest.fixture
def statement(tmp_path, folder):
    def make(*lines, files=None, period=JANUARY, on=None, **more):
        if not files:
            (tmp_path / "accounting").write_text("".join(lines))
        result = make_statement(
            files or [tmp_path / "accounting"], POLICY, period, T + 400 * DAY, on or cell(), folder, **more
        )
        return {**result, **{group["queue"]: group for group in result["queues"]}}

    return make


@pytest.mark.parametrize("line", [colon_line, json_line, lambda *a, **k: colon_line(*a, univa=True, **k)])
def test_hours_of_a_group_its_guests_and_its_members_elsewhere(statement, line):
    result = statement(
        run(1, "chem.q", "a", -10, 2, 3, line, user="ann"),  # cut at the start
        run(2, "guest.q", "b", 20, 30, 2, line, user="gus"),
        run(3, "guest.q", "c", 0, 5, 1, line, user="ann"),
        run(4, "guest.q", "pool", 0, 7, 1, line, user="ann"),
        run(5, "guest.q", "a", 50, 51, 1, line, user="ann"),  # a guest on her own group's host
        run(6, "debug.q", "a", 60, 62, 1, line),
        run(7, "guest.q", "c", 0, 2, 1, line, user="cleo"),  # a member only by the queue's access list
        run(8, "chem.q", "a", 740, 5000, 1, line, user="ann"),  # written half a year later
        access_lists={"chem.q": ["cleo"], "bio.q": ["@users"]},
    )
    names = ("offered", "owner", "guest", "other", "idle", "elsewhere")
    assert hours(result["chem.q"], *names) == [8 * 744, 6 + 4, 21, 2, 8 * 744 - 33, 5 + 7 + 2]
    assert hours(result["bio.q"], *names) == [4 * 744, 0, 7, 0, 4 * 744 - 7, 20 + 7 + 1]
    assert [day["guest_slot_hours"] for day in result["chem.q"]["days"][:4]] == [8, 12, 1, 0]


def test_suspended_time_is_not_use(statement, folder):
    suspension(folder, "1.2", -5, 1)
    suspension(folder, "1.2", 10, 12, outcome="shadow")
    suspension(folder, "1.2", 23, 26)
    suspension(folder, "1.1", 0, 30)
    suspension(folder, "2", 700, 2000)  # ends after the month
    suspension(folder, "3", 4, 9, action="forget", outcome="seen")  # deleted at 6, and missed at 9
    lines = [run(1, "guest.q", "a", -9, 30, 2, task=2), run(3, "guest.q", "a", 0, 6), run(2, "guest.q", "b", 690, 2001)]

    assert hours(statement(*lines)["chem.q"], "guest", "guest_suspended") == [52 + 4 + 10, 8 + 2 + 44]


def test_job_on_several_hosts_counts_once(statement):
    result = statement(
        *(run(1, "guest.q", host, 0, 1, 6, pe_task=f"1.{host}") for host in "abc"),
        run(1, "guest.q", "a", 0, 1, 6),
        run(2, "chem.q", "a", 5, 6, 8),  # with accounting_summary, only the master's host is named
        run(3, "guest.q", "c", 5, 6, 7),
    )
    assert hours(result["chem.q"], "owner", "guest") == [8, 4]
    assert hours(result["bio.q"], "guest") == [2 + 4]
    assert result["runs"] == 3
    assert any("For 3 runs on several hosts" in note for note in result["notes"])


def test_jobs_that_still_run_count_once(statement):
    parts = (Part("guest.q", "a", 1), Part("guest.q", "c", 2))
    tasks = [Task(job, 0, T + 734 * HOUR, "x", "gus", "r", 3, parts) for job in (1, 2)]
    ended_meanwhile = run(2, "guest.q", "a", 734, 999)
    result = statement(run(1, "guest.q", "a", 0, 1, failed=25), ended_meanwhile, on=cell(tasks=tasks))
    assert [result[queue]["guest_slot_hours"] for queue in ("chem.q", "bio.q")] == [21, 20]


def test_waits(statement):
    lines = [run(job, "chem.q", "a", 100, 101, submitted=100 - job) for job in range(1, 41)]
    lines += [
        run(50, "chem.q", "a", -1, 1, submitted=-500),  # December's
        run(51, "chem.q", "a", 500, 501, line=json_line, submitted=0, command="qsub -hold_jid 50 x.sh"),
        run(52, "bio.q", "c", 2, 300, submitted=0, failed=25),
        run(52, "bio.q", "c", 301, 302, submitted=0),
    ]
    result = statement(*lines)
    names = ("started_jobs", "held_jobs", "wait_median_seconds", "wait_p95_seconds", "wait_longest_seconds")
    assert [result["chem.q"][name] for name in names] == [40, 1, 20 * HOUR, 38 * HOUR, 40 * HOUR]
    assert [result["bio.q"][name] for name in names] == [2, 0, HOUR, 2 * HOUR, 2 * HOUR]


def test_shared_cores_are_unknown_without_a_journal_and_cut_at_the_edges_with_one(statement, folder):
    line = run(1, "chem.q", "a", 0, 1)
    assert statement(line)["chem.q"]["shared_seconds"] is None
    for end, host in ((T + 10, "a"), (T + 500, "b"), (JANUARY.until + 59, "a"), (T + 99, "pool")):
        shared = {"shared_host": host, "shared_seconds": 60, "owner_users": ["ann"]}
        journal.append(folder, end, [{"action": "relieved", "outcome": "seen", **shared}])
    assert [group["shared_seconds"] for group in statement(line)["queues"]] == [0, 10 + 60 + 1]


def test_days_follow_the_time_zone(statement):
    days = statement(run(1, "bio.q", "c", 0, 9000), period=Period.month(2026, 3, ZoneInfo("Europe/Berlin")))["bio.q"][
        "days"
    ]
    assert Counter(day["owner_slot_hours"] for day in days) == {24: 30, 23: 1}
    assert days[28] == {**days[28], "date": "2026-03-29", "offered_slot_hours": 92}


def random_runs(seed):
    chance = random.Random(seed)
    for job in range(1, 300):
        start, host = chance.randrange(-2000, 2000), chance.choice("abc")
        end = start + chance.choice([0, 1, 5, 30, 30, 1500])
        yield job, chance.choice([OWNED[host], "guest.q"]), host, start, end, chance.randint(1, 4)


@pytest.mark.parametrize("seed", range(3))
def test_any_order_rotation_and_damage_give_what_counting_each_hour_does(statement, tmp_path, monkeypatch, seed):
    monkeypatch.setattr(accounting, "_BLOCK", 600)
    runs, expected = sorted(random_runs(seed), key=lambda each: each[4] if seed else each[0]), Counter()
    for _job, queue, host, start, end, slots in runs:
        for hour in range(max(0, start), min(end, 744)):
            expected[OWNED[host], "guest" if queue == "guest.q" else "owner", hour // 24] += slots
    lines = [run(*each, name="a:b" if each[0] % 7 == 0 else "a") for each in runs]
    lines[100:100] = ["# Version: 8.1.9\n", lines[0][:70] + "\n", colon_line(999, "chem.q", "a", 0, 0, failed=28)]
    files = [tmp_path / "accounting", tmp_path / "accounting.0.gz"]
    files[0].write_text("".join(lines[140:]))
    files[1].write_bytes(gzip.compress("".join(lines[:160]).encode()))

    for _cold_then_warm in range(2):
        found = Counter()
        for group in statement(files=files, cache=tmp_path / "cache")["queues"]:
            for at, day in enumerate(group["days"]):
                found.update({(group["queue"], who, at): day[f"{who}_slot_hours"] for who in ("owner", "guest")})
        assert found == expected


def test_index_spares_other_months_and_follows_a_file_that_grows_or_is_rewritten(statement, tmp_path, monkeypatch):
    monkeypatch.setattr(accounting, "_BLOCK", 1000)
    path, cache, seen = tmp_path / "accounting", tmp_path / "cache", []
    lines = [run(day, "chem.q", "a", 24 * (day - 200), 24 * (day - 200) + 1) for day in range(1, 400)]
    assert statement(*lines, cache=cache)["chem.q"]["owner_slot_hours"] == 31

    def spy(name):
        real = getattr(accounting, name)
        monkeypatch.setattr(accounting, name, lambda first, *more: seen.append(name) or real(first, *more))

    spy("blocks"), spy("parse")
    assert statement(files=[path], cache=cache)["chem.q"]["owner_slot_hours"] == 31
    assert "blocks" not in seen
    assert len(seen) < 12

    late = run(400, "chem.q", "a", 743, 9000)
    for piece in (late[:60], late[60:]):
        with path.open("a") as file:
            file.write(piece)
        result = statement(files=[path], cache=cache)
    assert result["chem.q"]["owner_slot_hours"] == 32
    assert statement(*lines[210:], *lines[:100] * 4, cache=cache)["chem.q"]["owner_slot_hours"] == 20
    next(cache.iterdir()).write_text('{"version": 1, "stamp": [], "blocks": [[1]]}')
    assert statement(files=[path], cache=cache)["chem.q"]["owner_slot_hours"] == 20


@pytest.fixture
def command(tmp_path, capsys):
    """With no Grid Engine, on a file in which the queue `=1+1` has a host."""
    path = tmp_path / "accounting"
    path.write_text(run(1, "=1+1", "a", 0, 2, 4) + run(2, "guest.q", "a", 3, 4) + run(3, "bio.q", "c", 0, 1))

    def command(*arguments, status=0, **policy):
        config = write_config(tmp_path / "c.yml", preempt={"priority_queues": ["=*", "bio.q"], **policy})
        assert main(["usage", str(path), "-c", str(config), *arguments]) == status
        return capsys.readouterr()

    return command


def test_command_prints_a_table_json_and_csv(command):
    table = command("--month", "2026-01", slots_per_host=4).out.splitlines()
    assert table[3].split() == ["=1+1", "1", "2,976.0", "8.0", "1.0", "0.0", "2,967.0", "0.0", "0.0"]
    assert any("The cell was not read" in line for line in table)

    [group] = json.loads(command("--month", "2026-01", "--json", "--queue", "bio*").out)["queues"]
    assert hours(group, "owner", "offered", "idle") == [1, None, None]

    rows = list(csv.DictReader(command("--month", "2026-01", "--csv").out.splitlines()))
    assert [(row["queue"], row["guest_slot_hours"]) for row in rows] == [("'=1+1", "1.0"), ("bio.q", "0.0")]
    by_day = command("--since", "2026-01-01T01:00", "--until", "2026-01-03", "--csv", "--by-day").out
    assert [row["owner_slot_hours"] for row in csv.DictReader(by_day.splitlines())] == ["4.0", "0.0"]


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (("--month", "2026-13"), 2, "such as 2027-01"),
        (("--month", "2999-01"), 2, "has not begun"),
        (("--month", "2020-01"), 1, "None of the 0 runs"),
        (("--until", "2026-01-01"), 2, "--since"),
        (("--since", "soon"), 2, "is not a time"),
        (("--since", "0001-01-01"), 2, "at most 3,700 days"),
        (("--since", "2026-02-01", "--until", "2026-01-01"), 2, "end after it starts"),
        (("--month", "2026-01", "--queue", "chem.q"), 2, "The groups are: =1+1, bio.q"),
    ],
)
def test_bad_arguments_are_explained(command, arguments, status, words):
    assert words in command(*arguments, status=status).err


def test_shared_time_is_unknown_before_the_journal_and_counts_while_shadow_mode_watches_it(statement, folder):
    journal.append(folder, T + 35 * DAY, [{"action": "suspend", "outcome": "shadow"}])
    assert statement(run(1, "chem.q", "a", 0, 1))["chem.q"]["shared_seconds"] is None

    overloads = {"a": [JANUARY.until - HOUR, ["guest1"]]}
    status.write_status(folder, {"holds_until": T + 401 * DAY, "shadowed": {"overloads": overloads}})
    assert statement(run(1, "chem.q", "a", 0, 1))["chem.q"]["shared_seconds"] == HOUR
