"""Aliases: nothing of a name is left, and the plan stays the same."""

import json
import re
from dataclasses import fields, replace
from typing import NamedTuple

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plugins.module_utils._core.cluster import anonymize
from plugins.module_utils._core.cluster.anonymize import Anonymizer
from plugins.module_utils._core.cluster.model import Consumable, Host, Job, Part, Pending, QueueInstance, Task
from plugins.module_utils._core.cluster.snapshot import Snapshot
from plugins.module_utils._core.options import build
from plugins.module_utils._core.preempt import planner
from plugins.module_utils._core.preempt.ledger import Claim, Ledger, Overload, Suspension, Tally
from plugins.module_utils._core.preempt.policy import PreemptPolicy
from plugins.module_utils._core.preempt.ranks import mismatches
from plugins.module_utils._core.store import snapshots
from plugins.module_utils._core.views.anonymous import anonymous_cluster, anonymous_ledger, as_options
from tests.lab.product import done
from tests.unit.generated_cells import NOW, OWNER_QUEUES, generated_cell

# Every name here holds ZZ or zz, and nothing else in a snapshot does.
HOSTS = [f"zz{number}.zzdomain" for number in (1, 2, 3, 9, 10, 11, 12, 20, 21, 100, 101)]
QUEUES = ("zzown.q", "zzown-b.q", "zzmid.q", "zzguest", "zzguest.q")
REQUESTED = (
    "zzown.q",
    "zzown*",
    "zzown.q@zz1",
    "zzown.q@@zzfat",
    "*@zz1*",
    "zz*@zz2.zzdomain",
    "zzgone.q",
    "zzown.q@@zz*",
)
POLICIES = st.fixed_dictionaries(
    {},
    optional={
        "guest_queues": st.sampled_from([["zzguest*"], ["zzguest"], ["zznothing*"]]),
        "slots_per_host": st.integers(2, 6),
        "slots_per_host_overrides": st.sampled_from([{"@zzfat": 6, "zz1": 2}, {"zz1*": 3, "zz10": 5, "@zzfat": 2}]),
        "exempt_users": st.sampled_from([["zzann"], ["zzb*"]]),
        "exempt_projects": st.just(["zzproj*"]),
        "victim_order": st.just("oldest"),
        "max_suspensions": st.just(1),
        **dict.fromkeys(
            ("shield", "suspend_multi_host_jobs", "requeue_for_pending_owners", "count_login_sessions"), st.just(True)
        ),
    },
)
OWNERS = st.sampled_from(
    [
        {"priority_queues": ["zzown.q"]},
        {"priority_queues": ["zzown*"]},
        {"priority_tiers": [["zzown*"], ["zzmid.q"]]},
        {"priority_tiers": [["zzown.q"], ["zzvacant*"], ["zzmid*"]]},
    ]
)


def secret_cell(chance):
    hosts = sorted(chance.sample(HOSTS, chance.choice((2, 3, 11))))
    busy = chance.sample(hosts, min(3, len(hosts)))
    tasks, jobs, suspensions, tallies = [], {}, {}, {}
    for number in range(1, 20):
        queue, user = chance.choice(QUEUES), chance.choice(("zzann", "zzbob", "zzcy"))
        parts = tuple(
            Part(queue, host, chance.randint(1, 2)) for host in sorted(chance.sample(busy, chance.choice((1, 1, 2))))
        )
        name, state = chance.choice(("zzrun", "zzsim", "zzfit", "QLOGIN")), chance.choice("rrrs")
        task = Task(number, 0, NOW - chance.randrange(1000), name, user, state, sum(p.slots for p in parts), parts)
        tasks.append(task)
        if name != "QLOGIN":
            jobs[number] = secret_job(chance, number)
        if state == "s" and chance.random() < 0.7:
            suspensions[task.run] = Suspension(task.hosts, task.slots, user, NOW - 50, "zzwhy", ("1",), True)
        elif chance.random() < 0.2:
            tallies[task.run] = Tally(task.hosts, 1, 30)
    pending = [Pending(number, "", 1, NOW - 500, "zzwait", "zzdee", "qw", 1) for number in (30, 31)]
    jobs.update({row.job: secret_job(chance, row.job)._replace(queues=(chance.choice(REQUESTED),)) for row in pending})
    instances = [QueueInstance(queue, host, 4, 0, rerun=True) for host in hosts for queue in QUEUES]
    snapshot = Snapshot(
        NOW,
        tasks,
        pending,
        {item.name: item for item in sorted(instances, key=lambda item: item.name)},
        {host: Host(host, 4, 1.5, {"zzlicence": chance.randint(0, 1), "h_vmem": 2.0**30}) for host in hosts},
        jobs,
        {"@zzfat": frozenset([*hosts[::2], "zzretired"])},
        {"zzlicence": Consumable(False, 0), "h_vmem": Consumable(True, 0)},
    )
    claims, overloads = (
        (Claim(31, busy[0], 1, NOW - 5, 1),) * chance.randint(0, 1),
        {busy[0]: Overload(NOW - 9, ("zzann",))},
    )
    return snapshot, Ledger(
        suspensions=suspensions,
        tallies=tallies,
        shields=frozenset({f"zzguest@{hosts[0]}"}),
        claims=claims,
        overloads=overloads,
        notes={1: "zznote"},
    )


def secret_job(chance, number):
    requests = {
        "zzlicence": "1",
        "h_vmem": chance.choice(("512M", "2G")),
        "h_rt": chance.choice(("0:15:00", "INFINITY")),
    }
    return Job(
        number,
        requests={**dict(chance.sample(sorted(requests.items()), 2)), "zzgrant": "770077", "hostname": "zz1"},
        queues=(chance.choice(REQUESTED),),
        pe="zzpe",
        project=chance.choice(("", "", "zzproject")),
        described=True,
        group="zzgroup",
        notify=chance.random() < 0.1,
        notes={"gridwarden_zz": "zznote"},
    )


def with_real_names(text, names):
    key = {alias: name for given in names.aliases.given.values() for name, alias in given.items()}
    return re.sub(r"@?(?:hosts)#\d+|[a-z]+#\d+", lambda found: key[found[0]], text)


@settings(max_examples=300)
@given(st.randoms(use_true_random=True), OWNERS, POLICIES)
def test_plan_on_the_anonymised_snapshot_is_the_original_plan_word_for_word(chance, owners, options):
    snapshot, ledger = secret_cell(chance)
    policy = build(PreemptPolicy, {**owners, **options})
    names = Anonymizer(snapshot)
    hidden, translated = anonymous_cluster(names, snapshot, policy)
    translated = build(PreemptPolicy, json.loads(json.dumps(as_options(translated))))
    hidden_ledger = anonymous_ledger(names, ledger)

    def told(plan):
        return json.dumps([[action.as_dict() for action in plan.actions], plan.unrelieved])

    assert mismatches(translated, hidden.queues, hidden.hostgroups)[0] == []
    assert "zz" not in repr((hidden, translated, hidden_ledger))
    assert "770077" not in repr(hidden)
    assert with_real_names(told(planner.plan(hidden, translated, hidden_ledger, NOW)), names) == told(
        planner.plan(snapshot, policy, ledger, NOW)
    )


def test_field_that_is_added_to_the_model_stays_out(monkeypatch):
    class LaterHost(NamedTuple):
        name: str
        processors: int
        load: float
        free: dict
        agent: bool
        main_group_only: bool
        rack_label: str = ""

    monkeypatch.setitem(anonymize.KEPT, LaterHost, anonymize.KEPT[Host])
    snapshot = Snapshot(NOW, hosts={"zz1": LaterHost("zz1", 4, 0.5, {}, True, True, "zzrack")})

    assert Anonymizer(snapshot).snapshot(snapshot).hosts == {"host#1": LaterHost("host#1", 4, 0.5, {}, True, True, "")}


def test_each_field_of_the_model_has_been_decided_on():
    """A new field is left out by itself. If a planner needs it, it belongs in KEPT or needs an alias."""
    aliased = {
        "name",
        "user",
        "parts",
        "queue",
        "host",
        "free",
        "requests",
        "queues",
        "pe",
        "project",
        "group",
    }
    left_out = {
        (cls.__name__, name)
        for cls, kept in anonymize.KEPT.items()
        for name in cls._fields
        if name not in {*kept, *aliased}
    }

    assert left_out == {("Job", "notes"), ("Job", "submitted")}
    assert {field.name for field in fields(Snapshot)} == {
        *(
            "time",
            "tasks",
            "pending",
            "runs",
            "instances",
            "hosts",
            "jobs",
            "hostgroups",
            "consumables",
            "rules",
            "requeue_targets",
            "whole_cell",
            "our_objects",
            "examined",
            "remembered",
            "filtered",
        )
    }


def test_aliases_do_not_depend_on_the_names_so_no_guess_can_be_checked():
    one, other = (generated_cell(12, guests=users) for users in (("ann", "bob", "cy"), ("zoe", "al", "mo")))

    assert one != other
    assert Anonymizer(one).snapshot(one) == Anonymizer(other).snapshot(other)


def test_saved_file_and_returned_policy_give_the_same_plan_and_hold_no_name(offline, tmp_path):
    real, shared, key = tmp_path / "real.json", tmp_path / "shared.json", tmp_path / "key.json"
    cell = generated_cell(30, trouble=0.8)
    snapshots.save(cell, real)
    policy = {
        "priority_queues": ["physics.q", "chem*"],
        "exempt_users": ["guest[12]"],
        "slots_per_host_overrides": {"rack1*": 12},
    }
    options = {"src": real, "dest": shared, "anonymize": True, "preempt": policy, "alias_file": key}

    assert offline.module("sge_snapshot", check=True, **options)["changed"]
    assert list(tmp_path.iterdir()) == [real]
    result = offline.module("sge_snapshot", include=["hosts", "queues", "jobs"], **options)
    assert not offline.module("sge_snapshot", **options)["changed"]

    result.pop("invocation", None)  # Ansible's echo of the task's own options
    names = json.loads(key.read_text())["names"]
    assert {*OWNER_QUEUES, *cell.hosts, *(task.user for task in cell.tasks)} < set(names.values())
    assert [name for name in (*names.values(), "rack") if name in shared.read_text() + json.dumps(result)] == []
    assert key.stat().st_mode & 0o777 == 0o600
    original = offline.module("sge_preempt", check=True, src=real, **policy)
    assert len(original["actions"]) > 5
    assert done(offline.module("sge_preempt", check=True, src=shared, **result["preempt"])) == done(original)


def test_filters_take_the_real_names(offline, tmp_path):
    cell = generated_cell(5)
    snapshots.save(cell, tmp_path / "real.json")
    user = cell.tasks[0].user

    result = offline.module(
        "sge_snapshot", src=tmp_path / "real.json", anonymize=True, users=[user], states=["running"]
    )

    assert list(result["summary"]["by_user"]) == ["user#1"]
    assert result["summary"]["running_tasks"] == sum(task.user == user and not task.suspended for task in cell.tasks)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"anonymize": True, "dest": "real.json"}, "must be different files"),
        ({"anonymize": True, "dest": "out.json", "alias_file": "out.json"}, "must be different files"),
        ({"anonymize": True, "dest": "out.json", "alias_file": "none/key.json"}, "a folder that exists"),
        ({"anonymize": True, "dest": "none/out.json", "alias_file": "key.json"}, "does not exist"),
        ({"dest": "out.json", "alias_file": "key.json"}, "Set anonymize: true"),
        (
            {"anonymize": True, "dest": "out.json", "preempt": {"priority_queues": ["physic.q"]}},
            "Did you mean physics.q",
        ),
    ],
)
def test_bad_options_write_nothing(offline, tmp_path, options, message):
    snapshots.save(replace(generated_cell(2), pending=[]), tmp_path / "real.json")
    before = (tmp_path / "real.json").read_bytes()
    paths = {name: tmp_path / options[name] for name in ("dest", "alias_file") if name in options}

    result = offline.module("sge_snapshot", fails=True, src=tmp_path / "real.json", **{**options, **paths})

    assert message in result["msg"]
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"real.json": before}
