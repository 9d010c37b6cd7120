"""sge_dispatch against a real qmaster, judged by which jobs really start."""

import itertools
import json
import re
import sys
import time
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from plugins.module_utils._core.cluster.units import timestamp
from plugins.module_utils._core.dispatch.policy import DispatchPolicy
from plugins.module_utils._core.errors import AbortedError
from plugins.module_utils._core.gridengine import control
from plugins.module_utils._core.options import build
from plugins.module_utils._core.passes import dispatch as dispatch_pass
from plugins.module_utils._core.passes import path
from plugins.module_utils._core.passes.site import Actor
from tests.lab.product import PROJECT, TOOLS, site_of
from tests.lab.sealed import wait_for

NOW_IS_PRIME = {"prime_start": "00:00", "prime_end": "24:00"}
NOW_IS_NOT_PRIME = {"prime_days": []}


@pytest.fixture
def dispatch(product):
    """Runs the module. Unless told otherwise, it is prime time and the module may set the scheduler."""

    def run(**options):
        return product.module("sge_dispatch", **{**NOW_IS_PRIME, "configure_scheduler": True, **options})

    yield run
    product.module("sge_dispatch", state="released")


def let_scheduler_run(cluster):
    """Wait until a whole scheduling run has seen the cluster as it is now."""
    log = cluster.common / "schedule"
    runs = log.read_text().count("::::::::")
    wait_for(lambda: log.read_text().count("::::::::") >= runs + 2, 60, "two scheduling runs", every=0.2)


def running(jobs):
    return {task for task, state in jobs.states().items() if "q" not in state}


def detail(cluster, job, name):
    found = re.search(rf"^{name}:\s*(.*)", cluster.run("qstat", "-j", job), re.MULTILINE)
    return found[1] if found else ""


def tickets(cluster, job):
    return int(re.search(r"<JB_override_tickets>(\d+)", cluster.run("qstat", "-xml", "-j", job))[1])


def configuration(cluster):
    queues = (["-sq", name] for name in sorted(cluster.run("qconf", "-sql").split()))  # `*` gives the last changed last
    asked = (["-ssconf"], ["-sc"], ["-srqs"], ["-scall"], ["-sul"], *queues, ["-sconf"], ["-se", "global"])
    return [cluster.run("qconf", *switches, check=False) for switches in asked]


def kinds(result):
    return [(action["action"], action["job"] or action["object"]) for action in result["actions"]]


def utc(seconds):
    return datetime.fromtimestamp(int(seconds), UTC).isoformat()


def preflight(product, options):
    found = product.module("sge_preflight_info", dispatch=options)["findings"]
    return {finding["id"]: finding["remedy"] for finding in found if finding["id"].startswith("dispatch_")}


class Race:
    """Jobs of which only one fits on node1 at a time. Each writes its name when it starts."""

    # Debian's weights would start the widest first, and then the oldest.
    ENTRANTS = (
        ("a", 3, ("-p", -20, "-l", "h_cpu=300,h_vmem=1G,h_rt=2000")),
        ("b", 4, ("-p", -5)),
        ("c", 4, ("-p", -30, "-l", "h_cpu=100,h_vmem=2G,h_rt=3000")),
        ("d", 3, ("-p", -10, "-l", "h_cpu=200,h_vmem=3G,h_rt=1000")),
    )

    def __init__(self, cluster, jobs):
        self.jobs, self.file = jobs, cluster.folder / "started"
        self.file.write_text("")
        self.file.chmod(0o666)
        (self.blocker,) = jobs.guests(4)
        self.names = {}
        for name, slots, options in self.ENTRANTS:
            qsub = ("qsub", "-terse", "-b", "y", "-o", self.file, "-j", "y", "-q", "guest.q@node1", "-pe", "smp", slots)
            self.names[cluster.run(*qsub, *options, "/bin/echo", name, user="guest1").strip()] = name
            time.sleep(1.05 if name == "b" else 0)

    def planned(self, result):
        return "".join(self.names[job] for job in result["order"])

    def run(self):
        self.jobs.delete(self.blocker)
        wait_for(lambda: len(self.file.read_text().split()) == len(self.names), 90, "every job to start")
        return "".join(self.file.read_text().split())


@pytest.mark.parametrize(
    ("job_order", "expected"),
    [
        ("no_sort", "abcd"),
        ("shortest_job_first", "cdab"),
        ("longest_job_first", "adcb"),
        ("smallest_memory_first", "acdb"),
        ("largest_memory_first", "dcab"),
        ("high_priority_first", "bdac"),
        ("low_priority_first", "cadb"),
        ("short_walltime_first", "dacb"),
        ("large_walltime_first", "cadb"),
    ],
)
def test_jobs_really_start_in_each_order(cluster, jobs, dispatch, job_order, expected):
    race = Race(cluster, jobs)

    assert race.planned(dispatch(prime={"job_order": job_order})) == expected
    assert race.run() == expected


def test_order_changes_with_the_period(cluster, jobs, dispatch):
    race = Race(cluster, jobs)
    periods = {"prime": {"job_order": "shortest_job_first"}, "non_prime": {"job_order": "longest_job_first"}}
    assert race.planned(dispatch(**periods)) == "cdab"

    result = dispatch(**periods, **NOW_IS_NOT_PRIME)

    assert result["period"] == "non_prime"
    assert race.run() == "adcb"


def test_queues_go_by_priority_and_a_job_belongs_to_the_best_it_may_use(cluster, jobs, dispatch):
    cluster.add_queue("express.q", h_rt="0:10:0", xuser_lists="arusers")
    cluster.run("qconf", "-au", "guest2", "arusers")
    cluster.set_host("node1", "slots=4")
    (blocker,) = jobs.guests(4)
    too_long = jobs.submit("*@node1", "-l", "h_rt=3600", slots=4)
    barred = jobs.submit("*@node1", slots=4, user="guest2")
    express = jobs.submit("*@node1", slots=3)
    try:
        result = dispatch(prime={"sort_queues": True}, queue_priorities={"express.q": 10, "guest.q": 5})
        jobs.delete(blocker)
        wait_for(lambda: running(jobs))
    finally:
        cluster.run("qconf", "-du", "guest2", "arusers")

    assert result["order"] == [express, too_long, barred]
    assert running(jobs) == {express}


@pytest.mark.parametrize(
    ("options", "most"),
    [
        ({"limits": {"total": 5, "per_user": 3}}, {"all": 5, "guest1": 3}),
        ({"limits": {"per_group": 2}}, {"all": 4, "guest1": 2}),
        ({"queue_limits": [{"queue": "guest.q", "total": 3, "per_user": 2, "per_group": 2}]}, {"all": 3, "guest1": 2}),
    ],
)
def test_burst_between_two_passes_never_exceeds_a_run_limit(cluster, jobs, dispatch, options, most):
    users = {jobs.guests(2)[0]: "guest1"}
    dispatch(**options)

    for user in ["guest1"] * 25 + ["guest2"] * 25:
        users[jobs.submit("guest.q", user=user)] = user
    evader = jobs.submit("guest.q", "-l", "gridwarden_jobs=0")
    let_scheduler_run(cluster)

    started = Counter(users[job] for job in running(jobs))  # none has ended, so this is the peak
    assert (sum(started.values()), started["guest1"]) == (most["all"], most["guest1"])
    reasons = dispatch(**options)["reasons"]
    assert "must not be requested" in reasons.pop(evader)
    assert len(reasons) == 51 - most["all"]
    assert all("running jobs" in reason for reason in reasons.values())


def test_frozen_guests_do_not_put_an_owner_over_a_limit(cluster, jobs, dispatch):
    guests = jobs.guests(1, 1, user="owner1")
    cluster.run("qmod", "-sj", *guests)
    options = {"limits": {"total": 2, "per_user": 2, "per_group": 2}, "priority_queues": ["own*"]}
    dispatch(**options)

    jobs.submit("guest.q", user="owner1")
    owners = [jobs.submit("owner.q", user="owner1") for _ in range(3)]
    let_scheduler_run(cluster)

    assert running(jobs) == {*guests, *owners[:2]}


@pytest.mark.parametrize(
    "small",
    [(), ("-l", "h_rt=600"), ("-pe", "smp", 1)],
    ids=["no time limits", "time limits", "the same user and PE"],
)
def test_wide_starving_job_starts_in_spite_of_a_stream_of_small_ones(cluster, jobs, dispatch, small):
    def feed():
        """Replace the oldest small job, as a busy user would."""
        stream.append(jobs.submit("guest.q@node1", *small))
        oldest = min(running(jobs) - {wide}, key=int, default=None)
        if oldest:
            jobs.delete(oldest)
        let_scheduler_run(cluster)

    stream = jobs.guests(1, 1, options=small)
    wide = jobs.submit("guest.q@node1", slots=4)
    options = {"prime": {"help_starving": True}, "starving_after": 1}
    feed()
    assert running(jobs) == set(stream[1:]), "without help, the new small job passes it"

    assert dispatch(**options)["starving"] == wide
    feed()
    feed()
    assert running(jobs) <= {wide}, "with no pass in between, the room was kept"
    dispatch(**options)
    jobs.wait_running(wide)

    assert running(jobs) == {wide}
    dispatch(**{**options, "starving_after": 3600})
    assert "gridwarden" not in cluster.run("qconf", "-srqs", check=False)
    assert not detail(cluster, wide, "reserve")


def test_jobs_that_cannot_run_anyway_do_not_starve_and_owners_are_not_held_back(cluster, jobs, dispatch):
    cluster.set_host("node1", "slots=4")
    cluster.load("-Arqs", "{\nname site\nenabled TRUE\nlimit users guest3 to slots=2\n}\n")
    jobs.guests(1, user="guest3")
    jobs.submit("guest.q", "-h", slots=4)
    jobs.submit("guest.q", slots=5)
    jobs.submit("guest.q", "-l", "arch=none", slots=4)
    jobs.submit("guest.q", "-a", "203501010000", slots=4)
    jobs.submit("guest.q@node1", slots=4, user="guest3")
    wide = jobs.submit("guest.q@node1", slots=4)
    options = {"prime": {"help_starving": True}, "starving_after": 0, "priority_queues": ["owner.q"]}

    assert dispatch(**options)["starving"] == wide

    small, elsewhere = jobs.submit("guest.q@node1", user="guest2"), jobs.submit("guest.q@node2", user="guest2")
    jobs.owner(2)
    jobs.wait_running(elsewhere)
    assert small not in running(jobs)


def test_strict_fifo_keeps_small_jobs_behind_and_lets_other_queues_go_on(cluster, jobs, dispatch):
    cluster.run("qmod", "-d", "*@node2", "*@node3")
    (blocker,) = jobs.guests(2)
    first = jobs.submit("guest.q", slots=3)
    options = {"prime": {"strict_fifo": True}}
    dispatch(**options)

    small, other = jobs.submit("guest.q"), jobs.submit("owner.q")
    let_scheduler_run(cluster)
    assert running(jobs) == {blocker, other}

    result = dispatch(**options)
    assert ("hold", small) in kinds(result)
    assert detail(cluster, small, "context") == f"gridwarden_waiting={result['reasons'][small]}"
    assert "strict FIFO" in result["reasons"][small]
    jobs.delete(blocker)
    jobs.wait_running(first)
    dispatch(**options)
    jobs.wait_running(small)


def test_persons_holds_and_tickets_are_never_undone(cluster, jobs, dispatch):
    jobs.guests(2)
    _first, theirs, both, lifted, boosted = (jobs.submit("guest.q@node1", slots=3) for _ in range(5))
    cluster.run("qhold", "-h", "o", theirs)
    cluster.run("qalter", "-ot", 77, boosted)
    options = {"prime": {"strict_fifo": True}}
    assert "override tickets from someone else" in dispatch(**options)["warnings"][0]
    cluster.run("qhold", "-h", "u", both)
    cluster.run("qrls", "-h", "o", lifted)

    dispatch(**options)
    assert jobs.states()[lifted] == "qw"
    dispatch(state="released")

    assert {job for job, state in jobs.states().items() if "h" in state} == {theirs, both}
    assert tickets(cluster, boosted) == 77


def test_dedicated_time(cluster, jobs, dispatch):
    cluster.set_scheduler(params="MONITOR=1,DURATION_OFFSET=1", max_reservation=0)
    cluster.add_queue("bench.q")
    before = configuration(cluster)
    start = time.time() + 25
    end = start + 20
    options = {"dedicated": [{"start": utc(start), "end": utc(end)}], "dedicated_queue": "bench.q"}
    dispatch(**options)

    def submit(queue, h_rt):
        return jobs.submit(queue, "-l", f"h_rt={h_rt}", seconds=1)

    def started():
        lines = (line.split(":") for line in (cluster.common / "schedule").read_text().splitlines())
        return {fields[0]: timestamp(fields[3]) for fields in lines if fields[2:3] == ["STARTING"]}

    short, crossing = submit("guest.q", 3), submit("guest.q", 600)
    inside, too_long = submit("bench.q", 3), submit("bench.q", 600)
    reasons = dispatch(**options, check=True)["reasons"]
    assert "across the edge" in reasons[crossing]
    assert "only in dedicated time" in reasons[inside]
    wait_for(lambda: inside in started(), 60, every=0.5)
    late = submit("guest.q", 3)
    wait_for(lambda: {crossing, late, too_long} <= started().keys(), 90, every=0.5)

    times = started()
    assert times[short] < int(start) <= times[inside] < end
    assert min(times[crossing], times[late], times[too_long]) >= int(end)
    dispatch(**options)
    assert configuration(cluster) == before


def test_window_of_several_days_has_no_edge_at_midnight(cluster, jobs, dispatch):
    day = 86400
    dispatch(
        dedicated=[{"start": utc(time.time() - day), "end": utc(time.time() + 4 * day)}], dedicated_queue="owner.q"
    )

    jobs.submit("guest.q", "-l", "h_rt=60")
    jobs.submit("owner.q", "-l", f"h_rt={5 * day}")
    fits = jobs.submit("owner.q", "-l", f"h_rt={4 * day - 600}")
    let_scheduler_run(cluster)

    assert running(jobs) == {fits}


EVERYTHING = {
    "prime": {"job_order": "short_walltime_first", "strict_fifo": True, "help_starving": True, "sort_queues": True},
    "starving_after": 0,
    "limits": {"total": 20, "per_user": 10, "per_group": 10},
    "queue_limits": [{"queue": "guest.q", "per_group": 9}],
    "dedicated": [{"start": "2035-03-01 22:00", "end": "2035-03-05 06:00"}],
    "dedicated_queue": "owner.q",
    "unsatisfiable": "hold",
}


def test_second_run_sends_nothing_and_release_puts_everything_back(cluster, jobs, dispatch):
    cluster.load("-Arqs", "{\nname site\nenabled TRUE\nlimit users guest3 to slots=2\n}\n")
    jobs.guests(2)
    waiting = [jobs.submit("guest.q@node1", "-l", f"h_rt={90 - n}", "-p", -n, slots=3 + n) for n in (0, 1, 1, 2)]
    waiting.append(jobs.submit("guest.q@node1", "-l", "h_rt=100", "-t", "1-3", slots=4))
    before = configuration(cluster)

    def job_versions():
        """Every qalter raises a job's version, even one that changes nothing."""
        return re.findall(r"<JB_version>(\d+)", cluster.run("qstat", "-xml", "-j", ",".join(waiting)))

    preview = dispatch(**EVERYTHING, check=True)
    assert configuration(cluster) == before
    assert not (cluster.common / "gridwarden").exists()
    untouched = job_versions()
    first = dispatch(**EVERYTHING)
    assert (first["actions"], first["diff"]) == (preview["actions"], preview["diff"])
    assert {"create", "modify", "order", "hold", "reserve"} == first["action_counts"].keys()
    assert any("limit users {*} to gridwarden_jobs=10" in diff["after"] for diff in first["diff"])
    versions = job_versions()
    assert all(int(new) > int(old) for new, old in zip(versions, untouched, strict=False))

    second = dispatch(**EVERYTHING)
    assert not second["changed"]
    assert job_versions() == versions
    assert second["reasons"] == first["reasons"]
    assert sorted(second["reasons"]) == sorted(waiting)

    assert dispatch(state="released")["changed"]
    assert configuration(cluster) == before
    for job, priority in zip(waiting, ("0", "-1", "-1", "-2", "0"), strict=False):
        assert [detail(cluster, job, name) for name in ("context", "reserve")] == ["", ""]
        assert (detail(cluster, job, "priority") or "0") == priority  # only OCS prints a priority of 0
        assert tickets(cluster, job) == 0
    assert not any("h" in state for state in jobs.states().values())
    assert not dispatch(state="released")["changed"]
    journal = [json.loads(line) for line in (cluster.common / "gridwarden/journal.jsonl").read_text().splitlines()]
    assert {line["action"] for line in journal} >= {"create", "order", "hold", "release", "remove"}
    weight = next(line for line in journal if "weight_urgency" in line["object"])
    assert weight["before"] == cluster.show("-ssconf")["weight_urgency"]


def test_manuals_script_undoes_both_ledgers_without_the_product(cluster, jobs, product, dispatch):
    [frozen], [persons] = jobs.guests(1, options=("-t", "1-4")), jobs.guests(1, node="node2")
    jobs.owner(2)
    cluster.run("qmod", "-sj", persons)
    waiting = [jobs.submit("guest.q@node1", "-l", f"h_rt={90 - n}", slots=3 + n) for n in (0, 1, 2)]
    before = configuration(cluster)
    assert {"create", "modify", "order", "hold", "reserve"} == dispatch(**EVERYTHING)["action_counts"].keys()
    assert sorted(action["action"] for action in product.preempt(shield=True)["actions"])[:2] == ["disable", "suspend"]
    [script] = re.findall(r"```sh\n(STATE=.*?)```", (PROJECT / "docs" / "operating.md").read_text(), re.DOTALL)

    cluster.run("env", f"TMPDIR={cluster.folder}", "bash", "-ec", f"PATH={TOOLS}:$PATH\n{script}\nsh -e undo.sh")

    jobs.wait_stopped(persons)
    assert configuration(cluster) == before
    assert not cluster.run("qselect", "-qs", "d", check=False)
    assert not any("h" in state for state in jobs.states().values())
    for job in (frozen, *waiting):
        assert (detail(cluster, job, "context"), detail(cluster, job, "reserve"), tickets(cluster, job)) == ("", "", 0)


def test_one_new_job_touches_only_that_job(cluster, jobs, dispatch):
    jobs.guests(4)
    for n in range(30):
        jobs.submit("guest.q@node1", "-l", f"h_rt={100 + 2 * n}")
    options = {"prime": {"job_order": "short_walltime_first"}}
    dispatch(**options)
    new = jobs.submit("guest.q@node1", "-l", "h_rt=131")

    result = dispatch(**options)

    assert (kinds(result), result["notes_changed"]) == ([("order", new)], 1)
    let_scheduler_run(cluster)
    assert [job for job, state in jobs.states().items() if state == "qw"] == result["order"]


def test_unsatisfiable_jobs_are_reported_held_or_deleted_but_not_for_hosts_that_are_closed(cluster, jobs, dispatch):
    cluster.make_consumable("h_vmem")
    for node in cluster.nodes:
        cluster.set_host(node, "h_vmem=4G")
    jobs.guests(1, options=("-l", "h_vmem=3G"))
    cluster.run("qmod", "-d", "*@node3")
    never = [jobs.submit("guest.q", slots=5), jobs.submit("guest.q", "-l", "h_vmem=3G", slots=2)]
    later = jobs.submit("guest.q@node1", "-l", "h_vmem=4G")
    closed = jobs.submit("guest.q@node3")
    ranged = jobs.submit("guest.q@node1", "-pe", "smp", "4-9")

    report = dispatch()
    assert (report["changed"], report["unsatisfiable"]) == (False, never)
    assert "memory" in report["reasons"][later]
    assert "down or closed" in report["reasons"][closed]
    assert kinds(dispatch(unsatisfiable="hold")) == [("hold", job) for job in never]
    dispatch(unsatisfiable="delete")
    dispatch(unsatisfiable="delete")
    assert {job for job, state in jobs.states().items() if "q" in state} == {later, closed, ranged}


def test_what_would_defeat_the_policy_is_refused_with_its_remedy(cluster, product, dispatch):
    cluster.load("-Acal", {"calendar_name": "nights", "year": "NONE", "week": "mon-fri=6-20=off"})
    cluster.set_queue("guest.q", calendar="nights")
    cluster.set_scheduler(max_reservation=0)
    before = configuration(cluster)

    message = dispatch(**EVERYTHING, configure_scheduler=False, fails=True)["msg"]

    for remedy in ("weight_urgency 0", "max_reservation 8", "guest.q already has a calendar (nights)"):
        assert remedy in message
    assert configuration(cluster) == before


def test_weight_that_a_person_has_changed_since_stays_after_release(cluster, dispatch):
    dispatch(prime={"job_order": "no_sort"})
    cluster.set_scheduler(weight_urgency="0.25")

    dispatch(state="released")

    assert float(cluster.show("-ssconf")["weight_urgency"]) == 0.25


def test_starving_job_gets_its_memory(cluster, jobs, dispatch):
    cluster.make_consumable("h_vmem")
    cluster.set_host("node1", "h_vmem=4G")
    (blocker,) = jobs.guests(1, options=("-l", "h_vmem=2G"))
    large = jobs.submit("guest.q@node1", "-l", "h_vmem=4G")
    dispatch(prime={"help_starving": True}, starving_after=0)

    jobs.submit("owner.q@node1", "-l", "h_vmem=1G", user="guest2")  # another queue, but the same memory
    let_scheduler_run(cluster)
    assert running(jobs) == {blocker}
    jobs.delete(blocker)

    jobs.wait_running(large)


def test_requests_for_load_values_exclusive_use_and_each_time_limit_are_understood(cluster, jobs, dispatch):
    cluster.add_complexes("excl excl BOOL EXCL YES YES 0 0")
    cluster.set_host("node1.lab", "excl=true")
    cluster.set_queue("guest.q", s_rt="0:55:0", h_rt="1:0:0")
    cluster.set_queue("owner.q", slots="2")
    [first] = jobs.guests(3)
    jobs.guests(4, node="node2")
    jobs.guests(4, node="node3")
    exclusive = jobs.submit("owner.q@node1", "-l", "excl=true", user="owner1")
    timed = jobs.submit("", "-l", "h_rt=1:0:0", slots=4)
    time.sleep(2)
    options = {"prime": {"help_starving": True}, "starving_after": 1, "unsatisfiable": "hold"}

    result = dispatch(**options)

    assert (result["starving"], result["unsatisfiable"]) == (exclusive, [])
    later = jobs.submit("guest.q@node1")
    jobs.delete(first)
    jobs.wait_running(exclusive)
    assert (jobs.states()[later], jobs.states()[timed]) == ("qw", "qw")

    jobs.delete(later, timed)
    blocker = jobs.owner(2, node="node2")
    oldest = jobs.submit("owner.q@node2", "-l", "mem_free=1M", user="owner1")
    behind = jobs.submit("owner.q@node2", user="guest2")
    reasons = dispatch(prime={"strict_fifo": True})["reasons"]
    assert (reasons[oldest], reasons[behind][:11]) == ("its slots are not free yet", "strict FIFO")
    jobs.delete(blocker)
    jobs.wait_running(oldest)


def test_server_jsv_that_refuses_qalter_is_found_by_preflight_and_reported_by_a_pass(cluster, jobs, product, dispatch):
    jobs.guests(4, options=("-l", "h_rt=600"))
    waiting = jobs.submit("guest.q@node1", slots=2)
    jsv = cluster.folder / "jsv.sh"
    answers = "START) echo STARTED;; BEGIN) echo RESULT STATE ACCEPT;; QUIT) exit;;"
    jsv.write_text(f"#!/bin/sh\nwhile read -r word rest; do case $word in {answers} esac; done\n")
    jsv.chmod(0o755)
    cluster.set_global(jsv_url=jsv, jsv_allowed_mod="none")
    cluster.set_scheduler(max_reservation=0)
    options = {"prime": {"job_order": "no_sort", "help_starving": True}, "dedicated": EVERYTHING["dedicated"]}

    found = preflight(product, options)
    assert found.keys() == {
        f"dispatch_{name}" for name in ("weights", "max_reservation", "jsv", "no_backfill", "no_h_rt", "verified_jobs")
    }
    assert "Add ot,ac to jsv_allowed_mod" in found["dispatch_jsv"]
    assert f"Could not order job {waiting}" in dispatch(**options, fails=True)["msg"]

    cluster.set_global(jsv_allowed_mod="ac")
    assert "dispatch_jsv" not in preflight(product, options)
    assert kinds(dispatch(**options)) == [("order", waiting)]
    # It may not have a reservation, so a quota keeps its room.
    assert ("create", "quota_set gridwarden_starving") in kinds(dispatch(prime=options["prime"], starving_after=0))
    dispatch(state="released")
    assert not detail(cluster, waiting, "context")


def test_controller_enforces_the_section_and_stays_released(cluster, jobs, dispatch, controller):
    (blocker,) = jobs.guests(2)
    first = jobs.submit("guest.q@node1", slots=3)
    before = configuration(cluster)
    resident = controller(dispatch={"prime": {"strict_fifo": True}, "configure_scheduler": True, **NOW_IS_PRIME})
    wait_for(lambda: detail(cluster, first, "context"), 60, "the first pass")

    small = jobs.submit("guest.q@node1")
    wait_for(lambda: jobs.states()[small] != "qw", 60, "the next pass", every=0.5)
    assert running(jobs) == {blocker}
    dispatch(state="released")

    jobs.wait_running(small)
    assert resident.stop() == 0
    assert configuration(cluster) == before


def test_queue_edits_made_during_dedicated_time_survive_a_release_and_do_not_block_it(cluster, dispatch):
    cluster.load("-Acal", {"calendar_name": "nights", "year": "NONE", "week": "mon-fri=6-20=off"})
    dispatch(dedicated=EVERYTHING["dedicated"])
    cluster.run("qconf", "-aattr", "queue", "calendar", "nights", "guest.q@node2")
    cluster.add_queue("copy.q", calendar="gridwarden_ordinary")
    assert "guest.q already has a calendar ([node2" in dispatch(dedicated=EVERYTHING["dedicated"], fails=True)["msg"]

    dispatch(state="released")

    calendars = [cluster.show("-sq", queue)["calendar"] for queue in ("guest.q", "copy.q")]
    assert calendars == ["NONE,[node2.lab=nights]", "NONE"]
    assert cluster.run("qconf", "-scall").split() == ["nights"]


def test_users_own_reservation_is_never_taken_for_ours(cluster, jobs, dispatch):
    cluster.load("-Arqs", "{\nname site\nenabled TRUE\nlimit users {guest1,guest2,guest3} to slots=2\n}\n")
    for user in ("guest1", "guest2", "guest3"):  # each takes a round of questions to rule out
        jobs.guests(1, user=user)
        jobs.submit("guest.q@node1", slots=2, user=user)
    wide = jobs.submit("guest.q@node1", "-R", "y", slots=4, user="owner1")

    assert dispatch(prime={"help_starving": True}, starving_after=0)["starving"] == wide
    dispatch(state="released")

    assert detail(cluster, wide, "reserve") == "y"


def test_odd_jobs_keep_their_place_under_strict_fifo(cluster, jobs, dispatch):
    cluster.set_host("node1", "slots=4")
    (blocker,) = jobs.guests(2)
    first = jobs.submit("guest.q@node1", slots=4)
    behind = [
        jobs.submit("guest.q@node1&!node2", slots=3),
        jobs.submit("!owner.q@node1", "-pe", "sm*", "3-4", "-t", "1-3"),
        jobs.submit("guest.q@@allhosts", "-l", "h=node1", slots=3),
    ]
    dependent = jobs.submit("guest.q", "-hold_jid", blocker)

    result = dispatch(prime={"strict_fifo": True})

    assert result["order"] == [first, *behind]
    assert [job for kind, job in kinds(result) if kind == "hold"] == behind
    assert "another job" in result["reasons"][dependent]


def test_job_that_has_started_loses_its_tickets_and_its_reason(cluster, jobs, dispatch):
    (blocker,) = jobs.guests(4)
    waiting = jobs.submit("guest.q@node1")
    noted = jobs.submit("guest.q@node1", "-hold_jid", blocker)
    dispatch(prime={"job_order": "no_sort"})
    assert tickets(cluster, waiting)
    assert detail(cluster, noted, "context")
    jobs.delete(blocker)
    jobs.wait_running(waiting, noted)

    dispatch(prime={"job_order": "no_sort"})

    assert (tickets(cluster, waiting), detail(cluster, waiting, "context")) == (0, "")
    assert not detail(cluster, noted, "context")


def test_notes_and_their_removal_give_way_to_a_controller_that_stops(cluster, jobs, dispatch, monkeypatch):
    (blocker,) = jobs.guests(4)
    waiting = [jobs.submit("guest.q@node1", "-hold_jid", blocker) for _ in range(5)]
    site = site_of(cluster)
    monkeypatch.setattr(type(site.cell), "is_acting_here", lambda _cell: True)
    monkeypatch.setattr(path, "_NOTES_AT_A_TIME", 2)
    policy = build(DispatchPolicy, {**NOW_IS_PRIME, "configure_scheduler": True, "prime": {"job_order": "no_sort"}})

    def notes_written_and_shown(stop_at):
        def shown():
            return sum(bool(detail(cluster, job, "context")) for job in waiting)

        written, write_notes = [], control.write_notes
        with monkeypatch.context() as patch:
            patch.setattr(control, "write_notes", lambda *arguments: written.append(1) or write_notes(*arguments))
            outcome = dispatch_pass.run(site, policy, Actor.RESIDENT, lambda: len(written) >= stop_at)
        return outcome.notes_changed, shown()

    with pytest.raises(AbortedError):
        notes_written_and_shown(stop_at=0)
    assert notes_written_and_shown(stop_at=1) == (2, 2)
    assert notes_written_and_shown(stop_at=9) == (3, 5)
    assert notes_written_and_shown(stop_at=9) == (0, 5)
    policy = None
    assert notes_written_and_shown(stop_at=1) == (2, 3)
    assert notes_written_and_shown(stop_at=9) == (3, 0)


@pytest.fixture
def interrupted(cluster, monkeypatch):
    """Makes a pass in this process, and calls `after_write` each time a command has changed something."""

    def run(options, after_write):
        site = site_of(cluster)
        monkeypatch.setattr(type(site.cell), "is_acting_here", lambda _cell: True)
        start = site.engine.start

        def watched(command, *arguments):
            call = start(command, *arguments)
            if command not in ("qalter", "qhold", "qrls") and (command != "qconf" or arguments[0].startswith("-s")):
                return call
            reply = call.reply()
            after_write(arguments)
            return SimpleNamespace(reply=lambda: reply)

        site.engine.start = watched
        policy = options and build(DispatchPolicy, {**NOW_IS_PRIME, "configure_scheduler": True, **options})
        return dispatch_pass.run(site, policy, Actor.PERSON)

    return run


def test_release_undoes_a_pass_that_died_after_any_of_its_commands(cluster, jobs, interrupted):
    def die_after(count):
        sent = itertools.count(1)
        return lambda _arguments: next(sent) == count and sys.exit()

    jobs.guests(2)
    waiting = [jobs.submit("guest.q@node1", "-l", "h_rt=90", slots=3) for _ in range(2)]
    before = configuration(cluster)
    options = {**EVERYTHING, "limits": {"per_group": 10}, "queue_limits": []}
    for count in itertools.count(1):
        finished = False
        with suppress(SystemExit):
            finished = interrupted(options, die_after(count)).changed
        with suppress(SystemExit):
            interrupted(None, die_after(count // 2))

        assert not interrupted(None, die_after(0)).errors
        assert configuration(cluster) == before
        left = cluster.run("qstat", "-xml", "-j", ",".join(waiting))
        assert not re.search("gridwarden_waiting|<JB_reserve>true|<JB_override_tickets>[1-9]", left)
        assert not cluster.run("qstat", "-u", "*", "-s", "ho")
        if finished:
            break
    assert count > 12


def test_object_that_reads_back_otherwise_is_still_removed_by_a_release(cluster, dispatch, interrupted):
    def disable(arguments):
        if arguments[0] == "-Arqs":
            cluster.run("qconf", "-mattr", "resource_quota", "enabled", "FALSE", "gridwarden_total")

    before = configuration(cluster)
    assert "quota_set gridwarden_total" in interrupted({"limits": {"total": 5}}, disable).errors[0]

    dispatch(state="released")

    assert configuration(cluster) == before
