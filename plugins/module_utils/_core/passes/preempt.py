"""One pass of preemption, for modules, timers and the resident controller alike."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ..cluster.snapshot import Snapshot
from ..errors import GridwardenError, PolicyError
from ..gridengine import reader
from ..gridengine.details import read_details
from ..preempt import planner
from ..preempt.ledger import Ledger
from ..preempt.notes import VARIABLE
from ..preempt.plan import Plan
from ..preempt.policy import PreemptPolicy
from ..preempt.ranks import mismatches
from ..store import snapshots
from ..store.folder import StateFolder
from ..store.ledger import LedgerFile
from .acting import Acting
from .outcome import Outcome
from .preempt_reading import read_and_plan
from .site import Actor, Site

SECTION = "preempt"
_TRANSFER_PATIENCE = 5.0  # a task leaves `t` within a second or so


def run(
    site: Site,
    policy: PreemptPolicy | None,
    actor: Actor,
    dispatched_to: Collection[str] = (),
    patient: bool = True,
    should_abort: Callable[[], bool] | None = None,
) -> Outcome:
    """Enforce `policy`, or undo everything if it is None.

    A `patient` run waits for a victim that is still in `t`. The resident controller comes back instead.
    """
    if not site.cell.is_acting_here():
        return Outcome.on_standby(site.cell.acting_qmaster())
    file = LedgerFile(site.folder, site.cell.common.parent)
    if actor.unattended and (policy is None or site.folder.is_released(SECTION)) and file.load().is_clear:
        return Outcome(Plan(Ledger()), released=True)
    if policy is None and not actor.unattended and not file.exists():
        _check_right_folder(site)
    switched = site.switches_controller(actor, SECTION, policy)
    with site.turn(actor, SECTION, policy) as released:
        ledger = file.load()
        policy = None if released else policy
        with site.engine.giving_way(should_abort):
            outcome = _planned(policy, *read_and_plan(site, policy, ledger, actor, dispatched_to))
        deadline = time.monotonic() + (_TRANSFER_PATIENCE if patient and actor is not Actor.RESIDENT else 0)
        while outcome.plan.waiting and time.monotonic() < deadline:
            time.sleep(0.2)
            outcome = _planned(policy, *read_and_plan(site, policy, ledger, actor, ()))
        if actor is not Actor.PREVIEW:
            outcome = Acting(site, file, ledger, outcome).carry_out(notes=bool(policy and policy.job_notes))
        if actor is Actor.RESIDENT and outcome.actions:
            with suppress(GridwardenError):
                file.load()  # decoded now, so that the next owner does not wait for it
    return replace(outcome, switched=switched).naming_leftovers()


def preview_file(src: Path, policy: PreemptPolicy | None, state_dir: str | None) -> Outcome:
    """Plan from a saved file, and from the ledger in `state_dir` if one is given."""
    snapshot = snapshots.load_for_planning(src)
    ledger = LedgerFile(StateFolder(Path(state_dir)), None).load() if state_dir else Ledger()
    warnings = snapshots.caveats(snapshot)
    if policy:
        # A plain list names only the queues that have jobs in them.
        queues = snapshot.queues or {*(name for tier in policy.tiers for name in tier), *(policy.guest_queues or ())}
        errors, misses = mismatches(policy, queues, snapshot.hostgroups)
        if errors:
            raise PolicyError(" ".join(errors))
        warnings += misses
    return _planned(policy, snapshot, replace(planner.plan_or_release(snapshot, policy, ledger), warnings=warnings))


def _planned(policy: PreemptPolicy | None, snapshot: Snapshot, plan: Plan) -> Outcome:
    return Outcome(plan, snapshot, plan.actions, plan.errors, plan.warnings, released=policy is None)


def _check_right_folder(site: Site) -> None:
    """A note proves nothing, so nothing is resumed on its word. But "nothing to release" would be a lie."""
    suspended = reader.collect(reader.start_qstat(site.engine, "s")).tasks
    noted = [
        number
        for number, job in read_details(site.engine, (key[0] for key in suspended)).items()
        if VARIABLE in job.notes
    ]
    if noted:
        raise GridwardenError(
            f"There is no ledger in {site.folder.path}, yet job {min(noted)} is suspended with gridwarden's note. "
            "Give the state_dir that it was suspended with."
        )
