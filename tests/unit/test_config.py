"""The controller's config file, and the command's own manners."""

import pytest

from plugins.module_utils._core.options import fingerprint
from plugins.plugin_utils._cli.main import COMMANDS
from plugins.plugin_utils._controller import config
from tests.lab.product import PROJECT, done

CLEAN = "preempt:\n  priority_queues: [owner.q]\n  slots_per_host: 4\n  shield: false\nschedlog: {}\n"


@pytest.fixture
def written(tmp_path):
    def write(text):
        (tmp_path / "config.yml").write_bytes(text.encode())
        return tmp_path / "config.yml"

    return write


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n\r\n"),
        "schedlog:\npreempt: {priority_queues: owner.q, slots_per_host: '4', victim_order: Newest, shield: 'No'}",
    ],
)
def test_same_policy_however_it_is_typed(written, text):
    assert fingerprint(config.load(written(text))) == fingerprint(config.load(written(CLEAN)))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "is empty"),
        ("- a list", "must be a mapping"),
        ("preempt: [", "not valid YAML"),
        ("preempt:\n", "priority_queues is required"),
        (CLEAN + CLEAN, "preempt is given twice"),
        (CLEAN.replace("slots_per_host", "slots_per_hots"), "Did you mean slots_per_host"),
        (CLEAN.replace("4", "four"), "preempt.slots_per_host must be a whole number"),
        (CLEAN.replace("4", "true"), "must be a whole number"),
        (CLEAN.replace("shield: false", "guest_queues: [owner.q]"), "listed at two priorities"),
        (CLEAN.replace("shield: false", "h_rt_frozen_share: 25"), "at most 1"),
        (CLEAN.replace("shield: false", "exempt_users: guest1 guest2"), "Write a list"),
        (CLEAN.replace("shield: false", "exempt_users: ['@staff']"), "@usersets"),
        ("preempt: !!map [a]", "not valid YAML"),
        (CLEAN + "state_dir: state", "absolute"),
        (CLEAN + "sge_root: !!python/name:os.system", "not valid YAML"),
        pytest.param("#" * 2**21, "size limit", id="huge"),
    ],
)
def test_validate_names_the_fault(offline, written, text, words):
    assert words in offline.command("validate", "--config", written(text), status=2).stderr


def test_validate_and_plan_need_no_grid_engine(offline, written):
    assert offline.json("validate", written(CLEAN))["sections"] == ["preempt", "schedlog"]
    planned = offline.json("plan", "-c", written(CLEAN), "--src", PROJECT / "demo" / "cluster.json")
    assert [job for _kind, job in done(planned)] == ["1.2", "1.3", "1.4", "2"]


@pytest.mark.parametrize("name", COMMANDS)
def test_help(offline, name):
    assert offline.command(name, "--help").stdout.startswith(f"usage: gridwarden {name}")
