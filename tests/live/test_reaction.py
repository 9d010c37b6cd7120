"""The quick answer to an owner's dispatch, from the schedule log, against what a whole pass would do."""

import pytest

from plugins.module_utils._core.errors import AbortedError
from plugins.module_utils._core.options import build
from plugins.module_utils._core.passes import preempt
from plugins.module_utils._core.passes.path import make_pass
from plugins.module_utils._core.passes.reaction import Reaction
from plugins.module_utils._core.passes.site import Actor
from plugins.module_utils._core.preempt.policy import PreemptPolicy
from plugins.plugin_utils._controller.schedule_tail import ScheduleTail
from tests.lab.product import Controller, site_of
from tests.lab.shims import Shims


class Bench:
    """A controller's parts, worked by hand."""

    def __init__(self, cluster):
        self.site, self.tail = site_of(cluster), ScheduleTail(cluster.common / "schedule")

    def whole_pass(self, actor=Actor.RESIDENT, **options):
        self.policy = build(PreemptPolicy, {"priority_queues": ["owner.q"], "slots_per_host": 4, **options})
        self.last = preempt.run(self.site, self.policy, actor)
        return self.last.plan

    def reaction(self, *hosts):
        self.tail.read()
        return Reaction(self.site, self.policy, self.last.plan.snapshot, hosts, self.tail.bookings_on(hosts))

    def quick_plan(self, *hosts):
        reaction = self.reaction(*hosts)
        return reaction.plan(reaction.file.load())


@pytest.fixture
def bench(cluster, monkeypatch):
    made = Bench(cluster)
    monkeypatch.setattr(type(made.site.cell), "is_acting_here", lambda _cell: True)
    yield made
    made.tail.close()


def test_plans_what_a_whole_pass_would(cluster, jobs, bench):
    """Node1 has every shape of guest, and one that we have suspended. Node3's ledger entry must be left alone."""
    cluster.set_queue("guest.q", slots=12)
    jobs.wait_running(jobs.submit("guest.q@node1,guest.q@node2", "-pe", "mpi", 2))
    jobs.guests(1, options=("-l", "h_rt=9000"))
    jobs.guests(1, options=("-t", "2-3", "-N", "a<b&c"), user="guest2")
    [by_hand, _wide] = jobs.guests(1, 2)
    jobs.guests(4, node="node3")
    cluster.run("qmod", "-sj", by_hand)
    jobs.owner(node="node3")
    jobs.owner()
    capacities = {"slots_per_host_overrides": {"node1": 6}}
    assert len(bench.whole_pass(**capacities).actions) == 2
    jobs.owner(3)

    for options in ({}, {"victim_order": "oldest"}, {"suspend_multi_host_jobs": True, "victim_order": "oldest"}):
        bench.site.watcher.forget()
        whole = bench.whole_pass(Actor.PREVIEW, **capacities, **options)
        quick = bench.quick_plan("node1.lab")
        assert quick.snapshot.tasks == whole.snapshot.tasks_on("node1.lab")
        assert (quick.actions, quick.unrelieved) == (whole.actions, whole.unrelieved)
        assert (len(quick.actions) > 1, quick.ledger.suspensions) == (True, whole.ledger.suspensions)

    assert make_pass(bench.reaction("node1.lab")).actions == whole.actions
    assert not bench.whole_pass(**capacities, **options).actions


def test_does_nothing_where_the_log_may_be_wrong(cluster, jobs, bench):
    def declines():
        with pytest.raises(AbortedError):
            bench.quick_plan("node1.lab")

    first, _second, _third = jobs.guests(1, 1, 2)
    bench.whole_pass()
    jobs.owner(3)
    assert len(bench.quick_plan("node1.lab").actions) == 2

    cluster.run("qmod", "-sq", "guest.q@node1")
    declines()
    cluster.run("qmod", "-usq", "guest.q@node1")

    cluster.set_queue("guest.q", terminate_method="/bin/kill -9 $job_pid")
    declines()  # a victim could be cleaning up after its qdel
    cluster.set_queue("guest.q", terminate_method="NONE")

    bench.whole_pass()
    declines()  # the ledger has suspensions that the log does not show
    preempt.run(bench.site, None, Actor.RESIDENT)

    assert bench.quick_plan("node1.lab").actions
    jobs.delete(first)
    declines()


def test_controller_suspends_without_waiting_for_any_list(cluster, jobs, controller):
    [guest] = jobs.guests(4)
    lists_work = cluster.folder / "lists-work"
    lists_work.touch()
    with Shims(cluster) as shims:
        shims.remove("qevent")
        wait = f"until [[ -e {lists_work} ]]; do sleep 0.1; done"
        shims.replace("qstat", f'[[ "$*" != *" -s "* ]] || {wait}; exec "$REAL" "$@"')
        running = controller(poll_interval=3600, command_timeout=600)
        lists_work.unlink()

        owner = jobs.owner()
        jobs.wait_stopped(guest)

        lists_work.touch()
        jobs.delete(owner)
        jobs.wait_stopped()
        running.stop()


def test_controller_suspends_nothing_while_the_brake_is_on(jobs, product, config):
    jobs.guests(4)
    jobs.guests(1, 1, 1, 1, node="node2")
    jobs.owner(4)
    path = config(preempt={"priority_queues": ["owner.q"], "slots_per_host": 4, "brake_share": 0.25})
    running = Controller(product, path)
    try:
        running.wait_until(lambda status: status.get("overload_slots") == 4)
        jobs.owner(node="node2")
        status = running.wait_until(lambda status: status["overload_slots"] == 5 or status["suspended_tasks"])
    finally:
        running.stop()

    assert (status["suspended_tasks"], jobs.stopped()) == (0, set())
