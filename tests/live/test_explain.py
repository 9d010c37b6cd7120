"""gridwarden explain and history against a real qmaster."""

import time
from functools import partial

import pytest

from plugins.module_utils._core.cluster.units import timestamp
from tests.lab.sealed import wait_for


@pytest.fixture
def explain(product, config):
    def explain(job, **changes):
        result = product.json("explain", job, "--config", config(**changes))
        [found] = result["findings"]
        return {**found, "text": " ".join([*found["why"], *found["changes"], *result["warnings"]])}

    return explain


def test_guest_is_explained_from_its_start_to_after_its_end(jobs, product, config, explain):
    preempt = {"priority_queues": ["owner.q"], "slots_per_host": 4, "h_rt_frozen_share": 0.25}
    explain = partial(explain, preempt=preempt)
    [guest] = jobs.guests(4, options=("-l", "h_rt=4000"))
    assert explain(guest)["status"] == "guest"
    owner = jobs.owner(2)
    assert explain(guest)["next_action"] == "suspend"
    assert not jobs.stopped()

    product.preempt(**preempt)
    frozen = explain(guest)

    assert (frozen["status"], frozen["displaced_by"], frozen["resumes_after_any_of"]) == ("frozen", [owner], [owner])
    assert timestamp(frozen["resumes_by"]) - timestamp(frozen["since"]) == 999
    assert "No controller is running" in frozen["text"]
    assert (explain(owner)["status"], explain(owner)["displaced"]) == ("owner", [guest])

    jobs.delete(owner)
    product.preempt(**preempt)
    jobs.delete(guest)

    assert (explain(guest)["status"], explain(guest)["suspensions"]) == ("finished", 1)
    lines = product.json("history", "--job", guest, "--user", "guest1", "--host", "node1", "--since", "1h")
    assert [line["action"] for line in lines] == ["suspend", "resume"]
    assert "has anything on it" in product.command("explain", 99999999, "--config", config(), status=1).stdout


def test_controller_resumes_at_the_time_foretold(jobs, product, controller, explain):
    preempt = {"priority_queues": ["owner.q"], "slots_per_host": 4, "h_rt_frozen_share": 0.02}
    controller(preempt=preempt)
    [guest] = jobs.guests(4, options=("-l", "h_rt=1000"))
    jobs.owner()
    jobs.wait_stopped(guest)
    wait_for(lambda: product.json("history", "--action", "suspend"))  # the intent before it may be dated a second later

    frozen = explain(guest, preempt=preempt)

    assert "controller" not in frozen["text"]
    [resume] = wait_for(lambda: product.json("history", "--action", "resume"), 90, every=1)
    assert frozen["status"] == "frozen"
    assert timestamp(frozen["resumes_by"]) <= timestamp(resume["time"])
    assert resume["reason"] in frozen["text"]
    assert explain(guest, preempt=preempt)["options"] == ["h_rt_frozen_share"]
    assert "another policy" in explain(guest)["text"]


def test_suspensions_that_are_not_ours(cluster, jobs, explain):
    [by_person], [by_queue] = jobs.guests(1), jobs.guests(1, node="node2")
    cluster.run("qmod", "-sj", by_person)
    cluster.run("qmod", "-sq", "guest.q@node2")
    wait_for(lambda: jobs.states()[by_queue] == "S")  # OCS shows it a moment later

    assert explain(by_person)["status"] == "suspended_by_person"
    found = explain(by_queue)
    assert found["status"] == "suspended_by_queue"
    assert "qmod -usq guest.q@node2.lab" in found["text"]


def test_spared_guests_name_their_option(jobs, explain):
    [notify] = jobs.guests(1, options=("-notify",))
    mpi = jobs.submit("guest.q", "-pe", "mpi", 6)
    jobs.wait_running(mpi)

    assert explain(notify)["options"] == ["suspend_notify_jobs"]
    found = explain(mpi)
    assert (found["status"], found["options"], len(found["hosts"])) == ("spared", ["suspend_multi_host_jobs"], 3)


def test_pending_jobs_give_grid_engines_reasons_and_are_left_as_they_were(cluster, jobs, explain):
    held = jobs.submit("guest.q", "-h")
    dependent = jobs.submit("guest.q", "-hold_jid", held)
    misfit = jobs.submit("guest.q", "-l", "arch=foo")
    later = jobs.submit("guest.q", "-a", time.strftime("%Y%m%d%H%M", time.localtime(time.time() + 86400)))
    broken = jobs.submit("guest.q", "-wd", "/nonexistent")
    cluster.run("qhold", "-h", "o", held)
    wait_for(lambda: "E" in jobs.states()[broken], 60)
    before = jobs.states()

    for job, status, said in (
        (held, "held", "It has a user hold. It has an operator hold. qrls -h u"),
        (dependent, "held", f"these jobs to end: {held}."),
        (misfit, "pending", "offers only hl:arch="),
        (later, "pending", "asked not to start before"),
        (broken, "error", "can't chdir to /nonexistent"),
    ):
        found = explain(job)
        assert found["status"] == status
        assert said in found["text"]
    assert jobs.states() == before
    assert not (cluster.common / "gridwarden").exists()


def test_dispatch_hold_is_told_from_a_persons_and_gives_its_reason(cluster, jobs, product, explain):
    too_wide = [jobs.submit("guest.q", slots=99) for _ in range(2)]
    product.module("sge_dispatch", unsatisfiable="hold")
    try:
        found = explain(too_wide[1])
    finally:
        product.module("sge_dispatch", state="released")

    assert found["status"] == "held_by_dispatch"
    assert "can never run" in found["dispatch_note"]
    assert [line["action"] for line in product.json("history", "--job", too_wide[1])] == ["hold", "release"]
    cluster.run("qhold", "-h", "o", too_wide[1])
    assert explain(too_wide[1])["status"] == "held"


def test_owner_kept_out_by_guests_consumables(cluster, jobs, explain):
    cluster.set_host("node1.lab", "slots=4")
    [guest] = jobs.guests(4)
    owner = jobs.submit("owner.q@node1", user="owner1")

    found = explain(owner)

    assert (found["status"], found["hosts"], found["requeue"]) == ("blocked", ["node1.lab"], [guest])
    assert "requeue_for_pending_owners" in found["text"]
    cluster.set_queue("guest.q", rerun="FALSE")
    assert (explain(owner)["status"], explain(owner)["requeue"]) == ("blocked", [])


def test_array_and_its_tasks_live_and_from_a_saved_snapshot(cluster, jobs, product, config, explain, tmp_path):
    array = jobs.submit("guest.q@node1", "-t", "1-6")
    wait_for(lambda: list(jobs.states().values()).count("r") == 4, 60)
    jobs.owner()
    [action] = product.preempt(shield=True)["actions"][:1]
    product.module("sge_snapshot", dest=tmp_path / "saved.json")

    live = product.json("explain", array, "--config", config())
    saved = product.json(
        *("explain", array, "--config", config(), "--src", tmp_path / "saved.json"),
        *("--state-dir", cluster.common / "gridwarden"),
    )

    for result in (live, saved):
        assert (result["running_tasks"], result["suspended_tasks"], result["pending_tasks"]) == (3, 1, 2)
        assert [found["status"] for found in result["findings"]] == ["frozen", "guest", "guest", "guest", "pending"]
        assert result["findings"][0]["task"] == action["job"]
    assert "gridwarden has closed guest.q@node1.lab" in explain(f"{array}.6")["text"]


def test_answer_is_the_same_whatever_the_schedule_log_suggests(cluster, jobs, product, config):
    guest = jobs.submit("guest.q@node1,guest.q@node2", "-t", "1-8")
    jobs.wait_running(guest)
    jobs.owner(node="node2")
    product.preempt()
    cluster.set_scheduler(params="none")
    answers = []
    for hosts in (["node1", "node2"], ["node1", "gone"], []):
        lines = "".join(f"{guest}:1:RUNNING:1:1:Q:guest.q@{host}:slots:1.000000\n" for host in hosts)
        (cluster.common / "schedule").write_text(f"::::::::\n{lines}::::::::\n")
        answer = product.json("explain", guest, "-c", config())
        answers.append((answer["running_tasks"], [(each["task"], each["status"]) for each in answer["findings"]]))
    assert answers[0][0] == 7
    assert answers[0] == answers[1] == answers[2]
