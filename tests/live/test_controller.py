"""The resident controller and the timer run, against a real qmaster."""

import json
import signal
import socket
import stat
import time

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.lab.product import COMMAND, Controller, Product, done
from tests.lab.sealed import wait_for
from tests.lab.shims import Shims

NO_POLLING = {"poll_interval": 3600}


def journal(cluster):
    lines = (cluster.common / "gridwarden/journal.jsonl").read_text().splitlines()
    return [(line["action"], line.get("job"), line["outcome"]) for line in map(json.loads, lines)]


def after_more_passes(running, count=2):
    for _ in range(count):
        last = running.status()["last_pass"]
        running.wait_until(lambda status, last=last: status["last_pass"] > last)


QEVENT = pytest.param("qevent", marks=pytest.mark.not_on_ocs("it does not install qevent"))


@pytest.mark.parametrize("signal_left", ["schedule log", QEVENT, "polling"])
def test_each_signal_alone_is_enough(cluster, jobs, controller, signal_left):
    [guest] = jobs.guests(4)
    if signal_left != "schedule log":
        cluster.set_scheduler(params="none", max_reservation=0)
    settings = cluster.run("qconf", "-ssconf")
    with Shims(cluster) as shims:
        if signal_left != "qevent":
            shims.remove("qevent")
        running = controller(**({} if signal_left == "polling" else NO_POLLING))
        time.sleep(2)  # for qevent to register

        owner = jobs.owner()
        jobs.wait_stopped(guest)
        jobs.delete(owner)
        jobs.wait_stopped()
        assert running.stop() == 0

    assert journal(cluster) == [("suspend", guest, "done"), ("resume", guest, "done")]
    assert cluster.run("qconf", "-ssconf") == settings
    assert not cluster.run("pgrep", "qevent", check=False)


def test_follows_the_log_through_rotation_and_keeps_schedule_last_current(cluster, jobs, controller):
    log, published = cluster.common / "schedule", cluster.common / "schedule.last"
    with Shims(cluster) as shims:
        shims.remove("qevent")
        controller(schedlog={}, **NO_POLLING)
        frozen = []
        for node, disturb in (
            ("node1", lambda: log.rename(log.with_suffix(".1"))),
            ("node2", lambda: log.write_text("")),
        ):
            frozen += jobs.guests(4, node=node)
            wait_for(log.exists)
            disturb()
            owner = jobs.owner(node=node)
            jobs.wait_stopped(*frozen)
            wait_for(lambda owner=owner: published.exists() and f"{owner}:1:RUNNING" in published.read_text())


@pytest.mark.parametrize("stuck_on", ["-s s", "-s p"], ids=["preempt", "dispatch"])
def test_owner_does_not_wait_for_a_slow_pass(cluster, jobs, controller, stuck_on):
    [frozen], [guest] = jobs.guests(4), jobs.guests(4, node="node2")
    jobs.owner()
    cluster.set_scheduler(weight_urgency=0)
    stuck = cluster.folder / "stuck"
    stuck.unlink(missing_ok=True)
    with Shims(cluster) as shims:
        order = {"job_order": "shortest_job_first"}
        running = controller(command_timeout=600, dispatch_interval=1, dispatch={"prime": order, "non_prime": order})
        jobs.wait_stopped(frozen)
        after_more_passes(running)
        hang = f"echo $$ >{stuck}; exec tail -f /dev/null"
        chosen = f'[[ "$*" == *"{stuck_on}"* && ! -e {stuck} ]]'
        if stuck_on == "-s p":  # preemption, which has the main thread, also lists pending jobs now and then
            chosen += " && ! grep -qw $$ /proc/$PPID/task/$PPID/children"
        shims.replace("qstat", f'if {chosen}; then {hang}; fi; exec "$REAL" "$@"')
        abandoned = cluster.sealed.proc / wait_for(lambda: stuck.exists() and stuck.read_text().strip(), 60)

        jobs.owner(node="node2")

        jobs.wait_stopped(frozen, guest)
        assert abandoned.exists() == (stuck_on == "-s p")  # dispatch goes on beside preemption
        assert running.stop() == 0
        assert not abandoned.exists()
        assert "ERROR" not in running.log.read_text()


def test_module_never_doubles_or_fights_it_and_release_holds(cluster, jobs, product, controller):
    running = controller(poll_interval=0.2)
    [guest] = jobs.guests(4)
    jobs.submit("owner.q@node1", user="owner1")
    wait_for(lambda: product.preempt()["suspended_tasks"])
    jobs.wait_stopped(guest)
    assert journal(cluster) == [("suspend", guest, "done")]

    assert done(product.preempt(slots_per_host=8, check=True)) == [("resume", guest)]
    assert "another preempt policy" in product.preempt(slots_per_host=8, fails=True)["msg"]

    assert done(product.json("release", "-c", running.config)) == [("resume", guest)]
    running.stop()
    running = controller(poll_interval=0.2)
    after_more_passes(running)
    assert running.status()["released"]
    jobs.wait_stopped()

    product.command("enforce", "-c", running.config)
    jobs.wait_stopped(guest)
    assert product.preempt(state="released")["changed"]
    after_more_passes(running)
    jobs.wait_stopped()
    assert product.preempt()["changed"]
    assert not running.status()["released"]


def test_second_controller_refuses_to_start(product, controller, config, tmp_path):
    pidfile = tmp_path / "first.pid"
    running = controller(pidfile=pidfile)
    assert int(pidfile.read_text()) == running.status()["pid"]
    assert not pidfile.stat().st_mode & (stat.S_IRWXO | stat.S_IWGRP)

    for other in ({"pidfile": tmp_path / "second.pid"}, {"pidfile": pidfile, "state_dir": tmp_path / "state"}):
        assert "already running" in product.command("run", "-c", config(**other), status=3).stderr
    assert "already running" in product.command("once", "-c", config(), status=3).stderr
    assert pidfile.exists()
    assert running.stop() == 0
    assert not pidfile.exists()
    assert "No controller" in product.command("status", "-c", config(), status=1).stdout


def test_reload_takes_a_good_file_and_keeps_the_old_policy_for_a_bad_one(jobs, controller, config):
    running = controller(preempt={"priority_queues": ["owner.q"], "slots_per_host": 8})
    old = running.status()["policy"]
    [guest] = jobs.guests(4)
    jobs.owner()

    def reload():
        count = running.status()["reloads"]
        running.send(signal.SIGHUP)
        return running.wait_until(lambda status: status["reloads"] > count)

    for bad, word in (({"priority_queues": ["onwer.q"]}, "matches no queue"), ({"priority": []}, "Unknown option")):
        running.config.with_name("good.yml").write_text(running.config.read_text())
        config(preempt=bad)
        running.send(signal.SIGHUP)
        wait_for(lambda word=word: word in running.log.read_text())
        running.config.with_name("good.yml").replace(running.config)
        status = running.wait_until(lambda status, word=word: word in " ".join(status["problems"]))
        assert status["policy"] == old
    jobs.wait_stopped()

    config()
    assert reload()["policy"] != old
    jobs.wait_stopped(guest)
    config(preempt=None)
    reload()
    jobs.wait_stopped()


def test_shadow_journals_once_does_nothing_and_resumes_what_was_frozen(cluster, jobs, product, controller):
    [guest] = jobs.guests(4)
    owner = jobs.owner()
    product.preempt()

    running = controller(shadow=True, poll_interval=0.2)
    after_more_passes(running, 3)

    jobs.wait_stopped()
    assert journal(cluster) == [("suspend", guest, "done"), ("resume", guest, "done"), ("suspend", guest, "shadow")]

    shared_from = time.time()
    after_more_passes(running, 5)
    at_least = int(time.time() - shared_from) - 1
    jobs.delete(owner)
    wait_for(lambda: journal(cluster)[3:] == [("relieved", "", "shadow")])
    line = json.loads((cluster.common / "gridwarden/journal.jsonl").read_text().splitlines()[-1])
    assert (line["shared_host"], line["owner_users"]) == ("node1.lab", ["owner1"])
    assert line["shared_seconds"] >= at_least


def test_idles_on_standby_and_takes_over_the_ledger(cluster, jobs, product, controller):
    [guest] = jobs.guests(4)
    owner = jobs.owner()
    product.preempt()
    jobs.delete(owner)
    (cluster.common / "act_qmaster").write_text("node1\n")
    running = controller(schedlog={}, poll_interval=0.2)
    after_more_passes(running)
    assert (jobs.stopped(), (cluster.common / "schedule.last").exists()) == ({guest}, False)

    (cluster.common / "act_qmaster").write_text("qmaster\n")

    jobs.wait_stopped()


def test_backs_off_while_the_qmaster_is_away(cluster, jobs, controller, tmp_path):
    [guest] = jobs.guests(4)
    running = controller(poll_interval=0.1, metrics_file=tmp_path / "cell.prom")

    def metrics():
        families = text_string_to_metric_families((tmp_path / "cell.prom").read_text())
        return {s.labels.get("action", s.name): s.value for family in families for s in family.samples}

    cluster.stop_qmaster()
    try:
        running.wait_until(lambda status: "cannot reach the qmaster" in " ".join(status["problems"]), 90)
        time.sleep(6)
        assert 0 < metrics()["gridwarden_errors_total"] < 10
    finally:
        cluster.start_qmaster()
    wait_for(lambda: not cluster.run("qselect", "-qs", "u", check=False), 120)
    jobs.owner()
    jobs.wait_stopped(guest)

    seen = wait_for(lambda: (found := metrics())["suspend"] and found)
    assert (seen["suspend"], seen["gridwarden_suspended_slots"], seen["gridwarden_overload_slots"]) == (1, 4, 0)
    assert seen["gridwarden_reaction_seconds"] > 0
    assert seen["gridwarden_pass_duration_seconds"] > 0
    assert seen["gridwarden_last_good_pass_timestamp_seconds"] > time.time() - 60


def test_dispatch_section_is_shadowed_enforced_released_and_undone_when_it_leaves(cluster, product, controller, config):
    def quota_sets():
        return cluster.run("qconf", "-srqsl", check=False)

    limited = {"dispatch": {"limits": {"per_user": 2}}, "dispatch_interval": 0.3}
    assert product.json("plan", "-c", config(**limited))["dispatch"]["actions"]
    running = controller(shadow=True, **limited)
    after_more_passes(running)
    lines = journal(cluster)
    assert (quota_sets(), {outcome for _action, _job, outcome in lines}) == ("", {"shadow"})

    def reload(**changes):
        config(**changes)
        running.send(signal.SIGHUP)

    reload(**limited)
    assert "gridwarden" in wait_for(quota_sets)
    product.command("release", "-c", running.config)
    after_more_passes(running, 3)
    assert not quota_sets()
    product.command("enforce", "-c", running.config)
    assert quota_sets()
    reload()
    wait_for(lambda: not quota_sets())


def test_tells_systemd(cluster, controller, tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(tmp_path / "notify"))
        systemd.settimeout(30)
        using = Product(cluster, NOTIFY_SOCKET=str(tmp_path / "notify"), WATCHDOG_USEC="400000")
        running = controller(using, **NO_POLLING)
        assert systemd.recv(100) == b"READY=1"
        assert {systemd.recv(100) for _ in range(20)} == {b"WATCHDOG=1"}
        running.send(signal.SIGTERM)
        wait_for(lambda: systemd.recv(100) == b"STOPPING=1", every=0)


def test_timer_holds_the_cell_only_when_asked(jobs, product, config):
    [guest] = jobs.guests(4)
    jobs.owner()
    assert done(product.json("plan", "-c", config())) == [("suspend", guest)]
    jobs.wait_stopped()
    assert done(product.json("once", "-c", config())) == [("suspend", guest)]
    assert product.json("status", "-c", config())["suspended"][0]["job"] == guest
    assert done(product.preempt(slots_per_host=8)) == [("resume", guest)]

    product.command("once", "-c", config(), "--hold", 600)
    product.preempt(slots_per_host=8, fails=True)
    assert (
        "matches no queue" in product.command("once", "-c", config(preempt={"priority_queues": ["x"]}), status=1).stderr
    )
    jobs.wait_stopped()


# Dies at its Nth step: just before or just after each command, rename and append.
DIES_AT_STEP = """
import os, sys
from plugins.module_utils._core.store import journal
from plugins.module_utils._core.store.ledger import LedgerFile
steps = []
def step():
    steps.append(None)
    if len(steps) == int(os.environ["STEP"]):
        os.kill(os.getpid(), 9)
def stepping(owner, name, counts):
    real = getattr(owner, name)
    def wrapped(*args):
        counted = counts(*args)
        if counted: step()
        result = real(*args)
        if counted: step()
        return result
    setattr(owner, name, wrapped)
from plugins.module_utils._core.gridengine import control
stepping(LedgerFile, "save", lambda file, ledger: ledger != file._stored)
stepping(control, "qmod", lambda *_: True)
stepping(control, "write_notes", lambda *_: True)
stepping(journal, "append", lambda folder, now, lines: lines)
"""


def test_kill_at_every_step_orphans_no_guest_and_resumes_no_stranger(cluster, jobs, product, config):
    theirs, guest = jobs.guests(1, 3)
    cluster.run("qmod", "-sj", theirs, user="guest1")
    jobs.owner(2)
    roomy = {"priority_queues": ["owner.q"], "slots_per_host": 8}
    fragile = (COMMAND[0], "-c", DIES_AT_STEP + COMMAND[-1])

    def killed_at(step, path):
        running = Controller(Product(cluster, STEP=str(step)), path, fragile)
        wait_for(lambda: not running.is_running() or ((now := running.status())["healthy"] and now["pid"]))
        return running.stop() != 0

    for while_resuming in (False, True):
        for step in range(1, 100):
            if while_resuming:
                product.command("once", "-c", config())
            killed = killed_at(step, config(preempt=roomy) if while_resuming else config())
            product.command("once", "-c", config(preempt=roomy))
            jobs.wait_stopped(theirs)
            assert "gridwarden=" not in cluster.run("qstat", "-j", guest)
            if not killed:
                break
        assert 8 < step < 99
