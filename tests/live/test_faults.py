"""Bad input and broken commands: a clear error, and no job touched or left behind."""

import shutil
import sys

import pytest

from tests.lab.product import Product, done
from tests.lab.sealed import wait_for
from tests.lab.shims import Shims


@pytest.fixture
def overload(jobs):
    """A guest that a sound pass would suspend, and its owner."""
    [guest] = jobs.guests(4)
    return guest, jobs.owner()


@pytest.fixture
def shims(cluster):
    with Shims(cluster) as made:
        yield made


def test_bad_input_touches_no_job(cluster, jobs, product, overload, shims, tmp_path):
    def refused(*words, using=product, **options):
        result = using.preempt(fails=True, **options)
        assert all(word in result["msg"] for word in words), result["msg"]
        assert not result.get("changed")
        assert jobs.processes()[overload[0]] == "S"

    refused("Unsupported parameters", "slots_per_node", slots_per_node=4)
    refused("slots_per_host must be at least 1", slots_per_host=0)
    refused("priority_queues is required", priority_queues=None)
    refused("Owner.q matches no queue", "Did you mean owner.q", priority_queues=["Owner.q", "owner.q"])
    refused("@nowhere", "unknown", slots_per_host_overrides={"@nowhere": 2})
    refused("no cell at", "sge_cell", sge_cell="other")
    refused("check mode", src=tmp_path / "saved.xml")
    refused("warden has no operator rights", "qconf -ao warden", using=Product(cluster, user="warden"))
    tmp_path.chmod(0o777)
    refused("Other users can write", state_dir=tmp_path)

    for options in ("-g c", "-l arch=none", "-q owner.q"):
        (cluster.common / "sge_qstat").write_text(f"# site defaults\r\n{options}\r\n")
        refused("sge_qstat", options, "Remove")
    (cluster.common / "sge_qstat").unlink()

    for script, words in {
        "sleep 60": ("qstat timed out", "command_timeout"),
        "echo 'segmentation fault' >&2; exit 3": ("status 3", "segmentation fault"),
        "exit 0": ("is empty",),
        '"$REAL" "$@" | head -c 700': ("cut short",),
        "echo 'Job id  Name  User'": ("not Grid Engine's XML",),
        'case "$*" in *-j*) "$REAL" "$@" | head -c 2000;; *) exec "$REAL" "$@";; esac': ("qstat -j", "cut short"),
        'exec "$REAL" "$@" -l arch=none': ("filtered",),
        'exec "$REAL" $(set -f; echo "$@" | sed \'s/-u [*]/-u owner1/\')': ("filtered", "guest.q@node1.lab"),
    }.items():
        shims.replace("qstat", f"set -f; {script}")
        refused(*words, command_timeout=5)
    shims.remove("qstat")
    refused("qstat not found", using=Product(cluster, PATH=shims.path_without_grid_engine()))
    shims.restore()

    jobs.wait_stopped()

    ledger = cluster.common / "gridwarden" / "ledger.json"
    for content, word in (
        ("", "damaged"),
        ("[]", "damaged"),
        ('{"format":"gridwarden-ledger","version":9}', "Upgrade"),
    ):
        ledger.write_text(content)
        refused("ledger.json", word)
        assert ledger.read_text() == content


def test_defaults_that_our_own_options_override_do_no_harm(cluster, product, overload):
    (cluster.common / "sge_qstat").write_text("-u nobody -s p\n-ext -g t\n")
    assert done(product.preempt()) == [("suspend", overload[0])]


def test_qmaster_that_is_down_is_no_idle_cluster(cluster, jobs, product, overload):
    product.preempt()
    cluster.stop_qmaster()
    try:
        for module in ("sge_preempt", "sge_snapshot"):
            options = {"state": "released"} if module == "sge_preempt" else {}
            assert "cannot reach the qmaster" in product.module(module, fails=True, **options)["msg"]
    finally:
        cluster.start_qmaster()
    wait_for(lambda: not cluster.run("qselect", "-qs", "u", check=False), 120)

    assert done(product.preempt(state="released")) == [("resume", overload[0])]
    jobs.wait_stopped()


def test_operator_rights_suffice_and_roots_files_stay_usable(cluster, jobs, product, overload):
    cluster.run("qconf", "-ao", "warden")
    state = cluster.folder / "wardens"
    state.mkdir(mode=0o700)
    try:
        cluster.run("chown", "warden:warden", state)
        product.preempt(state_dir=state)
        jobs.delete(overload[1])

        result = Product(cluster, user="warden").preempt(state_dir=state)

        assert (done(result), result["warnings"]) == ([("resume", overload[0])], [])
    finally:
        shutil.rmtree(state)


def test_standby_host_does_nothing(cluster, jobs, product, overload):
    (cluster.common / "act_qmaster").write_text("node3.lab\n")
    cluster.run("sysctl", "net.ipv4.ip_nonlocal_bind=1")  # as on hosts that share a floating address
    result = product.preempt()
    cluster.run("sysctl", "net.ipv4.ip_nonlocal_bind=0")
    (cluster.common / "act_qmaster").write_text("QMASTER\n")

    assert (result["changed"], result["standby"]) == (False, True)
    assert done(product.preempt()) == [("suspend", overload[0])]


def test_suspension_that_a_person_made_first_is_theirs(jobs, product, overload, shims):
    shims.replace("qmod", '"$REAL" "$@" >/dev/null; exec "$REAL" "$@"')
    assert not product.preempt()["changed"]
    shims.restore()

    jobs.delete(overload[1])
    assert not product.preempt()["changed"]
    jobs.wait_stopped(overload[0])


def test_suspension_that_could_not_be_confirmed_is_a_change_and_is_not_forgotten(jobs, product, overload, shims):
    shims.replace("qmod", '"$REAL" "$@"; sleep 60')
    result = product.preempt(command_timeout=5, fails=True)
    assert (result["changed"], result["actions"], "qmod timed out" in result["msg"]) == (True, [], True)
    shims.restore()

    jobs.delete(overload[1])
    assert done(product.preempt()) == [("resume", overload[0])]


def test_one_job_that_fails_does_not_stop_the_others(jobs, product, shims):
    ignored, gone, other = jobs.guests(1, 1, 1)
    jobs.owner(4)
    wait = f"qdel {gone}; while qstat -j {gone}; do sleep 0.1; done"
    shims.replace("qmod", f'({wait}) >/dev/null 2>&1; exec "$REAL" $(printf "%s\\n" "$@" | grep -vx {ignored})')

    result = product.preempt(fails=True)

    assert (result["changed"], done(result)) == (True, [("suspend", other)])
    assert result["msg"].startswith(f"Could not suspend {ignored}:")
    assert result["unrelieved"][0]["host"] == "node1.lab"
    shims.restore()
    assert done(product.preempt()) == [("suspend", ignored)]


def test_task_on_an_unreachable_host_is_not_signalled(cluster, jobs, product, overload):
    product.preempt()
    cluster.set_global(max_unheard="0:0:6")
    cluster.set_link("node1", "down")
    try:
        wait_for(lambda: cluster.run("qselect", "-qs", "u", check=False), 120)
        result = product.preempt(state="released", fails=True)
    finally:
        cluster.set_link("node1", "up")
        cluster.set_global(max_unheard="0:5:0")
        wait_for(lambda: not cluster.run("qselect", "-qs", "u", check=False), 180)

    assert (result["actions"], f"unreachable hosts: job {overload[0]}" in result["msg"]) == ([], True)
    assert done(product.preempt(state="released")) == [("resume", overload[0])]
    jobs.wait_stopped()


def test_full_disk_stops_suspensions_and_not_resumes(cluster, jobs, product, overload):
    guest, owner = overload
    disk = cluster.folder / "disk"
    disk.mkdir(exist_ok=True)
    cluster.run("mount", "-t", "tmpfs", "-o", "size=256k,mode=755", "tmpfs", disk)
    try:
        product.preempt(state_dir=disk)
        cluster.run("sh", "-c", f"cat /dev/zero >{disk}/filler", check=False)
        jobs.guests(4, node="node2")
        jobs.owner(node="node2")
        jobs.delete(owner)

        result = product.preempt(state_dir=disk, fails=True)
        assert ("No space left" in result["msg"], done(result)) == (True, [("resume", guest)])

        cluster.run("qmod", "-sj", guest, user="guest1")
        cluster.run("rm", disk / "filler")
        assert ("resume", guest) not in done(product.preempt(state_dir=disk))
    finally:
        cluster.run("umount", disk)


def test_missing_lxml_is_named(product, tmp_path):
    (tmp_path / "lxml.py").write_text("raise ImportError")
    product.environment["PYTHONPATH"] = f"{tmp_path}:{':'.join(sys.path)}"
    assert "python3-lxml" in product.preempt(fails=True)["msg"]
