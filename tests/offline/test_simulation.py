"""Random clusters, people and faults under random policies, with the rules checked after every pass.

The real pass runs, with its ledger on disk. Only Grid Engine is a model, since no qmaster gives this many events.
"""

import random
import re
from collections import Counter
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from types import SimpleNamespace

import pytest

from plugins.module_utils._core.cluster.model import RunFacts
from plugins.module_utils._core.gridengine import confirming, control, reader
from plugins.module_utils._core.passes import lost_resumes, preempt, preempt_reading, repeating, waiting_owners
from plugins.module_utils._core.passes.site import Actor
from plugins.module_utils._core.store.folder import StateFolder
from plugins.module_utils._core.store.ledger import LedgerFile
from tests.unit.scenes import NOW, policy, snapshot_of, task

HOSTS = "abc"
WORLDS, EVENTS = 200, 520
OPTIONS = {
    "slots_per_host": [4, 8],
    "guest_queues": [None, ["guest.q"]],
    "victim_order": ["newest", "oldest"],
    "count_login_sessions": [False, True],
    "suspend_multi_host_jobs": [False, True],
    "exempt_users": [[], ["guest3"]],
    "min_run_time": [0, 0, 40],
    "max_suspensions": [None, None, 2],
    "max_frozen_time": [None, None, 30],
    "protection_wait": [0, 20],
    "resume_delay": [0, 0, 10],
    "requeue_multi_host_jobs": [False, True],
    "requeue_frozen_after": [None, None, 60, 15],
    "requeue_at_h_rt_share": [False, True],
    "h_rt_frozen_share": [0, 0.25, 0.25],
    "shield": [False, True],
    "brake_share": [None, None, None, 0.3],
}


class Killed(BaseException):
    pass


class World:
    """Stands in for the site and its watcher, and knows who really did what."""

    def __init__(self, seed, folder, counts):
        self.random, self.counts = random.Random(seed), counts
        tiers = self.random.choice([[["owner.q", "top.q"]], [["top.q"], ["owner.q"]]])
        chosen = {name: self.random.choice(values) for name, values in OPTIONS.items()}
        self.policy = policy(priority_tiers=tiers, job_notes=False, **chosen)
        self.time, self.numbers = NOW, iter(range(1, 10**6))
        self.tasks, self.jobs = {}, {}
        self.author, self.disabled, self.unreachable, self.shield = {}, set(), set(), ""
        self.suspended_seconds = Counter()
        self.hidden, self.cpu = {}, Counter()  # what each run started with, which no listing shows
        self.with_agent, self.inspector = set(self.random.choice(["", HOSTS])), self
        self.faults, self.dies_in = False, 0
        self.copies_sought_at, self.may_have_copied, self.owners_due_at = 0, {}, 0
        self.folder, self.watcher, self.engine = StateFolder(folder), self, self
        self.cell = SimpleNamespace(is_acting_here=lambda: True, common=folder / "common")

    # What the pass calls.

    def now(self):
        return self.time

    clock = now

    def switches_controller(self, *_arguments):
        return False

    @contextmanager
    def turn(self, _actor, _section, policy, _manager):
        yield policy is None

    def giving_way(self, _should_abort):
        return nullcontext()

    def forget(self, _hosts=None):
        pass

    def view(self):
        states = {**dict.fromkeys(self.disabled, "d"), **dict.fromkeys(self.unreachable, "u")}
        return snapshot_of(list(self.tasks.values()), self.jobs, HOSTS, states, self.time, self.with_agent)

    def read(self, _scope, _now, _overloaded=()):
        return replace(self.view(), tasks=())

    def examine(self, _usage, hosts, *_options):
        whole = self.view()
        return replace(whole, tasks=[t for t in whole.tasks if hosts & set(t.hosts)], examined=frozenset(hosts))

    def agents(self, _snapshot, _urgent):
        return self.with_agent

    def start(self, *argv):
        assert argv == ("qconf", "-tsm")  # no job waits here, so a scheduling run would change nothing
        return SimpleNamespace(reply=lambda: None)

    def with_facts(self, snapshot):
        def facts(job):
            return RunFacts(self.hidden[job].notify, cpu=self.cpu[job], report_time=2)

        return replace(snapshot, runs={each.run: facts(each.job) for each in snapshot.tasks})

    def survey(self, _snapshot):
        return None

    def with_tasks(self, _usage, _hosts):
        self.maybe_die()
        return self.view()

    def list_tasks_of_users(self, users, hosts):
        whole = self.with_tasks(None, hosts)
        return replace(whole, tasks=[each for each in whole.tasks if each.user in users or "*" in users])

    def qmod(self, switch, targets):
        if targets:
            self.maybe_die()
        for target in targets:
            if self.faults and self.random.random() < 0.3:
                self.counts["lost signals"] += 1
            else:
                self.counts[switch] += 1
                self.obey(switch, target)
        return control.Answers(frozenset(), {}, "")

    def ping(self, hosts):
        return [host for host in hosts if self.random.random() < 0.6]

    def maybe_die(self):
        self.dies_in -= 1
        if not self.dies_in:
            self.counts["restarts"] += 1
            raise Killed

    # The rules that each command must keep.

    def obey(self, switch, target):
        self.signal(switch, self.tasks[int(target)], self.ledger())

    def write_object(self, change):
        self.maybe_die()
        assert change.item in self.ledger().objects
        if not (self.faults and self.random.random() < 0.3):
            self.counts["shields"] += 1
            self.shield = change.after
        return ""

    def is_closed(self, queue, host):
        return f"{queue}@{host}" in self.disabled or re.search(rf"queues {queue} hosts {{[a-c,]*{host}", self.shield)

    def signal(self, switch, victim, on_record):
        details, rules = self.jobs[victim.job], self.policy
        assert not self.unreachable & set(victim.hosts)
        if switch == "-f -sj":
            assert (self.author[victim.job], victim.state) == ("us", "s")
            return
        if switch == "-f -usj":
            assert victim.job not in self.author
            return
        if switch == "-usj":
            assert self.author.pop(victim.job) == "us"
            self.tasks[victim.job] = victim._replace(state="r")
            return
        assert details["kind"] == "batch"
        assert victim.user not in rules.exempt_users
        assert self.rank(victim) in range(len(rules.tiers))
        assert victim.state != "t"
        assert self.author.get(victim.job) != "person"
        if switch == "-rj":
            assert details["rerun"] is not False
            assert not details["sub_tasks"]
            assert rules.requeue_multi_host_jobs or rules.requeue_frozen_after or rules.requeue_at_h_rt_share
            self.remove(victim.job)
            return
        assert victim.run in on_record.suspensions
        assert not self.hidden[victim.job].notify
        assert rules.suspend_multi_host_jobs or len(victim.hosts) == 1 or self.with_agent >= set(victim.hosts)
        self.tasks[victim.job], self.author[victim.job] = victim._replace(state="s"), "us"

    # The rules that hold after a pass without faults.

    def check(self, outcome):
        rules, capacity, self.records = self.policy, self.policy.slots_per_host, self.ledger()
        over = {host: self.load(host) - capacity for host in HOSTS if self.top(host) > 0 and self.load(host) > capacity}
        assert over == {item.host: item.excess for item in outcome.plan.unrelieved}
        stopped = [action.task for action in outcome.actions if action.kind == "suspend"]
        assert all(any(self.top(host) > self.rank(each) for host in each.hosts) for each in stopped)
        for host in over.keys() - self.unreachable if not outcome.plan.alarm and not outcome.plan.waiting else ():
            waited = self.time - outcome.plan.ledger.overloads[host].since >= rules.protection_wait
            assert not waited or not any(self.is_fair_game(each, host) for each in self.active(host))
        suspended = [self.tasks[job] for job, who in self.author.items() if who == "us"]
        assert {each.run for each in suspended} == {run for run, e in self.ledger().suspensions.items() if e.confirmed}
        for each in (each for each in suspended if not self.unreachable & set(each.hosts)):
            more = {host: 0 if self.may_run_on(each) else each.slots_on(host) for host in each.hosts}
            fits = (self.top(host) <= self.rank(each) or self.load(host) + more[host] <= capacity for host in more)
            assert rules.resume_delay or not all(fits)
            limit, added = self.hidden[each.job].limit, self.hidden[each.job].added
            if limit:
                assert self.suspended_seconds[each.job] <= added + limit * rules.h_rt_frozen_share
                assert self.time - each.start < limit * 0.9
                self.counts["on extra time"] += bool(added)
            self.counts["silent -notify"] += self.jobs[each.job]["notify"]
            self.counts["stopped by agents"] += len(each.hosts) > 1 and not self.may_run_on(each)
        for run, tally in self.records.tallies.items():
            assert (
                not tally.ran_on
                or run.job not in self.hidden
                or self.hidden[run.job].pty
                or self.jobs[run.job]["sub_tasks"]
            )
            self.counts["found out"] += tally.ran_on

    def may_run_on(self, each):
        """As far as the qmaster's signs and the ledger can tell."""
        tally, is_ours = self.records.tallies.get(each.run), self.author.get(each.job) == "us"
        far = len(each.hosts) > 1 and self.author.get(each.job) != "person"
        unseen = (self.jobs[each.job]["sub_tasks"] or far) and not self.with_agent >= set(each.hosts)
        return unseen or (tally and tally.ran_on) or (is_ours and self.records.escapes(each.run, self.time) >= 3)

    def is_fair_game(self, each, host):
        plain = {"kind": "batch", "notify": False, "requests": {}}.items() <= self.jobs[each.job].items()
        in_reach = (
            not self.may_run_on(each)
            and len(each.hosts) == 1
            and each.state == "r"
            and each.user not in self.policy.exempt_users
        )
        return plain and in_reach and 0 <= self.rank(each) < self.top(host)

    def rank(self, each):
        queue, tiers = each.parts[0].queue, self.policy.tiers
        owned = [len(tiers) - at for at, tier in enumerate(tiers) if queue in tier]
        return owned[0] if owned else 0 if queue in (self.policy.guest_queues or [queue]) else -1

    def active(self, host):
        counted = ("batch", "qrsh", "login") if self.policy.count_login_sessions else ("batch", "qrsh")
        here = (t for t in self.tasks.values() if host in t.hosts and self.jobs[t.job]["kind"] in counted)
        return [each for each in here if each.state != "s" or self.may_run_on(each)]

    def load(self, host):
        return sum(each.slots_on(host) for each in self.active(host))

    def top(self, host):
        return max([0, *map(self.rank, self.active(host))])

    def ledger(self):
        return LedgerFile(self.folder, None).load()

    # What goes on by itself.

    def arrive(self):
        pick = self.random.choice
        queue, hosts = pick(["guest.q"] * 5 + ["owner.q"] * 2 + ["top.q", "other.q"]), pick([*HOSTS * 3, "ab", "bc"])
        if len(self.tasks) < 16 and not any(self.is_closed(queue, host) for host in hosts):
            number, user = next(self.numbers), pick(["guest1", "guest2", "guest3"])
            self.tasks[number] = task(number, pick([1, 1, 2, 3]), queue, hosts, "t", NOW - self.time, user=user)
            limit, added = pick([(0, 0), (0, 0), (0, 0), (100, 0), (200, 100)])
            notify = pick([None] * 8 + [0, 60])
            self.hidden[number] = SimpleNamespace(
                limit=limit, added=added, notify=notify or 0, pty=self.random.random() < 0.1
            )
            self.jobs[number] = {
                "kind": pick(["batch"] * 10 + ["login", "qrsh"]),
                "notify": notify is not None,
                "rerun": pick([None, True, False]),
                "requests": {"h_rt": str(limit)} if limit else {},
                "notes": {"gridwarden_extra_time": "h_rt:100+100"} if added else {},
                "sub_tasks": self.random.random() < (0.4 if len(hosts) > 1 else 0.05),
            }

    def remove(self, job):
        for known in (self.tasks, self.jobs, self.author, self.hidden):
            known.pop(job, None)

    def end(self):
        if self.tasks:
            self.remove(self.random.choice(list(self.tasks)))

    def person_toggles_task(self):
        """Not one that the ledger still names: a suspension laid over ours cannot be seen."""
        each = self.random.choice([None, *self.tasks.values()])
        if each and each.state == "s":
            self.tasks[each.job] = each._replace(state="r")
            del self.author[each.job]
        elif each and each.state == "r" and each.run not in self.ledger().suspensions:
            self.tasks[each.job], self.author[each.job] = each._replace(state="s"), "person"

    def person_toggles_queue(self):
        self.disabled ^= {f"guest.q@{self.random.choice(HOSTS)}"}

    def host_comes_or_goes(self):
        self.unreachable = set(self.random.choice([*HOSTS, "", "", "", "", "", ""]))

    def agent_comes_or_goes(self):
        self.with_agent ^= {self.random.choice(HOSTS)}

    def user_alters_suspended_job(self):
        job = self.random.choice([None, *(job for job, who in self.author.items() if who == "us")])
        if job and self.ledger().is_settled(self.tasks[job].run):
            self.jobs[job].update(self.random.choice([{"notify": True}, {"requests": {"h_rt": "1"}}, {"notes": {}}]))

    def really_runs(self, each):
        out_of_reach = self.hidden[each.job].pty or self.jobs[each.job]["sub_tasks"]
        return each.state != "s" or (out_of_reach and not self.with_agent >= set(each.hosts))

    def tick(self):
        seconds = self.random.randint(1, 12)
        self.time += seconds
        for job in [job for job, each in self.tasks.items() if 0 < self.hidden[job].limit < self.time - each.start]:
            self.remove(job)
        self.cpu.update({job: seconds for job, each in self.tasks.items() if self.really_runs(each)})
        self.suspended_seconds.update({job: seconds for job, who in self.author.items() if who == "us"})
        self.tasks = {job: each._replace(state=each.state.replace("t", "r")) for job, each in self.tasks.items()}

    def make_pass(self):
        self.counts["passes"] += 1
        outcome = preempt.run(self, self.policy, Actor.RESIDENT)
        self.check(outcome)
        if outcome.actions and not outcome.plan.alarm:
            assert not preempt.run(self, self.policy, Actor.PREVIEW, patient=False).actions

    def make_faulty_pass(self):
        self.faults, self.dies_in = True, self.random.randint(0, 3)
        with suppress(Killed):
            preempt.run(self, self.policy, Actor.RESIDENT)
        self.faults, self.dies_in = False, 0

    def play(self):
        events = [self.arrive, self.end, self.tick, self.person_toggles_task, self.person_toggles_queue]
        events += [
            self.host_comes_or_goes,
            self.make_faulty_pass,
            self.agent_comes_or_goes,
            self.user_alters_suspended_job,
        ]
        for event in self.random.choices(events, [30, 22, 20, 8, 2, 2, 6, 1, 1], k=EVENTS):
            event()
            self.counts["events"] += 1
            if self.random.random() < 0.2:
                self.make_pass()
        self.unreachable = set()
        for job in [job for job, each in self.tasks.items() if self.rank(each) > 0]:
            self.remove(job)
        for _pass in range(2):
            self.make_pass()
            self.time += self.policy.resume_delay
        assert "us" not in self.author.values()
        assert not self.shield


def test_no_rule_is_broken_and_nothing_is_left_suspended(tmp_path, monkeypatch):
    monkeypatch.setattr(control, "qmod", World.qmod)
    monkeypatch.setattr(control, "write_object", World.write_object)
    for module in (confirming, preempt_reading):
        monkeypatch.setattr(module, "read_quota_set", lambda world, _name: world.shield)
    monkeypatch.setattr(waiting_owners, "has_shared_limit", lambda _world, _usage: False)
    monkeypatch.setattr(waiting_owners, "_with_owners_jobs", lambda _world, snapshot, _policy: snapshot)
    monkeypatch.setattr(reader, "read_snapshot", World.read)
    monkeypatch.setattr(reader, "with_tasks", World.with_tasks)
    monkeypatch.setattr(reader, "list_tasks_of_users", World.list_tasks_of_users)
    monkeypatch.setattr(preempt, "publish", lambda *_arguments: None)
    monkeypatch.setattr(repeating, "with_prolog", lambda *_arguments: set())
    monkeypatch.setattr(lost_resumes, "answering_hosts", World.ping)
    monkeypatch.setattr("os.fsync", lambda _descriptor: None)
    counts = Counter()
    for seed in range(WORLDS):
        (tmp_path / str(seed)).mkdir()
        try:
            World(seed, tmp_path / str(seed), counts).play()
        except AssertionError as error:
            raise pytest.fail.Exception(f"seed {seed}") from error

    print(dict(counts))
    assert counts["events"] >= 100_000
    assert all(
        counts[kind] > 100
        for kind in ("-sj", "-f -sj", "-usj", "-f -usj", "-rj", "shields", "lost signals", "restarts")
    )
    assert all(counts[kind] > 100 for kind in ("on extra time", "silent -notify", "stopped by agents", "found out"))
