"""What the playbooks work out on the control node."""

import pytest
import yaml
from ansible.errors import AnsibleFilterError
from hypothesis import given
from hypothesis import strategies as st

from plugins.action._fleet_table import table
from plugins.filter._layered_policy import layered_policy
from plugins.filter._rollout_batches import rollout_batches
from plugins.module_utils._core.errors import PolicyError
from plugins.plugin_utils._controller.config import load
from plugins.plugin_utils._deploy.wanted import config_text


def member(host, cell, **flags):
    return {"host": host, "cell": cell, "acting": True, "due": True, "canary": False, "released": False, **flags}


def test_a_cell_with_nothing_to_change_or_a_released_one_is_no_canary():
    hosts = [member("a", "A", due=False), member("b", "B", released=True), member("c", "C"), member("d", "D")]
    assert rollout_batches(hosts, 5) == [["c"], ["d", "b"]]


def test_a_marked_canary_goes_first_with_its_shadow_master():
    hosts = [member("a", "A"), member("b2", "B", acting=False, canary=True), member("c", "C"), member("b1", "B")]
    assert rollout_batches(hosts, 1) == [["b2", "b1"], ["a"], ["c"]]


def test_a_standby_without_its_master_is_refused():
    with pytest.raises(AnsibleFilterError, match="b2 stands by"):
        rollout_batches([member("a", "A"), member("b2", "B", acting=False)], 1)


@pytest.mark.parametrize("size", [0, -1, "20%", 1.5, None])
def test_a_batch_size_that_is_no_count_is_refused(size):
    with pytest.raises(AnsibleFilterError, match="whole number of cells"):
        rollout_batches([member("a", "A")], size)


@given(st.lists(st.tuples(st.integers(0, 9), st.booleans(), st.booleans())), st.integers(1, 4))
def test_batches_hold_each_due_cell_once_and_whole(rows, size):
    hosts = [member(at, cell, due=due, canary=canary) for at, (cell, due, canary) in enumerate(rows)]
    batches = rollout_batches(hosts, size)
    due = {host["cell"] for host in hosts if host["due"]}
    cells = [{hosts[at]["cell"] for at in batch} for batch in batches]
    assert sorted(at for batch in batches for at in batch) == [host["host"] for host in hosts if host["cell"] in due]
    assert sum(map(len, cells)) == len(due)
    assert all(len(batch) <= (size if number else 1) for number, batch in enumerate(cells))


def test_layers_merge_by_key_replace_lists_and_may_take_the_owners_away():
    fleet = {"exempt_users": ["a", "b"], "slots_per_host_overrides": {"n1": 2}}
    host = {"exempt_users": ["c"], "slots_per_host_overrides": {"n2": 3}, "priority_queues": None}
    assert layered_policy([fleet, None, host], ["a.q"]) == {**host, "slots_per_host_overrides": {"n1": 2, "n2": 3}}


def test_a_layer_that_is_text_is_refused():
    with pytest.raises(AnsibleFilterError, match="must be a mapping"):
        layered_policy(["{shield: true}"])


def test_a_null_takes_an_inherited_option_away_and_an_empty_section_stays():
    preempt = {"priority_queues": ["a.q"], "slots_per_host": None, "slots_per_host_overrides": {"n1": None, "n2": 2}}
    text = config_text({"preempt": preempt, "schedlog": {}, "metrics_file": "", "poll_interval": None})
    assert yaml.safe_load(text) == {
        "preempt": {"priority_queues": ["a.q"], "slots_per_host_overrides": {"n2": 2}},
        "schedlog": {},
    }


def test_names_stay_text_and_a_config_that_is_read_back_gives_the_same_text(tmp_path):
    names = ("no", "*.q", "1e3", "08:00", "{{7*7}}", "a:", "#x", "null", "é")
    path = tmp_path / "config.yml"
    path.write_text(config_text({"preempt": {"priority_queues": names}}))
    assert load(path).preempt.priority_queues == names
    assert config_text(yaml.safe_load(path.read_text())) == path.read_text()


def test_a_wrong_option_is_named():
    with pytest.raises(PolicyError, match=r"preempt\.slots_per_host must be at least 1"):
        config_text({"preempt": {"priority_queues": ["a.q"], "slots_per_host": 0}})


def test_the_table_keeps_a_host_s_control_characters_off_the_terminal():
    lines = table([{"host": "a", "wanted": "", "result": {"failed": True, "msg": "no\x1b[2J\ncell"}}])
    assert lines[1].split()[:4] == ["a", "-", "-", "failed"]
    assert len(lines) == 3
    assert all(line.isprintable() for line in lines)
