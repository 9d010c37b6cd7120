"""A cell whose hosts call themselves by other names than Grid Engine does, as with a second network."""

import pytest

from tests.conftest import require
from tests.lab.agents import Agents, Guest
from tests.lab.cluster import Cluster, why_unavailable
from tests.lab.product import done

pytestmark = pytest.mark.xdist_group("aliases")


@pytest.fixture(scope="module")
def aliased_cluster():
    require(why_unavailable())
    with Cluster.start(nodes=2) as cluster:
        cluster.stop_qmaster()
        cluster.run("sh", "-c", "printf '10.92.0.1 head\\n10.92.0.3 rack7\\n' >>/etc/hosts")
        (cluster.common / "host_aliases").write_text("# by the fast network\nqmaster.lab head\nnode2.lab rack7\n")
        cluster.run("hostname", "head")
        cluster.start_qmaster()
        with cluster.execd_down("node2", hostname="rack7"):
            pass
        cluster.wait_for_nodes()
        yield cluster


@pytest.fixture
def cluster(aliased_cluster):
    aliased_cluster.reset()
    return aliased_cluster


def test_guest_across_hosts_is_suspended_and_resumed(cluster, jobs, controller):
    Agents(cluster).start("node1", "rack7")
    guest = Guest.inherit(cluster)
    controller()

    owner = jobs.owner(4, node="rack7")
    guest.wait_stopped()
    jobs.delete(owner)
    guest.wait_running()


def test_pty_guest_is_known_to_run_on_from_the_spool_folder_that_has_the_alias(cluster, jobs, product):
    Guest.pty(cluster, node="rack7")
    jobs.owner(4, node="rack7")

    [host] = product.preempt()["unrelieved"]

    assert "a -pty job runs on" in host["reason"]


def test_guest_is_requeued_for_an_owner_that_names_an_alias(cluster, jobs, product):
    cluster.set_host("rack7", "slots=4")
    [guest] = jobs.guests(4, node="rack7")
    owner = jobs.submit("owner.q@rack7", "-l", "h=rack7", user="owner1")

    assert ("requeue", guest) in done(product.preempt(requeue_for_pending_owners=True))
    jobs.wait_running(owner)


def test_modules_take_an_alias_for_its_host(product):
    config = {
        "exec_hosts": {"rack7": {"complex_values": {"slots": 9}}},
        "queues": {"guest.q": {"overrides": {"rack7": {"slots": 2}}}},
        "submit_hosts": ["head", "rack7"],
    }
    assert len(product.module("sge_config", config=config)["actions"]) == 2
    assert not product.module("sge_config", config=config)["changed"]

    assert done(product.module("sge_drain", hosts=["rack7"], reason="a new disk")) == [("drain", "*@node2.lab")]
    assert product.module("sge_drain", hosts=["rack7"], state="returned", wait=30)["changed"]
