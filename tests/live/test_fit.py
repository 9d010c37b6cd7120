"""The model of fit against the real scheduler, on random small cells.

The cells share one qmaster and nothing else. Their hosts are simulated, but it is the real scheduler that starts each
job or leaves it pending. FIT_CELLS sets how many there are, and FIT_SEED which.
"""

import os
import random
import re
import shlex
from collections import Counter
from fnmatch import fnmatchcase

import pytest

from plugins.module_utils._core.cluster.eligibility import Eligibility
from plugins.module_utils._core.cluster.resources import FreeResources, Needs
from plugins.module_utils._core.dispatch.policy import DispatchPolicy
from plugins.module_utils._core.gridengine import reader
from plugins.module_utils._core.gridengine.rules import with_host_access, with_rules
from plugins.module_utils._core.options import build
from plugins.module_utils._core.passes import dispatch, preempt
from plugins.module_utils._core.passes.site import Actor
from plugins.module_utils._core.preempt.policy import PreemptPolicy
from tests.conftest import require
from tests.lab.cluster import USERS, Cluster, why_unavailable
from tests.lab.installation import OCS
from tests.lab.jobs import Jobs
from tests.lab.product import site_of
from tests.lab.sealed import wait_for

CELLS, SEED = int(os.environ.get("FIT_CELLS", "40")), int(os.environ.get("FIT_SEED", "0"))
AT_ONCE, HOSTS_EACH = 40, 3
# Open Cluster Scheduler refuses the suffix T, and brackets in the name of a parallel environment.
TERABYTE, WILDCARD = ("1024G", "*") if OCS else ("1T", "[ab]")
COMPLEXES = [
    "gpu gpu INT <= YES JOB 0 0",
    "ram ram MEMORY <= YES YES 0 0",
    "seat seat INT <= YES YES 0 0",
    "alone alone BOOL EXCL YES YES 0 0",
    "os os RESTRING == YES NO NONE 0",
    "disk disk MEMORY <= YES NO 0 0",
    "special special BOOL == FORCED NO 0 0",
    *(f"licence{at} licence{at} INT <= YES {'JOB' if at % 2 else 'YES'} 0 0" for at in range(AT_ONCE)),
]
POLICY = {
    "priority_queues": ["own*"],
    "slots_per_host": 99,
    "requeue_for_pending_owners": True,
    "requeue_multi_host_jobs": True,
}


class RandomCell:
    """Two or three hosts with an owners' and a guests' queue, some guests, and one owner's job to try."""

    def __init__(self, seed, at):
        self.seed, self.at, self.random = seed, at, random.Random(seed)
        self.hosts = [f"node{at * HOSTS_EACH + n}.lab" for n in range(1, self.random.randint(2, HOSTS_EACH) + 1)]
        self.own, self.guest, self.licence = f"own{at}.q", f"guest{at}.q", f"licence{at}"
        self.rules = {
            f"pe{at}{name}": rule
            for name, rule in zip("abcd", ("$pe_slots", "$fill_up", "$round_robin", 2), strict=True)
        }
        self.licences = self.random.randint(2, 6)
        self.text = []

    def some(self, **chances):
        """Each keyword has a chance and the values to choose from."""
        return {key: self.random.choice(values) for key, (p, *values) in chances.items() if self.random.random() < p}

    def objects(self, usual):
        kinds = self.some(slots=(0.6, 1), ram=(0.7, 1), gpu=(0.7, 1), alone=(0.7, 1), os=(0.8, 1), disk=(0.8, 1))
        for host in self.hosts:
            values = self.some(slots=(0.9, 3, 4, 6), ram=(0.9, "4G", "6000M", "8G"), gpu=(0.9, 1, 2), alone=(1, "true"))
            values |= self.some(os=(1, "el8", "el9"), disk=(0.9, "10G", TERABYTE))
            values = {name: value for name, value in values.items() if name in kinds} | self.some(
                special=(0.04, "true")
            )
            access = self.some(xuser_lists=(0.04, "owners"), projects=(0.03, "physics"))
            yield "e", {**usual["e"], "hostname": host, "complex_values": listed(values), **access}
        yield "hgrp", {"group_name": f"@group{self.at}", "hostlist": " ".join(self.hosts[1:])}
        for name, rule in self.rules.items():
            limits = self.some(slots=(0.3, 4, 6), xuser_lists=(0.03, "owners"))
            yield "p", {**usual["p"], "pe_name": name, "allocation_rule": rule, **limits}
        for queue in (self.own, self.guest):
            varied = self.some(
                slots=(0.4, 2, f"4,[@group{self.at}=2]", f"2,[{self.hosts[0]}=6]"),
                complex_values=(0.4, "seat=2", f"seat=4,[{self.hosts[0]}=seat=1]"),
                h_rt=(0.3, "3:0:0", f"INFINITY,[@group{self.at}=1:0:0]"),
                s_rt=(0.2, "1:55:0"),
                user_lists=(0.25 * (queue == self.own), "owners", "owners_group", f"owners,[{self.hosts[0]}=others]"),
                xprojects=(0.05, "physics"),
            )
            where = {"hostlist": " ".join(self.hosts), "pe_list": " ".join(self.rules)}
            yield "q", {**usual["q"], "qname": queue, **where, **varied}

    def quota_set(self):
        both, hosts = f"queues {self.own},{self.guest}", ",".join(self.hosts)
        rules = [
            f"hosts {{{hosts}}} to slots=4",
            f"{both} to slots=7",
            f"users {{*}} {both} to slots=4",
            f"users @owners queues {self.own} hosts {{*}} to slots=2",
            f"users !owner1 {both} to slots=5",
            f"projects {{*}} {both} to slots=3",
            f"pes pe{self.at}* hosts @group{self.at} to slots=3",
            f"{both} to gpu=2,ram=10G",
        ]
        chosen = self.random.sample(rules, self.random.choice([0, 0, 1, 2]))
        lines = [f"name cell{self.at}", "enabled TRUE", *(f"limit {rule}" for rule in chosen)]
        return "\n".join(["{", *lines, "}", ""]) if chosen else ""

    def job(self, is_owner):
        pick, own, odds = self.random.choice, self.own, 1 if is_owner else 0.3
        requests = self.some(ram=(0.3, "1G", "1500M", "2G"), gpu=(0.2, 1, 1, 2), alone=(0.1, "true"))
        requests |= self.some(seat=(0.1 * odds, 1), os=(0.15 * odds, "el8", "el*", "!el8"), disk=(0.1 * odds, "20G"))
        requests |= self.some(h_rt=(0.3, "2:0:0"), special=(0.02, "true"), **{self.licence: (0.3, 1, 1, 2)})
        places = [own, own, own, f"{own}@{self.hosts[0]}", f"{own}@@group{self.at}", f"{own},{self.guest}"]
        options = ["-q", pick(places) if is_owner else self.guest, *(["-l", listed(requests)] if requests else [])]
        if self.random.random() < (0.6 if is_owner else 0.4):
            pe = pick([*self.rules, *self.rules, f"pe{self.at}{WILDCARD}"])
            options += ["-pe", pe, pick(["2", "2", "3", "4", "4", "6", "2-4", "3-8"] if is_owner else "2234")]
        options += ["-P", "physics"] if self.random.random() < 0.2 else []
        uid = USERS["owner1" if is_owner or self.random.random() < 0.1 else pick(["guest1", "guest2"])]
        qsub = ["qsub", "-terse", "-b", "y", *(["-h"] if is_owner else []), *options, "sleep", "9999"]
        self.text.append(shlex.join([str(uid), *qsub[4:-2]]))
        return shlex.join(["setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups", *qsub])


def listed(values):
    return ",".join(f"{name}={value}" for name, value in values.items()) or "NONE"


@pytest.fixture(scope="module")
def lab():
    require(why_unavailable())
    with Cluster.start(nodes=min(CELLS, AT_ONCE) * HOSTS_EACH, simulated=True) as cluster:
        cluster.add_complexes(*COMPLEXES)
        for member, userset in (("owner1", "owners"), ("@owner1", "owners_group"), ("guest3", "others")):
            cluster.run("qconf", "-au", member, userset)
        cluster.load("-Aprj", {"name": "physics", "oticket": 0, "fshare": 0, "acl": "NONE", "xacl": "NONE"})
        host = {k: v for k, v in cluster.show("-se", "node1").items() if k not in ("load_values", "processors")}
        cluster.usual = {"e": host, "p": cluster.show("-sp", "smp"), "q": cluster.show("-sq", "guest.q")}
        cluster.run("qconf", "-dq", "owner.q", "-dq", "guest.q")
        cluster.set_scheduler(schedule_interval="0:0:1")
        yield cluster


def set_up(cluster, cells, first):
    script = ["qconf -srqsl | xargs -rn1 qconf -drqs >/dev/null || true"] if not first else []
    for cell in cells:
        for kind, values in cell.objects(cluster.usual):
            path = cluster.folder / f"object{len(script)}"
            path.write_text("".join(f"{name} {value}\n" for name, value in values.items()))
            cell.text.append(str({k: v for k, v in values.items() if cluster.usual.get(kind, {}).get(k) != v}))
            script.append(f"qconf -{'A' if first and kind != 'e' else 'M'}{kind} {path}")
    cluster.run("sh", "-ec", "\n".join(script))
    for cell in cells:
        cell.text.append(cell.quota_set())
    if quota_sets := "".join(cell.text[-1] for cell in cells):
        cluster.load("-Arqs", quota_sets)
    cluster.set_host("global", listed({cell.licence: cell.licences for cell in cells}))


def settle(cluster):
    """Wait for a whole scheduling run. Returns the jobs that run, and the others."""
    log = cluster.common / "schedule"
    log.write_text("")
    wait_for(lambda: log.read_text().count("::::::::") >= 3, 120)
    states = Jobs(cluster).states()
    waiting = {job for job, state in states.items() if "q" in state}
    return states.keys() - waiting, waiting


def fitting(site, jobs):
    """Those that the model would start now."""
    cell = with_rules(site.engine, reader.read_snapshot(site.engine, reader.ReadScope(pending=True), site.now()))
    cell = with_host_access(site.engine, reader.with_tasks(site.engine, cell), cell.hosts)
    cell = reader.with_job_details(site.engine, cell, cell.job_numbers)
    needs, eligibility = Needs(cell), Eligibility(cell, list(cell.instances.values()))
    free, found = FreeResources(needs), set()
    for row in (row for row in cell.pending if str(row.job) in jobs):
        asked = cell.job(row.job)
        for job in [asked._replace(pe=pe) for pe in cell.rules.pes if fnmatchcase(pe, asked.pe)] or [asked]:
            instances = eligibility.listed(eligibility.of(job, row.user, job.group).with_free_memory)
            if free.find(instances, needs.with_quotas(job, row.slots, row.user, job.group)):
                found.add(str(row.job))
    return found


def compare(cluster, cells, counts, faults):
    def count(kind, jobs, is_fault=False):
        counts[kind] += len(jobs)
        for cell in (owners[job] for job in jobs if is_fault):
            faults.setdefault(kind, []).append("\n".join([f"seed {cell.seed}, {cell.licences} licences", *cell.text]))

    def judge(when, tried):
        predicted = fitting(site, tried)
        cluster.run("qrls", "-h", "u", ",".join(tried))
        started = settle(cluster)[0] & tried
        count(f"{when}: both start it", predicted & started)
        count(f"{when}: neither does", tried - predicted - started)
        # The model takes such a request for a range, since it sees only the smallest number of slots.
        odd = {job for job in predicted - started if re.search(r"-pe pe\d+d 3( |$)", owners[job].text[-1])}
        count("only the model starts it: 3 slots, at 2 on each host", odd)
        # Under a quota for each user, the scheduler refuses some parallel jobs that qalter finds room for.
        disowned = {
            job for job in predicted - started - odd if "found " in cluster.run("qalter", "-w", "p", job, check=False)
        }
        count("only the model and qalter -w p start it", disowned)
        refused_wrongly.update(disowned)
        count("only the model starts it", predicted - started - odd - disowned, is_fault=True)
        count("only the scheduler starts it", started - predicted, is_fault=True)
        return tried - started

    site, refused_wrongly = site_of(cluster), set()
    cluster.run("sh", "-ec", "\n".join(c.job(False) for c in cells for _ in range(c.random.randint(3, 9))))
    guests, surplus = settle(cluster)
    cluster.run("qdel", *surplus, check=False)
    owners = dict(
        zip(cluster.run("sh", "-ec", "\n".join(cell.job(True) for cell in cells)).split(), cells, strict=True)
    )
    waiting = judge("beside guests", set(owners))

    holds = dispatch.run(site, build(DispatchPolicy, {"unsatisfiable": "hold"}), Actor.PREVIEW).actions
    outcome = preempt.run(site, build(PreemptPolicy, POLICY), Actor.PERSON)
    assert not outcome.errors
    served = {job for action in outcome.actions if action.kind == "requeue" for job in action.owners}
    started = settle(cluster)[0]
    count("starts after a requeue", served & started)
    count("requeued for in vain", served - started, is_fault=True)

    waiting -= started
    cluster.run("qhold", "-h", "u", ",".join(waiting))
    cluster.run("qdel", "-f", *guests)
    assert not preempt.run(site, None, Actor.PERSON).errors
    never = judge("with no guests", waiting)
    as_guests = {
        line.split()[0] for line in cluster.run("qstat", "-u", "*", "-s", "r", "-q", "guest*").splitlines()[2:]
    }
    count("kept out by guests, and not served", waiting - never - served - as_guests - refused_wrongly, is_fault=True)
    count("held", {str(action.job) for action in holds} & never)
    count("held, though it can start", {str(action.job) for action in holds} - never, is_fault=True)
    cluster.run("qdel", "-f", "-u", "*")


def test_model_agrees_with_what_the_scheduler_starts(lab, monkeypatch):
    monkeypatch.setattr(type(site_of(lab).cell), "is_acting_here", lambda _cell: True)
    counts, faults = Counter(), {}
    for first in range(0, CELLS, AT_ONCE):
        cells = [RandomCell(SEED + first + at, at) for at in range(min(AT_ONCE, CELLS - first))]
        set_up(lab, cells, first == 0)
        compare(lab, cells, counts, faults)
    print(*(f"{count:4} {kind}" for kind, count in counts.items()), sep="\n")
    for kind, cells in faults.items():
        print(*(f"\n{kind}: {cell}" for cell in cells), sep="\n")

    assert not faults
    assert min(counts[kind] for kind in ("beside guests: both start it", "starts after a requeue", "held")) > 0
