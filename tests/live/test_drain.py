"""sge_drain and the playbook maintain, on a real cell."""

import json
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.lab.product import TOOLS, done
from tests.lab.sealed import wait_for

REASON = 'disk #2 is "slow": 100%s, {{ later }}'


@pytest.fixture
def drain(product):
    return lambda *hosts, **options: product.module("sge_drain", hosts=list(hosts), **options)


def where(cluster):
    rows = map(str.split, cluster.run("qstat", "-u", "*", "-s", "rs").splitlines()[2:])
    return {row[0]: row[7].partition("@")[2].partition(".")[0] for row in rows}


def test_drain_closes_hosts_ends_no_job_and_a_return_opens_only_what_it_closed(cluster, jobs, product, config, drain):
    running, suspended = jobs.guests(1, 1)
    cluster.run("qmod", "-sj", suspended)
    assert "Did you mean node1.lab" in drain("node3", "nod1.lab", fails=True)["msg"]
    preview = drain("node[12]", reason=REASON, check=True)
    assert not cluster.run("qconf", "-srqsl", check=False)

    result = drain("node[12]", reason=REASON, wait=2, fails=True)

    assert done(result) == done(preview) == [("drain", "*@node1.lab"), ("drain", "*@node2.lab")]
    assert (result["changed"], result["jobs"]) == (True, {"node1.lab": [running, suspended], "node2.lab": []})
    assert f"node1.lab has job {running}, {suspended}" in result["msg"]
    assert not drain("NODE2", reason=REASON, wait="1m")["changed"]
    assert drain("node2", reason="firmware")["changed"]
    status = product.json("status", "-c", config(), status=None)
    assert status["drained"] == {"node1.lab": REASON, "node2.lab": f"{REASON}; firmware"}
    assert "firmware" in product.command("top", "-c", config()).stdout
    product.command("release", "-c", config())
    cluster.run("qmod", "-d", "owner.q@node1")
    newcomers = [jobs.submit("guest.q") for _ in range(5)]
    jobs.wait_running(*newcomers[:4])
    assert where(cluster) == {running: "node1", suspended: "node1", **dict.fromkeys(newcomers[:4], "node3")}

    assert len(done(drain("@allhosts", reason=REASON, state="returned"))) == 2

    jobs.wait_running(newcomers[4])
    assert where(cluster)[newcomers[4]] == "node1"
    assert done(drain("*", state="returned")) == [("return", "*@node2.lab")]
    assert not drain("*", state="returned")["changed"]
    assert cluster.run("qselect", "-qs", "d").split() == ["owner.q@node1.lab"]
    jobs.wait_stopped(suspended)


def test_drain_that_still_waits_does_not_close_a_host_that_a_person_has_returned(cluster, jobs, drain):
    jobs.guests(1)
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(drain, "node1", wait=30, fails=True)
        wait_for(lambda: cluster.run("qconf", "-srqsl", check=False), 60)
        assert drain("node1", state="returned")["changed"]

    assert not cluster.run("qconf", "-srqsl", check=False)
    assert "node1.lab was opened again" in waiting.result()["msg"]


def test_drained_or_shielded_host_costs_no_other_job_its_turn_or_its_work(cluster, jobs, product, drain):
    cluster.set_host("node1", "slots=4")
    [guest] = jobs.guests(4)
    jobs.owner(4, node="node2")
    drain("node1")
    jobs.submit("owner.q@node1,owner.q@node2", user="owner1")
    assert done(product.preempt(shield=True, requeue_for_pending_owners=True)) == [("disable", "guest.q@node2.lab")]
    pinned = [jobs.submit(f"guest.q@{node}") for node in ("node1", "node2")]
    fifo = {"prime_start": "00:00", "prime_end": "24:00", "configure_scheduler": True, "prime": {"strict_fifo": True}}

    reasons = product.module("sge_dispatch", **fifo, unsatisfiable="delete")["reasons"]

    assert ["down or closed" in reasons[job] for job in pinned] == [True, True]
    jobs.wait_running(guest, jobs.submit("guest.q"))


def test_requeue_moves_only_what_is_rerunnable_and_not_a_persons(cluster, jobs, drain):
    pinned, theirs = jobs.guests(1, options=("-r", "n")) + jobs.guests(1)
    cluster.run("qmod", "-sj", theirs)
    cluster.run("qmod", "-d", "*@node2", "*@node3")
    movable = jobs.submit("guest.q")
    jobs.wait_running(movable)
    cluster.run("qmod", "-e", "*@node2")

    result = drain("node1", requeue=True)

    assert done(result) == [("drain", "*@node1.lab"), ("requeue", movable)]
    assert result["jobs"] == {"node1.lab": [pinned, theirs]}
    wait_for(lambda: where(cluster).get(movable) == "node2", 90)


def test_drain_waits_for_an_advance_reservation_whose_jobs_no_quota_binds(cluster, drain):
    cluster.set_global(max_advance_reservations=10)
    reservation = cluster.run("qrsub", "-q", "guest.q@node1", "-d", 600).split()[3]
    try:
        assert f"advance reservation {reservation}" in drain("node1", wait=1, fails=True)["msg"]
        assert drain("node2", wait=1)["changed"]
    finally:
        cluster.run("qrdel", reservation)


def test_return_waits_for_the_execd_and_clears_errors_on_request(cluster, jobs, drain):
    cluster.set_queue("guest.q", prolog="/bin/false")
    failing = jobs.submit("guest.q@node1")
    wait_for(lambda: cluster.run("qselect", "-qs", "E", check=False), 60)
    jobs.delete(failing)
    drain("node1")
    with cluster.execd_down("node1"):
        assert "the execd of node1.lab does not report" in drain("node1", state="returned", wait=1, fails=True)["msg"]
        assert cluster.run("qconf", "-srqsl")

    assert done(drain("node1", state="returned", wait="3m")) == [("return", "*@node1.lab")]
    assert done(drain("node1", state="returned", clear_errors=True)) == [("clear_error", "guest.q@node1.lab")]


def test_maintain_rolls_over_busy_hosts_and_stops_at_a_failure(cluster, jobs, product, controller, tmp_path):
    controller(preempt={"priority_queues": ["owner.q"], "slots_per_host": 4, "shield": True})
    cluster.run("qmod", "-d", "owner.q@node3")
    log, broken = cluster.folder / "maintain.log", tmp_path / "broken"
    log.write_text("")
    log.chmod(0o666)
    broken.touch()
    patch = "; sleep 3; ".join(f"echo {event} - {{{{ inventory_hostname }}}}.lab >>{log}" for event in ("down", "up"))
    tasks = [
        {"ansible.builtin.shell": patch},
        {"ansible.builtin.command": f"test ! -e {broken}", "when": "inventory_hostname == 'node2'"},
    ]
    (tmp_path / "patch.yml").write_text(json.dumps(tasks))
    script = cluster.folder / "work.sh"
    script.write_text("sleep 3\n".join(f"echo {event} $JOB_ID $(hostname) >>{log}\n" for event in ("start", "end")))
    submitted, finished = [], threading.Event()

    def keep_busy():
        while not finished.wait(1):
            if len(jobs.states()) < 8:
                queue = "owner.q" if len(submitted) % 4 == 3 else "guest.q"
                qsub = ("qsub", "-terse", "-S", "/bin/sh", "-o", "/dev/null", "-j", "y", "-q", queue, "-pe", "smp", 4)
                submitted.append(cluster.run(*qsub, script, user="guest1").strip())

    def maintain():
        variables = {
            "gridwarden_nodes": "node*",
            "gridwarden_qmaster": "qmaster",
            "gridwarden_maintain_tasks": str(tmp_path / "patch.yml"),
            "ansible_python_interpreter": sys.executable,
            "ansible_become": False,
        }
        playbook = (TOOLS / "ansible-playbook", "-i", "qmaster,node1,node2,node3", "-c", "local")
        return product.run(*playbook, "gridwarden.sge.maintain", "-e", json.dumps(variables))

    load = threading.Thread(target=keep_busy)
    load.start()
    try:
        wait_for(lambda: len(where(cluster)) >= 3, 60)
        assert maintain().returncode
        assert "limit hosts node2.lab to slots=0" in " ".join(cluster.run("qconf", "-srqs").split())
        assert "down - node3.lab" not in log.read_text()
        broken.unlink()
        result = maintain()
    finally:
        finished.set()
        load.join()

    assert result.returncode == 0, result.stdout + result.stderr
    wait_for(lambda: not jobs.states(), 120)
    events = [line.split() for line in log.read_text().splitlines()]
    assert sorted(job for event, job, _host in events if event == "end") == sorted(submitted)
    for node in cluster.nodes:
        running, is_down = set(), False
        for event, job, _host in (each for each in events if each[2] == node):
            is_down = event == "down" or (is_down and event != "up")
            running = running | {job} if event == "start" else running - {job}
            assert not (is_down and running), (node, job)
        assert ["up", "-", node] in events
    assert "drain" not in cluster.run("qconf", "-srqsl", check=False)
    assert cluster.run("qselect", "-qs", "d").split() == ["owner.q@node3.lab"]
