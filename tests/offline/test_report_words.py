"""What the report says to a guest and to an owner group, and what it keeps from them."""

import json
from dataclasses import replace

import pytest
from lxml import html

from plugins.filter.report_page import report_page
from plugins.module_utils._core.cluster.model import Job, Pending
from plugins.module_utils._core.preempt.ledger import Ledger, Suspension
from plugins.module_utils._core.store import journal, status
from plugins.module_utils._core.store.folder import StateFolder
from plugins.module_utils._core.store.ledger import LedgerFile
from tests.lab.product import Product
from tests.offline.report_scenes import cell_of, crowd, page_of, result_of, rows, task, words
from tests.unit.generated_cells import NOW, OWNER_QUEUES, generated_cell, save_accounting, save_cell


def state_with(path, *suspended, since=NOW - 300):
    folder = StateFolder(path)
    entries = {it.run: Suspension(it.hosts, it.slots, it.user, since, "", ("7712",), True) for it in suspended}
    LedgerFile(folder, None).save(Ledger(suspensions=entries))
    return folder


def test_a_guest_reads_who_displaces_the_job_now_once_and_in_plain_words(tmp_path):
    ours = [task(1, "a", state="s"), task(2, "a", state="s"), task(3, "b", state="s")]
    others = [task(4, "a", state="s"), task(5, "a", state="S"), task(6, "a", state="T")]
    cell = cell_of([*ours, *others, task(9, "a", "chem.q", 4, user="olga")])
    state_with(tmp_path, *ours)

    page = page_of(tmp_path, cell, state_dir=tmp_path)

    assert [
        (jobs, why.partition(".")[0].partition(",")[0]) for _host, jobs, why in rows(page, "suspended-now")[1:]
    ] == [
        ("3 work3 1 slot, for 5 min", "Is due to resume"),
        ("4 work4 1 slot", "Its user or an administrator suspended it"),
        ("5 work5 1 slot", "Grid Engine has suspended its queue on this host"),
        ("6 work6 1 slot", "Grid Engine suspended it because the host is too busy"),
    ]
    assert page.count("Makes room for job 9 of olga, in chem.q.") == 1
    assert [word for word in ("7712", "ledger") if word in page] == []


def test_without_records_nobody_is_blamed_and_paths_are_folded_away(tmp_path):
    page = page_of(tmp_path, cell_of(crowd("a", 0)), state_dir=tmp_path / "none")

    assert rows(page, "suspended-now")[0][2] == "This report could not find out who suspended it."
    [path] = html.fromstring(page).xpath("//*[contains(text(), $path)]", path=str(tmp_path))
    assert path.getparent().attrib == {"class": "for-administrator"}


def test_a_guest_that_did_not_stop_and_a_queue_error_are_named(tmp_path):
    cell = cell_of([guest := task(1, "a", state="s", slots=2), task(9, "a", "chem.q", 4, user="olga")])
    cell.instances["guest.q@a"] = cell.instances["guest.q@a"]._replace(state="E")
    cell.hosts["a"] = cell.hosts["a"]._replace(main_group_only=True)
    state_with(tmp_path, guest)

    page = page_of(tmp_path, cell, state_dir=tmp_path)

    assert "It is not known to have stopped: with ENABLE_ADDGRP_KILL=false" in rows(page, "suspended-now")[0][2]
    assert rows(page, "overloaded-now")[0][4].startswith("job 1 is suspended, but is not known to have stopped")
    assert rows(page, "out-of-service") == [["a", "chem.q", "An error keeps jobs out of guest.q."]]


def test_shadow_mode_is_announced_and_its_shared_time_counts(tmp_path):
    folder = StateFolder(tmp_path)
    shared = {"action": "relieved", "shared_host": "b", "shared_seconds": 3600, "owner_users": ["olga"]}
    journal.append(folder, NOW - 5000, [{**line, "outcome": "shadow"} for line in (shared, {"action": "suspend"})])
    under_way = {"overloads": {"a": [NOW - 1200, ["olga"]]}}
    status.write_status(folder, {"shadow": True, "holds_until": NOW + 60, "shadowed": under_way})

    page = page_of(tmp_path, cell_of(crowd("a", 0) + crowd("c", 10)), state_dir=tmp_path)

    assert "Shadow mode is on" in page
    assert "Shadow mode would have suspended or requeued 1 task" in page
    assert rows(page, "owners") == [["olga", "1 h 30 min", "3", "1 h"]]  # the journal's 60 minutes, 20 on a and 10 on c
    assert rows(page, "guests") == []


def test_each_cell_has_its_date_and_its_sums_end_there(tmp_path):
    cell = cell_of([task(1, "a", state="s", slots=2), task(9, "a", "chem.q", 4, user="olga")])
    folder = state_with(tmp_path, task(2, "a", user="latecomer"), since=NOW + 9000)
    line = {"outcome": "done", "job": "1", "user": "gus", "slots": 2}
    journal.append(folder, NOW - 3600, [{**line, "action": "suspend"}])
    journal.append(folder, NOW + 3600, [{**line, "action": "resume", "frozen_seconds": 7200}])
    later = {"user": "latecomer", "frozen_seconds": 60, "shared_seconds": 9, "owner_users": ["olga"]}
    journal.append(folder, NOW + 7200, [{**line, **later, "action": "requeue", "lost_slot_seconds": 9000}])

    older = result_of(tmp_path, cell, state_dir=tmp_path)
    page = report_page({"old": older, "new": result_of(tmp_path, replace(cell, time=NOW + 3 * 86400))})

    assert [row[1] for row in rows(page, "fleet")] == ["2027-01-15 08:00", "2027-01-18 08:00"]
    assert [words(it)[-16:] for it in html.fromstring(page).xpath("//article/h2")] == [
        row[1] for row in rows(page, "fleet")
    ]
    assert rows(page, "guests") == [["gus", "2.0", "1", "1 h", "0", "0"]]
    assert rows(page, "owners") == []
    assert rows(page, "suspended-now") == [
        ["a", "1 work1 2 slots, for 1 h", "Makes room for job 9 of olga, in chem.q."]
    ]


@pytest.mark.parametrize("anonymize", [False, True])
def test_a_groups_report_holds_nothing_of_the_others(tmp_path, anonymize):
    cell = generated_cell(12, trouble=0.8, guests=("guest1", "phys1"))
    tasks = [it._replace(name=f"{it.parts[0].queue[:4]}_work", job=it.job + 7_700_000) for it in cell.tasks]
    cell = replace(cell, tasks=tasks, jobs={it.job: Job(it.job, described=True) for it in tasks}, pending=[])
    variables = save_cell(cell, tmp_path)
    options = {"state_dir": variables["gridwarden_state_dir"], "accounting": save_accounting(cell, tmp_path / "acct")}
    options["preempt"] = {"priority_queues": OWNER_QUEUES, "guest_queues": ["scavenge.q", "typo.q"]}

    whole = page_of(tmp_path, cell, **options)
    result = result_of(tmp_path, cell, group="chem.q", anonymize=anonymize, **options)
    page = report_page({"ours": result, "theirs": {"groups": ["physics.q"]}, "broken": {"msg": "physics.q"}})

    own_hosts = [each.host for each in cell.instances.values() if each.queue == "chem.q"]
    foreign = ["phys", "guest1", "scav", "typo.q", *(host[:6] for host in cell.hosts if host not in own_hosts)]
    foreign += [task.id for task in tasks if task.parts[0].queue != "chem.q" and task.id in whole]
    assert [name for name in foreign if name not in whole] == []
    assert [name for name in foreign if name in page + result["report"] + json.dumps(result["summary"])] == []
    assert [name in page for name in ("chem.q", "chem1", "rack12")] == [not anonymize] * 3
    assert len(html.fromstring(page).xpath("//ul[@class='hosts']/li")) == len(own_hosts) == 6
    ours, everyone = ([words(it) for it in html.fromstring(text).xpath("//details/dl")] for text in (page, whole))
    assert ours == everyone[:1]


def test_a_blocked_owner_is_shown_and_only_the_whole_report_names_the_guest(tmp_path):
    cell = cell_of([task(4242, "a", slots=4)])
    cell.hosts["a"] = cell.hosts["a"]._replace(free={"slots": 0})
    cell.jobs[9] = Job(9, queues=("chem.q",), described=True)
    cell = replace(cell, pending=[Pending(9, "", 1, NOW - 120, "urgent", "olga", "qw", 1)])
    (tmp_path / "accounting").touch()

    whole = page_of(tmp_path, cell)
    alone = page_of(tmp_path, cell, group="chem.q", accounting=tmp_path / "accounting")

    [[*owner, why]] = rows(whole, "blocked")
    assert owner == ["9", "olga", "chem.q", "1", "2 min"]
    assert why.startswith("It lacks slots on a; job 4242 of gus must end first")
    assert rows(alone, "blocked") == [[*owner, ""]]


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"month": "January"}, "month must be a year and a month"),
        ({"month": "2027-02"}, "had not begun"),
        ({"time_zone": "Mars/Olympus"}, "is not known on this host"),
        ({"accounting": "/nonexistent/accounting"}, "Cannot read"),
        ({"group": "chem.q", "accounting": []}, "name the files in accounting"),
        ({"group": "chem.q", "preempt": None}, "need a policy"),
    ],
)
def test_a_statement_that_cannot_be_made_is_an_error(tmp_path, options, error):
    (tmp_path / "accounting").touch()

    result = result_of(
        tmp_path, cell_of(crowd("a", 0)), fails=True, **{"accounting": tmp_path / "accounting", **options}
    )

    assert error in result["msg"]


def test_a_mistyped_group_writes_no_page_and_lists_the_groups(tmp_path):
    cell = generated_cell(2)
    variables = {**save_cell(cell, tmp_path), "gridwarden_report_accounting": save_accounting(cell, tmp_path / "acct")}

    done = Product().playbook(
        "gridwarden.sge.report", gridwarden_report_dest=tmp_path / "page", gridwarden_report_group="chem", **variables
    )

    assert "The cell has no such owner group. Its owner groups are: chem.q, physics.q." in done.stdout
    assert not (tmp_path / "page").exists()


def test_a_groups_page_is_refused_if_any_cell_was_read_in_full(tmp_path):
    (tmp_path / "accounting").touch()
    cell = cell_of(crowd("a", 0))
    alone = result_of(tmp_path, cell, group="chem.q", accounting=tmp_path / "accounting")

    with pytest.raises(Exception, match="not read for one group"):
        report_page({"north": alone, "south": result_of(tmp_path, cell)})
