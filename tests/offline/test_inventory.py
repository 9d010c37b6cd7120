"""The inventory plugin on saved files."""

import json
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from plugins.module_utils._core.cluster.model import Host, Part, QueueInstance, Task
from plugins.module_utils._core.cluster.selection import Selection, select
from plugins.module_utils._core.cluster.snapshot import Snapshot
from plugins.module_utils._core.store import snapshots


def cell():
    """Each host has four slots, and is named for its case."""
    states = {"down": "au", "off": "d", "hot": "a", "broken": "E"}
    held = {"half": [("r", 2)], "full": [("r", 4)], "over": [("r", 4), ("r", 1)], "frozen": [("s", 4)]}
    names = ["empty", "booked", *states, *held]
    work = [(host, *task) for host, tasks in held.items() for task in tasks]
    tasks = [
        Task(job, 0, 9, "a", "ann", state, n, (Part("a.q", host, n),)) for job, (host, state, n) in enumerate(work, 1)
    ]
    instances = [QueueInstance("a.q", name, 4, 0, 2 * (name == "booked"), states.get(name, "")) for name in names]
    instances.append(QueueInstance("a-q", "half", 4, 0))
    hosts = {**{name: Host(name, 4, 0.5) for name in names}, "silent": Host("silent")}
    groups = {"@big-mem": frozenset({"full", "retired"})}
    return Snapshot(10, tasks, [], {item.name: item for item in instances}, hosts, hostgroups=groups)


@pytest.fixture
def inventory(offline, tmp_path):
    def listed(snapshot=None, fails=False, **options):
        snapshots.save(snapshot or cell(), tmp_path / "cell.json")
        (tmp_path / "cell.yml").write_text(json.dumps({"plugin": "gridwarden.sge.cell", "src": "cell.json", **options}))
        command = (Path(sys.executable).with_name("ansible-inventory"), "-i", tmp_path / "cell.yml", "--list")
        done = offline.run("env", "ANSIBLE_INVENTORY_UNPARSED_FAILED=1", *command)
        assert bool(done.returncode) == fails, done.stderr
        assert "Traceback" not in done.stderr
        if fails:
            return " ".join(done.stderr.split())
        return json.loads(done.stdout, object_hook=lambda value: value.get("__ansible_unsafe", value))

    return listed


def test_hosts_are_grouped_by_host_group_queue_and_state(inventory):
    listed = inventory(groups={"roomy": "sge_free_slots == 2"}, compose={"twice": "2 * sge_capacity"})

    groups = {name: " ".join(group["hosts"]) for name, group in listed.items() if "hosts" in group}
    assert groups == {
        "sge": "booked broken down empty frozen full half hot off over silent",
        "sge_hostgroup_big_mem": "full",
        "sge_queue_a_q": "half",
        "sge_queue_a_q_": "booked broken down empty frozen full half hot off over",
        "sge_state_idle": "broken empty hot off",
        "sge_state_partial": "booked frozen half",
        "sge_state_full": "full over",
        "sge_state_overloaded": "over",
        "sge_state_suspended": "frozen",
        "sge_state_reserved": "booked",
        "sge_state_disabled": "off",
        "sge_state_alarm": "hot",
        "sge_state_error": "broken",
        "sge_state_unreachable": "down silent",
        "roomy": "booked half",
    }
    half = listed["_meta"]["hostvars"]["half"]
    assert {name: half[name] for name in ("sge_capacity", "sge_load", "sge_used_slots", "sge_queues", "twice")} == {
        "sge_capacity": 4,
        "sge_load": 0.5,
        "sge_used_slots": 2,
        "sge_queues": ["a-q", "a.q"],
        "twice": 8,
    }
    documented = (Path(__file__).parents[2] / "docs/inventory.md").read_text()
    assert [name for name in half if name != "twice" and f"`{name}`" not in documented] == []


def test_each_cell_can_have_its_own_groups(inventory):
    assert inventory(group_prefix="north")["north_state_full"]["hosts"] == ["full", "over"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sge_cel": "other"}, "Unknown option sge_cel"),
        ({"src": "missing.json"}, "Cannot read"),
        ({"src": None, "sge_root": "/nowhere"}, "There is no cell at /nowhere"),
        ({"group_prefix": "a-b"}, "group_prefix must be"),
        # Without a.q, the host that is half in use would be idle.
        ({"snapshot": select(cell(), Selection(queues=("a-q",)))}, "was saved with a filter"),
        ({"snapshot": replace(cell(), instances={})}, "lacks the idle hosts"),
        ({"snapshot": replace(cell(), hosts={"{{7*7}}": Host("{{7*7}}")})}, "is not a name that Grid Engine allows"),
        ({"snapshot": replace(cell(), hostgroups={"@{{7*7}}": frozenset()})}, "is not a name that Grid Engine allows"),
    ],
)
def test_bad_input_is_explained_and_gives_no_host(inventory, options, message):
    assert message in inventory(fails=True, **options)
