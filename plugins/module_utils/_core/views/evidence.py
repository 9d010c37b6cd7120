"""Read all that the report says of one cell. Nothing is written."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from pathlib import Path

from ..cluster.anonymize import Anonymizer, rebuilt
from ..cluster.objects import QUEUES
from ..cluster.snapshot import Snapshot
from ..errors import GridwardenError
from ..gridengine import objects
from ..gridengine.reader import EVERYTHING, ReadScope, read_snapshot
from ..options import option
from ..passes import preempt, schedlog
from ..passes.site import Site
from ..passes.waiting_owners import read_whole_cell
from ..preempt.ledger import Ledger, reconcile
from ..preempt.policy import PreemptPolicy
from ..schedlog.records import Booking
from ..store import journal, snapshots
from ..store.folder import StateFolder, StateOptions
from ..store.ledger import LedgerFile
from .account import Account
from .anonymous import anonymous_cluster, anonymous_ledger
from .slotmap import NO_ROLES, check_names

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
    anonymize: bool = option("bool", "Replace every name with an alias, before anything leaves the host.", False)
    preempt: PreemptPolicy | None = option(
        PreemptPolicy, "The options of sge_preempt. Without them the report knows no owners, and plans nothing."
    )


@dataclass
class Evidence:
    snapshot: Snapshot
    policy: PreemptPolicy
    account: Account
    ledger: Ledger = field(default_factory=Ledger)
    bookings: list[Booking] | None = None  # None where there is no log to ask
    has_journal: bool = False
    notices: list[str] = field(default_factory=list)  # fixed sentences, which name nothing
    warnings: list[str] = field(default_factory=list)  # these may name hosts, queues and paths


def from_file(src: Path, options: ReportOptions) -> Evidence:
    snapshot = snapshots.load_for_planning(src)
    evidence = _begin(snapshot, options)
    evidence.notices += ["This is a saved file, not the live cluster.", *snapshots.caveats(snapshot)]
    evidence.warnings += check_names(evidence.policy, snapshot.queues, snapshot)
    if options.state_dir:
        _add_records(evidence, StateFolder(Path(options.state_dir)), None)
    if options.schedule:
        _add_bookings(evidence, Path(options.schedule), live=False)
    return evidence


def from_cell(site: Site, options: ReportOptions) -> Evidence:
    policy = options.preempt
    snapshot = read_snapshot(site.engine, EVERYTHING if policy else ReadScope(tasks=True, pending=True), site.now())
    snapshot = site.inspector.with_facts(snapshot) if policy else snapshot
    if policy and policy.requeue_for_pending_owners:
        cell = read_whole_cell(site.engine, snapshot, policy, Ledger())
        snapshot = replace(snapshot, rules=cell.rules, requeue_targets=cell.requeue_targets)
    evidence = _begin(snapshot, options)
    evidence.warnings += check_names(evidence.policy, objects.names(site.engine, QUEUES), snapshot)
    _add_records(evidence, site.folder, site.cell.common.parent)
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
    real, account = evidence.account, Account(evidence.account.since)
    account.first_line, account.unreadable = real.first_line, real.unreadable
    account.guests = {names.user(user): cost for user, cost in real.guests.items()}
    account.owners = {names.user(user): cost for user, cost in real.owners.items()}
    bookings = evidence.bookings and [
        rebuilt(
            booking,
            ("job", "task", "state", "start", "duration"),
            instances={names.instance(name): slots for name, slots in booking.instances.items()},
        )
        for booking in evidence.bookings
    ]
    withheld = ["There were warnings, which may hold names. The playbook's output has them."] * bool(evidence.warnings)
    ledger = anonymous_ledger(names, evidence.ledger)
    return Evidence(snapshot, policy, account, ledger, bookings, evidence.has_journal, evidence.notices + withheld)


def _begin(snapshot: Snapshot, options: ReportOptions) -> Evidence:
    return Evidence(snapshot, options.preempt or NO_ROLES, Account(max(0, snapshot.time - options.days * 86400)))


def _add_records(evidence: Evidence, folder: StateFolder, cell: Path | None) -> None:
    """The journal first: a suspension that ends meanwhile is then not counted twice."""
    snapshot, account = evidence.snapshot, evidence.account
    account.add_journal(journal.read(folder))
    evidence.ledger = LedgerFile(folder, cell).load()
    account.add_ongoing(reconcile(evidence.ledger, snapshot, snapshot.time), snapshot.time)
    evidence.has_journal = account.first_line is not None or not evidence.ledger.is_clear
    if not evidence.has_journal and not folder.path.is_dir():
        evidence.warnings.append(f"There is no state folder at {folder.path}. If preemption has run, check state_dir.")
    if account.unreadable:
        evidence.notices.append(f"{account.unreadable} lines of the journal could not be read, and are not counted.")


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
