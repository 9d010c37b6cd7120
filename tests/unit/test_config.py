"""The controller's config file, and the command's own manners."""

import json
import os
import socket
import subprocess

import pytest

from plugins.module_utils._core.dispatch.policy import DispatchPolicy
from plugins.module_utils._core.options import declared, fingerprint
from plugins.module_utils._core.preempt.policy import PreemptPolicy
from plugins.plugin_utils._cli.common import duration
from plugins.plugin_utils._cli.main import COMMANDS, main
from plugins.plugin_utils._controller import config
from tests.lab.product import COMMAND, PROJECT, done

CLEAN = "preempt:\n  priority_queues: [owner.q]\n  slots_per_host: 4\n  shield: false\nschedlog: {}\n"
MERGES = "a0: &a0 {k: v}\n" + "".join(f"a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}\n" for n in range(60))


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
        (CLEAN.replace("false", "!!bool maybe"), "must be true or false"),
        (CLEAN + "poll_interval: 1:30", "h:m:s"),
        (CLEAN + "poll_interval: 500ms", "h:m:s"),
        (CLEAN + "poll_interval: 2h", "at most 3600 seconds"),
        (CLEAN.replace("shield: false", "min_run_time: 1.5"), "whole number of seconds"),
        (CLEAN + "dispatch: {prime_start: 0700}", "with a colon"),
        (CLEAN + "dispatch: {prime_end: 1400}", "with a colon"),
        ("preempt: &a {priority_tiers: [*a]}", "limit of 50,000 values"),
        pytest.param(f"preempt: {{priority_tiers: [&a [{'q,' * 400}], {'*a,' * 50000}]}}", "limit of", id="aliases"),
        pytest.param(MERGES, "limit of", id="merges"),
        pytest.param("#" * 2**21, "size limit", id="huge"),
    ],
)
def test_validate_names_the_fault(capsys, written, text, words):
    assert main(["validate", "--config", str(written(text))]) == 2
    assert words in capsys.readouterr().err


def test_values_are_what_was_typed(written):
    text = "{priority_queues: [on], slots_per_host: 064, exempt_users: [no, 00123], exempt_projects: [1.10]}"
    found = config.load(written(f"preempt: {text}\ndispatch: {{prime_start: 7:00, prime_end: 20:00}}"))
    assert (found.preempt.slots_per_host, found.preempt.priority_queues) == (64, ("on",))
    assert (found.preempt.exempt_users, found.preempt.exempt_projects) == (("no", "00123"), ("1.10",))
    assert (found.dispatch.prime_start, found.dispatch.prime_end) == ("07:00", "20:00")


@pytest.mark.parametrize("typed", ["600", "10m", "10 Minutes", "0:10:00", ":10:", "0:0:600", "9m60s", "0600"])
def test_every_duration_takes_every_form(written, typed):
    def durations(cls):
        return {name: typed for name, spec in declared(cls).items() if spec.kind == "duration"}

    sections = {"preempt": durations(PreemptPolicy), "dispatch": durations(DispatchPolicy)}
    assert "min_run_time" in sections["preempt"]
    values = {**durations(config.Config), **sections, "preempt": {**sections["preempt"], "priority_queues": "a"}}
    found = config.load(written(json.dumps(values)))
    assert (found.poll_interval, found.command_timeout, found.dispatch.starving_after) == (600, 600, 600)
    assert {getattr(found.preempt, name) for name in sections["preempt"]} == {duration(typed)} == {600}


@pytest.mark.parametrize("name", [False, 83, 1.1])
def test_module_refuses_a_name_that_is_no_longer_text(offline, name):
    options = {"priority_queues": ["owner.q"], "exempt_users": [name], "src": PROJECT / "demo" / "cluster.json"}
    assert "Put it in quotes" in offline.module("sge_preempt", check=True, fails=True, **options)["msg"]


@pytest.fixture
def cell(tmp_path):
    """The first lines of a config, for a cell whose qmaster is this host and is not running."""
    common = tmp_path / "default" / "common"
    common.mkdir(parents=True)
    (common / "act_qmaster").write_text(socket.gethostname())
    (common / "bootstrap").write_text("admin_user none\n")
    return f"sge_root: {tmp_path}\nsge_cell: default\nstate_dir: {tmp_path}/state\n"


def test_misspelt_policy_does_not_block_status_but_a_misspelt_place_does(offline, written, cell, tmp_path):
    path = written(cell + CLEAN.replace("shield", "sheild") + "pol_interval: 2")
    assert offline.json("status", "-c", path, status=1)["cell"] == str(tmp_path / "default")

    path = written(cell.replace("state_dir", "state_dri") + CLEAN)
    assert "Did you mean state_dir" in offline.command("release", "-c", path, status=2).stderr


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_unhealthy_status_fails_though_no_one_reads_it(written, cell, unbuffered):
    reading, writing = os.pipe()
    os.close(reading)
    argv, environment = [*COMMAND, "status", "-c", written(cell)], {"PYTHONUNBUFFERED": unbuffered}
    done = subprocess.run(argv, cwd=PROJECT, env=environment, stdout=writing, stderr=subprocess.PIPE, check=False)
    os.close(writing)
    assert (done.returncode, done.stderr) == (1, b"")


@pytest.mark.parametrize(("name", "command"), [("journal.jsonl", "history"), ("ledger.json", "status")])
def test_huge_state_file_is_refused_unread(capsys, written, cell, tmp_path, name, command):
    (tmp_path / "state").mkdir()
    with (tmp_path / "state" / name).open("wb") as file:
        file.truncate(2**31)
    assert main([command, "-c", str(written(cell))]) == 1
    assert f"{name} is larger than the size limit" in capsys.readouterr().err


def test_top_warns_of_what_a_plain_list_lacks_as_plan_does(offline, written, tmp_path):
    (tmp_path / "plain.xml").write_text(
        '<job_info><queue_info><job_list state="running"><JB_job_number>1</JB_job_number><JB_name>a</JB_name>'
        "<JB_owner>ann</JB_owner><state>r</state><JAT_start_time>2027-01-01T00:00:00</JAT_start_time>"
        "<queue_name>owner.q@a</queue_name><slots>8</slots></job_list></queue_info><job_info/></job_info>"
    )
    arguments = ("--src", tmp_path / "plain.xml", "-c", written(CLEAN))
    warnings = offline.json("plan", *arguments)["warnings"]
    shown = " ".join(offline.command("top", *arguments).stdout.split())
    assert any("without -f" in text for text in warnings)
    assert all(text in shown for text in warnings)


def test_validate_and_plan_need_no_grid_engine(offline, written):
    assert offline.json("validate", written(CLEAN))["sections"] == ["preempt", "schedlog"]
    planned = offline.json("plan", "-c", written(CLEAN), "--src", PROJECT / "demo" / "cluster.json")
    assert [job for _kind, job in done(planned)] == ["1.2", "1.3", "1.4", "2"]


@pytest.mark.parametrize("name", COMMANDS)
def test_help(offline, name):
    assert offline.command(name, "--help").stdout.startswith(f"usage: gridwarden {name}")
