"""The controller remembers hosts from pass to pass. That must never hide something that is due."""

import pytest

from plugins.module_utils._core.options import build
from plugins.module_utils._core.passes import preempt
from plugins.module_utils._core.passes.site import Actor
from plugins.module_utils._core.preempt.policy import PreemptPolicy
from tests.lab.product import done, site_of


@pytest.fixture
def resident_pass(cluster, monkeypatch):
    site = site_of(cluster)
    monkeypatch.setattr(type(site.cell), "is_acting_here", lambda _cell: True)
    policy = build(PreemptPolicy, {"priority_queues": ["owner.q"], "slots_per_host": 4})
    return lambda: [(action.kind, action.target) for action in preempt.run(site, policy, Actor.RESIDENT).actions]


def test_what_others_do_to_a_remembered_host_is_seen_at_once(cluster, jobs, product, resident_pass):
    [guest], owner = jobs.guests(4), jobs.owner()
    assert (resident_pass(), resident_pass()) == ([("suspend", guest)], [])

    cluster.run("qmod", "-usj", guest)
    assert (resident_pass(), resident_pass()) == ([("suspend", guest)], [])

    assert done(product.preempt(shield=True)) == [("disable", "guest.q@node1.lab")]
    assert (resident_pass(), resident_pass()) == ([("enable", "guest.q@node1.lab")], [])

    jobs.delete(owner)
    assert resident_pass() == [("resume", guest)]


def test_guest_that_replaces_its_like_is_suspended_at_once(jobs, resident_pass):
    [spared], _owner = jobs.guests(1, options=("-notify",)), jobs.owner(4)
    assert (resident_pass(), resident_pass()) == ([], [])

    jobs.delete(spared)
    [plain] = jobs.guests(1)

    assert resident_pass() == [("suspend", plain)]
