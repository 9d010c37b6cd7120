"""Collect a case, from the live cell or from a saved file. Nothing is changed and no lock is taken."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..cluster.model import Pending
from ..errors import GridwardenError
from ..gridengine import accounting
from ..gridengine.details import read_details
from ..gridengine.qconf import current_user
from ..gridengine.queue_errors import read_queue_errors
from ..gridengine.scheduler_queries import ask_why_waiting
from ..options import fingerprint
from ..passes import preempt
from ..passes.site import Site
from ..passes.waiting_owners import read_whole_cell
from ..preempt.ledger import Ledger
from ..preempt.policy import PreemptPolicy
from ..store import journal
from ..store.folder import StateFolder
from ..store.ledger import DispatchLedgerFile, LedgerFile
from ..store.status import holder
from ..views.slotmap import check_names
from ..views.viewer import Viewer
from .answer import find
from .facts import JobFacts
from .history import JobId, Query, select
from .reading import read_around

_RELEASED = "Preemption is released, so nothing is suspended until gridwarden enforce."
_EXEMPTIONS = "The policy exempts some users or projects. Which ones is not published, so this answer ignores that."
_SHADOW = "Shadow mode is on, so nothing is suspended."


def from_file(wanted: JobId, src: Path, policy: PreemptPolicy | None, state_dir: str | None) -> JobFacts:
    preview = preempt.preview_file(src, policy, state_dir)
    case = JobFacts(wanted, preview.plan.snapshot, policy, None, warnings=preview.warnings)
    if not state_dir:
        return case
    folder = StateFolder(Path(state_dir))
    return _with_records(replace(case, ledger=LedgerFile(folder, None).load()), folder)


def from_cell(wanted: JobId, site: Site, configured: PreemptPolicy | None, shadow: bool) -> JobFacts:
    viewer = Viewer(site, configured)
    before = viewer.ledger()
    snapshot = read_around(viewer, wanted.job)
    # A pass may act during the read. What it suspended is in the ledger afterwards, and what it resumed was before.
    ledger = viewer.ledger()
    if before and ledger:
        ledger = replace(ledger, suspensions={**before.suspensions, **ledger.suspensions})
    warnings = check_names(configured, viewer.queues, snapshot) if configured else []
    tasks, rows = find(snapshot, wanted)
    if tasks or rows:
        warnings += viewer.staleness + ([_EXEMPTIONS] if viewer.lacks_exemptions else [])
        warnings += _check_controller(site, configured) if configured and viewer.has_state and not shadow else []
    released = viewer.has_state and site.folder.is_released(preempt.SECTION)
    not_enforced = _RELEASED if released else _SHADOW if shadow else ""
    case = JobFacts(wanted, snapshot, viewer.policy, ledger, live=True, not_enforced=not_enforced, warnings=warnings)
    if rows:
        case = _with_reasons_to_wait(case, viewer, rows)
    elif not tasks:
        case = _with_endings(case, site)
    return _with_records(case, site.folder) if viewer.has_state else _with_own_history(case, site)


def _with_reasons_to_wait(case: JobFacts, viewer: Viewer, rows: Sequence[Pending]) -> JobFacts:
    engine, job, ledger = viewer.site.engine, case.wanted.job, case.ledger or Ledger()
    held, eligible = any("h" in row.state for row in rows), any(row.eligible for row in rows)
    snapshot = replace(case.snapshot, jobs={**case.snapshot.jobs, **read_details(engine, [job])})
    case = replace(case, snapshot=snapshot, waiting=ask_why_waiting(engine, job, rows[0].user, held, eligible))
    if not eligible:
        return case
    case = replace(case, queue_errors=read_queue_errors(engine, snapshot), drained=viewer.drained())
    if not (case.policy and viewer.has_qconf):
        return replace(case, blocked_owners=viewer.blocked_owners(snapshot, ledger))
    whole_cell = read_whole_cell(viewer.site, snapshot, case.policy, ledger, only=[job])
    return replace(case, snapshot=replace(snapshot, whole_cell=whole_cell))


def _with_endings(case: JobFacts, site: Site) -> JobFacts:
    """From the newest accounting file that has the job."""
    wanted = case.wanted
    try:
        paths = accounting.files_of(site.cell.common, rotated=True)
        for path in sorted(paths, key=os.path.getmtime, reverse=True):
            if endings := [each for each in accounting.endings_of(wanted.job, path) if wanted.task in (0, each.number)]:
                return replace(case, endings=endings)
    except GridwardenError as error:
        return replace(case, warnings=[*case.warnings, f"Cannot tell how it ended: {error}"])
    return case


def _with_own_history(case: JobFacts, site: Site) -> JobFacts:
    is_own = case.ledger is not None and all(each.user == current_user() for each in case.endings)
    try:
        lines = list(select(site.public.own_lines(os.geteuid()), Query(jobs=[case.wanted])))
    except GridwardenError:  # the file system has no ACLs
        return replace(case, has_history=False)
    return replace(case, journal=lines, has_history=is_own)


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
