"""gridwarden history, on a journal with every shape of line."""

import json
import time

import pytest

from plugins.module_utils._core.store import journal
from plugins.module_utils._core.store.folder import StateFolder
from plugins.plugin_utils._cli import common
from plugins.plugin_utils._cli.main import main
from tests.lab.product import Product, write_config

NOON = 1_801_396_800  # 2027-01-31T12:00:00Z
LINES = [
    {"action": "suspend", "job": "14.3", "user": "ann", "hosts": ["n1.lab"], "owners": ["20"], "owner_users": ["bob"]},
    {"action": "suspend", "job": "140", "user": "anna", "hosts": ["n10.lab"], "outcome": "failed", "error": "denied"},
    {"action": "resume", "job": "14.4", "user": "ann", "hosts": ["n1.lab", "n2.lab"], "frozen_seconds": 3900},
    {"action": "disable", "job": "", "queue_instance": "guest.q@n2.lab", "hosts": ["n2.lab"], "outcome": "shadow"},
    {"action": "order", "job": "", "object": "3 jobs\x1b[2J", "jobs": ["7", "98-99"], "reason": "two\nlines"},
    {"action": "hold", "job": "14", "hosts": None, "user": 7, "frozen_seconds": "many"},
]


@pytest.fixture
def history(tmp_path, capsys):
    """One line an hour from noon, over two files, with a torn line between."""
    for at, line in enumerate(LINES):
        journal.append(StateFolder(tmp_path), NOON + 3600 * at, [{**line, "at": at}])
        if at == 1:
            older = (tmp_path / journal.NAME).rename(tmp_path / f"{journal.NAME}.1")
            older.write_text(older.read_text() + '{"version": 1, "ti')

    def history(*arguments, status=0):
        assert main(["history", "--state-dir", str(tmp_path), *arguments]) == status
        return capsys.readouterr()

    return history


@pytest.mark.parametrize(
    ("filters", "found"),
    [
        ("", [0, 1, 2, 3, 4, 5]),
        ("--job 14", [0, 2, 5]),
        ("--job 14.3", [0, 5]),
        ("--job 20", [0]),
        ("--job 99.2", [4]),
        ("--job 20,140", [0, 1]),
        ("--user ann", [0, 2]),
        ("--user ann*", [0, 1, 2]),
        ("--user bob", [0]),
        ("--host N1", [0, 2]),
        ("--host n2.lab --host n10", [1, 2, 3]),
        ("--user ann --host n2", [2]),
        ("--action Suspend", [0, 1]),
        ("--since 2027-01-31T13:00 --until 2027-01-31T15:00:00Z", [1, 2]),
        ("--since 2027-01-31T18:00+01:00", [5]),
        ("--until 2027-01-31", []),
        ("--user ann* --last 2", [1, 2]),
    ],
)
def test_filters(history, filters, found):
    assert [line["at"] for line in json.loads(history(*filters.split(), "--json").out)] == found


def test_age_counts_back_from_now(history, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: NOON + 5 * 3600)
    assert [line["at"] for line in json.loads(history("--since", "90m", "--json").out)] == [4, 5]


def test_each_line_is_one_line_of_text(history):
    assert history().out.splitlines() == [
        "2027-01-31T12:00:00Z suspend 14.3 of ann on n1.lab",
        "2027-01-31T13:00:00Z FAILED to suspend 140 of anna on n10.lab: denied",
        "2027-01-31T14:00:00Z resume 14.4 of ann on n1.lab, n2.lab: it was suspended for 1 h 5 min",
        "2027-01-31T15:00:00Z would disable guest.q@n2.lab on n2.lab",
        "2027-01-31T16:00:00Z order 3 jobs?[2J (7, 98-99): two?lines",
        "2027-01-31T17:00:00Z hold 14 of 7",
    ]
    assert history("--job", "100").out == "Nothing in the journal matches.\n"


@pytest.mark.parametrize(
    ("arguments", "status", "complaint"),
    [
        ("--job work", 2, "is not a job"),
        ("--host @gpu", 2, "no host groups"),
        ("--last 0", 2, "positive"),
        ("--since 2027-01-31 --until 2027-01-31", 2, "earlier than --until"),
        ("--state-dir /nowhere", 1, "no state folder at /nowhere"),
    ],
)
def test_bad_input_is_named(history, arguments, status, complaint):
    assert complaint in history(*arguments.split(), status=status).err


def test_a_name_that_the_terminal_cannot_encode_is_no_error(tmp_path):
    journal.append(StateFolder(tmp_path), NOON, [{"action": "suspend", "job": "1", "user": "zoë"}])
    assert "of zo?" in Product(PYTHONIOENCODING="ascii").command("history", "--state-dir", tmp_path).stdout


def test_a_cell_that_is_named_keeps_the_state_folder_of_its_installed_config(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(common, "CONFIG_FOLDER", tmp_path)
    (tmp_path / "broken.yml").write_text("[")
    for cell in ("north", "south", "bare"):
        (tmp_path / cell / "common").mkdir(parents=True)
        folder = tmp_path / ("bare/common/gridwarden" if cell == "bare" else f"{cell}-state")
        folder.mkdir()
        journal.append(StateFolder(folder), NOON, [{"action": "suspend", "job": "1", "user": cell}])
        if cell != "bare":
            write_config(tmp_path / f"{cell}.yml", sge_root=tmp_path, sge_cell=cell, state_dir=folder)

    for cell in ("north", "south", "bare"):
        assert main(["history", "--sge-root", str(tmp_path), "--sge-cell", cell]) == 0
        assert capsys.readouterr().out.endswith(f"suspend 1 of {cell}\n")
