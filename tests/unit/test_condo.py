"""From gridwarden_owners to a condo's config and policy."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils._core.cluster.names import HostNames
from plugins.module_utils._core.condo.owners import policy_of, read_owners
from plugins.module_utils._core.condo.planner import Condo, CondoOptions
from plugins.module_utils._core.errors import PolicyError
from plugins.module_utils._core.options import build
from plugins.module_utils._core.preempt.policy import PreemptPolicy

PROCESSORS = {"n1.lab": 8, "n2.lab": 8, "n3.lab": 32, "n4.lab": 16, "new.lab": 0}
CHEM = {"hosts": ["n1"], "users": ["alice"]}


def config(owners, cell=(), **options):
    bare = {
        "exec_hosts": {host: {"complex_values": None} for host in PROCESSORS},
        "scheduler": {"flush_submit_sec": 0, "flush_finish_sec": 5},
        **{kind: {} for kind in ("hostgroups", "parallel_environments", "queues", "quota_sets")},
    }
    names = HostNames(PROCESSORS, ignore_domain=True)
    return Condo(read_owners(owners), CondoOptions(**options), {**bare, **dict(cell)}, PROCESSORS, names).config()


@pytest.mark.parametrize(
    ("owners", "message"),
    [
        (None, "must map each group"),
        (["chem"], "must map each group"),
        ({"chem": ["n1"]}, "gridwarden_owners.chem must be a mapping"),
        ({"chem": None}, "gridwarden_owners.chem has no hosts"),
        ({"chem": {"hosts": ["n1"], "users": []}}, "gridwarden_owners.chem has no members"),
        ({"chem": {**CHEM, "user": ["bob"]}}, "Did you mean users"),
        ({"chem": {**CHEM, "slots": 0}}, "slots must be at least 1"),
        ({"chem": {**CHEM, "users": "alice bob"}}, "users has 'alice bob'"),
        ({"chem": {**CHEM, "groups": ["@staff"]}}, "groups has '@staff'"),
        ({"chem": {**CHEM, "hosts": ["n*"]}}, r"hosts has 'n\*'"),
        ({"chem": {**CHEM, "hosts": ["n9"]}}, "n9, which is not an execution host"),
        ({"chem": {**CHEM, "hosts": ["new"]}}, "new.lab has never reported"),
        ({"chem lab": CHEM}, "a group named 'chem lab'"),
        ({False: CHEM}, "in quotes"),
        ({"all": CHEM}, "a group named 'all'"),
        ({"guest": CHEM}, "would own the guest queue"),
        ({"chem": CHEM, "bio": {**CHEM, "hosts": ["N1.lab"]}}, "to both chem and bio"),
        ({"a": {**CHEM, "hosts": ["n1.lab"]}, "b": {**CHEM, "hosts": ["n1.other"]}}, "to both a and b"),
    ],
)
def test_a_mistake_is_named(owners, message):
    with pytest.raises(PolicyError, match=message):
        config(owners)


def test_a_parallel_environment_that_nobody_has_defined_is_named():
    with pytest.raises(PolicyError, match="has orte, which the cell lacks"):
        config({"chem": CHEM}, parallel_environments=("orte",))


def test_what_the_site_has_chosen_stays():
    cell = {
        "exec_hosts": {"n1.lab": {"complex_values": {"slots": 99}}, "n2.lab": {"complex_values": {"slots": 8}}},
        "parallel_environments": {"mpi": {"slots": 64, "allocation_rule": "$round_robin"}},
        "hostgroups": {"@allhosts": {"hostlist": ["@old", "n4.lab"]}, "@old": {"hostlist": ["n1.lab"]}},
        "queues": {"all.q": {"hostlist": ["@allhosts"], "seq_no": 0}, "guest.q": {"xuser_lists": ["banned"]}},
    }
    owners = {"chem": {**CHEM, "hosts": ["n1", "n2"]}}
    found = config(owners, cell, replaces=("all.q",), parallel_environments=("mpi",))
    assert found["exec_hosts"] == {"n2.lab": {"complex_values": {"slots": 16}}}
    assert found["parallel_environments"] == dict.fromkeys(("mpi", "guest_mpi"), cell["parallel_environments"]["mpi"])
    assert found["queues"]["all.q"] == {"overrides": {"n1.lab": {"slots": 0}}, "seq_no": 100}  # n4 is left out
    assert found["queues"]["guest.q"]["overrides"]["@condo_chem"] == {"xuser_lists": ["banned", "condo_chem"]}
    assert not {"shell", "rerun"} & found["queues"]["guest.q"].keys()
    assert found["scheduler"] == {"queue_sort_method": "seqno", "flush_submit_sec": 1, "flush_finish_sec": 5}


def test_all_q_can_be_the_guest_queue():
    cell = {"queues": {"all.q": {"hostlist": ["n1.lab"], "overrides": {"n1.lab": {"slots": 0}}}}}
    found = config({"chem": CHEM}, cell, guest_queue="all.q", replaces=("all.q",))
    assert found["queues"]["all.q"]["overrides"]["n1.lab"] == {"slots": 8}


@given(
    st.dictionaries(st.sampled_from(["n1", "n2", "n3", "n4"]), st.sampled_from("abc"), min_size=1),
    st.dictionaries(st.sampled_from("abc"), st.integers(1, 64)),
)
def test_each_host_has_the_same_slots_for_its_owner_for_guests_and_in_the_policy(group_of, slots):
    owners = {
        group: {"hosts": [h for h in group_of if group_of[h] == group], "users": ["u"], "slots": slots.get(group)}
        for group in group_of.values()
    }
    found, policy = config(owners, hosts=("n4",)), build(PreemptPolicy, policy_of(read_owners(owners)))
    assert set(policy.priority_queues) == found["queues"].keys() - {"guest.q"}
    assert set(found["hostgroups"]["@condo"]["hostlist"]) == {f"{host}.lab" for host in (*group_of, "n4")}
    for name, group in group_of.items():
        host = f"{name}.lab"
        assert [g for g in owners if host in found["hostgroups"][f"@condo_{g}"]["hostlist"]] == [group]
        capacity = (policy.slots_per_host_overrides or {}).get(f"@condo_{group}", PROCESSORS[host])
        for queue in (found["queues"][f"{group}.q"], found["queues"]["guest.q"]):
            assert queue["overrides"].get(host, queue)["slots"] == capacity == slots.get(group, PROCESSORS[host])
