"""The reader and sge_snapshot against a real qmaster."""

import re
from dataclasses import replace

import pytest

from plugins.module_utils._core.gridengine import reader
from plugins.module_utils._core.store import snapshots
from tests.lab.product import done, site_of
from tests.lab.sealed import wait_for


@pytest.fixture
def busy(cluster, jobs):
    """Every shape of job. The two mpi jobs balance, so that each instance's total hides their spread."""
    cluster.add_queue("spill.q", slots=1, hostlist="node3.lab")
    for node in ("node1", "node2"):
        jobs.wait_running(jobs.submit("guest.q@node1,guest.q@node2", "-pe", "mpi", 2, "-masterq", f"guest.q@{node}"))
    [array] = jobs.guests(1, options=("-t", "1-2", "-l", "h_rt=9000"), user="guest2")
    jobs.wait_running(jobs.submit("guest.q@node3,spill.q@node3", slots=5))
    jobs.owner(3, options=("-N", "a<b"))
    jobs.submit("owner.q", "-h", "-t", "2-1000000:2", slots=2, user="owner1")
    cluster.run("qmod", "-sj", f"{array}.1")
    return array


def saved_qstat(cluster, path, *options):
    path.write_text(cluster.run("env", "TZ=UTC0", "qstat", "-xml", "-u", "*", *options))
    return path


def essence(snapshot):
    return snapshot.tasks, snapshot.pending, snapshot.instances, snapshot.jobs, snapshot.hosts.keys()


def test_fast_reads_give_what_the_plain_one_does(cluster, busy, tmp_path, monkeypatch):
    plain = snapshots.load(saved_qstat(cluster, tmp_path / "plain.xml", "-f", "-r"))
    site = site_of(cluster)

    assert essence(reader.read_snapshot(site.engine, reader.ReadScope(tasks=True, pending=True), 0)) == essence(plain)
    assert sorted(len(task.parts) for task in plain.tasks) == [1, 1, 1, 2, 2, 2]

    usage = reader.read_snapshot(site.engine, reader.ReadScope(pending=True), 0)
    assert essence(reader.with_tasks(site.engine, usage, usage.hosts)) == essence(plain)
    assert reader.with_tasks(site.engine, usage, ["node1.lab"], whole_placement=True).tasks == plain.tasks_on(
        "node1.lab"
    )
    monkeypatch.setattr(reader, "_HOSTS_FOR_ONE_CORE", 1)
    assert essence(reader.with_tasks(site.engine, usage, usage.hosts)) == essence(plain)
    monkeypatch.setattr(reader, "_FEW_INSTANCES", 0)
    assert essence(reader.with_tasks(site.engine, usage, usage.hosts)) == essence(plain)


def test_processors_are_counted_whole_where_num_proc_is_a_consumable(cluster, jobs, product):
    processors = product.module("sge_snapshot", include=["hosts"])["hosts"][0]["processors"]
    cluster.load("-Mc", re.sub(r"(?m)^(num_proc .*)==", r"\1<=", cluster.run("qconf", "-sc")))
    cluster.make_consumable("num_proc")
    cluster.set_host("node1", f"num_proc={processors}")
    jobs.guests(1, options=("-l", f"num_proc={processors - 1}"))
    jobs.owner()

    assert product.module("sge_snapshot", include=["hosts"])["hosts"][0]["processors"] == processors
    assert not product.preempt(slots_per_host=None)["changed"]


def test_every_form_of_listing_gives_the_same_tasks(cluster, busy, product, tmp_path):
    plain = snapshots.load(saved_qstat(cluster, tmp_path / "plain.xml", "-f"))
    for options in (["-F"], ["-f", "-g", "t"], ["-g", "t", "-r"], ["-f", "-g", "t", "-r", "-ext", "-pri", "-urg"]):
        other = snapshots.load(saved_qstat(cluster, tmp_path / "other.xml", *options))
        assert (other.tasks, other.pending) == (plain.tasks, plain.pending), options
    undated = snapshots.load(saved_qstat(cluster, tmp_path / "undated.xml", "-f", "-ext"))
    assert [task._replace(start=0) for task in undated.tasks] == [task._replace(start=0) for task in plain.tasks]
    unplaced = snapshots.load(saved_qstat(cluster, tmp_path / "list.xml"))
    assert [task[:7] for task in unplaced.tasks] == [task[:7] for task in plain.tasks]

    for options, word in ((["-g", "t"], "ambiguous"), (["-f", "-s", "s"], "filtered"), (["-g", "c"], "no job list")):
        src = saved_qstat(cluster, tmp_path / "bad.xml", *options)
        assert word in product.module("sge_snapshot", src=src, fails=True)["msg"]


def test_summary_rows_and_filters(busy, product):
    result = product.module("sge_snapshot")
    summary = result["summary"]
    assert not result["changed"]
    assert not {"jobs", "hosts", "queues"} & result.keys()
    counts = [summary[name] for name in ("running_tasks", "suspended_tasks", "pending_tasks", "used_slots", "hosts")]
    assert counts == [5, 1, 500000, 14, 3]
    assert summary["by_queue"]["owner.q"]["pending_slots"] == 1000000
    assert summary["by_user"]["guest2"]["suspended_tasks"] == 1

    def rows(table, **filters):
        return product.module("sge_snapshot", include=[table], **filters)[table]

    assert [row["job"] for row in rows("jobs", states=["suspended"])] == [f"{busy}.1"]
    assert [row["name"] for row in rows("jobs", users=["own*"], states=["running"])] == ["a<b"]
    assert [row["hosts"] for row in rows("jobs", hosts=["node2"], queues=["guest.q"])] == [{"node2.lab": 1}] * 2
    assert [row["used_slots"] for row in rows("hosts", hosts=["@allhosts"])] == [7, 2, 5]
    assert [row["free_slots"] for row in rows("queues", queues=["owner.q"])] == [1, 4, 4]


def test_saved_snapshot_is_idempotent_and_plans_like_the_live_cluster(cluster, jobs, product, offline, tmp_path):
    dest = tmp_path / "cluster.json"
    jobs.guests(1, 1)
    jobs.guests(1, options=("-notify",))
    jobs.owner(4)

    assert product.module("sge_snapshot", dest=dest, check=True)["changed"]
    assert not dest.exists()
    live = product.module("sge_snapshot", dest=dest, include=["jobs"])
    assert live["changed"]
    assert not product.module("sge_snapshot", dest=dest)["changed"]

    saved = offline.module("sge_snapshot", src=dest, include=["jobs"])
    assert (saved["summary"], saved["jobs"]) == (live["summary"], live["jobs"])
    described = reader.read_snapshot(site_of(cluster).engine, reader.EVERYTHING, 0)
    assert replace(snapshots.load(dest), time=0, hosts={}, runs={}) == replace(described, hosts={})
    assert 60 in [facts.notify for facts in snapshots.load(dest).runs.values()]
    policy = {"check": True, "slots_per_host_overrides": {"@allhosts": 4}}
    from_file, from_cell = offline.preempt(src=dest, **policy), product.preempt(**policy)
    assert (from_file["actions"], from_file["unrelieved"]) == (from_cell["actions"], from_cell["unrelieved"])
    assert (len(done(from_file)), from_file["warnings"]) == (2, [])

    offline.module("sge_snapshot", src=dest, dest=tmp_path / "part.json", users=["owner1"])
    assert "saved with a filter" in offline.preempt(src=tmp_path / "part.json", check=True, fails=True)["msg"]

    product.preempt()
    assert product.module("sge_snapshot", dest=dest)["changed"]


def test_job_with_huge_or_odd_values_hides_no_job(cluster, jobs, product):
    options = cluster.folder / "options"
    options.write_text(f"-ac big={'x' * 11_000_000} -hold_jid {'y' * 11_000_000}\n")
    huge = jobs.guests(1, options=("-@", options, "-ac", "odd=<!DOCTYPE", "-N", "<!DOCTYPE"))
    plain = jobs.guests(1)
    jobs.owner(4)

    assert done(product.preempt(check=True)) == sorted(("suspend", job) for job in huge + plain)


def test_guest_counts_again_once_its_queue_is_unsuspended(cluster, jobs, product):
    """OCS goes on showing it in state S."""
    [guest] = jobs.guests(4)
    cluster.run("qmod", "-sq", "guest.q@node1")
    wait_for(lambda: jobs.states()[guest] == "S" and jobs.stopped() == {guest})
    jobs.owner()
    assert not product.preempt()["changed"]

    cluster.run("qmod", "-usq", "guest.q@node1")
    wait_for(lambda: not jobs.stopped())

    assert done(product.preempt()) == [("suspend", guest)]
    jobs.wait_stopped(guest)


def test_queue_settings_follow_each_hosts_override(cluster):
    cluster.set_queue("guest.q", h_rt="100,[node2=200]")
    cluster.set_queue("owner.q", h_rt=300, slots="4,[node2=2]")
    cell = reader.read_snapshot(site_of(cluster).engine, reader.ReadScope(queue_settings=True), 0)
    found = [cell.instances[f"{queue}.q@node{node}.lab"] for queue in ("guest", "owner") for node in (1, 2)]
    assert [(each.time_limit, each.slots) for each in found] == [(100, 4), (200, 4), (300, 4), (300, 2)]
