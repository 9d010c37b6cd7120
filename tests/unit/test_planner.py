"""The rules of preemption, one small scene at a time. Hosts hold four slots."""

import pytest

from plugins.module_utils._core.cluster.units import time_limit
from plugins.module_utils._core.preempt.ledger import Ledger, Tally
from plugins.module_utils._core.preempt.notes import wanted_notes
from plugins.module_utils._core.preempt.planner import hosts_to_examine, plan, plan_release

from .scenes import NOW, carry_out, moves, ours, owner, policy, snapshot_of, task

TIERS = {"priority_tiers": [["top.q"], ["owner.q"]]}


def scene(tasks, expected, suspended=(), seconds=10, jobs=None, states=None, agents="", **options):
    """`suspended` are the numbers of the jobs that the ledger holds."""
    limits = {job: time_limit(details.get("requests", {})) for job, details in (jobs or {}).items()}
    ledger = ours(*(each for each in tasks if each.job in suspended), seconds=seconds, limits=limits)
    return snapshot_of(tasks, jobs, states=states, agents=agents), policy(**options), ledger, expected


QUARTER = {"h_rt_frozen_share": 0.25}


def h_rt(seconds):
    return {"requests": {"h_rt": str(seconds)}}


SCENES = {
    "no owner, no suspension": scene([task(1, 4), task(2, 4)], ""),
    "a suspended owner is no owner": scene([task(1, 4), task(2), owner(3, state="s")], ""),
    "an owner in transfer counts": scene([task(1, 4), owner(2, state="t")], "suspend 1"),
    "fewest slots before newest": scene([task(1), task(2, 3), owner(3)], "suspend 1"),
    "two small before one large": scene([task(1), task(2), task(3, 3), owner(4)], "suspend 1 suspend 2"),
    "numbers break a tie as numbers": scene([task(9, 2, age=5), task(10, 2, age=5), owner(11)], "suspend 10"),
    "oldest first on request": scene([task(1, 2), task(2, 2), owner(3)], "suspend 1", victim_order="oldest"),
    "a bystander is load": scene([task(1), task(2, 3, "other.q"), owner(3, 2)], "suspend 1", guest_queues=["guest.q"]),
    "a task being deleted is load, and is not signalled": scene(
        [task(1, 2), task(2, 2, state="dr"), owner(3)], "suspend 1"
    ),
    "an unreachable host is not signalled": scene([task(1, 4), owner(2)], "", states={"a": "u"}),
    "the best victim in transfer is waited for": scene([task(1, 3), task(2, state="t", age=0), owner(3)], ""),
    "but not for ever": scene([task(1, 3), task(2, state="t", age=100), owner(3)], "suspend 1"),
    "resume oldest first, then what else fits": scene(
        [task(1, 2, state="s"), task(2, 2, state="s"), task(3, state="s"), owner(4)],
        "resume 1 resume 3",
        suspended=(1, 2, 3),
    ),
    "resume all with no owner": scene([task(1, 4, state="s"), task(2, 4)], "resume 1", suspended=(1,)),
    "resume into what a suspension left over": scene(
        [task(1, state="s"), task(2, 4), owner(3)], "resume 1 suspend 2", suspended=(1,)
    ),
    "a spanning task needs each host": scene(
        [task(1, 2, hosts="ab", state="s"), owner(2, 3, hosts="b")], "", suspended=(1,), agents="ab"
    ),
    "a spanning task costs all its slots": scene(
        [task(1, 2), task(2, 1, hosts="abc"), owner(3, 2)], "suspend 1", agents="abc"
    ),
    "a later host's victim spares an earlier one's": scene(
        [task(1), task(2, 2, hosts="ab"), owner(3, 2), owner(4, 3, hosts="b")],
        "suspend 2",
        agents="ab",
    ),
    "a person's suspension stays": scene([task(1, state="s"), task(2, state="S"), task(3, state="T")], ""),
    "-notify is spared": scene([task(1, 3), task(2), owner(3)], "suspend 1", jobs={2: {"notify": True}}),
    "-notify on request": scene(
        [task(1, 4), owner(3)], "suspend 1", jobs={1: {"notify": True}}, suspend_notify_jobs=True
    ),
    "migration on request": scene(
        [task(1, 4), owner(3)], "suspend 1", jobs={1: {"migrates": True}}, suspend_migrating_jobs=True
    ),
    "a job with no details is spared": scene([task(1, 4), owner(2)], "", jobs={1: {"kind": "unknown"}}),
    "a login in the owners' queue is no owner": scene([task(1, 5), owner(2)], "", jobs={2: {"kind": "login"}}),
    "by default none of an h_rt is taken": scene([task(1, 4, age=5), owner(2)], "", jobs={1: h_rt(1000)}),
    "not in the last tenth": scene([task(1, 4, age=900), owner(2)], "", jobs={1: h_rt(1000)}, **QUARTER),
    "but just before it": scene([task(1, 4, age=890), owner(2)], "suspend 1", jobs={1: h_rt("0:16:40")}, **QUARTER),
    "a quarter of h_rt, then another's turn": scene(
        [task(1, 3), task(2, state="s", age=300), owner(3)], "resume 2 suspend 1", (2,), 250, {2: h_rt(1000)}, **QUARTER
    ),
    "a share that is set": scene(
        [task(2, state="s", age=300), owner(3, 4)], "", (2,), 250, {2: h_rt(1000)}, h_rt_frozen_share=0.5
    ),
    "out of share with room is resumed, not requeued": scene(
        [task(2, state="s", age=300), owner(3)], "resume 2", (2,), 250, {2: h_rt(1000)}, requeue_at_h_rt_share=True
    ),
    "not rerunnable is resumed, not requeued": scene(
        [task(2, state="s", age=300), owner(3, 4)],
        "resume 2",
        (2,),
        250,
        {2: {**h_rt(1000), "rerun": False}},
        requeue_at_h_rt_share=True,
    ),
    "not requeued while its queue is suspended": scene(
        [task(1, state="Ss"), owner(2, 4)], "", (1,), requeue_frozen_after=5
    ),
    "exempt user": scene([task(1, 3), task(2, user="chair"), owner(3)], "suspend 1", exempt_users=["ch*"]),
    "exempt project": scene([task(1, 4), owner(3)], "", jobs={1: {"project": "care"}}, exempt_projects=["care"]),
    "protection steers": scene([task(1, 3), task(2, age=5), owner(3, age=1)], "suspend 1", min_run_time=60),
    "protection holds for a while": scene([task(2, 4, age=5), owner(3, age=1)], "", min_run_time=600),
    "then the owner wins": scene([task(2, 4, age=90), owner(3, age=61)], "suspend 2", min_run_time=600),
    "suspended long enough swaps": scene(
        [task(1, 3), task(2, state="s"), owner(3)], "resume 2 suspend 1", (2,), max_frozen_time=10
    ),
    "but only with a stand-in": scene([task(2, state="s"), owner(3, 4)], "", (2,), max_frozen_time=10),
    "a middle tier is an owner too": scene([task(1, 4), owner(2)], "suspend 1", **TIERS),
    "the lowest tier goes first": scene([task(1, 2), owner(2), owner(3, 2, queue="top.q")], "suspend 1", **TIERS),
    "and is let go if that was needless": scene(
        [task(1), owner(2, 4), owner(3, 2, queue="top.q")], "suspend 2", **TIERS
    ),
    "a middle tier resumes at a guest's cost": scene(
        [owner(1, 2, state="s"), task(2, 2), owner(3, 2, queue="top.q")], "resume 1 suspend 2", (1,), **TIERS
    ),
    "shield while guests wait": scene(
        [task(1, 4), owner(2)], "disable guest.q@a suspend 1", guest_queues=["guest.q"], shield=True
    ),
    "no shield while there is room": scene([task(1, 3), owner(2)], "", shield=True),
}


@pytest.mark.parametrize("name", SCENES)
def test_scene(name):
    snapshot, rules, ledger, expected = SCENES[name]

    first = plan(snapshot, rules, ledger, NOW)

    assert " ".join(word for move in moves(first) for word in move) == expected
    after, ledger = carry_out(first, snapshot)
    assert moves(plan(after, rules, ledger, NOW)) == []


def test_unconfirmed_intent_is_ours_only_if_found_suspended():
    stopped, running = task(1, state="s"), task(2)
    result = plan(snapshot_of([stopped, running]), policy(), ours(stopped, running, confirmed=False), NOW)
    assert (moves(result), list(result.ledger.suspensions), result.ledger.tallies) == (
        [("resume", "1")],
        [stopped.run],
        {},
    )


def test_entry_does_not_cover_a_later_run_of_the_same_task():
    result = plan(snapshot_of([task(1, state="Rs", age=5)]), policy(), ours(task(1, age=500)), NOW)
    assert (moves(result), result.ledger.suspensions) == ([], {})


def test_past_suspensions_count_toward_h_rt_and_the_cap():
    guest = task(2, age=400)
    snapshot = snapshot_of([task(1, 3), guest, owner(3)], {2: h_rt(1000)})

    def victim(tally, **options):
        return moves(plan(snapshot, policy(**QUARTER, **options), Ledger(tallies={guest.run: tally}), NOW))[0][1]

    assert victim(Tally(("a",), 2, 200, 1000)) == "2"
    assert victim(Tally(("a",), 2, 250, 1000)) == "1"
    assert victim(Tally(("a",), 2, 200, 1000), max_suspensions=2) == "1"


def test_resume_delay_starts_again_when_an_owner_comes_back():
    guest, rules = task(1, 4, state="s"), policy(resume_delay=30)
    ledger = ours(guest)
    for second, owners, expected in (
        (0, [], []),
        (20, [owner(2)], []),
        (25, [], []),
        (54, [], []),
        (55, [], [("resume", "1")]),
    ):
        result = plan(snapshot_of([guest, *owners]), rules, ledger, NOW + second)
        assert moves(result) == expected, second
        ledger = result.ledger


def test_stream_of_owners_does_not_stretch_the_wait_for_protected_guests():
    rules, guest = policy(min_run_time=9999), task(1, 4)
    ledger = plan(snapshot_of([guest, owner(2, age=0)]), rules, Ledger(), NOW).ledger
    later = plan(snapshot_of([guest, owner(3, age=-59)]), rules, ledger, NOW + 60)
    assert moves(later) == [("suspend", "1")]
    assert [(item.host, item.seconds) for item in later.relieved] == [("a", 60)]


def test_newcomer_does_not_renew_the_wait_for_a_protected_guest():
    protected, rules = task(1, 4), policy(max_suspensions=2)
    snapshot = snapshot_of([protected, owner(2, 2, age=100), task(3, 2, age=2)])
    first = plan(snapshot, rules, Ledger(tallies={protected.run: Tally(("a",), times=2)}), NOW)
    assert moves(first) == [("suspend", "1")]
    after, ledger = carry_out(first, snapshot)
    assert moves(plan(after, rules, ledger, NOW)) == []


def test_shared_time_runs_from_a_guests_resume_and_a_release_counts_it():
    guest, rules = task(1, 4), policy(exempt_users=["guest1"])
    overloaded = snapshot_of([guest._replace(state="s"), owner(2)])
    resumed = plan(overloaded, rules, ours(guest, seconds=14), NOW)
    assert moves(resumed) == [("resume", "1")]
    shared, ledger = carry_out(resumed, overloaded)
    for last in (plan(snapshot_of([guest]), rules, ledger, NOW + 24), plan_release(shared, ledger, NOW + 24)):
        assert last.relieved == [("a", 24, ("owner1",))]


def test_release_leaves_what_cannot_be_reached_in_the_ledger():
    tasks = [task(1, state="s"), task(2, hosts="b", state="s"), task(3, state="s"), owner(4, 4)]
    result = plan_release(snapshot_of(tasks, states={"b": "u"}), ours(*tasks[:2]), NOW)
    assert (moves(result), len(result.ledger.suspensions)) == ([("resume", "1")], 2)


def test_only_hosts_that_can_need_action_are_examined():
    census = snapshot_of([task(1, 4), owner(2), task(3, 9, hosts="b"), owner(4, 4, hosts="c")])
    assert hosts_to_examine(census, policy()) == {"a"}
    assert hosts_to_examine(census, policy(shield=True)) == {"a", "c"}


def test_note_lists_a_jobs_suspended_tasks():
    notes = wanted_notes(ours(*(task(7, number=number) for number in (1, 2, 3, 9)), task(8), seconds=0))
    assert notes[7].startswith("tasks 1-3 9 suspended since 1970-01-12T13:46:40Z because")
    assert notes[8].startswith("suspended since")
