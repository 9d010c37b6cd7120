"""Which guests are safe to suspend, for how long, and which of them are known to stop. Hosts hold four slots."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plugins.module_utils._core.cluster.model import RunFacts
from plugins.module_utils._core.preempt.ledger import Ledger
from plugins.module_utils._core.preempt.planner import plan, plan_stop
from plugins.module_utils._core.store import snapshots
from plugins.module_utils._core.store.folder import StateFolder
from plugins.module_utils._core.store.ledger import LedgerFile

from .scenes import NOW, carry_out, moves, ours, owner, policy, snapshot_of, task

EMPTY = Ledger()


def extra(record, **requests):
    return {
        "requests": {name: str(value) for name, value in requests.items()},
        "notes": {"gridwarden_extra_time": record},
    }


def one_pass(snapshot, ledger=EMPTY, at=0, **options):
    """The plan, and the snapshot and the ledger after it. A second pass must find nothing to do."""
    snapshot, rules = replace(snapshot, time=NOW + at), policy(**options)
    made = plan(snapshot, rules, ledger, snapshot.time)
    snapshot, ledger = carry_out(made, snapshot)
    assert moves(plan(snapshot, rules, ledger, snapshot.time)) == []
    return made, snapshot, ledger


@pytest.mark.parametrize(
    ("job", "queue_limit", "seconds"),
    [
        (extra("h_rt:1000+1000", h_rt=2000), None, 899),
        (extra("h_rt:86400+86400", h_rt=172800), None, 86099),
        (extra("h_rt:1000+20", h_rt=1020), None, 14),
        (extra("h_rt:1000+1000/s_rt:900+500", h_rt=2000, s_rt=1400), None, 449),
        (extra("h_rt:1000+1000", h_rt=2000), 1500, 449),  # the queue's s_rt comes first
        (extra("h_rt:1000+0/s_rt:900+100", h_rt=1000, s_rt=1000), None, 0),
        (extra("h_rt:1000+1000", h_rt=2000, s_rt=1900), None, 0),
        (extra("h_rt:1000+1000", h_rt=3000), None, 0),  # after a qalter
        (extra("h_rt:1000+1000"), None, 899),  # after a qalter that removed the limit
        (extra("h_rt:1000+x", h_rt=2000), None, 0),
        (extra(""), 5000, 0),
    ],
)
def test_a_guest_is_suspended_for_the_time_that_was_added_less_a_margin(job, queue_limit, seconds):
    snapshot = snapshot_of([task(1, 4, age=0), owner(2)], {1: job})
    snapshot = replace(
        snapshot, instances={name: item._replace(time_limit=queue_limit) for name, item in snapshot.instances.items()}
    )
    first, snapshot, ledger = one_pass(snapshot)

    assert moves(first) == ([("suspend", "1")] if seconds else [])
    if seconds:
        assert moves(one_pass(snapshot, ledger, seconds - 1)[0]) == []
        assert moves(one_pass(snapshot, ledger, seconds)[0]) == [("resume", "1")]


@settings(max_examples=30)
@given(st.integers(10, 400), st.lists(st.tuples(st.integers(1, 5), st.integers(0, 4)), min_size=1, max_size=12))
def test_every_guest_gets_the_running_time_that_it_asked_for(asked, rounds):
    """Passes come up to 5 s apart, while an owner grows and shrinks."""
    guests, jobs = [task(job, age=0) for job in (1, 2, 3, 4)], extra(f"h_rt:{asked}+{asked}", h_rt=2 * asked)
    ledger, now, suspended = EMPTY, 0, dict.fromkeys((1, 2, 3, 4), 0)
    for gap, slots in rounds * 4:
        snapshot = snapshot_of([*guests, *([owner(9, slots)] if slots else [])], dict.fromkeys(suspended, jobs))
        _made, snapshot, ledger = one_pass(snapshot, ledger, now)
        guests, now = snapshot.tasks[:4], now + gap
        suspended.update({guest.job: suspended[guest.job] + gap for guest in guests if guest.suspended})
    assert max(suspended.values()) <= asked


@pytest.mark.parametrize("altered", [{"requests": {"h_rt": "1"}}, {"notify": True}, {"notes": {}}])
def test_a_run_keeps_what_it_had_at_its_first_suspension(altered, tmp_path):
    job = extra("h_rt:9000+9000", h_rt=18000)
    _made, snapshot, ledger = one_pass(snapshot_of([task(1, 4), owner(2)], {1: job}))
    LedgerFile(StateFolder(tmp_path), tmp_path).save(ledger)
    ledger = LedgerFile(StateFolder(tmp_path), tmp_path).load()

    assert moves(one_pass(snapshot_of(snapshot.tasks, {1: {**job, **altered}}), ledger, 5)[0]) == []
    assert moves(one_pass(snapshot_of([task(1, 4), owner(2)], {1: {**job, **altered}}), ledger, 5)[0]) == [
        ("suspend", "1")
    ]


def test_a_limit_that_the_run_has_outlived_gives_way_to_the_recorded_one():
    snapshot = snapshot_of([task(1, 4), owner(2)], {1: extra("h_rt:9000+9000", h_rt=1)})
    assert [action.time_limit for action in one_pass(snapshot)[0].actions] == [18000]


def test_a_stopping_controller_resumes_only_the_guests_with_a_limit():
    tasks = [task(1, state="s"), task(2, state="s"), owner(3, 4)]
    assert moves(plan_stop(snapshot_of(tasks), ours(*tasks[:2], limits={2: 5000}), NOW)) == [("resume", "2")]


@pytest.mark.parametrize(
    ("guest", "job", "facts", "agents", "options", "suspended", "left"),
    [
        (task(1, 4), {"notify": True}, RunFacts(0), "", {}, True, ""),
        (task(1, 4), {"notify": True}, RunFacts(), "", {}, False, "NOTIFY_SUSP=none"),
        (task(1, 4), {}, RunFacts(60), "", {}, False, "NOTIFY_SUSP=none"),  # after qalter -notify n
        (task(1, 4), {"notify": True}, RunFacts(60), "", {"suspend_notify_jobs": True}, True, "runs on for 60 s"),
        (task(1, 4, hosts="ab"), {"sub_tasks": True}, RunFacts(), "ab", {}, True, ""),
        (task(1, 4, hosts="ab"), {}, RunFacts(), "a", {}, False, "node agent"),
        (task(1, 4, hosts="ab"), {}, RunFacts(loose=True), "ab", {}, False, "control_slaves"),
        (task(1, 4, hosts="ab"), {}, RunFacts(), "", {"suspend_multi_host_jobs": True}, True, "not known to have"),
        (task(1, 4), {"sub_tasks": True}, RunFacts(), "", {}, True, "qrsh -inherit"),
        (task(1, 4), {}, RunFacts(pty=True), "", {}, True, "-pty"),
        (task(1, 4), {}, RunFacts(pty=True), "a", {}, True, ""),
    ],
)
def test_who_is_taken_and_whether_the_host_is_relieved(guest, job, facts, agents, options, suspended, left, tmp_path):
    snapshots.save(snapshot_of([guest, owner(2)], {1: job}, agents=agents, runs={guest.run: facts}), tmp_path / "saved")

    made, _snapshot, _ledger = one_pass(snapshots.load(tmp_path / "saved"), **options)

    assert moves(made) == ([("suspend", "1")] if suspended else [])
    assert [left in item.reason for item in made.unrelieved] == ([True] if left else [])
    assert bool(made.relieved) == (not left)
    assert not suspended or made.diffs(made.actions)[0]["after"].startswith("5 of 4" if left else "1 of 4")


def test_a_warned_guest_relieves_its_host_once_its_notify_time_is_over():
    snapshot = snapshot_of([task(1, 4), owner(2, age=0)], {1: {"notify": True}})
    _made, snapshot, ledger = one_pass(snapshot, suspend_notify_jobs=True)
    assert one_pass(snapshot, ledger, 61, suspend_notify_jobs=True)[0].relieved == [("a", 61, ("owner1",))]


def test_of_guests_that_run_on_no_more_are_suspended_than_the_owner_needs():
    guests, jobs = [task(job) for job in (1, 2, 3, 4)], {job: {"sub_tasks": True} for job in (1, 2, 3, 4)}
    first, snapshot, ledger = one_pass(snapshot_of([*guests, owner(5), owner(6)], jobs))
    second, _snapshot, _ledger = one_pass(snapshot_of(snapshot.tasks[:-1], jobs), ledger)
    assert (moves(first), moves(second)) == ([("suspend", "3"), ("suspend", "4")], [("resume", "3")])


def readings(snapshot, ledger, run, *pairs):
    for at, cpu in pairs:
        made, snapshot, ledger = one_pass(replace(snapshot, runs={run: RunFacts(cpu=cpu, report_time=40)}), ledger, at)
    return made


def test_processor_time_that_grows_in_state_s_has_another_guest_taken():
    _made, snapshot, ledger = one_pass(snapshot_of([task(1, 3), newest := task(2), owner(3)]))

    caught_up = readings(snapshot, ledger, newest.run, (1, 100), (40, 139), (90, 139), (500, 140))
    growing = readings(snapshot, ledger, newest.run, (1, 100), (90, 180), (130, 220))

    assert (moves(caught_up), caught_up.unrelieved) == ([], [])
    assert moves(growing) == [("resume", "2"), ("suspend", "1")]
    assert growing.relieved == [("a", 130, ("owner1",))]


def test_a_guest_that_stops_after_all_counts_as_stopped_again():
    _made, snapshot, ledger = one_pass(snapshot_of([guest := task(1, 4), owner(3)]))
    growing = [(90, 180), (130, 220), (200, 220)]
    assert readings(snapshot, ledger, guest.run, *growing).unrelieved
    assert not readings(snapshot, ledger, guest.run, *growing, (400, 220)).unrelieved


def test_a_user_who_keeps_resuming_a_guest_is_named_and_the_overload_counted():
    running, ledger, seen = snapshot_of([task(1, 4, user="guest2"), owner(2)]), EMPTY, []
    for second in (0, 1, 2, 3, 4, 400):
        made, _snapshot, ledger = one_pass(running, ledger, second)
        assert moves(made) == [("suspend", "1")]
        seen.append(bool(made.unrelieved) and "Job 1 of guest2" in made.errors[0])
    assert seen == [False, False, False, True, True, False]


def test_an_unconfirmed_suspension_that_someone_ended_counts_against_the_extra_time():
    guest = task(1, 4, age=95)
    snapshot = snapshot_of([guest, owner(2)], {1: extra("h_rt:100+100", h_rt=200)})
    assert moves(one_pass(snapshot)[0]) == [("suspend", "1")]
    assert moves(one_pass(snapshot, ours(guest, seconds=90, confirmed=False, limits={1: 200}))[0]) == []
