"""Read all that the report says of one cell. Nothing is written but the statement's index, in the user's cache."""

from __future__ import annotations

import copy
from collections import defaultdict
from dataclasses import dataclass, field, replace
from datetime import timezone
from pathlib import Path
from typing import Any

from ..cluster.anonymize import Anonymizer, rebuilt
from ..cluster.objects import QUEUES
from ..cluster.snapshot import Snapshot
from ..dispatch.times import zone
from ..errors import GridwardenError, PolicyError
from ..gridengine import accounting, objects
from ..gridengine.maintenance import drained_hosts
from ..gridengine.reader import EVERYTHING, ReadScope, read_snapshot
from ..options import option
from ..passes import preempt, schedlog
from ..passes.site import Site
from ..passes.waiting_owners import read_whole_cell
from ..preempt import planner
from ..preempt.ledger import Ledger
from ..preempt.policy import PreemptPolicy
from ..schedlog.records import Booking
from ..store import journal, snapshots, status
from ..store.folder import StateFolder, StateOptions
from ..store.ledger import LedgerFile
from ..usage.gather import make_statement, read_access_lists
from ..usage.index import users_cache
from ..usage.period import Period
from .account import Account, GuestCost, OwnerCost
from .anonymous import anonymous_cluster, anonymous_ledger
from .blocked import blocked_owners, without_guests
from .slotmap import NO_ROLES, check_names, has_roles

_STALE_LOG = 20 * 60


@dataclass(frozen=True)
class ReportOptions(StateOptions):
    src: str | None = option(
        "path",
        "A saved snapshot or qstat XML file to read in place of the live cluster. "
        "The ledger and the journal are then read only if state_dir is given.",
    )
    schedule: str | None = option(
        "path", "The schedule log that holds the reservations. By default the live cell's own."
    )
    days: int = option("int", "How many days of the journal to add up.", 30, minimum=1)
    month: str | None = option("str", "The month of the statement, such as 2027-01. By default the last whole month.")
    time_zone: str | None = option("str", "The zone of the statement's days, such as Europe/Berlin. By default UTC.")
    accounting: tuple[str, ...] = option(
        "list", "The accounting files for the statement. By default all of the live cell's own.", (), elements="path"
    )
    group: str | None = option("str", "A priority queue. The report then holds that owner group alone.")
    anonymize: bool = option("bool", "Replace every name with an alias, before anything leaves the host.", False)
    preempt: PreemptPolicy | None = option(
        PreemptPolicy, "The options of sge_preempt. Without them the report knows no owners, and plans nothing."
    )

    def __post_init__(self) -> None:
        if (self.group or self.month or self.accounting) and not self.preempt:
            raise PolicyError("group, month and accounting need a policy that names the owners' queues.")
        if (self.group or self.month) and self.src and not self.accounting:
            raise PolicyError("A saved file holds no history. For a statement, name the files in accounting.")


@dataclass
class Evidence:
    snapshot: Snapshot
    policy: PreemptPolicy
    account: Account
    ledger: Ledger = field(default_factory=Ledger)
    bookings: list[Booking] | None = None  # None where there is no log to ask
    has_records: bool = False  # there is a state folder, so a suspension that it lacks is not ours
    shadow: bool = False
    statement: dict[str, Any] | None = None
    drained: dict[str, str] = field(default_factory=dict)  # each host's reason
    blocked: list[dict[str, Any]] | None = None  # of an anonymised cell, which lacks the access lists to find them
    group: str = ""  # the one owner group that the report is for
    notices: list[str] = field(default_factory=list)  # fixed sentences, which name nothing
    warnings: list[str] = field(default_factory=list)  # these may name hosts, queues and paths


def from_file(src: Path, options: ReportOptions) -> Evidence:
    snapshot = snapshots.load_for_planning(src)
    evidence = _begin(snapshot, options)
    evidence.notices += ["This is a saved file, not the live cluster.", *snapshots.caveats(snapshot)]
    evidence.warnings += check_names(evidence.policy, snapshot.queues, snapshot)
    folder = StateFolder(Path(options.state_dir)) if options.state_dir else None
    if folder:
        _add_records(evidence, folder, None)
        evidence.ledger = _as_of(evidence.ledger, snapshot.time)
    if options.accounting:
        _add_statement(evidence, options, folder, None)
    if options.schedule:
        _add_bookings(evidence, Path(options.schedule), live=False)
    return evidence


def from_cell(site: Site, options: ReportOptions) -> Evidence:
    policy = options.preempt
    snapshot = read_snapshot(site.engine, EVERYTHING if policy else ReadScope(tasks=True, pending=True), site.now())
    snapshot = site.inspector.with_facts(snapshot) if policy else snapshot
    evidence = _begin(snapshot, options)
    evidence.warnings += check_names(evidence.policy, objects.names(site.engine, QUEUES), snapshot)
    _add_records(evidence, site.folder, site.cell.common.parent)
    evidence.drained = drained_hosts(site.engine)
    if policy:
        cell = read_whole_cell(site, snapshot, policy, evidence.ledger)
        evidence.snapshot = replace(snapshot, whole_cell=cell, requeue_targets=cell.requeue_targets)
        _add_statement(evidence, options, site.folder, site)
    if site.folder.is_released(preempt.SECTION):
        evidence.notices.append("Preemption is released: no controller acts until someone enforces again.")
    _add_bookings(evidence, Path(options.schedule or site.cell.common / "schedule"), live=True)
    if evidence.bookings == []:
        evidence.notices += schedlog.why_empty(site.engine)
    return evidence


def anonymised(evidence: Evidence) -> Evidence:
    """The plan is made from this, so its reasons never hold a real name."""
    names = Anonymizer(evidence.snapshot)
    snapshot, policy = anonymous_cluster(names, evidence.snapshot, evidence.policy)
    account = copy.copy(evidence.account)
    account.guests = defaultdict(GuestCost, {names.user(user): cost for user, cost in account.guests.items()})
    account.owners = defaultdict(OwnerCost, {names.user(user): cost for user, cost in account.owners.items()})
    account.shared_later = set(map(names.host, account.shared_later))
    statement = evidence.statement and {
        **evidence.statement,
        "queues": [{**group, "queue": names.queue(group["queue"])} for group in evidence.statement["queues"]],
    }
    bookings = evidence.bookings and [
        rebuilt(
            booking,
            ("job", "task", "state", "start", "duration"),
            instances={names.instance(name): slots for name, slots in booking.instances.items()},
        )
        for booking in evidence.bookings
    ]
    plan = (
        planner.plan(evidence.snapshot, evidence.policy, evidence.ledger, snapshot.time) if has_roles(policy) else None
    )
    blocked = [
        {**without_guests(row), "user": names.user(row["user"]), "queue": names.queue(row["queue"])}
        for row in (blocked_owners(plan, snapshot.time) if plan else ())
    ]
    return rebuilt(
        evidence,
        ("has_records", "shadow", "notices"),
        snapshot=snapshot,
        policy=policy,
        account=account,
        ledger=anonymous_ledger(names, evidence.ledger),
        bookings=bookings,
        statement=statement,
        blocked=blocked,
        drained=dict.fromkeys(map(names.host, evidence.drained), ""),
        group=names.queue(evidence.group),
        warnings=["There were warnings, which may hold names. The playbook's output has them."]
        if evidence.warnings
        else [],
    )


def _begin(snapshot: Snapshot, options: ReportOptions) -> Evidence:
    account = Account(max(0, snapshot.time - options.days * 86400), snapshot.time)
    return Evidence(snapshot, options.preempt or NO_ROLES, account, group=options.group or "")


def _add_records(evidence: Evidence, folder: StateFolder, cell: Path | None) -> None:
    """The journal first: a suspension that ends meanwhile is then not counted twice."""
    snapshot, account = evidence.snapshot, evidence.account
    account.add_journal(journal.read(folder))
    ledger, controller = LedgerFile(folder, cell).load(), status.holder(folder, snapshot.time)
    evidence.ledger = replace(ledger, overloads={**status.shadow_overloads(controller), **ledger.overloads})
    evidence.shadow = bool(controller and controller.get("shadow"))
    evidence.has_records = folder.path.is_dir()
    if not evidence.has_records:
        evidence.warnings.append(f"There is no state folder at {folder.path}. If preemption has run, check state_dir.")
    if account.unreadable:
        evidence.notices.append(f"{account.unreadable} lines of the journal could not be read, and are not counted.")


def _as_of(ledger: Ledger, time: int) -> Ledger:
    """The ledger may be newer than a saved file."""
    return replace(
        ledger,
        suspensions={run: entry for run, entry in ledger.suspensions.items() if entry.since <= time},
        overloads={host: overload for host, overload in ledger.overloads.items() if overload.since <= time},
    )


def _add_statement(evidence: Evidence, options: ReportOptions, folder: StateFolder | None, site: Site | None) -> None:
    """Unless the statement was asked for by an option, trouble with it is only a warning."""
    cell, policy = evidence.snapshot, evidence.policy
    local = zone(options.time_zone) if options.time_zone else timezone.utc
    month = Period.named_month(options.month, cell.time, local, "month")
    if month.since >= cell.time:
        raise PolicyError(f"The month {options.month} had not begun when the cell was read.")
    try:
        paths = list(map(Path, options.accounting))
        if site and not paths:
            paths = accounting.files_of(site.cell.common, rotated=True)
        members = read_access_lists(site.engine, policy, cell) if site else None
        period = month._replace(until=min(month.until, cell.time))
        statement = make_statement(paths, policy, period, cell.time, cell, folder, members, users_cache())
    except GridwardenError as error:
        if options.group or options.month or options.accounting:
            raise
        evidence.warnings.append(str(error))
        return
    evidence.warnings += statement["warnings"]
    evidence.statement = {
        "time_zone": statement["time_zone"],
        "is_whole": period == month,
        "notes": statement["notes"],
        "queues": [{**group, "hosts": len(group["hosts"])} for group in statement["queues"]],
    }


def _add_bookings(evidence: Evidence, log: Path, live: bool) -> None:
    """The rest of the report does not depend on the log, so trouble with it is only a warning."""
    try:
        _changed, written_at, interval = schedlog.publish(log, log.with_name("schedule.last"), dry_run=True, parse=True)
    except GridwardenError as error:
        evidence.warnings.append(str(error))
        return
    if live and evidence.snapshot.time - written_at > _STALE_LOG:
        evidence.notices.append("The schedule log is stale, so no reservations are shown. Is MONITOR=1 still set?")
    else:
        evidence.bookings = [*interval.in_state("reserving"), *interval.advance_reservations]
