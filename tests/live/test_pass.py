"""The one pass under faults: nothing of ours is left behind, and nothing of a person's is undone."""

import itertools
import json
import re
import shutil
import tempfile
import time

import pytest

from plugins.module_utils._core.dispatch.policy import DispatchPolicy
from plugins.module_utils._core.drain.policy import DrainPolicy
from plugins.module_utils._core.gridengine.notes import other_jobs_with_note
from plugins.module_utils._core.options import build
from plugins.module_utils._core.passes import config as configure
from plugins.module_utils._core.passes import copied_notes, dispatch, drain, preempt
from plugins.module_utils._core.passes.site import Actor
from plugins.module_utils._core.preempt.policy import PreemptPolicy
from plugins.module_utils._core.store import journal
from plugins.module_utils._core.store.folder import StateFolder
from tests.lab.faults import DISK_FULL, FAILS, FAULTS, HANGS, LATE, Faults
from tests.lab.jobs import Jobs
from tests.lab.product import done

PREEMPT = {"priority_queues": ["owner.q"], "slots_per_host": 4}
ALWAYS = {"prime_start": "00:00", "prime_end": "24:00", "configure_scheduler": True}
FIFO = {**ALWAYS, "prime": {"strict_fifo": True}}


def preempting(options, actor=Actor.PERSON):
    return lambda site: preempt.run(site, options and build(PreemptPolicy, options), actor)


def dispatching(options, actor=Actor.PERSON):
    return lambda site: dispatch.run(site, options and build(DispatchPolicy, options), actor)


@pytest.fixture
def faults(cluster, monkeypatch):
    return Faults(cluster, monkeypatch)


def note(cluster, job):
    found = re.search(r"^context:\s*(.*)", cluster.run("qstat", "-j", job), re.MULTILINE)
    return found[1] if found else ""


def held(cluster):
    return {line.split()[0] for line in cluster.run("qstat", "-u", "*", "-s", "ho").splitlines()[2:]}


def journalled(cluster):
    return [(line["action"], line["outcome"]) for line in journal.read(StateFolder(cluster.common / "gridwarden"))]


def everything_on(cluster):
    """All that a pass can change."""
    shown = "qconf -ssconf; qconf -sc; qconf -srqs; qselect -qs d; qstat -xml -j '*'"
    text, _xml, details = cluster.run("sh", "-c", shown).partition("<?xml")
    return [
        *text.splitlines(),
        *sorted(Jobs(cluster).states().items()),
        *re.findall(r"<(?:JB_override_tickets|JB_reserve|VA_variable)>[^<]*", details),
    ]


def overload(cluster, jobs):
    _guest, theirs = jobs.guests(3, 1)
    cluster.run("qmod", "-sj", theirs)
    cluster.run("qmod", "-d", "guest.q@node2")
    jobs.owner(4)
    return preempting({**PREEMPT, "shield": True}), preempting(None)


def blocked_queue(cluster, jobs):
    cluster.load("-Arqs", "{\nname site\nenabled TRUE\nlimit users guest3 to slots=2\n}\n")
    jobs.guests(2)
    *_ours, theirs = [jobs.submit("guest.q@node1", slots=3) for _ in range(3)]
    cluster.run("qhold", "-h", "o", theirs)
    return dispatching(FIFO), dispatching(None)


def one_after_another(*passes):
    """The outcome is that of the first to fail, or of the last."""

    def run(site):
        for make_pass in passes:
            if (outcome := make_pass(site)).errors:
                break
        return outcome

    return run


def maintenance(cluster, jobs):
    def draining(**options):
        return lambda site: drain.run(site, build(DrainPolicy, {"wait": 0, **options}), Actor.PERSON)

    jobs.guests(1)
    cluster.run("qmod", "-d", "guest.q@node2")
    closing = (draining(hosts=[host], reason=f"a new disk in {host}") for host in ("node1", "node2"))
    return one_after_another(*closing), one_after_another(
        *(draining(hosts=[h], state="returned") for h in ("node1", "node2"))
    )


def new_objects(cluster, _jobs):
    def configuring(state, **wanted):
        return lambda site: configure.run(site, wanted, state, Actor.PERSON)

    cluster.load("-Arqs", "{\nname site\nenabled TRUE\nlimit users guest3 to slots=2\n}\n")
    gpu = {"shortcut": "gpu", "type": "INT", "relop": "<=", "requestable": True, "consumable": True}
    objects = {"complexes": {"gpu": gpu}, "quota_sets": {"gpus": {"enabled": True, "limit": ["users {*} to gpu=1"]}}}
    usual = cluster.show("-ssconf")["max_reservation"]
    return (
        one_after_another(configuring("merged", **objects), configuring("merged", scheduler={"max_reservation": 99})),
        one_after_another(
            configuring("deleted", **{kind: dict.fromkeys(names) for kind, names in objects.items()}),
            configuring("merged", scheduler={"max_reservation": usual}),
        ),
    )


KINDS_OF_PASS = {"preempt": overload, "dispatch": blocked_queue, "drain": maintenance, "config": new_objects}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("kind", KINDS_OF_PASS)
def test_fault_at_each_step_leaves_nothing_of_ours_and_undoes_nothing_of_a_persons(cluster, jobs, faults, kind, fault):
    enforce, release = KINDS_OF_PASS[kind](cluster, jobs)
    before = everything_on(cluster)
    for while_releasing in (False, True):
        for step in itertools.count(1):
            if while_releasing:
                assert not faults.run(enforce).errors
                assert everything_on(cluster) != before
            faults.run(release if while_releasing else enforce, fault, step)
            if not faults.struck:
                faults.run(release)
                break
            if fault == LATE:
                faults.run(release)

            last = faults.run(release, seconds_later=45)

            assert [*last.errors, *everything_on(cluster)] == before, (while_releasing, step)
            shutil.rmtree(cluster.common / "gridwarden")
        assert step > 2


def test_holds_are_lifted_on_a_full_disk_and_only_once(cluster, jobs, faults):
    [running] = jobs.guests(4)
    first, second = (jobs.submit("guest.q@node1", slots=slots) for slots in (3, 1))
    faults.run(dispatching(FIFO))
    assert held(cluster) == {second}
    jobs.delete(running)

    outcome = faults.run(dispatching(FIFO, Actor.TIMER), DISK_FULL, 1)

    assert "No space left" in outcome.errors[0]
    jobs.wait_running(first, second)

    first, second = (jobs.submit("guest.q@node1") for _ in range(2))
    faults.run(dispatching(FIFO))
    faults.run(dispatching(None), DISK_FULL, 1)
    assert not held(cluster)
    cluster.run("qhold", "-h", "o", second)
    faults.run(dispatching(None, Actor.TIMER))
    assert held(cluster) == {second}


def test_guest_is_resumed_though_qconf_has_no_room_for_its_input(jobs, faults, monkeypatch):
    jobs.guests(4)
    owner, enforce = jobs.owner(), preempting({**PREEMPT, "shield": True})
    faults.run(enforce)
    jobs.owner(4, node="node2")
    jobs.delete(owner)

    with monkeypatch.context() as patch:
        patch.setattr(tempfile, "tempdir", "/dev/full")
        outcome = faults.run(enforce)

    assert "Could not disable guest.q@node2.lab: qconf's input file" in outcome.errors[0]
    jobs.wait_stopped()


def test_guest_that_is_out_of_time_is_resumed_if_its_requeue_cannot_be_sent(cluster, jobs, faults):
    [guest] = jobs.guests(4, options=("-l", "h_rt=4000"))
    jobs.owner()
    enforce = preempting({**PREEMPT, "shield": True, "h_rt_frozen_share": 0.25, "requeue_at_h_rt_share": True})
    for fault, step in ((FAILS, lambda argv: "-Mrqs" in argv), (DISK_FULL, 1)):
        faults.run(enforce)
        jobs.wait_stopped(guest)
        jobs.owner(4, node="node2" if fault == FAILS else "node3")

        outcome = faults.run(enforce, fault, step, seconds_later=1000)

        assert ("resume", guest) in [(action.kind, action.target) for action in outcome.actions]
        jobs.wait_stopped()
        faults.run(preempting(None))
        shutil.rmtree(cluster.common / "gridwarden")


def test_status_is_unhealthy_while_the_state_folder_is_full(cluster, product, config):
    disk = cluster.folder / "full"
    disk.mkdir(exist_ok=True)
    cluster.run("mount", "-t", "tmpfs", "-o", "size=64k,mode=755", "tmpfs", disk)
    try:
        path = config(state_dir=disk)
        product.command("once", "-c", path)
        cluster.run("sh", "-c", f"cat /dev/zero >{disk}/filler", check=False)
        product.command("once", "-c", path, status=1)
        assert "cannot write to its state folder" in product.command("status", "-c", path, status=1).stdout

        cluster.run("rm", disk / "filler")
        product.command("once", "-c", path)
        product.command("status", "-c", path)
    finally:
        cluster.run("umount", disk)


def test_deletion_is_on_record_first_and_is_reported_though_unconfirmed(cluster, jobs, faults):
    doomed = jobs.submit("guest.q", slots=5)
    delete = dispatching({**ALWAYS, "unsatisfiable": "delete"})
    assert "No space left" in faults.run(delete, DISK_FULL, 1).errors[-1]
    assert doomed in jobs.states()

    outcome = faults.run(delete, HANGS, lambda _argv: doomed not in jobs.states())

    assert (outcome.changed, f"Could not confirm delete job {doomed}" in outcome.errors[0]) == (True, True)
    assert journalled(cluster) == [("delete", "intended"), ("delete", "unconfirmed")]


def test_suspension_that_takes_effect_late_is_still_ours(cluster, jobs, faults):
    [guest], owner = jobs.guests(4), jobs.owner()
    assert "Could not suspend" in faults.run(preempting(PREEMPT), LATE, 1).errors[0]

    # This pass sees it running, and is told by qmod that it is already suspended.
    assert [action.target for action in faults.run(preempting(PREEMPT)).actions] == [guest]

    jobs.delete(owner)
    faults.run(preempting(PREEMPT))
    jobs.wait_stopped()


def test_note_that_fails_is_tried_again_and_a_copy_loses_its_note(cluster, jobs, faults):
    def qalter(argv):
        return argv[0].endswith("qalter")

    [guest], owner = jobs.guests(4), jobs.owner()
    assert faults.run(preempting(PREEMPT), FAILS, qalter).warnings
    assert not note(cluster, guest)
    faults.run(preempting(PREEMPT))
    assert "suspended since" in note(cluster, guest)
    copy = cluster.run("qresub", guest, user="guest1").split()[2]
    assert "suspended since" in note(cluster, copy)

    jobs.delete(owner)
    assert faults.run(preempting(PREEMPT), FAILS, qalter).warnings
    faults.run(preempting(PREEMPT))

    assert (note(cluster, guest), note(cluster, copy)) == ("", "")


def test_a_slow_search_for_copies_is_put_off_but_not_past_the_resume(cluster, jobs, faults, monkeypatch):
    def search(*arguments):
        time.sleep(1)
        return searches.append(arguments) or other_jobs_with_note(*arguments)

    searches, [guest], owner = [], jobs.guests(4), jobs.owner()
    monkeypatch.setattr(copied_notes, "other_jobs_with_note", search)
    for _pass in range(2):
        faults.run(preempting(PREEMPT))
    first = cluster.run("qresub", guest, user="guest1").split()[2]
    faults.run(preempting(PREEMPT), seconds_later=30)
    assert (len(searches), bool(note(cluster, first))) == (1, True)
    faults.run(preempting(PREEMPT), seconds_later=601)
    assert not note(cluster, first)

    second = cluster.run("qresub", guest, user="guest1").split()[2]
    jobs.delete(owner)
    faults.run(preempting(PREEMPT))
    assert not note(cluster, second)


def test_copies_of_a_waiting_job_go_last_and_keep_nothing_after_a_release(cluster, jobs, product):
    def tickets():
        shown = cluster.run("qstat", "-xml", "-j", ",".join(waiting))
        return dict(re.findall(r"<JB_job_number>(\d+).*?<JB_override_tickets>(\d+)", shown, re.DOTALL))

    options = {**ALWAYS, "prime": {"job_order": "no_sort"}}
    jobs.guests(4)
    waiting = [jobs.submit("guest.q@node1") for _ in range(3)]
    product.module("sge_dispatch", **options)
    waiting += [cluster.run("qresub", waiting[0], user="guest1").split()[2] for _ in range(3)]

    result = product.module("sge_dispatch", **options)

    assert (result["order"], result["warnings"]) == (waiting, [])
    assert sorted(waiting, key=lambda job, given=tickets(): -int(given[job])) == waiting  # noqa: B008
    assert len(set(tickets().values())) == len(waiting)

    waiting.append(cluster.run("qresub", waiting[0], user="guest1").split()[2])
    product.module("sge_dispatch", state="released")
    assert (set(tickets().values()), {note(cluster, job) for job in waiting}) == ({"0"}, {""})


def test_hold_on_a_later_job_of_the_same_number_is_a_persons(cluster, jobs, product):
    jobs.guests(4)
    _first, second = (jobs.submit("guest.q@node1") for _ in range(2))
    product.module("sge_dispatch", **FIFO)
    assert held(cluster) == {second}
    jobs.delete(*jobs.states())
    cluster.stop_qmaster()
    (cluster.folder / "spool/qmaster/jobseqnum").write_text(f"{int(second) - 1}\n")
    cluster.start_qmaster()
    time.sleep(1)  # submission times are whole seconds
    assert jobs.submit("guest.q@node1", "-a", "203001010000") == second
    cluster.run("qhold", "-h", "o", second)

    product.module("sge_dispatch", **FIFO)
    product.module("sge_dispatch", state="released")

    assert held(cluster) == {second}
    cluster.wait_for_nodes()


def test_job_that_another_state_folder_suspended_is_named(jobs, product, config, tmp_path):
    [guest] = jobs.guests(4)
    owner = jobs.owner()
    product.preempt()
    jobs.delete(owner)
    path = config(state_dir=tmp_path / "moved")
    product.command("once", "-c", path)

    for command, status in (("status", 1), ("check", 0), ("release", 1)):
        said = product.command(command, "-c", path, status=status)
        assert f"Job {guest} is suspended with gridwarden's note" in said.stdout + said.stderr

    jobs.wait_stopped(guest)


def test_cell_that_release_0_1_0_left_is_taken_over_and_released(cluster, jobs, product, config):
    [guest] = jobs.guests(4)
    jobs.owner(4)
    _first, second = (jobs.submit("guest.q@node1") for _ in range(2))
    before = everything_on(cluster)
    start = next(task for task in product.module("sge_snapshot", include=["jobs"])["jobs"] if task["job"] == guest)
    quota = 'description "Kept by gridwarden dispatch"\nenabled TRUE\nlimit queues guest.q to slots=0'
    for command in (f"qmod -sj {guest}", "qmod -d guest.q@node1", f"qhold -h o {second}", f"qalter -ot 5000 {second}"):
        cluster.run(*command.split())
    cluster.run("qalter", "-ac", "gridwarden=suspended since then", guest)
    cluster.run("qalter", "-ac", "gridwarden_waiting=strict FIFO", second)
    cluster.load("-Arqs", f"{{\nname gridwarden_fifo\n{quota}\n}}\n")
    started = int(cluster.run("date", "-d", start["since"], "+%s"))
    entry = {"job": int(guest), "task": 0, "start": started, "hosts": ["node1.lab"], "slots": 4, "user": "guest1"}
    ledgers = {
        "ledger.json": {
            "format": "gridwarden-ledger",
            "suspensions": [{**entry, "since": started, "confirmed": True, "repeat_at": 0}],
            "shields": ["guest.q@node1.lab"],
            "notes": {guest: "suspended since then"},
            **{"tallies": [], "claims": [], "overloads": {}},  # noqa: PIE800
        },
        "dispatch.json": {
            "format": "gridwarden-dispatch-ledger",
            "objects": [{"kind": "quota_set", "name": "gridwarden_fifo", "before": "", "written": quota}],
            "tickets": {second: [5000]},
            "holds": [int(second)],
            "notes": {"strict FIFO": [int(second)]},
            **{name: [] for name in ("unsure", "let_go", "reserved", "leaders")},
            **{name: {} for name in ("ready_since", "passed_over", "groups")},
        },
    }
    (cluster.common / "gridwarden").mkdir()
    for name, content in ledgers.items():
        stored = {"version": 1, "cell": str(cluster.common.parent), **content}
        (cluster.common / "gridwarden" / name).write_text(json.dumps(stored))
    path = config(preempt={**PREEMPT, "shield": True}, dispatch=FIFO)

    assert ("resume", guest) not in done(product.json("once", "-c", path))
    jobs.wait_stopped(guest)
    assert product.json("status", "-c", path)["suspended_tasks"] == 1

    product.command("release", "-c", path)
    jobs.wait_stopped()
    assert everything_on(cluster) == before
