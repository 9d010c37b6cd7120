"""gridwarden top on saved files: in a pipe, and on a real pseudo-terminal."""

import fcntl
import os
import pty
import re
import select
import signal
import struct
import subprocess
import termios
from contextlib import suppress
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.cells import cell_len

from plugins.module_utils._core.cluster.model import LOGIN, Host, Job, Part, Pending, QueueInstance, Task
from plugins.module_utils._core.cluster.selection import Selection
from plugins.module_utils._core.cluster.snapshot import Snapshot
from plugins.module_utils._core.preempt.policy import PreemptPolicy
from plugins.module_utils._core.store import snapshots
from plugins.plugin_utils._top.screen import View, draw
from plugins.plugin_utils._top.source import Source
from tests.lab.product import COMMAND, PROJECT, Product
from tests.lab.sealed import wait_for
from tests.unit.generated_cells import NOW, ODD_NAMES, OWNER_QUEUES, generated_cell, with_odd_names

ESCAPES = re.compile(r"\x1b\[[0-9;?]*[a-zA-Z]")


def small_cell():
    """Four slots a host. node1 is overloaded, node2 has a suspended guest and a login, node10 is down."""
    rows = [
        ("olga", "r", [("owner.q", "node1", 3)]),
        ("gus", "r", [("guest.q", "node1", 2)]),
        ("hal", "r", [("guest.q", "node1", 1), ("guest.q", "node3", 1)]),
        ("olga", "r", [("owner.q", "node2", 4)]),
        ("gus", "s", [("guest.q", "node2", 3)]),
        ("hal", "r", [("guest.q", "node2", 1)]),
    ]
    tasks = [
        Task(job, 0, NOW, "work", user, state, sum(part[2] for part in parts), tuple(Part(*part) for part in parts))
        for job, (user, state, parts) in enumerate(rows, 1)
    ]
    loads = {"node1": 5.9, "node2": 4.0, "node3": 1.0, "node10": None}
    instances = [
        QueueInstance(q, h, 4, 0, state="" if loads[h] else "au") for h in loads for q in ("owner.q", "guest.q")
    ]
    return Snapshot(
        NOW,
        tasks,
        [Pending(7, "1-10:1", 10, NOW, "later", "ida", "qw", 2)],
        {item.name: item for item in instances},
        {name: Host(name, 4, load) for name, load in loads.items()},
        {6: Job(6, LOGIN), 7: Job(7, queues=("guest.q",))},
        {"@pair": frozenset({"node2", "node3"})},
    )


@pytest.fixture
def top(tmp_path):
    def run(*arguments, cell=None, status=0, **environment):
        snapshots.save(cell or small_cell(), tmp_path / "cell.json")
        done = Product(**{"COLUMNS": "100", **environment}).command(
            "top", "--src", tmp_path / "cell.json", *arguments, status=status
        )
        return done.stderr if status else done.stdout

    return run


def bars(text):
    return dict(re.findall(r"([\w#]+) +\S+ (\[\S*\]\S*)", text))


def words(text):
    return [" ".join(line.split()) for line in text.splitlines()]


def test_each_slot_is_one_mark_and_trouble_shows_without_colour(top):
    text = top("--priority-queues", "owner.q")

    assert bars(text) == {"node1": "[AAAB]BC", "node2": "[AAAA]bbb~", "node3": "[C...]", "node10": "[....]"}
    assert re.search(r"node1 +!\+2 \[", text)
    assert re.search(r"node10 down", text)
    assert "4 hosts 3 of 16 slots free ! 1 overloaded by 2 slots ? 1 unreachable" in words(text)
    assert "Slots (tasks) 12 (5) running 3 (1) suspended 20 (10) pending" in words(text)
    assert "owner.q owner 7 (2) - - A olga 7 (2) - -" in words(text)
    assert "guest.q guest 5 (3) 3 (1) 20 (10) C hal 3 (2) - -" in words(text)
    assert text.isascii()
    assert "\x1b" not in text


@pytest.mark.parametrize(
    ("by", "node1", "node2"), [("role", "[OOOG]GG", "[OOOO]ggg~"), ("queue", "[BBBA]AA", "[BBBB]aaa~")]
)
def test_marks_can_stand_for_roles_or_queues(top, by, node1, node2):
    found = bars(top("--priority-queues", "owner.q", "--by", by))

    assert (found["node1"], found["node2"]) == (node1, node2)


def test_a_host_with_no_owner_is_not_overloaded_under_a_policy(top):
    cell = small_cell()
    cell = replace(cell, tasks=[task for task in cell.tasks if task.user != "olga"])

    assert "overloaded" in top("--slots-per-host", 2, cell=cell)
    assert "overloaded" not in top("--slots-per-host", 2, "--priority-queues", "owner.q", cell=cell)


def test_slots_of_filtered_out_users_do_not_look_free(top):
    text = top("--users", "gus", "--priority-queues", "owner.q")

    assert bars(text) == {"node1": "[---A]A-", "node2": "[----]aaa-"}
    assert "!+2" in text
    assert "olga" not in text


@pytest.mark.parametrize(
    ("arguments", "hosts"),
    [
        ((), "node1 node2 node3 node10"),
        (("--sort", "free"), "node3 node1 node2 node10"),
        (("--sort", "frozen"), "node2 node1 node3 node10"),
        (("--sort", "suspended"), "node2 node1 node3 node10"),
        (("--sort", "trouble"), "node1 node10 node2 node3"),
        (("--hosts", "@pair"), "node2 node3"),
        (("--states", "suspended"), "node2"),
        (("--hosts", "none*"), ""),
    ],
)
def test_hosts_are_sorted_and_filtered(top, arguments, hosts):
    assert list(bars(top(*arguments, COLUMNS="36"))) == hosts.split()


@pytest.mark.parametrize(("order", "first"), [("running", "olga"), ("suspended", "gus"), ("pending", "ida")])
def test_users_are_sorted(top, order, first):
    assert re.search("olga|gus|hal|ida", top("--sort-users", order))[0] == first


def test_a_pipe_gets_every_slot_of_1000_hosts(top):
    cell = generated_cell(1000, 32)

    found = bars(top(cell=cell))

    assert len(found) == 1000
    marks = "".join(found.values())
    assert sum(map(str.isupper, marks)) == sum(task.slots for task in cell.tasks if not task.suspended)
    assert sum(map(str.islower, marks)) == sum(task.slots for task in cell.tasks if task.suspended)


@settings(max_examples=60)
@given(
    st.sampled_from([(1, 4), (3, 512), (40, 16), (300, 8)]),
    st.integers(40, 250),
    st.integers(20, 70),
    st.builds(View, colouring=st.sampled_from(["user", "queue", "role"]), jobs=st.booleans(), page=st.integers(-3, 9)),
)
def test_the_view_fits_any_terminal_and_still_shows_the_map(tmp_path_factory, size, width, height, view):
    path = tmp_path_factory.getbasetemp() / f"fitted-{size[0]}.json"
    if not path.exists():
        crowd = tuple(f"研究者_with_a_very_long_name_{number}" for number in range(40))
        snapshots.save(generated_cell(*size, guests=crowd, trouble=0.9), path)
    frame = Source(path, PreemptPolicy(tuple(OWNER_QUEUES[1:])), Selection(), False).frame()

    lines = [line.plain for line in draw(frame, view, width, height)]

    assert len(lines) <= height
    assert max(map(cell_len, lines)) <= width
    assert view.jobs or bars("\n".join(lines))


def test_one_suspended_slot_shows_on_a_host_too_wide_for_the_screen(top):
    tasks = [
        Task(job, 0, NOW, "a", "ann", state, n, (Part("q", "big", n),))
        for job, state, n in ((1, "r", 513), (2, "s", 1))
    ]
    cell = Snapshot(NOW, tasks, [], {"q@big": QueueInstance("q", "big", 512, 514)}, {"big": Host("big", 512)})

    text = top(cell=cell, COLUMNS="60")

    assert re.fullmatch(r"\[A{20,50}\]Aa", bars(text)["big"])
    assert "slots a character" in text


@pytest.mark.parametrize("environment", [{}, {"FORCE_COLOR": "1", "TERM": "xterm-256color"}])
def test_odd_names_come_out_as_text(top, environment):
    cell = with_odd_names(generated_cell(3, trouble=1))

    for arguments in (("--jobs", "--all"), ("--all",)):
        text = re.sub(r"\x1b\[[0-9;]*m", "", top(*arguments, cell=cell, COLUMNS="250", **environment))
        assert [name for name in ODD_NAMES.values() if name not in text] == []
        assert text.replace("\n", "").isprintable()


def test_a_file_that_was_saved_with_a_filter_says_so(top):
    assert "filtered" in top(cell=replace(small_cell(), filtered=True)).splitlines()[0]
    assert "filtered" not in top().splitlines()[0]


def test_a_name_that_the_terminal_cannot_encode_is_no_error(top):
    assert "??" in top(cell=generated_cell(2, guests=("研究",), trouble=1), PYTHONIOENCODING="ascii")


def test_anonymised_view_is_the_same_picture_with_no_name(top):
    cell = generated_cell(30, trouble=0.5)
    arguments = ("--priority-queues", "physics.q,chem*", "--by", "role", "--users", "guest1,chem1", "--hosts", "rack*")

    hidden, listed = (top(*arguments, "--anonymize", *more, cell=cell) for more in ((), ("--jobs",)))

    names = {"rack", "cluster.example", "cell.json", *cell.queues, *(name for task in cell.tasks for name in task[3:5])}
    assert [name for name in names if name in hidden + listed] == []
    real = {name[4:]: sorted(bar) for name, bar in bars(top(*arguments, cell=cell)).items()}
    assert {name[5:]: sorted(bar) for name, bar in bars(hidden).items()} == real != {}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--by", "role"), "needs to know the owners"),
        (("--priority-queues", "ownr.q"), "Did you mean owner.q?"),
        (("--states", "sleeping"), "must be one of running"),
        (("--slots-per-host", "0"), "at least 1"),
        (("--watch", "2d"), "--watch takes from"),
        (("--watch", "nan"), "must be seconds"),
    ],
)
def test_bad_arguments_are_explained(top, arguments, message):
    assert message in top(*arguments, status=2)


class Terminal:
    def __init__(self, arguments, columns, lines):
        self.master, self.slave = pty.openpty()
        self.resize(columns, lines)
        self.settings, self.output = termios.tcgetattr(self.slave), b""
        inherited = {
            key: value for key, value in Product().environment.items() if key not in ("COLUMNS", "LINES", "NO_COLOR")
        }
        self.process = subprocess.Popen(
            [*COMMAND, "top", *map(str, arguments)],
            **dict.fromkeys(("stdin", "stdout", "stderr"), self.slave),
            cwd=PROJECT,
            env={**inherited, "TERM": "xterm-256color"},
        )

    def resize(self, columns, lines):
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", lines, columns, 0, 0))

    def screen(self):
        """The last frame, as text."""
        while select.select([self.master], [], [], 0.02)[0]:
            self.output += os.read(self.master, 65536)
        frames = self.output.decode(errors="replace").split("\x1b[H")
        return ESCAPES.sub("", frames[-1]).replace("\r", "")

    def wait_for(self, *texts):
        wait_for(lambda: all(map(self.screen().__contains__, texts)), 60, texts)

    def press(self, key):
        os.write(self.master, key.encode())

    def wait_ended(self):
        wait_for(lambda: (self.screen(), self.process.poll())[1] is not None, 60)
        return self.screen()


@pytest.fixture
def terminal():
    opened = []

    def start(*arguments, size=(100, 30)):
        opened.append(Terminal(arguments, *size))
        return opened[-1]

    yield start
    for each in opened:
        with suppress(ProcessLookupError):
            each.process.kill()
        each.process.wait()
        os.close(each.master)
        os.close(each.slave)


def test_1000_hosts_fit_a_terminal_with_the_overloaded_ones_first(terminal, tmp_path):
    snapshots.save(generated_cell(1000, 32), tmp_path / "cell.json")

    shown = terminal("--src", tmp_path / "cell.json", size=(132, 50))
    lines = shown.wait_ended().splitlines()

    assert len(lines) < 50
    assert max(map(len, lines)) <= 132
    overview = "".join(re.findall(r"^rack\d+ ([.:#*!?]+)$", "\n".join(lines), re.MULTILINE))
    assert len(overview) == 1000
    assert f"! {overview.count('!')} overloaded by" in lines[1]
    assert "!+8" in next(line for line in lines if bars(line))
    assert b"\x1b[1;97;41m" in shown.output  # overload is white on red


@pytest.mark.parametrize("ending", ["q", signal.SIGTERM])
def test_watching_follows_changes_keys_and_size_and_puts_the_terminal_back(terminal, tmp_path, ending):
    path, cell = tmp_path / "cell.json", small_cell()
    snapshots.save(cell, path)
    shown = terminal("--src", path, "--watch", 0.1, "--priority-queues", "owner.q")
    shown.wait_for("[AAAB]BC", "q quit")

    snapshots.save(replace(cell, tasks=[task for task in cell.tasks if task.job not in (1, 4)]), path)
    shown.wait_for("[BBC.]")  # gus and hal keep their letters
    shown.press("cc")
    shown.wait_for("[GGG.]")
    shown.resize(50, 24)
    wait_for(lambda: "q quit" in (seen := shown.screen()) and max(map(len, seen.splitlines())) <= 50)
    path.write_text("{")
    shown.wait_for("OLD PICTURE", "[GGG.]")
    shown.press(ending) if ending == "q" else shown.process.send_signal(ending)

    shown.wait_ended()
    assert shown.process.returncode == (0 if ending == "q" else 130)
    assert b"\x1b[?1049l" in shown.output
    assert termios.tcgetattr(shown.slave) == shown.settings


def test_watching_in_a_pipe_prints_one_frame_after_another(tmp_path):
    snapshots.save(small_cell(), tmp_path / "cell.json")
    argv = [*COMMAND, "top", "--src", tmp_path / "cell.json", "--watch", "0.1"]

    with subprocess.Popen(argv, cwd=PROJECT, env=Product().environment, stdout=subprocess.PIPE, text=True) as process:
        titles = (line for line in process.stdout if line.startswith("gridwarden"))
        assert next(titles) == next(titles)
        process.terminate()


def test_the_manual_lists_every_option(offline):
    helped = set(re.findall(r"--[a-z][a-z-]+", offline.command("top", "--help").stdout)) - {"--help", "--state-dir"}
    table = [line for line in (PROJECT / "docs/views.md").read_text().splitlines() if line.startswith("| `--")]

    assert set(re.findall(r"--[a-z][a-z-]+", "\n".join(table))) == helped


def test_plain_qstat_list_has_no_capacities_and_still_shows_its_slots(offline, tmp_path):
    fields = {"JB_job_number": 1, "JB_name": "a", "JB_owner": "ann", "state": "r", "slots": 3}
    fields.update(JAT_start_time="2027-01-01T00:00:00", queue_name="all.q@node1")
    row = "".join(f"<{tag}>{value}</{tag}>" for tag, value in fields.items())
    listing = f'<job_info><queue_info><job_list state="running">{row}</job_list></queue_info><job_info/></job_info>'
    (tmp_path / "plain.xml").write_text(listing)

    assert "node1 AAA" in words(offline.command("top", "--src", tmp_path / "plain.xml").stdout)
    assert "node1 !+1 [AA]A" in offline.command("top", "--src", tmp_path / "plain.xml", "--slots-per-host", 2).stdout
    assert offline.module("sge_report_info", src=tmp_path / "plain.xml", anonymize=True)["summary"]["used_slots"] == 3


def test_queue_errors_consumables_and_wholly_free_hosts_show(top):
    cell = small_cell()
    states = {"owner.q@node3": "E", "guest.q@node3": "d"}
    instances = {name: item._replace(state=states.get(name, "")) for name, item in cell.instances.items()}
    hosts = {**cell.hosts, "node2": Host("node2", 4, 4.0, {"gpu": 1, "h_vmem": 2**30})}
    jobs = {**cell.jobs, 5: Job(5, requests={"gpu": "1", "h_vmem": "512M"})}  # suspended, with three slots

    text = top(cell=replace(cell, instances=instances, hosts=hosts, jobs=jobs))

    assert "4 hosts 4 of 16 slots free 1 host wholly free ! 1 overloaded by 2 slots" in words(text)
    assert "In use gpu 3/4 h_vmem 1.5/2.5 GiB" in words(text)
    assert "Queue error: owner.q@node3" in words(text)
    assert re.search(r"node3 +error \[", text)
    assert re.search(r"node2 .*\S  gpu 3/4  h_vmem 1.5/2.5 GiB", text)
