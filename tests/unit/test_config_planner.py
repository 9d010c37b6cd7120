"""The planner of sge_config, on a small cell."""

from dataclasses import replace

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from plugins.module_utils._core.cluster.names import HostNames
from plugins.module_utils._core.cluster.settings import Setting
from plugins.module_utils._core.config.cell import CellConfig
from plugins.module_utils._core.config.planner import plan
from plugins.module_utils._core.config.showing import as_config
from plugins.module_utils._core.config.wanted import by_object, hosts_named
from plugins.module_utils._core.errors import PolicyError
from plugins.module_utils._core.gridengine.objects import KINDS, by_name

LISTS = ("hostlist", "user_lists", "xuser_lists", "pe_list", "complex_values", "subordinate_list", "calendar", "prolog")
QUEUE = {**dict.fromkeys(LISTS, "NONE"), "slots": "1", "h_rt": "INFINITY", "rerun": "FALSE"}
COMPLEXES = """#name shortcut type relop requestable consumable default urgency aapre
slots s INT <= YES YES 1 1000 YES
h_vmem h_vmem MEMORY <= YES NO 0 0 NO
cuda cuda RESTRING == YES NO NONE 0 NO
"""
CELL = CellConfig(
    {
        **{kind: {} for kind in KINDS},
        "complexes": by_name("complexes", COMPLEXES),
        "global": {
            "": {"execd_params": "A=1,NOTIFY_SUSP=none", "load_sensor": "/ours,/theirs", "loglevel": "log_info"}
        },
        "scheduler": {"": {"max_reservation": "0"}},
        "exec_hosts": {"node1.lab": {"complex_values": "h_vmem=1G,slots=4"}},
        "hostgroups": {"@all": {"hostlist": "node1.lab"}},
        "queues": {"all.q": {**QUEUE, "hostlist": "@all", "slots": "4,[node1.lab=8]", "h_rt": "48:00:00"}},
        "users": {"passing": {"delete_time": "1900000000", "fshare": "0"}},
    },
    hosts=HostNames(["node1.lab"]),
    new_hosts={"nod1": None, "alias": "node1.lab"},
    templates={"queues": QUEUE, "hostgroups": {"hostlist": "NONE"}, "quota_sets": {"enabled": "FALSE", "limit": ""}},
)


def changes(text, state="merged", cell=CELL):
    return plan(cell, by_object(yaml.safe_load(text), KINDS), state)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("queue: {}", "unknown kind 'queue'. Did you mean queues?"),
        ("queues: {all.q: {slot: 4}}", "config.queues['all.q'] has the unknown attribute 'slot'. Did you mean slots?"),
        ("queues: {all.q: {slots: many}}", "config.queues['all.q'].slots must be a whole number"),
        ("queues: {all.q: {slots: null}}", "slots must be a whole number"),
        ("queues: {all.q: {h_rt: '1:30'}}", "h_rt must be seconds, h:m:s or INFINITY"),
        ("queues: {all.q: {overrides: {node1: {rerun: maybe}}}}", "overrides['node1'].rerun must be true or false"),
        ("queues: {all.q: {overrides: {node1: {hostlist: []}}}}", "unknown attribute 'hostlist'"),
        ("queues: {all.q: {overrides: {'@big': {slots: 2}}}}", "slots names @big, which is neither"),
        ("queues: {all.q: {pe_list: [smp]}}", "config.queues['all.q'].pe_list names smp, which is neither"),
        ("queues: {all.q: {hostlist: [nod1]}}", "names the host nod1, which Grid Engine cannot resolve"),
        ("queues: {all.q: {prolog: '/bin/a #1'}}", "no # in it"),
        ("queues: {all.q: {prolog: '/bin/a [1]'}}", "must not hold [ or ]"),
        ("queues: {all.q: {user_lists: [no]}}", "YAML read it as False. Put it in quotes"),
        ("queues: {-dq: {}}", "Each name in config.queues must be a plain name"),
        ("queues: {gridwarden_q: {}}", "kept for the controller"),
        ("exec_hosts: {node1: {complex_values: {cuda: 1.10}}}", "YAML read it as 1.1. Put it in quotes"),
        ("exec_hosts: {node1: {complex_values: {h_vmem: 4GB}}}", "complex_values.h_vmem must be a number, a size"),
        ("exec_hosts: {node1: {complex_values: {gpu: 1}}}", "names gpu, which is neither among the cell's complexes"),
        ("exec_hosts: {node1: {}, alias: {}}", "names twice"),
        ("host_configs: {global: {loglevel: log_err}}", "cannot be added or deleted"),
        ("hostgroups: {big: {}}", "a plain name that begins with @"),
        ("hostgroups: {'@a': {hostlist: ['@all']}, '@all': {hostlist: ['@a']}}", "these name each other"),
        ("complexes: {gpu: {}}", "config.complexes['gpu'].type is required"),
        ("complexes: {gpu: {type: INT, shortcut: s}}", "another complex already goes by s"),
        ("quota_sets: {q: {limit: ['user * to slots=1']}}", "config.quota_sets['q'].limit[0] must be a rule"),
        ("quota_sets: {q: {limit: ['users @staff to slots=1']}}", "limit names staff"),
    ],
)
def test_a_mistake_is_named_by_its_place(text, complaint):
    with pytest.raises(PolicyError) as error:
        changes(text)
    assert complaint in str(error.value)


def test_other_spellings_are_no_change():
    text = """
    exec_hosts: {NODE1: {complex_values: "s=4, h_vmem=1024M"}}
    queues: {all.q: {h_rt: 48:00:00, rerun: no, prolog: none, slots: "4,[alias=8]\\r\\n", hostlist: "@all"}}
    """
    assert changes(text) == []


def test_objects_come_after_what_they_need_and_go_before_it():
    text = """
    queues: {a.q: {hostlist: ['@outer'], subordinate_list: 'slots=4(b.q:0:sr)'}, b.q: {complex_values: {gpu: 1}}}
    hostgroups: {'@outer': {hostlist: ['@inner']}, '@inner': {}}
    complexes: {gpu: {type: int}}
    """
    made = changes(text)
    assert [change.name for change in made] == ["gpu", "@inner", "@outer", "b.q", "a.q"]
    assert " ".join(made[0].after.values()) == "gpu INT <= YES NO 0 0 NO"
    objects = {
        kind: {**found, **{c.name: c.after for c in made if c.kind == kind}} for kind, found in CELL.objects.items()
    }
    removed = changes(text, "deleted", replace(CELL, objects=objects))
    assert [change.name for change in removed] == ["a.q", "b.q", "@outer", "@inner", "gpu"]


def test_what_is_still_used_is_not_removed():
    for text, user in (("hostgroups: ['@all']", "queues all.q"), ("complexes: [h_vmem]", "exec_hosts node1.lab")):
        with pytest.raises(PolicyError, match=f"{user} still uses it"):
            changes(text, "deleted")


def test_a_user_whom_the_qmaster_added_is_shown_only_once_named():
    assert as_config(CELL, ["users"]) == {"users": {}}
    assert changes("users: {passing: {fshare: 5}}")[0].after == {"delete_time": "0", "fshare": "5"}


def test_prepared_settings_are_hidden_and_kept_unless_a_person_has_changed_them():
    held = [
        Setting("notify", "global", "", "execd_params", "NOTIFY_SUSP", "none"),
        Setting("agent", "global", "", "load_sensor", "/ours", "/ours"),
        Setting("log_level", "global", "", "loglevel", "", "log_err", "log_warning"),
    ]
    cell = replace(CELL, held=held)
    shown = {"execd_params": {"A": 1}, "load_sensor": ["/theirs"], "loglevel": "log_info"}
    assert as_config(cell, ["global"]) == {"global": shown}
    assert plan(cell, by_object({"global": shown}, KINDS), "replaced") == []
    assert changes("global: {execd_params: {notify_susp: NONE}}", cell=cell) == []
    [change] = changes("global: {execd_params: null, load_sensor: null}", cell=cell)
    assert change.after == {"execd_params": "NOTIFY_SUSP=none", "load_sensor": "/ours", "loglevel": "log_info"}
    with pytest.raises(PolicyError, match="NOTIFY_SUSP is none for as long as the controller needs that"):
        changes("global: {execd_params: {NOTIFY_SUSP: SIGUSR1}}", cell=cell)


WORDS = st.sampled_from(
    [*QUEUE, "overrides", "limit", "type", "node1", "all.q", "@all", "s", "to s=1", "a,[=]", "(", ""]
)
ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | WORDS | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS | st.integers(), inner, max_size=2),
    max_leaves=4,
)


@settings(max_examples=200)
@given(st.sampled_from(list(KINDS)), WORDS, WORDS, ANYTHING, st.sampled_from(["merged", "replaced", "deleted"]))
def test_any_input_gives_a_plan_or_a_clear_error(kind, name, attribute, value, state):
    for config in ({kind: value}, {kind: {name: {attribute: value}}}, {"queues": {"all.q": {attribute: value}}}):
        try:
            wanted = by_object(config, KINDS)
            list(hosts_named(wanted))
            planned = plan(CELL, wanted, state)
        except PolicyError as error:
            assert "config" in str(error) or "Cannot remove" in str(error)
        else:
            texts = [text for change in planned for name, text in (change.after or {}).items() if name != "limit"]
            assert all(text and text.isprintable() for text in texts)
