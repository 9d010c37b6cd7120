"""What users have stored must open in every later release. tests/data/v1 is never regenerated."""

import json
import os
import stat

import pytest

from plugins.module_utils._core.errors import BusyError, GridwardenError
from plugins.module_utils._core.store import journal, snapshots
from plugins.module_utils._core.store.folder import StateFolder
from plugins.module_utils._core.store.ledger import LedgerFile
from tests.lab.product import PROJECT

V1 = PROJECT / "tests" / "data" / "v1"


def test_version_1_opens_whole(tmp_path):
    ledger = LedgerFile(StateFolder(V1), None).load()
    assert sorted(run.id for run in ledger.suspensions) == ["1.2", "1.3", "1.4", "5"]
    assert ([run.id for run in ledger.tallies], ledger.shields) == (["2"], {"guest.q@node1.lab", "guest.q@node3.lab"})
    assert (list(ledger.overloads), list(ledger.notes)) == (["node3.lab"], [1, 5])
    LedgerFile(StateFolder(tmp_path), None).save(ledger)
    assert LedgerFile(StateFolder(tmp_path), None).load() == ledger

    snapshot = snapshots.load(V1 / "snapshot.json")
    assert (len(snapshot.tasks), snapshot.pending[0].tasks, snapshot.job(4).notify) == (10, 200, True)
    assert snapshots.save(snapshot, tmp_path / "again.json")
    assert snapshots.load(tmp_path / "again.json") == snapshot

    assert {line["action"] for line in journal.read(StateFolder(V1))} == {"suspend", "resume", "disable", "enable"}


def test_suspension_that_ended_on_a_full_disk_still_counts_against_its_run(tmp_path):
    ledger = LedgerFile(StateFolder(V1), None).load()
    LedgerFile(StateFolder(tmp_path), None).save(ledger)
    run, entry = min(ledger.suspensions.items())
    mark = tmp_path / f"undone.{run.job}.{run.number}.{run.start}"
    mark.touch()
    os.utime(mark, (0, entry.since + 500))

    later = LedgerFile(StateFolder(tmp_path), None).load()

    assert (run in later.suspensions, later.seconds_suspended(run, entry.since + 900)) == (False, 500)


def test_ledger_of_another_cell_is_refused(tmp_path):
    with pytest.raises(GridwardenError, match="belongs to the cell /opt/sge/default"):
        LedgerFile(StateFolder(V1), tmp_path).load()


def test_journal_is_bounded_and_keeps_the_newest_lines_in_order(tmp_path, monkeypatch):
    monkeypatch.setattr(journal, "FILE_BYTES", 1000)
    folder = StateFolder(tmp_path)
    for number in range(500):
        journal.append(folder, number, [{"action": "suspend", "job": str(number)}])

    assert sum(path.stat().st_size for path in tmp_path.glob("journal.jsonl*")) <= 1000 * (journal.OLDER_FILES + 1)
    kept = [int(line["job"]) for line in journal.read(folder)]
    assert kept == list(range(500 - len(kept), 500))
    assert len(kept) > 40


def test_journal_keeps_thirteen_months_of_durations_in_bounded_space(tmp_path, monkeypatch):
    monkeypatch.setattr(journal, "FILE_BYTES", 3000)
    folder, day, first = StateFolder(tmp_path), 86400, 1_800_000_000
    resume = {"action": "resume", "outcome": "done", "frozen_seconds": 3 * day, "reason": "long " * 20}

    def kept(since, until):
        return {int(line["job"]) for line in journal.read_durations(folder, first + since * day, first + until * day)}

    for number in range(600):
        journal.append(
            folder, first + number * day, [{**resume, "job": str(number)}, {"action": "enable", "job": "599"}]
        )
    assert set(range(600 - 14 * 30, 600)) <= kept(0, 600) <= set(range(150, 600))
    assert set(range(300, 333)) <= kept(300, 330)
    assert not kept(300, 330) & {*range(280), *range(350, 500)}
    assert journal.begins(folder) == first + min(kept(0, 600)) * day

    monkeypatch.setattr(journal, "ARCHIVE_BYTES", 1000)
    journal.append(folder, first + 600 * day, [{**resume, "job": "600"}] * 20)
    assert 0 < sum(path.stat().st_size for path in tmp_path.glob("*.gz")) <= 1000
    assert kept(0, 601) == set(range(min(kept(0, 601)), 601))


def test_torn_journal_line_costs_only_itself(tmp_path):
    (tmp_path / journal.NAME).write_text('{"version": 1, "ti')
    journal.append(StateFolder(tmp_path), 0, [{"action": "resume"}])
    assert [line["action"] for line in journal.read(StateFolder(tmp_path))] == ["resume"]


def test_one_actor_at_a_time_and_no_access_for_others(tmp_path):
    folder = StateFolder(tmp_path / "state")
    mask = os.umask(0)
    try:
        with folder.locked(0):
            folder.write("ledger.json", b"{}")
            journal.append(folder, 0, [{"action": "resume"}])
            with folder.locked(0):  # as another thread of the same actor does
                pass
            with pytest.raises(BusyError), StateFolder(folder.path).locked(0.05):
                pass
    finally:
        os.umask(mask)
    assert not any(
        path.stat().st_mode & (stat.S_IRWXO | stat.S_IWGRP) for path in (folder.path, *folder.path.iterdir())
    )


def test_link_in_the_state_folder_is_not_followed(tmp_path):
    (tmp_path / "precious").write_text("keep")
    (tmp_path / journal.NAME).symlink_to(tmp_path / "precious")
    with pytest.raises(GridwardenError):
        journal.append(StateFolder(tmp_path), 0, [{"action": "resume"}])
    assert (tmp_path / "precious").read_text() == "keep"


def test_ledger_with_fields_of_a_later_release_is_read(tmp_path):
    content = json.loads((V1 / "ledger.json").read_text())
    for record in (content, *content["suspensions"], *content["tallies"], *content["overloads"].values()):
        record["added_later"] = {"any": ["thing"]}
    (tmp_path / "ledger.json").write_text(json.dumps(content))

    assert LedgerFile(StateFolder(tmp_path), None).load() == LedgerFile(StateFolder(V1), None).load()
