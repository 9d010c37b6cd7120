"""A real qmaster with 1,000 simulated hosts of 32 slots, 32,000 running tasks and 10,000 pending jobs."""

import itertools
import json
import statistics
import subprocess
import sys
import time

from plugins.module_utils._core.gridengine.cell import CellOptions
from plugins.module_utils._core.gridengine.reader import ReadScope, read_snapshot
from plugins.module_utils._core.options import build
from plugins.module_utils._core.passes import preempt
from plugins.module_utils._core.passes.site import Actor, Site
from plugins.module_utils._core.preempt.policy import PreemptPolicy
from plugins.plugin_utils._controller.schedule_tail import ScheduleTail
from tests.lab.cluster import BINARIES, Cluster
from tests.lab.jobs import Jobs
from tests.lab.product import Controller, Product, build_archive, write_config
from tests.lab.sealed import wait_for
from tests.lab.shims import Shims

from . import files
from .harness import Figure, medians, timed

POLICY = {"priority_queues": ["owner.q"]}
FOR_EVER = 10**6
# Each kind of guest is spread over three users: how many jobs, and their options.
GUESTS = ((150, "-pe mpi 8"), (300, "-pe smp 2"), (2200, ""), (280, "-t 1-100"))
DISPATCHES = 40
LISTED = ReadScope(tasks=True, pending=True)


def run():
    with Cluster.start(nodes=1000, slots=32, simulated=True) as cluster:
        populate(cluster)
        product = Product(cluster)
        inside = subprocess.check_output(
            product.argv(sys.executable, "-m", "benchmarks.large"), env=product.environment
        )
        yield from (Figure(*fields) for fields in json.loads(inside))
        saved = cluster.folder / "saved.xml"
        saved.write_text(cluster.run("qstat", "-F", "-xml", "-u", "*"))
        yield from files.parsing("A saved `qstat -F -xml` of this cluster", saved)
        yield from interfaces(cluster, product)
        yield reaction(cluster, product)
        yield reaction(cluster, product, dispatch={"limits": {"per_user": 100_000}})


def submit_many(cluster, count, options):
    qsub = f"qsub -b y -o /dev/null -j y {options} sleep {FOR_EVER}"
    for at, user in enumerate(("guest1", "guest2", "guest3")):
        cluster.run("sh", "-ec", f"for i in $(seq {len(range(at, count, 3))}); do {qsub}; done", user=user)


def wait_dispatched(cluster):
    cluster.run("qconf", "-tsm")
    wait_for(lambda: not cluster.run("qstat", "-u", "*", "-s", "p"), 900, every=1)


def populate(cluster):
    cluster.set_scheduler(params="none", max_reservation=0, schedd_job_info="false", schedule_interval="0:0:15")
    for count, options in GUESTS:
        submit_many(cluster, count, f"-q guest.q {options}")
        wait_dispatched(cluster)
    for node in cluster.nodes[:50]:
        Jobs(cluster).submit(f"owner.q@{node}", "-t", "1-27", user="owner1", seconds=FOR_EVER)
    wait_dispatched(cluster)
    cluster.set_scheduler(flush_submit_sec=0)
    submit_many(cluster, 10_000, "-q guest.q")
    cluster.set_scheduler(params="MONITOR=1", max_reservation=8, flush_submit_sec=1)


def in_process():
    """Runs on the qmaster host."""
    site, policy = Site(CellOptions(command_timeout=300)), build(PreemptPolicy, POLICY)

    def bare(*argv):
        command = [BINARIES / argv[0], *argv[1:]]
        return lambda: subprocess.run(command, env=site.engine.environment, stdout=subprocess.DEVNULL, check=True)

    snapshot = read_snapshot(site.engine, LISTED, 0)
    assert (len(snapshot.tasks), len(snapshot.pending)) == (32_000, 10_000)
    ours, theirs = medians(5, lambda: read_snapshot(site.engine, LISTED, 0), bare("qstat", "-f", "-xml", "-u", "*"))
    yield Figure("A whole live snapshot", ours, "s", "`qstat -f -xml`", theirs, "3 times faster", 3 * ours <= theirs)

    def one_pass(rules=policy):
        return preempt.run(site, rules, Actor.RESIDENT)

    for node in range(51, 68):
        bare("qsub", "-b", "y", "-q", f"owner.q@node{node}.lab", "-N", "extra", "sleep", str(FOR_EVER))()
    wait_for(lambda: len(read_snapshot(site.engine, LISTED, 0).tasks) == 32_017, 120)
    tight = build(PreemptPolicy, {**POLICY, "slots_per_host": 1})
    outcomes = []
    ours = timed(lambda: outcomes.append(one_pass(tight)))
    victims = [action.target for action in outcomes[0].actions]
    assert not outcomes[0].errors, outcomes[0].errors
    one_pass(None)
    theirs = timed(lambda: [bare("qmod", "-sj", victim)() for victim in victims])
    bare("qmod", "-usj", *victims)()
    floor = timed(bare("qmod", "-sj", *victims))
    bare("qmod", "-usj", *victims)()
    bare("qdel", "extra")()
    wait_for(lambda: len(read_snapshot(site.engine, LISTED, 0).tasks) == 32_000, 120)
    what = f"{len(victims):,} suspensions in one pass, confirmed and noted"
    yield Figure(what, ours, "s", "one qmod each", theirs, "3 times faster", 3 * ours <= theirs)
    yield Figure("The same against the qmaster's own work", ours, "s", "one qmod for all", floor)

    assert len({host for action in one_pass().actions for host in action.hosts}) == 50
    assert not one_pass().actions
    ours, theirs = medians(21, one_pass, bare("qstat", "-u", "*"))
    yield Figure("A resident pass with nothing to do", ours, "s", "`qstat -u '*'`", theirs, "no slower", ours <= theirs)
    [afresh] = medians(5, lambda: (site.watcher.forget(), one_pass()))
    yield Figure("The same pass with nothing remembered, as after a restart", afresh, "s", "the same", theirs)
    [one_host] = medians(9, bare("qstat", "-f", "-xml", "-u", "*", "-s", "rs", "-q", "*@node100.lab"))
    yield Figure("A bare `qstat -f -q` of one host, which every reaction needs", one_host)


def interfaces(cluster, product):
    def task(module, arguments):
        play = [{"hosts": "all", "gather_facts": False, "tasks": [{module: arguments}]}]
        book = cluster.folder / f"{module}.json"
        book.write_text(json.dumps(play))
        return lambda: product.playbook(book).check_returncode()

    modules = {"sge_preempt": POLICY, "sge_snapshot": {}, "sge_schedlog": {}, "sge_preflight_info": {"preempt": POLICY}}
    tasks = [task(f"gridwarden.sge.{name}", arguments) for name, arguments in modules.items()]
    ping, *others = medians(5, task("ansible.builtin.ping", {}), *tasks)
    for name, seconds in zip(modules, others):
        goal = ("at most 1 s more", seconds <= ping + 1) if name == "sge_preempt" else ()
        yield Figure(f"A play of one {name} task, with nothing to do", seconds, "s", "ping", ping, *goal)

    archive, config = build_archive(cluster.folder), write_config(cluster.folder / "config.yml", preempt=POLICY)
    commands = (["once"], ["plan"], ["status"], ["top"], ["history"], ["explain", "1"])
    runs = [lambda words=words: product.run(*archive, *words, "-c", config).check_returncode() for words in commands]
    listing, *others = medians(3, lambda: cluster.run("qstat", "-f", "-xml", "-u", "*"), *runs)
    for words, seconds in zip(commands, others):
        yield Figure(f"`gridwarden {words[0]}`", seconds, "s", "`qstat -f -xml`", listing)


def reaction(cluster, product, **sections):
    """From the scheduler's STARTING line to the return of the controller's qmod, both seen from outside."""
    stamp, delays = cluster.folder / "suspended-at", []
    config = write_config(cluster.folder / "config.yml", preempt=POLICY, schedlog={}, **sections)
    with Shims(cluster) as shims:
        shims.replace("qmod", f'"$REAL" "$@"; [[ $1 != -sj ]] || echo $EPOCHREALTIME >{stamp}')
        controller = Controller(product, config, build_archive(cluster.folder))
        controller.wait_healthy()
        tail = ScheduleTail(cluster.common / "schedule")
        for node in itertools.islice(cluster.nodes, 100, 100 + DISPATCHES):
            stamp.write_text("")
            Jobs(cluster).submit(f"owner.q@{node}", user="owner1", seconds=8)
            wait_for(lambda: tail.read().dispatches, 60, every=0.005)
            dispatched = time.time()
            delays.append(float(wait_for(stamp.read_text, every=0.02)) - dispatched)
        tail.close()
        controller.stop()
    worst = statistics.quantiles(delays, n=20, method="inclusive")[-1]
    if sections:
        return Figure("The same with the dispatch section on", worst, "s", "median", statistics.median(delays))
    what = f"Dispatch of an owner to its guest's suspension, 95th percentile of {DISPATCHES}"
    return Figure(what, worst, "s", "median", statistics.median(delays), "under 0.5 s", worst < 0.5)


if __name__ == "__main__":
    print(json.dumps(list(in_process())))
