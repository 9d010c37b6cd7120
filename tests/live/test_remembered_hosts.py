"""While owners keep starting on node3, the controller reads other hosts late. That must only ever delay it."""

import time

import pytest

from plugins.module_utils._core.options import build
from plugins.module_utils._core.passes import preempt
from plugins.module_utils._core.passes.site import Actor
from plugins.module_utils._core.preempt.policy import PreemptPolicy
from tests.lab.product import done, site_of
from tests.lab.sealed import wait_for


@pytest.fixture
def hurried_pass(cluster, monkeypatch):
    """Makes the controller's pass for a dispatch to node3, `seconds` into the test by its own clock."""
    site, began = site_of(cluster), time.time()
    monkeypatch.setattr(type(site.cell), "is_acting_here", lambda _cell: True)
    policy = build(PreemptPolicy, {"priority_queues": ["owner.q"], "slots_per_host": 4})

    def run(seconds=0):
        site.clock = lambda: began + seconds
        return [
            (action.kind, action.target) for action in preempt.run(site, policy, Actor.RESIDENT, ["node3.lab"]).actions
        ]

    return run


@pytest.fixture
def frozen(jobs, hurried_pass):
    """A guest on node1 and its owner, both remembered."""
    [guest], owner = jobs.guests(4), jobs.owner()
    assert (hurried_pass(), hurried_pass()) == ([("suspend", guest)], [])
    jobs.wait_stopped(guest)
    return guest, owner


def test_guest_is_resumed_one_pass_later(jobs, frozen, hurried_pass):
    guest, owner = frozen
    jobs.delete(owner)
    assert (hurried_pass(), hurried_pass()) == ([], [("resume", guest)])


def test_guest_that_its_user_resumed_is_noticed_within_ten_seconds(cluster, frozen, hurried_pass):
    guest, _owner = frozen
    cluster.run("qmod", "-usj", guest)
    assert (hurried_pass(9), hurried_pass(10), hurried_pass(10)) == ([], [], [("suspend", guest)])


def test_suspension_is_not_repeated_on_a_later_run_of_the_job(cluster, jobs, frozen, hurried_pass):
    guest, _owner = frozen
    time.sleep(1)  # runs are told apart by their second
    cluster.run("qmod", "-rj", guest)
    wait_for(lambda: jobs.states()[guest] == "Rr", 90)

    assert hurried_pass(2) == []
    assert jobs.states()[guest] == "Rr"


@pytest.mark.usefixtures("frozen")
def test_shield_of_another_actor_is_not_forgotten(product, hurried_pass):
    assert done(product.preempt(shield=True)) == [("disable", "guest.q@node1.lab")]
    assert hurried_pass() == [("enable", "guest.q@node1.lab")]
