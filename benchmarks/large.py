"""A real qmaster with 1,000 simulated hosts of 32 slots, 32,000 running tasks and 10,000 pending jobs."""

import json
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from plugins.module_utils._core.gridengine.cell import CellOptions
from plugins.module_utils._core.gridengine.reader import ReadScope, read_snapshot
from plugins.module_utils._core.options import build
from plugins.module_utils._core.passes import preempt
from plugins.module_utils._core.passes.site import Actor, Site
from plugins.module_utils._core.preempt.policy import PreemptPolicy
from plugins.plugin_utils._controller.schedule_tail import ScheduleTail
from tests.lab.cluster import Cluster
from tests.lab.installation import BINARIES
from tests.lab.jobs import Jobs
from tests.lab.product import Controller, Product, build_archive, write_config
from tests.lab.sealed import wait_for
from tests.lab.shims import Shims

from . import files
from .harness import Figure, at_most, medians, timed

PARTS = ("reading", "commands", "suspensions", "reaction")
POLICY = {"priority_queues": ["owner.q"]}
FOR_EVER = 10**6
# Each kind of guest is spread over three users: how many jobs for every 100 hosts, and their options.
GUESTS = ((15, "-pe mpi 8"), (30, "-pe smp 2"), (220, ""), (28, "-t 1-100"))
DISPATCHES = 20
LISTED = ReadScope(tasks=True, pending=True)


def run(parts=PARTS):
    with busy_cell(1000) as cluster:
        if "suspensions" in parts:
            yield from on_qmaster_host(cluster, suspensions)
        enforce(cluster)
        if "reading" in parts:
            yield from on_qmaster_host(cluster, reading)
            saved = cluster.folder / "saved.xml"
            saved.write_text(cluster.run("qstat", "-F", "-xml", "-u", "*"))
            yield from files.parsing("A saved `qstat -F -xml` of this cluster", saved)
        if "commands" in parts:
            yield from plays(cluster)
            yield from commands(cluster)
        if "reaction" not in parts:
            return
        host = ("qstat", "-f", "-xml", "-u", "*", "-s", "rs", "-q", "*@node100.lab")
        [one_host] = medians(9, lambda: cluster.run(*host))
        alone, beside = reaction(cluster), reaction(cluster, dispatch={"limits": {"per_user": 100_000}})
    what = f"Dispatch of an owner to the return of qmod, 95th percentile of {DISPATCHES}"
    for name, delays in ((what, alone), ("The same with the dispatch section on", beside)):
        yield at_most(0.5, name, worst(delays), "`qstat -f -q` of one host", one_host)
        yield Figure("Its median", statistics.median(delays), "s", "the same", one_host)
    with busy_cell(100) as cluster:
        enforce(cluster)
        yield at_most(2, "That 95th percentile at 1,000 hosts", worst(alone), "100 hosts", worst(reaction(cluster)))


@contextmanager
def busy_cell(hosts):
    """Guests nearly fill it, and owners overload every twentieth host."""
    with Cluster.start(nodes=hosts, slots=32, simulated=True) as cluster, Shims(cluster) as shims:
        shims.replace("qping", "exit 0")  # a simulated host has no execd to answer
        shims.replace("qmod", f'"$REAL" "$@"; [[ $1 != -sj ]] || echo $EPOCHREALTIME >{cluster.folder}/suspended-at')
        quiet = {"params": "none", "max_reservation": 0, "flush_submit_sec": 0}
        cluster.set_scheduler(**quiet, schedd_job_info="false", schedule_interval="0:0:15")
        for count, options in GUESTS:
            submit_many(cluster, count * hosts // 100, f"-q guest.q {options}")
            wait_dispatched(cluster)
        for node in cluster.nodes[::20]:
            Jobs(cluster).submit(f"owner.q@{node}", "-t", "1-27", user="owner1", seconds=FOR_EVER)
        wait_dispatched(cluster)
        submit_many(cluster, 10 * hosts, "-q guest.q")
        # A simulated task takes a while to leave `t`, and no pass is idle while it waits for such guests.
        wait_for(lambda: " t " not in cluster.run("qstat", "-u", "*", "-s", "r"), 900, every=2)
        cluster.set_scheduler(params="MONITOR=1", max_reservation=8, flush_submit_sec=1)
        yield cluster


def submit_many(cluster, count, options):
    def submit(at, user):
        qsub = f"qsub -b y -o /dev/null -j y {options} sleep {FOR_EVER}"
        cluster.run("sh", "-ec", f"for i in $(seq {len(range(at, count, 3))}); do {qsub}; done", user=user)

    with ThreadPoolExecutor() as pool:
        list(pool.map(submit, range(3), ("guest1", "guest2", "guest3")))


def wait_dispatched(cluster):
    cluster.run("qconf", "-tsm")
    none_waits = "waiting=$(qstat -u '*' -s p) && echo ${waiting:-none}"  # a busy qmaster may let qstat time out
    wait_for(lambda: cluster.run("sh", "-fc", none_waits, check=False) == "none\n", 900, every=0.5)


def enforce(cluster):
    Product(cluster).preempt(slots_per_host=None)


def on_qmaster_host(cluster, part):
    product = Product(cluster)
    script = f"from benchmarks import large; large.print_figures(large.{part.__name__})"
    command = product.argv(sys.executable, "-c", script)
    return [Figure(*fields) for fields in json.loads(subprocess.check_output(command, env=product.environment))]


def print_figures(part):
    site = Site(CellOptions(command_timeout=300))

    def bare(*argv):
        command = [BINARIES / argv[0], *argv[1:]]
        return lambda: subprocess.run(command, env=site.engine.environment, stdout=subprocess.DEVNULL, check=True)

    def one_pass(**options):
        return preempt.run(site, build(PreemptPolicy, {**POLICY, **options}), Actor.RESIDENT)

    print(json.dumps(list(part(site, bare, one_pass))))


def reading(site, bare, one_pass):
    snapshot = read_snapshot(site.engine, LISTED, 0)
    assert (len(snapshot.tasks), len(snapshot.pending)) == (32 * len(snapshot.hosts), 10 * len(snapshot.hosts))
    [ours] = medians(3, lambda: read_snapshot(site.engine, LISTED, 0))
    yield at_most(0.33, "A whole live snapshot", ours, "`qstat -f -xml`", timed(bare("qstat", "-f", "-xml", "-u", "*")))
    assert not one_pass().actions
    ours, theirs = medians(11, one_pass, bare("qstat", "-u", "*"))
    yield at_most(1, "A resident pass with nothing to do", ours, "`qstat -u '*'`", theirs)
    [afresh] = medians(3, lambda: (site.watcher.forget(), one_pass()))
    yield Figure("The same pass with nothing remembered, as after a restart", afresh, "s", "the same", theirs)


def suspensions(site, bare, one_pass):
    def wait_for_tasks(count):
        wait_for(lambda: len(read_snapshot(site.engine, ReadScope(tasks=True), 0).tasks) == count, 120)

    extra, usual = range(51, 68), 32 * len(read_snapshot(site.engine, ReadScope(), 0).hosts)
    for node in extra:
        bare("qsub", "-b", "y", "-q", f"owner.q@node{node}.lab", "-N", "extra", "sleep", str(FOR_EVER))()
    wait_for_tasks(usual + len(extra))
    preview = preempt.run(site, build(PreemptPolicy, {**POLICY, "slots_per_host": 1}), Actor.PREVIEW)
    victims = [action.target for action in preview.actions]
    floor = timed(bare("qmod", "-sj", *victims))
    bare("qmod", "-usj", *victims)()
    site.watcher.forget()
    outcomes = []
    ours = timed(lambda: outcomes.append(one_pass(slots_per_host=1)))
    assert ([action.target for action in outcomes[0].actions], outcomes[0].errors) == (victims, [])
    bare("qdel", "extra")()
    wait_for_tasks(usual)
    what = f"{len(victims):,} suspensions in one pass, confirmed and noted"
    yield at_most(1.1, what, ours, "one qmod for all", floor)


def plays(cluster):
    def task(module, arguments):
        play = [{"hosts": "all", "gather_facts": False, "tasks": [{module: arguments}]}]
        book = cluster.folder / f"{module}.json"
        book.write_text(json.dumps(play))
        return lambda: Product(cluster).playbook(book).check_returncode()

    modules = {"sge_preempt": POLICY, "sge_preflight_info": {"preempt": POLICY}, "sge_snapshot": {}}
    tasks = [task(f"gridwarden.sge.{name}", arguments) for name, arguments in modules.items()]
    ping, enforcing, checking, listing = medians(3, task("ansible.builtin.ping", {}), *tasks)
    yield at_most(1.8, "A play of one sge_preempt task, with nothing to do", enforcing, "ping", ping)
    yield at_most(2.5, "A play of one sge_preflight_info task", checking, "ping", ping)
    yield Figure("A play of one sge_snapshot task", listing, "s", "ping", ping)
    cluster.set_host("node2", "slots=64")  # now a guest could keep an owner out, so the pending jobs are read too
    ping, enforcing = medians(3, task("ansible.builtin.ping", {}), tasks[0])
    cluster.set_host("node2", "NONE")
    yield Figure("The sge_preempt play where a host has a consumable", enforcing, "s", "ping", ping)


def commands(cluster):
    archive, config = build_archive(cluster.folder), write_config(cluster.folder / "config.yml", preempt=POLICY)
    lines = (["explain", "1"], ["once"], ["status"], ["top"])
    runs = [lambda w=words: Product(cluster).run(*archive, *w, "-c", config).check_returncode() for words in lines]
    listing, explaining, *others = medians(3, lambda: cluster.run("qstat", "-u", "*"), *runs)
    yield at_most(3, "`gridwarden explain`", explaining, "`qstat -u '*'`", listing)
    for words, seconds in zip(lines[1:], others, strict=True):
        yield Figure(f"`gridwarden {words[0]}`", seconds, "s", "the same", listing)


def reaction(cluster, **sections):
    """From the scheduler's STARTING line to the return of the controller's qmod, both seen from outside."""
    stamp, delays = cluster.folder / "suspended-at", []
    config = write_config(cluster.folder / "config.yml", preempt=POLICY, schedlog={}, **sections)
    # The owners of an earlier round must have ended, so that the first pass resumes their guests.
    wait_for(lambda: "brief" not in cluster.run("qstat", "-u", "owner1"), 60, every=0.5)
    controller = Controller(Product(cluster), config, build_archive(cluster.folder))
    controller.wait_healthy()
    tail = ScheduleTail(cluster.common / "schedule")
    for node in cluster.nodes[-DISPATCHES:]:
        stamp.write_text("")
        Jobs(cluster).submit(f"owner.q@{node}", "-N", "brief", user="owner1", seconds=8)
        wait_for(lambda: tail.read().dispatches, 60, every=0.005)
        dispatched = time.time()
        delays.append(float(wait_for(stamp.read_text, every=0.02)) - dispatched)
    tail.close()
    controller.stop()
    return delays


def worst(delays):
    return statistics.quantiles(delays, n=20, method="inclusive")[-1]
