"""What explain says of each kind of job, and that the planner then does as it was foretold."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils._core.cluster.model import Host, Pending
from plugins.module_utils._core.cluster.units import iso, timestamp
from plugins.module_utils._core.explain.answer import MAX_FINDINGS, answer
from plugins.module_utils._core.explain.facts import JobFacts
from plugins.module_utils._core.explain.history import JobId
from plugins.module_utils._core.gridengine.accounting import Ending, endings_of
from plugins.module_utils._core.gridengine.scheduler_queries import Waiting
from plugins.module_utils._core.preempt.ledger import Ledger, Tally
from plugins.module_utils._core.preempt.planner import plan
from plugins.module_utils._core.store import snapshots
from plugins.module_utils._core.store.folder import StateFolder
from plugins.module_utils._core.store.ledger import LedgerFile
from tests.lab.product import write_config
from tests.unit.scenes import NOW, carry_out, moves, ours, owner, policy, snapshot_of, task

EMPTY = Ledger()


def explain(job, snapshot, ledger=EMPTY, rules=None, **more):
    return answer(JobFacts(JobId.parse(str(job)), snapshot, rules or policy(), ledger, **more))


def finding(*arguments, **more):
    [only] = explain(*arguments, **more)["findings"]
    return {**only, "text": " ".join([only["summary"], *only["why"], *only["changes"]])}


def after_a_pass(snapshot, rules=None):
    return carry_out(plan(snapshot, rules or policy(), EMPTY, NOW), snapshot)


def test_suspended_guest_learns_who_displaced_it_and_whose_end_frees_it():
    snapshot, ledger = after_a_pass(snapshot_of([task(1, 2), owner(2, 1), owner(3, 3)]))

    found = finding(1, replace(snapshot, time=NOW + 300), ledger)

    assert (found["status"], found["since"], found["displaced_by"]) == ("frozen", iso(NOW), ["3", "2"])
    assert (found["resumes_after_any_of"], found["resumes_by"]) == (["3"], None)
    assert "(5 min ago)" in found["text"]
    assert "job 3 of owner1, in owner.q, called work" in found["text"]
    assert finding(3, snapshot, ledger)["displaced"] == ["1"]


def test_room_that_an_older_guest_would_take_is_not_promised():
    snapshot, ledger = after_a_pass(snapshot_of([task(1), task(2), owner(3, 1), owner(4, 3)]))
    assert finding(1, snapshot, ledger)["resumes_after_any_of"] == ["4", "3"]
    assert finding(2, snapshot, ledger)["resumes_after_any_of"] == ["4"]


@given(
    st.one_of(st.none(), st.integers(1200, 10**6)),
    st.fixed_dictionaries(
        {}, optional={"max_frozen_time": st.integers(1, 5000), "requeue_frozen_after": st.integers(1, 5000)}
    ),
)
def test_planner_acts_at_the_second_foretold_and_not_before(limit, options):
    rules = policy(h_rt_frozen_share=0.25, **options)
    jobs = {2: {"requests": {"h_rt": str(limit)}}} if limit else {}
    snapshot, ledger = after_a_pass(snapshot_of([task(1, 2), task(2, 2), owner(3, 2)], jobs), rules)

    found = finding(2, snapshot, ledger, rules)

    def done_to_it(moment):
        return [kind for kind, target in moves(plan(snapshot, rules, ledger, moment)) if target == "2"]

    foretold = found["resumes_by"] or found.get("requeued_at")
    assert bool(foretold) == bool(limit or options)
    if foretold:
        assert done_to_it(timestamp(foretold)) == ["resume" if found["resumes_by"] else "requeue"]
    assert done_to_it(timestamp(foretold) - 1 if foretold else NOW + 10**7) == []


@pytest.mark.parametrize(
    ("state", "queue_state", "is_ours", "status", "said"),
    [
        ("s", "", False, "suspended_by_person", "qmod -usj 1"),
        ("S", "s", False, "suspended_by_queue", "qmod -usq guest.q@a"),
        ("S", "", False, "suspended_by_queue", "subordinate_list"),
        ("S", "C", False, "suspended_by_queue", "calendar"),
        ("T", "A", False, "suspended_by_queue", "suspend_thresholds"),
        ("Ss", "s", True, "frozen", "it still waits for its queue"),
        ("s", "u", True, "frozen", "cannot be resumed while its host is unreachable"),
        ("s", "", True, "frozen", "The next pass will resume it"),
        ("r", "", True, "guest", "Suspensions of this run so far: 1"),
    ],
)
def test_each_kind_of_suspension(state, queue_state, is_ours, status, said):
    guest = task(1, state=state)
    found = finding(1, snapshot_of([guest], states={"guest.q@a": queue_state}), ours(guest) if is_ours else EMPTY)
    assert found["status"] == status
    assert said in found["text"]


def test_without_a_ledger_nobody_is_blamed():
    assert finding(1, snapshot_of([task(1, state="s")]), None)["status"] == "suspended"


def test_release_is_told_and_promises_no_suspension():
    snapshot = snapshot_of([task(1, 4), task(2, state="s"), owner(3, 4)])
    ledger = ours(task(2))
    assert finding(1, snapshot, ledger)["next_action"] == "suspend"
    assert finding(1, snapshot, ledger, not_enforced="Released.")["next_action"] is None
    assert finding(2, snapshot, ledger, not_enforced="Released.")["next_action"] == "resume"
    assert explain(1, snapshot, ledger, not_enforced="Released.")["warnings"] == ["Released."]


HOLDS_BACK = {
    "suspend_notify_jobs": ({"notify": True}, {}, True),
    "suspend_migrating_jobs": ({"migrates": True}, {}, True),
    "exempt_users": ({}, {"exempt_users": ["guest*"]}, []),
    "exempt_projects": ({"project": "bio"}, {"exempt_projects": ["bio"]}, []),
    "h_rt_final_share": ({"requests": {"h_rt": "1050"}}, {"h_rt_frozen_share": 0.25}, 0),
    "suspend_multi_host_jobs": ({}, {}, True),
}


@given(st.sets(st.sampled_from(sorted(HOLDS_BACK)), min_size=1))
def test_options_named_are_exactly_those_that_get_a_spared_guest_suspended(causes):
    details = {key: value for name in causes for key, value in HOLDS_BACK[name][0].items()}
    options = {key: value for name in causes for key, value in HOLDS_BACK[name][1].items()}
    guest = task(1, 4, hosts="ab" if "suspend_multi_host_jobs" in causes else "a")
    snapshot = snapshot_of([guest, owner(2)], {1: details})

    found = finding(1, snapshot, rules=policy(**options))

    assert (found["status"], set(found["options"])) == ("spared", causes)
    lifted = policy(**{**options, **{name: HOLDS_BACK[name][2] for name in found["options"]}})
    assert moves(plan(snapshot, lifted, EMPTY, NOW)) == [("suspend", "1")]


def test_interactive_job_is_spared_whatever_the_options():
    found = finding(1, snapshot_of([task(1, 4), owner(2)], {1: {"kind": "qrsh"}}))
    assert (found["status"], found["options"]) == ("spared", [])
    assert "No option changes that" in found["text"]


def test_protected_guest_learns_when_the_owner_stops_waiting():
    guest = task(1, 4, age=30)
    ledger = Ledger(tallies={guest.run: Tally(("a",), 2, 9)})

    found = finding(1, snapshot_of([guest, owner(2, age=20)]), ledger, policy(min_run_time=600, max_suspensions=2))

    assert (found["status"], found["options"]) == ("protected", ["min_run_time", "max_suspensions"])
    assert found["stopped_at"] == iso(NOW + 40)


def test_owner_middle_tier_and_bystander():
    rules = policy(priority_tiers=[["top.q"], ["owner.q"]], guest_queues=["guest.q"])
    snapshot = snapshot_of([task(1, 4, "other.q"), owner(2), task(3, 1, "top.q")])
    bystander, middle, top = (finding(job, snapshot, rules=rules) for job in (1, 2, 3))

    assert (bystander["status"], middle["status"], middle["next_action"]) == ("bystander", "owner", "suspend")
    assert "a stays over its capacity by 1: owners and tasks outside the guest queues" in top["text"]


def waiting(job, state="qw", ranges="", tasks=1):
    return Pending(job, ranges, tasks, NOW - 100, "work", "owner1", state, 1)


def test_pending_owner_learns_which_guest_holds_its_slots_and_the_option():
    jobs = {2: {"queues": ("owner.q@a",), "notes": {"gridwarden_waiting": "over its limit"}}}
    snapshot = snapshot_of([task(1, 4)], jobs, pending=[waiting(2)])
    snapshot = replace(snapshot, hosts={**snapshot.hosts, "a": Host("a", free={"slots": 0})})

    found = finding(2, snapshot)

    assert (found["status"], found["hosts"], found["requeue"]) == ("blocked", ["a"], ["1"])
    assert "With requeue_for_pending_owners enforced, a pass would requeue 1" in found["text"]
    assert found["dispatch_note"] == "over its limit"
    assert "next pass will requeue 1" in finding(2, snapshot, rules=policy(requeue_for_pending_owners=True))["text"]


def test_reason_given_for_each_of_many_hosts_does_not_bury_the_others():
    said = [*(f'queue instance "guest.q@n{n}" dropped because it is full' for n in range(500)), "job limit reached"]
    found = finding(2, snapshot_of([], pending=[waiting(2)]), live=True, waiting=Waiting([], [], [], said))
    assert found["why"] == [f"Grid Engine: {said[0]} (and 499 more like it)", "Grid Engine: job limit reached"]


def test_array_shows_its_suspended_tasks_first_and_any_task_when_asked():
    tasks = [task(5, number=n, hosts="abc"[n % 3], state="s" if n == 29 else "r") for n in range(1, 31)]
    snapshot = snapshot_of(tasks, pending=[waiting(5, ranges="31-99999999:2", tasks=49999985), waiting(5, "hqw", "32")])
    ledger = ours(tasks[28])

    whole = explain(5, snapshot, ledger)

    assert (whole["running_tasks"], whole["suspended_tasks"], whole["pending_tasks"]) == (29, 1, 49999986)
    assert (whole["findings"][0]["task"], whole["more_findings"]) == ("5.29", 30 - MAX_FINDINGS)
    statuses = [finding(f"5.{number}", snapshot, ledger)["status"] for number in (30, 29, 99999999, 32, 34)]
    assert statuses == ["guest", "frozen", "pending", "held", "unknown"]


def test_finished_job_is_told_from_the_journal():
    lines = [
        {"time": "t", "action": "suspend", "job": "1", "outcome": "failed", "owners": ["2"]},
        {"time": "t", "action": "suspend", "job": "1", "outcome": "done", "owners": ["2"]},
        {"time": "t", "action": "resume", "job": "1", "outcome": "done", "frozen_seconds": 90},
    ]
    guest, its_owner = (finding(job, snapshot_of([]), journal=lines) for job in (1, 2))
    assert (guest["status"], guest["suspensions"], guest["frozen_seconds"]) == ("finished", 1, 90)
    assert (its_owner["suspensions"], its_owner["displaced"]) == (0, ["1"])


def ending(failed=0, status=0, seconds=600, limit=None, number=0):
    start = NOW - 1000 if seconds else 0
    return Ending(number, "work", "gus", "guest.q@a", start, start + seconds, failed, status, limit)


@pytest.mark.parametrize(
    ("last", "code", "said"),
    [
        (ending(), "success", "exit status 0"),
        (ending(status=3), "exit_status", "exited with status 3"),
        (ending(status=139, limit=9000), "exit_status", "exited with status 139"),
        (ending(37, 137, limit=600), "time_limit", "at its time limit of 10 min"),
        (ending(100, 138, limit=600), "time_limit", "at its time limit of 10 min"),
        (ending(37, 137, limit=9000), "limit", "time or memory"),
        (ending(100, 137, limit=9000), "killed", "by SIGKILL, as qdel does"),
        (ending(28, seconds=0), "failed", "never started, because its working directory"),
        (ending(99), "failed", "the code 99"),
        (ending(25, 137), "requeued", "no later run"),
    ],
)
def test_finished_job_says_how_it_ended(last, code, said):
    found = finding(1, snapshot_of([]), endings=[last])
    assert (found["status"], found["ending"], found["suspension_had_a_part"]) == ("finished", code, False)
    assert said in found["text"]


def test_only_the_suspensions_of_the_last_run_have_a_part_in_a_time_limit():
    def line(action, ago, seconds):
        return {"time": iso(NOW - ago), "action": action, "job": "1", "outcome": "done", "frozen_seconds": seconds}

    runs, earlier = [ending(25, 137), ending(37, 137, limit=600)], {**line("requeue", 1100, 50), "reason": "it had to"}
    found = finding(1, snapshot_of([]), endings=runs, journal=[earlier])
    assert (found["requeues"], found["suspension_had_a_part"]) == (1, False)
    assert "lost the work that it had done. The last time, it had to." in found["text"]

    # The last suspension was seen to have ended 100 s after the job had.
    found = finding(
        1, snapshot_of([]), endings=runs, journal=[earlier, line("resume", 800, 60), line("forget", 300, 220)]
    )
    assert "ran on for the 3 min in which gridwarden had it suspended, so it worked for only 7 min" in found["text"]
    assert found["frozen_seconds"] == 50 + 60 + 120


def test_job_killed_while_suspended_is_told_so_before_any_pass_has_seen_it():
    _snapshot, ledger = after_a_pass(snapshot_of([task(1, 4), owner(2)]))
    last = ending(37, 137, seconds=1060, limit=1060)
    assert "ran on for the 1 min" in finding(1, replace(snapshot_of([]), time=NOW + 99), ledger, endings=[last])["text"]


def test_finished_array_shows_its_failed_tasks_first():
    result = explain(1, snapshot_of([]), endings=[ending(status=n == 25, number=n) for n in range(1, 31)])
    assert (result["user"], result["findings"][0]["task"], result["more_findings"]) == ("gus", "1.25", 20)


def test_endings_are_those_of_the_latest_job_with_that_number(tmp_path):
    def record(job, name, failed, status, pe_task="NONE"):
        head = ["guest.q", "a", "g", "gus", name, job, "sge", 0, NOW, NOW, NOW + 7, failed, status, *[0] * 18]
        return ":".join(map(str, [*head, "NONE", "d", "NONE", 1, 0, 0, 0, 0, "-l h_rt=7", 0, pe_task, 0, 0, 0]))

    ocs = '{"job_number":7,"task_number":2,"qname":"q","hostname":"a","owner":"gus","job_name":"a:b","exit_status":4}'
    lines = [record(7, "old", 0, 1), record(8, "a:b", 0, 7), record(7, "a:b", 0, 2, "1.a"), record(7, "a:b", 37, 137)]
    (tmp_path / "accounting").write_text("\r\n".join([*lines, "torn:7:", ocs]))

    found = endings_of(7, tmp_path / "accounting")

    assert [(it.number, it.failed, it.exit_status, it.time_limit) for it in found] == [(0, 37, 137, 7), (2, 0, 4, None)]


@pytest.mark.parametrize(
    ("offer", "words"),
    [
        ("hc:h_vmem=2147483648.000000", "only 2 GiB of h_vmem are free"),
        ("gc:licence=1.000000", "only 1 of licence is free"),
        ("hc:gpu=0.000000", "no gpu is free"),
        ("hl:mem_free=1610612736.000000", "its mem_free is only 1.5 GiB"),
        ("hl:arch=lx-amd64", "it offers only hl:arch=lx-amd64"),
    ],
)
def test_amounts_are_given_as_people_read_them(offer, words):
    snapshot = replace(snapshot_of([]), pending=[Pending(1, "", 1, NOW, "work", "gus", "qw", 1)])
    waiting = Waiting([], [], [], [f'cannot run at host "a" because it offers only {offer}'])
    assert f"because {words}" in finding(1, snapshot, waiting=waiting, live=True)["text"]


def test_command_answers_from_a_file_and_shows_a_name_as_text(offline, tmp_path):
    name = "\x1b[2J[red]<script>{{7*7}}"
    snapshot, ledger = after_a_pass(snapshot_of([task(1, 4)._replace(name=name), owner(2)._replace(name=name)]))
    snapshots.save(snapshot, tmp_path / "saved.json")
    LedgerFile(StateFolder(tmp_path), tmp_path).save(ledger)
    config = write_config(tmp_path / "c.yml", preempt={"priority_queues": ["owner.q"], "slots_per_host": 4})
    where = ("--src", tmp_path / "saved.json", "--config", config)

    shown = offline.command("explain", 1, *where, "--state-dir", tmp_path).stdout

    assert "1 is suspended by gridwarden" in shown
    assert shown.count("?[2J[red]<script>{{7*7}}") == 2
    assert offline.json("explain", 1, *where)["findings"][0]["status"] == "suspended"
    assert offline.json("explain", 2, *where[:2])["findings"][0]["status"] == "running"
    assert "not in this file" in offline.command("explain", 9, *where, status=1).stdout
    assert "no state folder" in offline.command("explain", 1, *where, "--state-dir", "/nowhere", status=1).stderr
    for bad in ("work", "1,2", "1.0", "0", "1.2-3"):
        assert "is not a job" in offline.command("explain", bad, *where, status=2).stderr
