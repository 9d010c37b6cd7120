"""Collect a case, from the live cell or from a saved file. Nothing is changed and no lock is taken."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from ..cluster.objects import QUEUES
from ..gridengine import objects
from ..gridengine.details import read_details
from ..gridengine.scheduler_queries import ask_why_waiting
from ..options import fingerprint
from ..passes import preempt
from ..passes.site import Site
from ..passes.waiting_owners import read_whole_cell
from ..preempt.policy import PreemptPolicy
from ..store import journal
from ..store.folder import StateFolder
from ..store.ledger import DispatchLedgerFile, LedgerFile
from ..store.status import holder
from ..views.slotmap import check_names
from .answer import find
from .facts import JobFacts
from .history import JobId, Query, select
from .reading import read_around

_RELEASED = "Preemption is released, so nothing is suspended until gridwarden enforce."
_SHADOW = "Shadow mode is on, so nothing is suspended."


def from_file(wanted: JobId, src: Path, policy: PreemptPolicy | None, state_dir: str | None) -> JobFacts:
    preview = preempt.preview_file(src, policy, state_dir)
    case = JobFacts(wanted, preview.plan.snapshot, policy, None, warnings=preview.warnings)
    if not state_dir:
        return case
    folder = StateFolder(Path(state_dir))
    return _with_records(replace(case, ledger=LedgerFile(folder, None).load()), folder)


def from_cell(wanted: JobId, site: Site, policy: PreemptPolicy | None, shadow: bool) -> JobFacts:
    file = LedgerFile(site.folder, site.cell.common.parent)
    before = file.load()
    snapshot = read_around(site, wanted.job, policy)
    # A pass may act during the read. What it froze is in the ledger afterwards, and what it resumed was there before.
    after = file.load()
    ledger = replace(after, suspensions={**before.suspensions, **after.suspensions})
    warnings = check_names(policy, objects.names(site.engine, QUEUES), snapshot) if policy else []
    waiting = None
    rows = find(snapshot, wanted)[1]
    if rows:
        held, eligible = any("h" in row.state for row in rows), any(row.eligible for row in rows)
        waiting = ask_why_waiting(site.engine, wanted.job, rows[0].user, held, eligible)
        snapshot = replace(snapshot, jobs={**snapshot.jobs, **read_details(site.engine, [wanted.job])})
    if rows and policy:
        snapshot = replace(
            snapshot, whole_cell=read_whole_cell(site.engine, snapshot, policy, ledger, only=[wanted.job])
        )
    released = site.folder.is_released(preempt.SECTION)
    is_due_anything = not shadow and any(find(snapshot, wanted))
    case = JobFacts(
        wanted,
        snapshot,
        policy,
        ledger,
        live=True,
        waiting=waiting,
        not_enforced=_RELEASED if released else _SHADOW if shadow else "",
        warnings=warnings + (_check_controller(site, policy) if policy and is_due_anything else []),
    )
    return _with_records(case, site.folder)


def _check_controller(site: Site, policy: PreemptPolicy) -> list[str]:
    """A forecast is worth only as much as the controller behind it, which only its own host can see."""
    if not site.cell.is_acting_here():
        return []
    controller = holder(site.folder, site.clock())
    if controller is None:
        return ["No controller is running, so nothing happens until someone makes a pass."]
    if controller.get("sections", {}).get(preempt.SECTION) != fingerprint(policy):
        return [f"The controller runs another policy than the one explained here: see {controller.get('config')}."]
    return []


def _with_records(case: JobFacts, folder: StateFolder) -> JobFacts:
    lines = list(select(journal.read(folder), Query(jobs=[case.wanted])))
    return replace(
        case, journal=lines, held_by_dispatch=case.wanted.job in DispatchLedgerFile(folder, None).load().holds
    )
