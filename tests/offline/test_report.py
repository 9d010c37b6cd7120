"""The report playbook on saved files, with its page opened in Chromium."""

import json
import re
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from plugins.filter.report_page import report_page
from plugins.module_utils._core.cluster.units import counted, iso
from plugins.module_utils._core.preempt.ledger import Overload, Suspension
from plugins.module_utils._core.store import snapshots
from plugins.module_utils._core.views.account import Account, GuestCost, OwnerCost
from tests.conftest import require
from tests.lab.browser import DESKTOP, PHONE, Browser, find_chromium
from tests.lab.product import PROJECT, Product, write_config
from tests.offline.report_scenes import cell_of, crowd, page_of
from tests.unit.generated_cells import (
    NOW,
    ODD_NAMES,
    OWNER_QUEUES,
    generated_cell,
    save_accounting,
    save_cell,
    with_odd_names,
)

pytestmark = pytest.mark.xdist_group("report")

# The contrast of an element's text with the nearest ground behind it, as WCAG defines it.
CONTRAST = """(() => {
  const channels = colour => colour.match(/[\\d.]+/g).map(Number);
  const light = colour => channels(colour).slice(0, 3).map(c => c / 255)
    .map(c => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4)
    .reduce((sum, c, at) => sum + c * [0.2126, 0.7152, 0.0722][at], 0.05);
  let ground = it;
  while (channels(getComputedStyle(ground).backgroundColor)[3] === 0) ground = ground.parentElement;
  const pair = [light(getComputedStyle(it).color), light(getComputedStyle(ground).backgroundColor)];
  return Math.max(...pair) / Math.min(...pair);
})()"""
LETTER = "getComputedStyle(it, '::after').content"


@pytest.fixture(scope="module")
def browser():
    require(not find_chromium() and "Chromium is not installed")
    with Browser() as opened:
        yield opened


def write_report(folder, cell, **variables):
    done = Product().playbook(
        "gridwarden.sge.report",
        gridwarden_report_dest=folder / "report.html",
        **{**save_cell(cell, folder), **variables},
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return folder / "report.html"


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    small, folder = generated_cell(3, trouble=1, seed=4), tmp_path_factory.mktemp("report")
    large = generated_cell(1000, 32, sizes=(1,), trouble=0.25, guests=tuple(f"guest{at}" for at in range(200)))
    accounting = save_accounting(small, folder / "accounting")
    return {
        3: (small, write_report(folder, small, gridwarden_report_accounting=accounting)),
        1000: (large, write_report(tmp_path_factory.mktemp("report"), large)),
    }


@pytest.mark.parametrize("size", [DESKTOP, PHONE], ids=["desktop", "phone"])
@pytest.mark.parametrize("hosts", [3, 1000])
def test_page_fits_the_screen_loads_nothing_and_draws_every_slot(browser, pages, tmp_path, hosts, size):
    cell, page = pages[hosts]
    browser.open(page, size)
    browser.screenshot(tmp_path / "report.png", most=2000)

    assert [request["request"]["url"] for request in browser.seen("Network.requestWillBeSent")] == [page.as_uri()]
    assert browser.seen("Log.entryAdded") == []
    assert len(browser.each(".overview a")) == (hosts if hosts > 3 else 0)
    assert len(browser.each(".hosts li")) == min(hosts, 12)
    browser.evaluate("document.querySelectorAll('details').forEach(it => it.open = true)")
    assert browser.evaluate("document.documentElement.scrollWidth <= document.documentElement.clientWidth")
    assert not any(browser.each(".card, .bar[style]", "it.scrollWidth > it.clientWidth + 3"))
    # Each host's blocks, measured against the frame of its capacity.
    measured = """[it.querySelector('b').title, ...['.active', '.suspended'].map(state =>
      [...it.querySelectorAll('i' + state)].reduce((sum, block) => sum + block.getBoundingClientRect().width, 0)
      / it.querySelector('u').getBoundingClientRect().width)]"""
    drawn = {
        name: [round(share * cell.hosts[name].processors) for share in shares]
        for name, *shares in browser.each(".hosts li[id]", measured)
    }
    assert drawn == {
        name: [
            sum(task.slots for task in cell.tasks_on(name) if task.suspended == suspended)
            for suspended in (False, True)
        ]
        for name in cell.hosts
    }


def test_every_suspended_task_and_overloaded_host_of_1000_is_two_taps_away_on_a_phone(browser, pages):
    cell, page = pages[1000]
    suspended = {task.id: task.user for task in cell.tasks if task.suspended}
    loads = {host: sum(not task.suspended for task in cell.tasks_on(host)) for host in cell.hosts}
    overloaded = {host.partition(".")[0]: str(load - 32) for host, load in loads.items() if load > 32}
    assert len(suspended) > 2000 and len(overloaded) > 50
    browser.open(page, PHONE)

    assert max(browser.each("nav a", "it.getBoundingClientRect().bottom")) < PHONE[1]
    browser.click("nav a[href$=suspended]")
    assert browser.each(":target summary b") == sorted(set(suspended.values()), key=lambda user: int(user[5:]))
    assert browser.each(":target", "it.offsetHeight")[0] < 8 * PHONE[1]
    browser.evaluate("document.querySelectorAll(':target summary').forEach(it => it.click())")
    listed = browser.each(":target .jobs b", "[it.textContent, it.closest('details').querySelector('b').textContent]")
    assert sorted(map(tuple, listed)) == sorted(suspended.items())
    browser.click("nav a[href$=overloaded]")
    browser.click(":target summary")
    assert dict(browser.each(":target tbody tr", "[0, 2].map(at => it.cells[at].textContent)")) == overloaded


@pytest.mark.parametrize("hosts", [3, 1000])
def test_hosts_stand_under_their_owner_group_though_none_of_its_jobs_runs(browser, pages, hosts):
    cell, page = pages[hosts]
    browser.open(page, PHONE)

    assert browser.each(".owner-group > b, .owner-group > summary b") == sorted(OWNER_QUEUES)
    browser.evaluate("document.querySelectorAll('.owner-group summary').forEach(it => it.click())")
    group = "it.closest('ul').previousElementSibling.querySelector('b').textContent"
    assert dict(browser.each(".hosts li[id] b", f"[it.title, {group}]")) == {
        each.host: each.queue for each in cell.instances.values() if each.queue in OWNER_QUEUES
    }


@pytest.mark.parametrize(("size", "media"), [((690, 900), "print"), (PHONE, "screen")])
def test_long_host_names_are_not_cut(browser, tmp_path, size, media):
    names = ["physics-compute-05", "physics-compute-06", "high-energy-physics-compute-node-in-the-old-building-07"]
    tasks = [task for at, host in enumerate(names) for task in crowd(host, 10 * at)]
    (tmp_path / "page.html").write_text(page_of(tmp_path, cell_of(tasks)))

    browser.open(tmp_path / "page.html", size, media=media)

    assert browser.each(".hosts b") == sorted(names)
    assert not any(browser.each(".hosts p, .hosts b", "it.scrollWidth > it.clientWidth"))


def test_statement_has_the_figures_of_gridwarden_usage_and_draws_each_day_to_scale(browser, pages, offline):
    folder = pages[3][1].parent
    config = write_config(folder / "config.yml", state_dir=folder / "state", preempt={"priority_queues": OWNER_QUEUES})
    named = ("--src", folder / "cluster.json", "--config", config, "--month", "2026-12", folder / "accounting")
    groups = offline.json("usage", *named)["queues"]
    browser.open(pages[3][1], PHONE)

    assert browser.each(".statement h3")[0].startswith("Statement for December 2026")
    assert browser.each(".statement .figures b") == [
        f"{hours:,.1f}" if (hours := group[f"{use}_slot_hours"]) else "0"
        for group in groups
        for use in ("offered", "owner", "guest", "other", "idle", "elsewhere")
    ]
    for use in ("owner", "guest", "idle"):
        drawn = browser.each(f".days .{use}", "it.getBoundingClientRect().height / it.parentElement.offsetHeight")
        days = [day for group in groups for day in group["days"]]
        assert len(days) == 62
        assert drawn == pytest.approx([day[f"{use}_slot_hours"] / day["offered_slot_hours"] for day in days], abs=0.01)


def test_a_square_of_the_overview_leads_to_its_host(browser, pages):
    browser.open(pages[1000][1])

    browser.click(".overview a:nth-child(777)")

    assert browser.each(":target b") == ["rack0777"]


@pytest.mark.parametrize(
    ("scheme", "media", "dark"), [("light", "screen", False), ("dark", "screen", True), ("dark", "print", False)]
)
def test_text_has_contrast_in_light_in_dark_and_on_paper(browser, pages, scheme, media, dark):
    browser.open(pages[1000][1], scheme=scheme, media=media)

    red = int(re.search(r"\d+", browser.evaluate("getComputedStyle(document.body).backgroundColor"))[0])
    assert (red < 50) == dark
    for by in ("role", "user"):
        browser.click(f".by-{by}")
        assert (
            min(
                browser.each(
                    "h1, p, td, th, dt, dd b, em, label, summary, .tag, .key .dot:not(:empty), .bar i", CONTRAST
                )
            )
            >= 4.5
        )


def test_1000_hosts_print_on_a_few_sheets(browser, pages):
    browser.open(pages[1000][1], media="print")

    assert 2 <= len(re.findall(rb"/Type\s*/Page\b", browser.pdf())) <= 7


def test_each_colour_goes_with_a_letter_a_pattern_or_words(browser, pages):
    cell, page = pages[3]
    browser.open(page)

    assert set(browser.each(".hosts i.owner", LETTER)) == {'"O"'}
    assert set(browser.each(".hosts i.guest", LETTER)) == {'"G"'}
    assert set(browser.each(".hosts i.suspended", "getComputedStyle(it).backgroundImage.slice(0, 9)")) == {"repeating"}
    assert browser.each(".hosts em") == ["! 4 over", "* 16 suspended", "! 4 over"]
    browser.click("label[for$=user]")
    key = dict(browser.each(".only-user i:not(.plain)", f"[it.closest('li').innerText, {LETTER}]"))
    assert len(set(key.values())) == len({task.user for task in cell.tasks})
    assert dict(browser.each(".hosts i", f"[it.title.split(' ')[0], {LETTER}]")) == key


def test_page_gives_the_plan_of_sge_preempt_and_the_journals_sums(browser, pages, offline):
    cell, page = pages[3]
    state = page.with_name("state")
    planned = offline.module(
        "sge_preempt", check=True, src=page.with_name("cluster.json"), state_dir=state, priority_queues=OWNER_QUEUES
    )
    browser.open(page)

    row = "it.closest('tr').cells"
    rows = browser.each(".plan li", f"[{row}[0].innerText, it.innerText, {row}[2].innerText]")
    assert rows != []
    assert rows == [
        [a["action"], f"{a['job']} {a['name']} {a['user']}, {counted(a['slots'], 'slot')}", a["reason"]]
        for a in planned["actions"]
    ]
    lines = [json.loads(line) for line in (state / "journal.jsonl").read_text().splitlines()]
    lines += [
        {**it, "frozen_seconds": NOW - it["since"]}
        for it in json.loads((state / "ledger.json").read_text())["suspensions"]
    ]
    guests = browser.each(".guests tbody tr", "[...it.cells].map(cell => cell.innerText)")
    assert {row[0] for row in guests} == {line["user"] for line in lines}
    for user, suspended, _times, _longest, lost, _requeues in guests:
        own = [line for line in lines if line["user"] == user]
        assert float(suspended) == round(sum(line.get("frozen_seconds", 0) * line["slots"] for line in own) / 3600, 1)
        assert float(lost) == round(sum(line.get("lost_slot_seconds", 0) for line in own) / 3600, 1)
    overloaded = [cell.tasks_on(host) for host in {action["hosts"][0] for action in planned["actions"]}]
    sharing_now = sum(len({task.user for task in tasks if task.parts[0].queue in OWNER_QUEUES}) for tasks in overloaded)
    shared_before = sum("shared_seconds" in line for line in lines)
    assert sum(map(int, browser.each(".owners [data-label=Times]"))) == shared_before + sharing_now


def test_reservations_stand_at_their_times(browser, pages):
    browser.open(pages[3][1])

    assert browser.each(".axis span") == ["now", "+1 h", "+2 h", "+3 h", "+4 h", "+5 h"]
    minutes = "[it.offsetLeft, it.offsetWidth].map(x => 5 * Math.round(72 * x / it.parentElement.offsetWidth))"
    assert browser.each(".track i", minutes) == [[40, 60], [80, 240], [120, 30], [160, 200], [240, 60]]
    *_others, endless, advance = browser.each(".booking")
    assert "with no limit" in endless
    assert advance.startswith("Advance reservation")


def test_odd_names_come_out_as_text(browser, tmp_path):
    page = write_report(tmp_path, with_odd_names(generated_cell(12, trouble=1)), gridwarden_report_title="<i>Ours</i>")
    browser.open(page)

    for place in (".name", ".guests tbody th", ".holders tbody th"):
        assert set(browser.evaluate(f"[...document.querySelectorAll('{place}')].map(it => it.textContent)")) >= set(
            ODD_NAMES.values()
        )
    tips = " ".join(browser.each(".hosts i", "it.title"))
    assert [name for name in ODD_NAMES.values() if name not in tips] == []
    assert browser.evaluate("document.querySelectorAll('script, img, [onerror], h1 i').length") == 0
    assert page.read_text().replace("\n", "").isprintable()
    assert "{{" not in page.read_text()


def test_anonymised_page_holds_no_name_and_the_same_numbers(browser, tmp_path):
    cell = generated_cell(12, trouble=0.8)
    variables = {**save_cell(cell, tmp_path), "gridwarden_preempt": {"guest_queues": ["scavenge.q", "typo.q"]}}
    variables["gridwarden_report_accounting"] = [save_accounting(cell, tmp_path / "accounting")]
    with (tmp_path / "state/journal.jsonl").open("a") as journal:
        gone = {
            "time": iso(NOW),
            "action": "forget",
            "outcome": "seen",
            "user": "departed",
            "slots": 1,
            "frozen_seconds": 9,
        }
        journal.write(json.dumps(gone) + "\n")
    names = {
        "rack1",
        "rack0",
        "example",
        "localhost",
        "cluster.json",
        "departed",
        "typo.q",
        str(tmp_path),
        *cell.queues,
    }
    names |= {name for task in cell.tasks for name in (task.name, task.user)}
    numbers, found = [], []
    for anonymize in (False, True):
        page = tmp_path / f"{anonymize}.html"
        done = Product().playbook(
            "gridwarden.sge.report", gridwarden_report_dest=page, gridwarden_anonymize=anonymize, **variables
        )
        assert "typo.q" in done.stderr
        browser.open(page)
        browser.evaluate("document.querySelectorAll('details').forEach(it => it.open = true)")
        numbers.append(
            [sorted(browser.each(it)) for it in (".figures b, td.n", ".plan td b, .suspended-now td b", ".hosts em")]
        )
        found.append({name for name in names if name in page.read_text().replace("track", "")})

    assert found == [names - {str(tmp_path)}, set()]
    assert numbers[0] == numbers[1]


def run_on_fleet(tmp_path, hosts, *arguments):
    usual = {"ansible_connection": "local", "ansible_python_interpreter": sys.executable}
    (tmp_path / "fleet.json").write_text(json.dumps({"all": {"hosts": hosts, "vars": usual}}, default=str))
    # With no gridwarden_report_dest, the page goes to the folder that the command is run in.
    command = (Path(sys.executable).with_name("ansible-playbook"), "-i", "fleet.json", "gridwarden.sge.report")
    return Product().run("env", f"--chdir={tmp_path}", *command, *arguments)


@pytest.mark.parametrize("anonymize", [False, True])
def test_fleet_page_names_the_hosts_that_failed_or_are_down(browser, tmp_path, anonymize):
    for name, size in (("north", 2), ("south", 5)):
        snapshots.save(generated_cell(size), tmp_path / f"{name}.json")
    hosts = {
        "asleep": {
            "ansible_connection": "ssh",
            "ansible_host": "127.0.0.1",
            "ansible_ssh_executable": tmp_path / "ssh",
        },
        "broken": {"gridwarden_sge_root": tmp_path / "nowhere"},
        "north": {"gridwarden_src": tmp_path / "north.json", "gridwarden_priority_queues": OWNER_QUEUES},
        "south": {"gridwarden_src": tmp_path / "south.json"},
    }
    (tmp_path / "ssh").write_text("#!/bin/sh\necho 'ssh: connect to host: No route to host' >&2\nexit 255\n")
    (tmp_path / "ssh").chmod(0o755)

    done = run_on_fleet(tmp_path, hosts, "--limit", ",".join(hosts), "-e", f"gridwarden_anonymize={anonymize}")

    assert done.returncode == 0, done.stdout + done.stderr
    page = tmp_path / "gridwarden-report.html"
    browser.open(page, PHONE)
    assert browser.each(".fleet [data-label=Hosts]") == ["2", "5"]
    assert browser.evaluate("document.documentElement.scrollWidth <= document.documentElement.clientWidth")
    down, failed = browser.each(".fleet .notice")
    assert down.startswith("Unreachable. 1 host." if anonymize else "Unreachable. asleep.")
    assert failed.startswith("Failed. 1 host." if anonymize else "Failed. broken. Any cell there is missing")
    assert [name in page.read_text() for name in (*hosts, "nowhere")] == [not anonymize] * 5
    assert "No policy was given" in browser.each(".plan")[1]


def test_old_page_stays_when_no_cell_can_be_read(tmp_path):
    (tmp_path / "gridwarden-report.html").write_text("yesterday")

    done = run_on_fleet(tmp_path, {"broken": {"gridwarden_sge_root": tmp_path / "nowhere"}})

    assert done.returncode
    assert "No cell could be read, so no page was written. broken: Failed. There is no cell at" in done.stdout
    assert (tmp_path / "gridwarden-report.html").read_text() == "yesterday"


def test_page_is_refused_where_only_some_cells_are_anonymised(offline, tmp_path):
    snapshots.save(generated_cell(1), tmp_path / "cell.json")
    results = {
        str(hide): offline.module("sge_report_info", src=tmp_path / "cell.json", anonymize=hide)
        for hide in (True, False)
    }

    with pytest.raises(Exception, match="Only some cells are anonymised"):
        report_page(results)


def test_empty_cell_gives_a_page(offline, tmp_path):
    snapshots.save(replace(generated_cell(0), pending=[]), tmp_path / "cell.json")

    page = report_page(
        {"here": offline.module("sge_report_info", src=tmp_path / "cell.json", state_dir=tmp_path / "none")}
    )

    assert "0 hosts" in page
    assert "There is no state folder at" in page


def test_account_counts_what_happened_within_its_days():
    def line(ago, action, outcome="done", **more):
        return {"time": iso(NOW - ago), "action": action, "outcome": outcome, "user": "gus", "slots": 2, **more}

    account = Account(since=NOW - 1000, until=NOW)
    account.add_journal(
        [
            line(2000, "resume", frozen_seconds=500),
            line(900, "resume", frozen_seconds=400),  # of which 100 are within
            line(800, "suspend", shared_seconds=3, owner_users=["olga", "otto"]),
            line(700, "requeue", frozen_seconds=100, lost_slot_seconds=5000),
            line(600, "suspend", "shadow"),
            line(600, "suspend", "failed"),
            line(500, "forget", "seen", frozen_seconds=50),
            line(400, "relieved", "seen", shared_seconds=60, owner_users=["olga"]),
            line(300, "hold"),
            line(200, "resume", frozen_seconds="long"),
            {"time": "yesterday", "action": "resume"},
            {"time": "", "action": "resume"},
        ]
    )
    suspended = [Suspension(("node1",), 4, "gus", NOW - 150, confirmed=True)]
    account.add_ongoing(suspended, {"node1": Overload(NOW - 7, ("otto",))})

    assert account.guests == {"gus": GuestCost(1, 2 * (100 + 100 + 50) + 4 * 150, 150, 1, 5000)}
    assert account.owners == {"olga": OwnerCost(2, 63, 60), "otto": OwnerCost(2, 10, 7)}
    assert account.unreadable == 3


def test_the_manual_lists_every_variable_of_the_playbook():
    sources = ("playbooks/report.yml", "roles/gridwarden/vars/main/layers.yml")
    used = {name for path in sources for name in re.findall(r"\bgridwarden_\w+", (PROJECT / path).read_text())}
    table = [
        line for line in (PROJECT / "docs/report.md").read_text().splitlines() if line.startswith("| `gridwarden_")
    ]

    assert set(re.findall(r"gridwarden_\w+", "\n".join(table))) == used
