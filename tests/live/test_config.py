"""sge_config and sge_config_info against a real qmaster. CONFIG_ROUNDS lengthens the random test."""

import json
import os
import random

import pytest
import yaml

from tests.conftest import require
from tests.lab.cluster import Cluster, why_unavailable
from tests.lab.jobs import Jobs
from tests.lab.product import Product
from tests.lab.random_config import random_config

# Each kind, with every object named before what it needs, and in other spellings than qconf's.
MADE = yaml.safe_load("""
quota_sets:
  fair: {description: "Half, at most", enabled: true, limit: ["hosts {node1, @chem} users {*} to gpu=1, s=8"]}
queues:
  chem.q:
    hostlist: ["@chem"]
    slots: 32
    h_rt: 172800
    user_lists: [chem]
    projects: [water]
    pe_list: [threads]
    ckpt_list: [blcr]
    calendar: nights
    load_thresholds: null
    subordinate_list: [low.q=2]
    overrides: {node2: {slots: 64, complex_values: {gpu: 1}}, "@inner": {h_vmem: 1G}}
  low.q: {hostlist: [node1]}
hostgroups: {"@chem": {hostlist: [node1, "@inner"]}, "@inner": {hostlist: [node2]}}
host_configs: {node2: {execd_params: {KEEP_ACTIVE: true}}}
exec_hosts: {qmaster: {complex_values: {gpu: 2, h_vmem: 256G, slots: 8}, user_lists: [chem, arusers]}}
parallel_environments: {threads: {slots: 999, allocation_rule: $pe_slots, user_lists: [chem]}}
checkpoints: {blcr: {ckpt_dir: /scratch, when: xs}}
calendars: {nights: {week: mon-fri=6-20}}
users: {owner1: {default_project: water}}
projects: {water: {acl: [chem], fshare: 10}}
usersets: {chem: {entries: [owner1, guest1]}}
complexes: {gpu: {shortcut: g, type: INT, relop: "<=", requestable: true, consumable: true}}
admin_hosts: [node1]
submit_hosts: [node1]
operators: [guest2]
managers: [guest3]
""")
CHANGED = yaml.safe_load("""
quota_sets: {fair: {limit: ["users guest1 to slots=1", "users {*} to slots=2"]}}
queues: {chem.q: {h_rt: "1:00:00", overrides: {node2: {complex_values: {h_vmem: 2G}}, "@inner": null}}}
hostgroups: {"@inner": {hostlist: [node2, node3]}}
host_configs: {node2: {execd_params: {NOTIFY_KILL: none}, load_report_time: 20}}
exec_hosts: {qmaster: {complex_values: {g: 4, h_vmem: null}}}
parallel_environments: {threads: {control_slaves: true}}
checkpoints: {blcr: {signal: USR2}}
calendars: {nights: {year: 1.1.2035=off}}
users: {owner1: {oticket: 5}}
projects: {water: {fshare: 20}}
usersets: {chem: {entries: [owner1]}}
complexes: {gpu: {urgency: 100}}
scheduler: {max_reservation: 16, params: {PROFILE: false}}
global: {execd_params: {NOTIFY_SUSP: none}, max_u_jobs: 5000}
""")


@pytest.fixture(scope="module")
def own_cluster():
    require(why_unavailable())
    with Cluster.start(simulated=True) as cluster:
        yield cluster, Product(cluster).module("sge_config_info")["config"]


@pytest.fixture
def cluster(own_cluster):
    """A cell of its own, since these tests change more than `reset` puts back. The modules under test do that."""
    cluster, pristine = own_cluster
    yield cluster
    product = Product(cluster)
    cluster.run("qdel", "-f", "-u", "*", check=False)
    product.module("sge_config", config=pristine, state="replaced")
    now = info(product)
    added = {kind: [name for name in now[kind] if name not in pristine[kind]] for kind in MADE}
    product.module("sge_config", config=added, state="deleted")
    assert product.module("sge_config", config=pristine, state="replaced", check=True)["actions"] == []


def info(product, **options):
    return product.module("sge_config_info", **options)["config"]


def apply(product, config, state="merged"):
    """Check mode foretells the run, and a second run is ok."""
    foretold, done, again = (
        product.module("sge_config", config=config, state=state, check=check) for check in (True, False, False)
    )
    assert (foretold["actions"], foretold["diff"], foretold["changed"]) == (
        done["actions"],
        done["diff"],
        done["changed"],
    )
    assert (again["actions"], again["changed"]) == ([], False)
    return done


def touched(result):
    return {(action["action"], action["kind"], action["name"].partition(".lab")[0]) for action in result["actions"]}


def each(verb, config):
    single = {"scheduler": [""], "global": [""]}
    return {(verb, kind, name) for kind, objects in config.items() for name in single.get(kind, objects)}


def test_every_kind_is_created_changed_left_alone_and_deleted(cluster, product):
    before = info(product)
    assert set(before) == {*MADE, *CHANGED}
    assert touched(apply(product, MADE)) == each("create", MADE)
    assert cluster.show("-sq", "chem.q")["slots"] == "32,[node2.lab=64]"

    changed = apply(product, CHANGED)
    assert touched(changed) == each("modify", CHANGED)
    assert cluster.show("-se", "qmaster")["complex_values"] == "gpu=4,slots=8"
    assert cluster.show("-sq", "chem.q")["complex_values"] == "NONE,[node2.lab=gpu=1,h_vmem=2G]"
    assert cluster.show("-ssconf")["params"] == "MONITOR=1,PROFILE=false"
    [diff] = (diff for diff in changed["diff"] if diff["after_header"] == "projects water")
    assert (diff["before"], diff["after"]) == ("water:\n  fshare 10\n", "water:\n  fshare 20\n")

    apply(product, {"queues": {"chem.q": {"hostlist": ["@chem"]}}, "operators": ["guest1"]}, "replaced")
    assert cluster.show("-sq", "chem.q")["slots"] == "1"
    assert set(cluster.run("qconf", "-so").split()) - {"root"} == {"guest1"}

    gone = {**MADE, "operators": ["guest1"]}
    assert touched(apply(product, gone, "deleted")) == each("remove", gone)
    assert {kind: found for kind, found in info(product).items() if found != before[kind]}.keys() == {
        "scheduler",
        "global",
    }


def test_random_configurations_settle_in_one_run_and_read_back_as_no_change(product):
    for seed in range(int(os.environ.get("CONFIG_ROUNDS", "6"))):
        chance = random.Random(seed)
        apply(product, random_config(chance), chance.choice(["merged", "replaced"]))
        saved = yaml.safe_load(yaml.safe_dump(info(product)))
        for state in ("merged", "replaced"):
            assert product.module("sge_config", config=saved, state=state)["actions"] == [], seed


def test_a_mistake_changes_nothing_and_a_late_refusal_says_what_was_done(cluster, product):
    before = info(product)
    config = {"usersets": {"chem": {}}, "hostgroups": {"@chem": {"hostlist": ["node1", "nod2"]}}}
    message = product.module("sge_config", config=config, fails=True)["msg"]
    assert "config.hostgroups['@chem'].hostlist names the host nod2" in message
    assert info(product) == before

    config = {"usersets": {"chem": {}}, "calendars": {"odd": {"week": "someday"}}, "queues": {"new.q": {}}}
    result = product.module("sge_config", config=config, fails=True)
    assert (touched(result), result["changed"]) == ({("create", "usersets", "chem")}, True)
    assert "Could not create calendars odd" in result["msg"]
    assert "Could not create queues new.q: not tried" in result["msg"]
    lines = map(json.loads, (cluster.common / "gridwarden/journal.jsonl").read_text().splitlines())
    outcomes = {line["object"]: line["outcome"] for line in lines}
    assert [outcomes[name] for name in ("usersets chem", "calendars odd", "queues new.q")] == [
        "done",
        "failed",
        "failed",
    ]


def test_what_is_in_use_is_not_removed(cluster, product):
    def refusal(config, state="deleted", using=product):
        return using.module("sge_config", config=config, state=state, fails=True)["msg"]

    jobs = Jobs(cluster)
    running, waiting = jobs.submit("guest.q@node1"), jobs.submit("owner.q", "-h")
    jobs.wait_running(running)
    cluster.run("qmod", "-sj", running)
    assert "guest.q@node1.lab has jobs" in refusal({"queues": ["guest.q"]})
    assert f"job {waiting} waits for it" in refusal({"queues": ["owner.q"]})
    apply(product, {"hostgroups": {"@allhosts": {"hostlist": ["node2", "node3"]}}})
    assert "guest.q@node1.lab has jobs" in refusal({"exec_hosts": ["node1"]})
    assert running in jobs.states()
    assert "queues guest.q still uses it" in refusal({"exec_hosts": ["node2"]})
    assert "runs on that host" in refusal({"admin_hosts": ["node1"]}, "replaced")

    cluster.run("qconf", "-am", "warden")
    manager = Product(cluster, user="warden")
    assert (
        "runs by those rights"
        in manager.module("sge_config", config={"managers": ["root"]}, state="replaced", check=True, fails=True)["msg"]
    )


def test_what_the_controller_owns_is_neither_shown_nor_disturbed(cluster, product, controller):
    cluster.set_scheduler(params="NONE", weight_urgency="0.5")
    before = info(product)
    product.module(
        "_enrollment", user="warden", rights="manager", monitor=True, prepare=["notify", "agent", "log_level"]
    )
    policy = {
        "prime": {"job_order": "no_sort"},
        "limits": {"per_user": 8},
        "dedicated": [{"start": "2035-03-01 08:00", "end": "2035-03-01 12:00"}],
        "configure_scheduler": True,
    }
    product.module("sge_dispatch", **policy)
    running = controller(dispatch=policy)
    assert float(cluster.show("-ssconf")["weight_urgency"]) == 0
    assert info(product) == before
    assert product.module("sge_config", config=before, state="replaced")["actions"] == []

    edits = {
        "queues": {"guest.q": {"hostlist": ["node1"]}},
        "scheduler": {"params": {"PROFILE": 0}},
        "managers": ["root"],
    }
    assert "gridwarden_" not in json.dumps(apply(product, edits, "replaced")["diff"])
    assert cluster.show("-sq", "guest.q")["calendar"] == "gridwarden_ordinary"
    assert cluster.show("-ssconf")["params"] == "PROFILE=0,MONITOR=1"
    assert "warden" in cluster.run("qconf", "-sm")
    clash = product.module("sge_config", config={"scheduler": {"weight_urgency": 0.7}}, fails=True)
    assert "for as long as the controller needs" in clash["msg"]

    running.stop()
    product.module("sge_dispatch", state="released")
    product.module("_enrollment", state="absent")
    assert float(cluster.show("-ssconf")["weight_urgency"]) == 0.5


def test_a_playbook_adopts_the_cell_and_finds_drift(cluster, product, tmp_path):
    product.module("sge_config", config=MADE)
    saved = tmp_path / "cell.yml"
    done = product.playbook("tests/data/adopt.yml", saved=saved)
    assert done.returncode == 0, done.stdout + done.stderr
    cluster.set_host("node1.lab", "h_vmem=1G")
    drift = product.module(
        "sge_config", config=yaml.safe_load(saved.read_text())["cell_config"], state="replaced", check=True
    )
    assert [(action["name"], action["attributes"]) for action in drift["actions"]] == [
        ("node1.lab", ["complex_values"])
    ]
