"""The terminal view, the report, anonymising and the inventory, on a real cell."""

import json
import re
import sys
import time
from pathlib import Path

from lxml import html

from tests.lab.cluster import USERS
from tests.lab.product import Product, done
from tests.lab.sealed import wait_for

POLICY = {"priority_queues": ["owner.q"], "slots_per_host": 4, "h_rt_frozen_share": 0.25}
REAL_NAMES = (*USERS, "node1", "node2", "node3", ".lab", "qmaster.", "owner.q", "guest.q", "allhosts", "gridwarden-lab")


def bars(text):
    return dict(re.findall(r"(node\d) +\S+ (\[\S*\]\S*)", text))


def report(product, path, **variables):
    named = {"gridwarden_priority_queues": ["owner.q"], "gridwarden_preempt": {"slots_per_host": 4}}
    return product.playbook("gridwarden.sge.report", gridwarden_report_dest=path, **{**named, **variables})


def rows(page, section):
    found = page.xpath(f"//section[contains(@class, '{section}')]//tbody/tr")
    return [[" ".join(cell.text_content().split()) for cell in row] for row in found]


def test_top_shows_slots_overload_and_then_the_frozen_guest(jobs, product, config):
    jobs.guests(1, 3, options=("-N", "<script>{{7}}"))
    jobs.wait_running(jobs.submit("guest.q@node2,guest.q@node3", "-pe", "mpi", 4, user="guest2"))
    jobs.owner(3)
    arguments = ("top", "--config", config(), "--by", "role")

    before = product.command(*arguments).stdout
    product.preempt()
    after = Product(product.cluster, user="guest3").command(*arguments).stdout

    assert bars(before) == {"node1": "[OOOG]GGG", "node2": "[GG..]", "node3": "[GG..]"}
    assert "! 1 overloaded by 3 slots" in before
    assert bars(after)["node1"] == "[OOOG]ggg"
    assert "overloaded" not in after
    assert "<script>{{7}}" in Product(product.cluster, COLUMNS="200").command("top", "--jobs").stdout


def test_report_has_the_plan_the_reservations_and_the_journal_and_changes_nothing(cluster, jobs, product, tmp_path):
    [suspended] = jobs.guests(4, options=("-N", "<script>{{7}}"))
    owner = jobs.owner(2)
    product.preempt()
    [next_victim] = jobs.guests(4, node="node2", user="guest2")
    jobs.owner(node="node2")
    cluster.set_host("node2", "slots=5")
    blocked = jobs.submit("owner.q@node2", slots=2, user="owner1")
    product.module("sge_drain", hosts=["node1"], reason="moonshot")
    jobs.guests(4, node="node3", user="guest2", options=("-l", "h_rt=3600"))
    waiting = jobs.submit("guest.q@node3", "-R", "y", "-l", "h_rt=600", "-N", "patient", slots=4, user="guest3")
    wait_for(lambda: (cluster.common / "schedule").read_text().count(f"\n{waiting}:1:RESERVING") > 4, 60)
    files = {path: path.read_bytes() for path in (cluster.common / "gridwarden").iterdir()}

    month = time.strftime("%Y-%m", time.gmtime())
    (cluster.common / "accounting").touch()
    for name, anonymize in (("real.html", False), ("hidden.html", True)):
        result = report(product, tmp_path / name, gridwarden_anonymize=anonymize, gridwarden_report_month=month)
        assert result.returncode == 0, result.stdout + result.stderr

    page, hidden = (html.parse(str(tmp_path / name)).getroot() for name in ("real.html", "hidden.html"))
    [action] = product.preempt(check=True)["actions"]
    assert rows(page, "plan") == [["suspend", f"{next_victim} sleep guest2, 4 slots", action["reason"]]]
    [[host, job, why]] = rows(page, "suspended-now")
    assert (host, job.partition(", for ")[0]) == ("node1", suspended + " <script>{{7}} 4 slots")
    assert why == f"Makes room for job {owner} of owner1, in owner.q."
    assert rows(page, "out-of-service") == [["node1", "owner.q", "It is drained: moonshot."]]
    [[job, user, queue, _slots, _waiting, why]] = rows(page, "blocked")
    assert (job, user, queue) == (blocked, "owner1", "owner.q")
    assert why.startswith("It lacks slots on node2.lab;")
    assert float(page.xpath("//dt[.='Its hosts offered']/../dd/b")[0].text.replace(",", "")) > 0
    assert [(row[0], row[2]) for row in rows(page, "guests")] == [("guest1", "1")]
    assert [row[0] for row in rows(page, "owners")] == ["owner1"]
    assert " ".join(page.find_class("booking")[0].text_content().split()).startswith(
        f"{waiting} patient guest3 4 slots on node3.lab"
    )
    assert jobs.stopped() == {suspended}
    assert files == {path: path.read_bytes() for path in (cluster.common / "gridwarden").iterdir()}
    assert not (cluster.common / "schedule.last").exists()

    text = re.sub(r"gridwarden[ &]", "", (tmp_path / "hidden.html").read_text())
    assert [
        name for name in (*REAL_NAMES, "moonshot", "patient", "script&gt;", "sleep", "localhost") if name in text
    ] == []
    [[_action, _job, reason]] = rows(hidden, "plan")
    aliases = {"node2.lab": "host#2", "owner1": rows(hidden, "owners")[0][0], "owner.q": rows(hidden, "blocked")[0][2]}
    assert reason == re.sub("|".join(aliases), lambda name: aliases[name[0]], action["reason"])
    assert [row[0] for row in rows(hidden, "blocked")] == [blocked]
    assert "4 slots on host#3" in hidden.find_class("booking")[0].text_content()


def test_a_shadow_master_stands_by_and_its_cell_is_reported_once(cluster, product, tmp_path):
    shadow = tmp_path / "shadow" / "default" / "common"
    shadow.mkdir(parents=True)
    (shadow / "act_qmaster").write_text("node3.lab\n")
    hosts = {"spare": {"gridwarden_sge_root": str(tmp_path / "shadow")}}
    (tmp_path / "fleet.json").write_text(json.dumps({"all": {"hosts": hosts}}))

    result = product.playbook(
        "gridwarden.sge.report", "-i", tmp_path / "fleet.json", gridwarden_report_dest=tmp_path / "page.html"
    )

    assert result.returncode == 0, result.stdout + result.stderr
    page = html.parse(str(tmp_path / "page.html")).getroot()
    assert [(row[0], row[2]) for row in rows(page, "fleet")] == [("default on localhost", "3")]
    assert " ".join(page.find_class("notice")[0].text_content().split()).startswith(
        "Standby. spare. The acting qmaster, node3.lab,"
    )


def test_anonymised_snapshot_and_view_hold_no_name_and_plan_the_same(cluster, jobs, product, offline, tmp_path):
    cluster.load("-Aprj", {"name": "moonshot", "oticket": 0, "fshare": 0, "acl": "NONE", "xacl": "NONE"})
    secrets = (
        "-N",
        "cure_for_colds",
        "-P",
        "moonshot",
        "-l",
        "h_rt=9:00:00,hostname=node1",
        "-ac",
        "gridwarden_x=hush",
    )
    jobs.guests(1, 1, options=secrets)
    jobs.guests(2, options=("-notify",), user="guest2")
    jobs.guests(1, 3, node="node2", user="guest3")
    jobs.owner(3)
    jobs.owner(node="node2")
    jobs.submit("guest*@@allhosts", "-h")

    result = product.module(
        "sge_snapshot",
        dest=tmp_path / "shared.json",
        anonymize=True,
        preempt=POLICY,
        include=["hosts", "queues", "jobs"],
    )

    result.pop("invocation", None)
    views = [
        product.command("top", "--anonymize", *more).stdout.replace("gridwarden ", "") for more in ((), ("--jobs",))
    ]
    shared = (
        (tmp_path / "shared.json").read_text().replace("gridwarden-snapshot", "") + json.dumps(result) + "".join(views)
    )
    assert [name for name in (*REAL_NAMES, "moonshot", "cure_for", "hush", "smp", "sleep") if name in shared] == []
    real = product.preempt(check=True, **POLICY)
    hidden = offline.module("sge_preempt", check=True, src=tmp_path / "shared.json", **result["preempt"])
    assert len(done(real)) == 3
    assert done(hidden) == done(real)
    assert [item["reason"] for item in hidden["unrelieved"]] == [item["reason"] for item in real["unrelieved"]] != []


def test_inventory_feeds_a_play_that_runs_on_the_idle_node_alone(cluster, jobs, product, tmp_path):
    jobs.guests(3)
    [suspended] = jobs.guests(1, node="node2")
    cluster.run("qmod", "-sj", suspended)
    jobs.wait_stopped(suspended)
    (tmp_path / "cell.yml").write_text(f"plugin: gridwarden.sge.cell\nsge_root: {cluster.root}\n")
    asked = "sge_load, hostvars['node1.lab'].sge_used_slots, groups.sge_state_suspended, groups.sge_queue_guest_q"
    facts = "{{ [" + asked + "] | to_json }}"
    task = {"ansible.builtin.copy": {"content": facts, "dest": f"{tmp_path}/{{{{ inventory_hostname }}}}.ran"}}
    play = {"hosts": "sge_state_idle:&sge_hostgroup_allhosts", "gather_facts": False, "tasks": [task]}
    (tmp_path / "play.yml").write_text(json.dumps([play]))

    command = (Path(sys.executable).with_name("ansible-playbook"), "-i", tmp_path / "cell.yml", "-c", "local")
    result = product.run(*command, tmp_path / "play.yml", "-e", f"ansible_python_interpreter={sys.executable}")

    assert result.returncode == 0, result.stdout + result.stderr
    [ran] = tmp_path.glob("*.ran")
    load, *others = json.loads(ran.read_text())
    assert (ran.name, others) == ("node3.lab.ran", [3, ["node2.lab"], cluster.nodes])
    assert load >= 0
