"""qconf's objects: their text, and when two spellings mean the same."""

import pytest

from plugins.module_utils._core.cluster.names import HostNames
from plugins.module_utils._core.cluster.objects import Meaning, QuotaRule, join_overrides, split_overrides
from plugins.module_utils._core.gridengine import objects
from plugins.module_utils._core.gridengine.cell import Cell

MEANING = Meaning(
    {"h_vmem": {"shortcut": "vm", "type": "MEMORY"}, "cuda": {"shortcut": "cuda", "type": "RESTRING"}},
    HostNames(["node1.lab", "node2.lab"]),
)


@pytest.mark.parametrize(
    ("attribute", "one", "other"),
    [
        ("h_vmem", "1G", "1024M"),
        ("h_rt", "48:00:00", "172800"),
        ("h_rt", "INFINITY", "infinity"),
        ("rerun", "true", "TRUE"),
        ("prolog", "none", "NONE"),
        ("weight_user", "0.250000", "0.25"),
        ("hostlist", "node1.lab @big", "@big,node1"),
        ("qtype", "BATCH INTERACTIVE", "interactive,batch"),
        ("complex_values", "h_vmem=1G,cuda=12.1", "cuda=12.1 vm=1024M"),
        ("execd_params", "ENABLE_ADDGRP_KILL;notify_susp=none", "NOTIFY_SUSP=NONE,ENABLE_ADDGRP_KILL=true"),
        ("h_rt", "60,[node1.lab=1:0:0],[@big=5]", "0:1:0, [@big=5],[node1=3600]"),
        ("limit", "users {a,b} hosts !node1.lab to h_vmem=1G", "hosts !node1 users {b, a} to vm=1024M"),
    ],
)
def test_spellings_that_mean_the_same(attribute, one, other):
    assert MEANING.same(attribute, one, other)


@pytest.mark.parametrize(
    ("attribute", "one", "other"),
    [
        ("h_vmem", "1G", "1g"),
        ("prolog", "/bin/a", "/bin/A"),
        ("hostlist", "node1.lab", "node1.other"),
        ("complex_values", "cuda=1.1", "cuda=1.10"),
        ("slots", "4,[node1=8]", "4,[node2=8]"),
        ("slots", "4,[node1=4]", "4"),
        ("limit", "users {*} to slots=4", "users * to slots=4"),
        ("limit", "users a to slots=4\nto slots=1", "to slots=1\nusers a to slots=4"),
    ],
)
def test_spellings_that_differ(attribute, one, other):
    assert not MEANING.same(attribute, one, other)


def test_differences_name_what_was_added_removed_or_changed():
    before, after = {"slots": "4", "h_rt": "60", "old": "1"}, {"slots": "8", "h_rt": "0:1:0", "new": "1"}
    assert MEANING.differences(before, after) == ["slots", "old", "new"]


def test_merging_keeps_the_other_keys():
    changes = {"NOTIFY_SUSP": "none", "GONE": None}
    assert MEANING.merged("execd_params", "BARE;notify_susp=x gone=1", changes) == "BARE,NOTIFY_SUSP=none"
    assert MEANING.merged("complex_values", "h_vmem=1G", {"vm": None}) == "NONE"
    assert MEANING.merged("complex_values", "gpu=2(a b),h_vmem=1G", {"vm": "2G"}) == "gpu=2(a b),vm=2G"


def test_overrides_come_apart_and_go_together():
    value = "a=1,b=2,[node1=a=3,b=4],[@big=NONE]"
    assert split_overrides(value) == ("a=1,b=2", {"node1": "a=3,b=4", "@big": "NONE"})
    assert join_overrides(*split_overrides(value)) == value


def test_wrapped_lines_and_repeated_rules_are_read():
    text = "{\n  name  one\n  limit  users {a, \\\n    b} \\\n  to slots=1\n  limit to slots=2\n}\n{\n  name  two\n}\n"
    first, second = objects.parse(text)
    assert (first, second) == ({"name": "one", "limit": "users {a,b} to slots=1\nto slots=2"}, {"name": "two"})
    assert objects.parse(objects.as_text(first)) == [first]
    assert QuotaRule.parse("users {a,b} to slots=1") == ({"users": "{a,b}"}, {"slots": "1"})


@pytest.mark.parametrize(("setting", "same"), [("true", True), ("false", False)])
def test_ignore_fqdn_decides_whether_domains_count(tmp_path, setting, same):
    cell = Cell(tmp_path, "default")
    cell.common.mkdir(parents=True)
    (cell.common / "bootstrap").write_text(f"admin_user none\r\nignore_fqdn\t{setting}\r\n")
    assert ("node1.other" in cell.host_names(["node1.lab"])) == same
    assert "node1" in cell.host_names(["node1.lab"])


def test_aliases_that_differ_only_in_domain_name_their_own_hosts():
    lines = [["east-ib", "node1.east"], [], ["west-ib", "node1.west", "node1.old"]]
    names = HostNames(["east-ib", "west-ib"], aliases=lines)
    resolved = [names.resolve(f"node1.{domain}") for domain in ("east", "west", "old", "north")]
    assert resolved == ["east-ib", "west-ib", "west-ib", "node1.north"]
    assert names.aliases_of("west-ib") == ["node1.west", "node1.old"]


def test_qmaster_that_act_qmaster_names_by_an_alias_is_acting(tmp_path, monkeypatch):
    cell = Cell(tmp_path, "default")
    cell.common.mkdir(parents=True)
    (cell.common / "bootstrap").write_text("admin_user none\n")
    (cell.common / "host_aliases").write_text("head-ib head\n")
    (cell.common / "act_qmaster").write_text("head\n")
    monkeypatch.setattr("plugins.module_utils._core.gridengine.cell._is_own_address", lambda _name: False)
    for hostname in ("head", "head-ib"):
        monkeypatch.setattr("socket.gethostname", lambda hostname=hostname: hostname)
        assert cell.is_acting_here()
