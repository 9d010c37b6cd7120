"""What Open Cluster Scheduler printed in the lab. Each release was given the same nine jobs on two hosts.

1 has ended. 2 is `a<b`, with -notify, -r n and four requests. 3 is an array, whose second task is suspended. 4 spans
both hosts, and has requests for its master task alone. 5 is an owner of two slots. 6 is an owner that waits for
node2's slots, 7 a held array, 8 asks for more memory than its quota, and 9 may not start before 2030.
"""

from pathlib import Path
from types import SimpleNamespace

import pytest

from plugins.module_utils._core.cluster import objects as kinds
from plugins.module_utils._core.cluster.model import BATCH, Job
from plugins.module_utils._core.cluster.snapshot import Snapshot
from plugins.module_utils._core.errors import GridwardenError
from plugins.module_utils._core.gridengine import accounting, control, objects, qconf, scheduler_queries
from plugins.module_utils._core.gridengine.cell import Cell
from plugins.module_utils._core.gridengine.client import GridEngine
from plugins.module_utils._core.gridengine.details import parse_details, read_details
from plugins.module_utils._core.gridengine.hosts import parse_hosts
from plugins.module_utils._core.gridengine.listing import parse_listing
from plugins.module_utils._core.gridengine.process import Reply
from plugins.module_utils._core.gridengine.stale_states import with_true_states
from plugins.module_utils._core.schedlog.interval import MARKER
from plugins.module_utils._core.schedlog.records import Dispatch, dispatches, parse_interval

DATA = Path(__file__).parents[1] / "data"
NEXT = "9.2-prerelease"
GIB = 2**30
PLACES = {
    (2, 0): ("r", {"guest.q@node1.lab": 1}),
    (3, 1): ("r", {"guest.q@node1.lab": 1}),
    (3, 2): ("s", {"guest.q@node1.lab": 1}),
    (4, 0): ("r", {"guest.q@node1.lab": 1, "guest.q@node2.lab": 2}),
    (5, 0): ("r", {"owner.q@node1.lab": 2}),
}

each_release = pytest.mark.parametrize("release", ["9.0.13", "9.1.4", NEXT])


def captured(name, release="9.1.4"):
    return (DATA / f"ocs-{release}" / name).read_bytes()


def listed(name, release="9.1.4"):
    return parse_listing([captured(name, release)], name)


def printed(name, release="9.1.4", status=0):
    return Reply(status, captured(name, release), b"")


def places(listing):
    return {key: (task.state, {p.instance: p.slots for p in task.parts}) for key, task in listing.tasks.items()}


@pytest.fixture
def replying(tmp_path):
    """An engine whose commands give the reply of the first key that their command line holds."""

    def engine(replies):
        def runner(argv, _environment):
            made.commands.append(" ".join(argv))
            every = {"qstat -help": Reply(0, b"usage: qstat [options]", b""), **replies}
            reply = next(reply for words, reply in every.items() if words in made.commands[-1])
            return SimpleNamespace(finish=lambda *_arguments: reply, cancel=lambda: None)

        made = GridEngine(Cell(tmp_path, "default"), runner, 30)
        made.locate, made.commands = str, []
        return made

    return engine


@each_release
def test_tasks_are_placed_though_a_master_row_takes_no_slot(release):
    listing = listed("qstat-t-r.xml", release)
    assert places(listing) == PLACES
    assert (listing.tasks[2, 0].name, listing.jobs[2].requests["h_rt"]) == ("a<b", "3600")


@pytest.mark.parametrize("name", ["qstat-f-r.xml", "qstat-F.xml"])
def test_full_lists_agree_and_account_for_every_slot(name):
    listing = listed(name)
    listing.check_complete(name)
    assert listing.tasks == listed("qstat-t-r.xml").tasks
    assert listing.instances["guest.q@node2.lab"].state == "d"


def test_plain_list_has_the_same_runs():
    def runs(name):
        return {task.run: task.slots for task in listed(name).tasks.values()}

    assert runs("qstat-plain.xml") == runs("qstat-t-r.xml")


@each_release
def test_waiting_jobs(release):
    listing, jobs = listed("qstat-pending.xml", release), parse_details(captured("qstat-j.xml", release))
    rows = {row.job: row for row in listing.pending}
    shapes = {job: (row.state, row.tasks, row.slots) for job, row in rows.items()}
    assert shapes == {6: ("qw", 1, 4), 7: ("hqw", 5, 1), 8: ("qw", 1, 1), 9: ("qw", 1, 1)}
    assert rows[6].submitted == jobs[6].submitted > 0
    assert (listing.jobs[8].requests, listing.jobs[9].priority) == ({"h_vmem": "64G"}, -5)


@each_release
def test_details(release):
    jobs = parse_details(captured("qstat-j.xml", release))
    assert (jobs[2].kind, jobs[2].notify, jobs[2].rerun, jobs[2].notes) == (
        BATCH,
        True,
        False,
        {"gridwarden": "a note"},
    )
    assert jobs[2].requests == {"gpu": "1", "h_rt": "3600", "h_vmem": "2G", "licence": "1"}
    assert (jobs[6].reserve, jobs[6].pe, jobs[6].queues) == (True, "smp", ("owner.q@node2.lab",))
    assert (jobs[9].not_before, jobs[9].priority) == (1893456000, -5)


@each_release
def test_of_the_master_tasks_own_requests_only_a_time_limit_counts_for_the_job(release):
    reply = captured("qstat-j.xml", release)
    job = parse_details(reply)[4]
    assert (job.requests, job.queues) == ({}, ("guest.q",))
    assert list(parse_details(reply.replace(b">h_vmem<", b">s_rt<"))[4].requests) == ["s_rt"]


@each_release
def test_job_that_is_gone_is_no_error(replying, release):
    said = captured("qstat-j-gone.txt", release)
    reply = Reply(1, b"", said) if release == NEXT else Reply(0, said, b"")
    assert read_details(replying({"-j 99": reply}), [99]) == {}


@pytest.mark.parametrize("root", [b"comunication_error", b"communication_error"])
def test_either_spelling_of_a_qmaster_out_of_reach(root):
    with pytest.raises(GridwardenError, match=r"qmaster cannot be reached \(no route\)"):
        parse_details(b"<%s><AN_text>no route</AN_text></%s>" % (root, root))


@pytest.mark.parametrize("failing", ["-j 2", "qstat -help"])
def test_qmaster_that_is_down(replying, failing):
    engine = replying({failing: Reply(1, b"", captured("qstat-qmaster-down.txt"))})
    with pytest.raises(GridwardenError, match="cannot reach the qmaster"):
        read_details(engine, [2])


@pytest.mark.parametrize(("usage", "added"), [(b"[-ext]", ""), (b"[-ectx client|server] [-ext]", "-ectx client ")])
def test_qstat_that_can_use_the_qmasters_time_zone_is_told_not_to(replying, usage, added):
    engine = replying({"qstat -help": Reply(0, usage, b""), "-j": printed("qstat-j.xml")})
    for job in (2, 4):
        read_details(engine, [job])
    assert engine.commands == ["qstat -help", f"qstat {added}-xml -j 2", f"qstat {added}-xml -j 4"]


@pytest.mark.parametrize(
    ("state", "queue_state", "subordinate_list", "true_state"),
    [
        ("S", "", "NONE", "r"),
        ("RS", "d", "NONE", "Rr"),
        ("Ss", "", "NONE", "s"),
        ("S", "", "guest.q=1", "r"),
        ("S", "", "slots=4(guest.q:0:sr)", "S"),
        *(("S", mark, "NONE", "S") for mark in "sSC"),
    ],
)
def test_state_that_outlasts_the_queues_suspension(replying, state, queue_state, subordinate_list, true_state):
    listing = listed("qstat-f-r.xml")
    listing.tasks[4, 0] = listing.tasks[4, 0]._replace(state=state)
    listing.instances["guest.q@node1.lab"] = listing.instances["guest.q@node1.lab"]._replace(state=queue_state)
    owners_queue = f"qname owner.q\nhostname node1.lab\nsubordinate_list {subordinate_list}\n"

    snapshot = with_true_states(replying({"-sq": Reply(0, owners_queue.encode(), b"")}), listing.snapshot(0))

    assert [task.state for task in snapshot.tasks] == ["r", "r", "s", true_state, "r"]


def test_finished_job_that_is_still_listed_is_neither_running_nor_waiting():
    listing = listed("qstat-finished.xml", NEXT)
    assert (listing.tasks, listing.pending) == ({}, [])


@each_release
def test_hosts_and_their_consumables(release):
    hosts, instances = parse_hosts(captured("qhost-F.xml", release))
    assert {name: host.processors for name, host in hosts.items()} == {"node1.lab": 2, "node2.lab": 2}
    assert hosts["node1.lab"].free == {"slots": 993, "h_vmem": 4.75 * GIB, "exclusive": 1, "gpu": 1}
    assert (instances["guest.q@node2.lab"].used, instances["guest.q@node2.lab"].state) == (2, "d")


def test_hosts_without_their_resources():
    hosts, instances = parse_hosts(captured("qhost-q.xml"))
    assert (hosts["node1.lab"].processors, hosts["node1.lab"].free) == (2, {})
    assert instances == parse_hosts(captured("qhost-F.xml"))[1]


def test_boolean_consumable_that_is_taken():
    hosts, _instances = parse_hosts(captured("qhost-F.xml", NEXT).replace(b">true<", b">false<"))
    assert hosts["node1.lab"].free["exclusive"] == 0


def test_host_group_among_the_submit_hosts(replying):
    engine = replying({"-ss": printed("qconf-ss.txt", NEXT), "@allhosts": printed("qconf-shgrp_resolved.txt", NEXT)})
    assert set(qconf.read_listed_hosts(engine, kinds.SUBMIT_HOSTS)) == {"node1.lab", "node2.lab", "qmaster.lab"}
    assert engine.commands[-1] == "qconf -shgrp_resolved @allhosts"


def test_configuration(replying):
    names = ("scall", "sc", "se", "sp", "sq", "srqs")
    engine = replying({f"qconf -{name}": printed(f"qconf-{name}.txt", status=int(name == "scall")) for name in names})

    consumables = qconf.read_consumables(engine)
    assert {name for name, each in consumables.items() if not each.per_slot} == {"gpu", "licence"}
    assert consumables["h_vmem"].default == GIB / 4
    assert objects.read(engine, kinds.CALENDARS) == {}
    assert objects.show(engine, kinds.PARALLEL_ENVIRONMENTS, "mpi")["control_slaves"] == "TRUE"
    assert objects.show(engine, kinds.QUOTA_SETS, "site")["limit"] == "users {*} to slots=20,h_vmem=16G"
    assert objects.read_instances(engine, ["guest.q@node1.lab"])[0]["h_rt"] == "INFINITY"
    values = kinds.pairs(objects.show(engine, kinds.EXEC_HOSTS, "node1.lab")["complex_values"])
    assert values == {"slots": "999", "h_vmem": "8G", "exclusive": "true", "gpu": "2(gpu0 gpu1)"}


@pytest.mark.parametrize(
    ("name", "target", "already", "words"),
    [
        ("qmod-suspend-again.txt", "3.2", {"3.2"}, "already suspended"),
        ("qmod-suspend-again.txt", "99", {"3.2"}, "invalid queue or job"),
        ("qmod-disable-again.txt", "guest.q@node2.lab", {"guest.q@node2.lab"}, "already in the specified state"),
        ("qmod-requeue-refused.txt", "2", set(), "not restartable"),
        ("qmod-requeue.txt", "3.1", set(), "Pushed rescheduling"),
    ],
)
def test_replies_of_qmod(replying, name, target, already, words):
    answers = control.qmod(replying({"qmod": printed(name)}), "-sj", [target])
    assert answers.already == already
    assert words in answers.about(target)


def test_note_for_a_job_that_has_ended_is_no_failure(replying):
    assert control.write_notes(replying({"qalter": printed("qalter-ac.txt", status=1)}), "x", {7: "y", 99: "y"}) == ""


def test_quota_rule_with_two_resources(replying):
    rules = {"site/1": kinds.QuotaRule.parse("users {*} to slots=20,h_vmem=16G")}
    used = scheduler_queries.read_quota_use(replying({"qquota": printed("qquota.xml")}), rules)
    assert used == {"site/1 guest1": {"slots": 4, "h_vmem": 2.75 * GIB}}


def test_qmasters_verdicts_on_waiting_jobs(replying):
    engine = replying(
        {
            "-w p 6": printed("qalter-w-p.txt", status=1),
            "-w v 6": printed("qalter-w-v-fits.txt"),
            "-w v 8": printed("qalter-w-v.txt", status=1),
            "qstat -j 8": printed("qstat-j.txt"),
        }
    )
    asked = Snapshot(0, jobs={job: Job(job) for job in (6, 8)})
    assert [scheduler_queries.can_never_start(engine, asked, job) for job in (6, 8)] == [False, True]
    assert scheduler_queries.places_refused(engine, asked, 6) == {"owner.q@node1.lab", "guest.q"}
    waiting = scheduler_queries.ask_why_waiting(engine, 8, "guest1", held=False, eligible=False)
    assert waiting.scheduler[-1] == 'cannot run because it exceeds limit "guest1/////" in rule "site/1"'


def test_schedule_log_in_microseconds():
    _before, starting, last, _after = captured("schedule").split(MARKER)
    assert dispatches(starting) == [Dispatch(5, 1, "owner.q", "node1.lab")]

    interval = parse_interval([last])
    bookings = {booking.job: booking for booking in interval.in_state("running", "reserving")}
    assert (interval.unreadable, interval.summary()["suspended"]) == (0, 1)
    assert (bookings[2].start, bookings[2].duration) == (listed("qstat-t-r.xml").tasks[2, 0].start, 3660)
    assert (bookings[4].duration, bookings[4].instances) == (None, PLACES[4, 0][1])
    assert (bookings[6].state, bookings[6].instances) == ("reserving", {"owner.q@node2.lab": 4})


def test_accounting():
    counts = accounting.LineCounts()
    records = accounting.read_accounting(DATA / "ocs-9.1.4" / "accounting.jsonl", counts, lambda _size: None)
    runs = {(run.job, run.number): (run.slots, run.end - run.start, run.time_limit, run.failed) for run in records}

    assert (counts.records, counts.never_ran, counts.unreadable) == (6, 1, 0)
    assert (runs[1, 0], runs[4, 0]) == ((1, 2, 600, False), (3, 7, None, True))
    assert runs.keys() == {(1, 0), (2, 0), (3, 2), (4, 0), (5, 0)}
