"""explain and top for an ordinary user: on a submit host that is no admin host, with no config and no state folder."""

import json
import re
import stat

import pytest

from tests.lab.accounting import flush_at_once, wait_accounted
from tests.lab.cluster import USERS
from tests.lab.product import Product, build_archive
from tests.lab.sealed import wait_for


@pytest.fixture
def ask(cluster):
    """Runs the installed command as a user on node3."""
    command = build_archive(cluster.folder)
    cluster.run("qconf", "-dh", "node3.lab")
    cluster.on_reset.append(lambda: cluster.run("qconf", "-ah", "node3.lab"))

    def run(user, *arguments):
        there = ("nsenter", f"--net={cluster.folder}/node3.lab.net", "unshare", "--uts")
        become = ("setpriv", f"--reuid={USERS[user]}", f"--regid={USERS[user]}", "--clear-groups")
        shell = ("sh", "-c", 'hostname node3.lab; COLUMNS=200 "$@" 2>&1; true', "sh")
        return cluster.run(*there, *shell, *become, *command, *arguments)

    return run


def test_user_learns_why_a_job_is_suspended_and_how_it_ended(cluster, jobs, product, ask):
    flush_at_once(cluster)
    policy = {"h_rt_frozen_share": 1, "h_rt_final_share": 0, "slots_per_host_overrides": {"@allhosts": 4}}
    [guest] = jobs.guests(4, options=("-l", "h_rt=4000"))
    [forged] = jobs.guests(1, node="node3", options=("-ac", "gridwarden=suspended"))
    cluster.run("qmod", "-sj", forged)
    assert "is not known" in ask("guest1", "explain", forged)
    owner, _other = jobs.owner(4), jobs.owner(4, node="node2")
    [short] = jobs.guests(1, node="node2", options=("-l", "h_rt=20"))
    product.preempt(**policy, exempt_users=["guest3"])

    said = ask("guest1", "explain", guest)

    assert f"{guest} is suspended by gridwarden" in said
    assert f"Displaced by job {owner} of owner1" in said
    assert f"The end of job {owner} is enough" in said
    assert "a pass will resume it at" in said
    assert "exempts some users" in said
    assert "suspended by someone else" in ask("guest1", "explain", forged)
    assert re.search(r"owner\.q +owner", ask("guest1", "top", "--by", "role"))

    jobs.delete(guest)
    wait_for(lambda: short not in jobs.states(), 90)
    product.preempt(**policy, exempt_users=["guest3"])
    wait_accounted(cluster, guest, short)

    own, others = ask("guest1", "explain", guest), ask("guest2", "explain", guest)
    assert "killed by SIGKILL" in own
    assert "gridwarden suspended it 1 time" in own
    assert "suspended when it ended" in own
    assert "killed by SIGKILL" in others
    assert "gridwarden suspended" not in others
    said = ask("guest1", "explain", short)
    assert "killed at its time limit of 20 s" in said
    assert "Suspension had a part in this" in said
    public = cluster.common / "gridwarden-public"
    history = public / f"user.{USERS['guest1']}.json"
    assert "Permission denied" in cluster.run("sh", "-c", f"cat {history} 2>&1; true", user="guest2")
    open_to_all = [path for path in public.iterdir() if path.stat().st_mode & stat.S_IROTH]
    assert {path.name for path in open_to_all} == {"settings.json", "ledger.json", "pass.json"}
    assert not re.search(r"guest\d|owner\d", "".join(path.read_text() for path in open_to_all))


def test_user_sees_resources_queue_errors_blocked_owners_and_drains(cluster, jobs, product, ask):
    cluster.add_complexes("gpu gpu INT <= YES YES 0 0", "licence licence INT <= YES YES 0 0")
    cluster.make_consumable("h_vmem", "1G")
    cluster.set_host("node1.lab", "gpu=2,h_vmem=4G")
    cluster.set_host("global", "licence=5")
    cluster.set_queue("owner.q", prolog="NONE,[node2.lab=/bin/false]")
    [guest] = jobs.guests(1, options=("-l", "gpu=2,h_vmem=2G,licence=1"))
    broken = jobs.submit("owner.q@node2", user="owner1")
    blocked = jobs.submit("owner.q@node1", "-l", "h_vmem=3G", user="owner1")
    product.module("sge_drain", hosts=["node3"], state="drained", reason="new disk")
    wait_for(lambda: cluster.run("qselect", "-qs", "E", check=False))
    product.preempt()

    for shown in (ask("guest1", "top"), product.command("top").stdout):
        top = " ".join(shown.split())
        assert "7 of 12 slots free" in top
        assert "wholly free" not in top
        assert re.search(r"In use licence 1/5 memory [\d.]+/[\d.]+ GiB gpu 2/2 h_vmem 2/4 GiB", top)
        assert re.search(rf"Queue error: owner.q@node2.lab: job {broken} failed to start there: .*prolog", top)
        assert re.search(rf"Blocked owner: job {blocked} of owner1 .* h_vmem on node1.lab, held by job {guest} ", top)
        assert "Drained: node3.lab (new disk)" in top
    said = ask("owner1", "explain", broken)
    assert re.search(r"cannot use owner.q@node2.lab, in error \(state E\), because .*prolog", said)
    assert "temporarily not available" not in said
    [found] = json.loads(ask("owner1", "explain", blocked, "--json"))["findings"]
    assert (found["status"], found["requeue"]) == ("blocked", [guest])
    assert "only 2 GiB of h_vmem are free" in " ".join(found["why"])


def test_controller_with_a_user_and_a_state_folder_of_its_own_publishes(cluster, jobs, product, config, ask):
    state, public = cluster.folder / "elsewhere", cluster.common / "gridwarden-public"
    place = {"user": "warden", "state_dir": state}
    product.module("_enrollment", rights="operator", **place)
    [guest], owner = jobs.guests(4), jobs.owner(4)

    Product(cluster, "warden").command("once", "-c", config(state_dir=state))
    product.command("once", "-c", config(preempt=None, state_dir=cluster.common / "gridwarden"))  # enforces nothing

    assert f"The end of job {owner} is enough" in ask("guest1", "explain", guest)
    Product(cluster, "warden").command("release", "-c", config(state_dir=state))
    said = ask("guest1", "explain", guest)
    assert "No policy of preemption" in said
    assert "it was suspended for" in said
    product.module("_enrollment", state="absent", **place)
    assert not public.exists()
