"""The node agent's parts, on captured files and on processes of this test's own."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.plugin_utils._node import stopping
from plugins.plugin_utils._node.job_file import is_suspended
from plugins.plugin_utils._node.processes import ProcessId, read_process, send
from plugins.plugin_utils._node.spool import Shepherd, Spool
from plugins.plugin_utils._node.stopping import StoppedProcesses
from tests.conftest import require
from tests.lab.agents import SENSOR
from tests.lab.product import PROJECT
from tests.lab.sealed import wait_for

CAPTURES = PROJECT / "tests/data/execd"
UID, GROUP = 7190, 3_000_000 + os.getpid()


@pytest.mark.parametrize("capture", sorted(path.name for path in CAPTURES.iterdir()))
def test_captured_job_files(capture):
    assert is_suspended((CAPTURES / capture).read_bytes(), 1) == ("suspended" in capture)


@given(st.integers(0, 2800), st.binary(max_size=8), st.booleans())
def test_a_damaged_job_file_is_read_or_refused(position, damage, cut):
    data = (CAPTURES / "soge-running").read_bytes()
    with suppress(ValueError):
        suspended = is_suspended(data[:position] + damage + (b"" if cut else data[position + len(damage) :]), 1)
        assert damage or not suspended


@pytest.mark.parametrize("writable", ["", "jobs/00", "jobs/00/0001/2345.1"])
def test_a_file_that_a_user_could_write_is_not_believed(tmp_path, writable):
    path = tmp_path / "jobs/00/0001/2345.1"
    path.parent.mkdir(parents=True)
    path.write_bytes((CAPTURES / "soge-suspended").read_bytes())
    errors = []
    assert list(Spool(tmp_path).tasks(errors.append)) == ["12345.1"]
    (tmp_path / writable).chmod(0o777)
    assert not Spool(tmp_path).tasks(errors.append)
    assert len(errors) == 1


@pytest.fixture
def start():
    require(os.geteuid() and "giving a process an extra group needs root")
    started = []

    def start(uid=UID, group=GROUP):
        started.append(subprocess.Popen(["sleep", "60"], user=uid, extra_groups=[group]))
        return read_process(started[-1].pid).id

    yield start
    for process in started:
        process.kill()
        process.wait()


def is_stopped(process):
    """A signal that is still pending counts."""
    status = Path(f"/proc/{process.pid}/status").read_text()
    return "State:\tT" in status or int(status.partition("ShdPnd:")[2].split()[0], 16) != 0


def shepherd(process):
    return Shepherd(process, GROUP, UID, submitted=0, notify_seconds=0, has_suspend_method=False)


def test_only_the_tasks_own_processes_are_stopped(start, tmp_path):
    left_by_an_earlier_job = start()
    time.sleep(0.02)  # starts are counted in ticks of 10 ms
    task = {shepherd(start(uid=0)): "1.1"}
    own, stopped_by_its_user, other_user, other_job = start(), start(), start(uid=UID + 1), start(group=GROUP + 1)
    send(stopped_by_its_user, signal.SIGSTOP)
    wait_for(lambda: read_process(stopped_by_its_user.pid).stopped)
    stopped = StoppedProcesses(tmp_path / "stopped.json")
    assert stopped.stop(task)
    wait_for(lambda: is_stopped(own))
    assert not any(map(is_stopped, (left_by_an_earlier_job, other_user, other_job)))
    stopped.continue_all()
    assert not is_stopped(own) and is_stopped(stopped_by_its_user)


def test_a_reused_pid_or_group_is_not_signalled(start, tmp_path):
    ended = start(uid=0)
    process = start()
    send(ProcessId(process.pid, process.start - 1), signal.SIGSTOP)
    send(process, signal.SIGSTOP, GROUP + 1)
    assert not StoppedProcesses(tmp_path / "stopped.json").stop({shepherd(ended._replace(start=0)): "1.1"})
    assert not is_stopped(process)


@pytest.mark.parametrize("steps", range(6))
def test_an_agent_killed_at_any_step_leaves_a_list_that_is_enough(start, tmp_path, monkeypatch, steps):
    task, path, processes = {shepherd(start(uid=0)): "1.1"}, tmp_path / "stopped.json", [start(), start()]
    allowed = iter(range(steps))

    def until_killed(step):
        def guarded(*arguments):
            if next(allowed, None) is None:
                raise KeyboardInterrupt
            step(*arguments)

        return guarded

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(stopping, "send", until_killed(send))
        patch.setattr(StoppedProcesses, "_save", until_killed(StoppedProcesses._save))
        stopped = StoppedProcesses(path)
        stopped.stop(task)
        stopped.continue_all()
    StoppedProcesses(path).continue_all()
    assert not any(map(is_stopped, processes))


@pytest.mark.parametrize(
    ("line", "value"),
    [
        ("{pid} 9999999999 {spool}", 1),
        ("{pid} 1 {spool}", 0),
        ("4194305 9999999999 {spool}", 0),
        ("{pid} 9999999999 /", 0),
        ("", 0),
    ],
)
def test_the_sensor_needs_a_live_agent_of_its_own_execd(tmp_path, line, value):
    (tmp_path / "alive").write_text(line.format(pid=os.getpid(), spool=tmp_path) + "\n")
    done = subprocess.run(
        [SENSOR, tmp_path], cwd=tmp_path, input="\nquit\n\n", capture_output=True, text=True, check=True
    )
    begin, report, end = done.stdout.split()
    assert (begin, report.partition(":")[2], end) == ("begin", f"gridwarden_agent:{value}", "end")


def test_the_agent_needs_only_the_standard_library():
    subprocess.run([sys.executable, "-S", "-c", "import plugins.plugin_utils._cli.node"], cwd=PROJECT, check=True)
