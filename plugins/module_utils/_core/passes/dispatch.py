"""One pass of dispatch, for modules, timers and the resident controller alike."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from ..dispatch import planner
from ..dispatch.jobs import Budget
from ..dispatch.ledger import Ledger
from ..dispatch.plan import Plan
from ..dispatch.policy import DispatchPolicy
from ..dispatch.view import View
from ..errors import PolicyError
from ..store import snapshots
from ..store.dispatch_ledger import DispatchLedgerFile
from ..store.folder import StateFolder
from . import dispatch_reading as reading
from .dispatch_acting import carry_out
from .dispatch_outcome import Outcome
from .outcome import standby_notice
from .site import Actor, Site

SECTION = "dispatch"
# Preemption waits for the lock meanwhile.
UNATTENDED_BUDGET = Budget(places=50, jobs=1000)
_FILE_CAVEAT = (
    "A saved file shows no queue access lists, quota sets, calendars or scheduler weights, "
    "so a live run may find other reasons and other objects to change."
)


def run(
    site: Site,
    policy: DispatchPolicy | None,
    actor: Actor,
    should_abort: Callable[[], bool] | None = None,
    overdue: bool = False,
) -> Outcome:
    """Enforce `policy`, or undo everything if it is None.

    Once `should_abort`, a pass abandons its reading, unless it is `overdue`, and leaves further notes to the next.
    """
    if not site.cell.is_acting_here():
        return Outcome(warnings=[standby_notice(site.cell.acting_qmaster())], standby=True)
    file = DispatchLedgerFile(site.folder, site.cell.common.parent)
    if actor.unattended and (policy is None or site.folder.is_released(SECTION)) and file.load().is_clear:
        return Outcome(released=True)
    switched = site.switches_controller(actor, SECTION, policy)
    budget = UNATTENDED_BUDGET if actor.unattended else planner.UNLIMITED
    with site.turn(actor, SECTION, policy, manager=policy is not None or bool(file.load().objects)) as released:
        ledger = file.load()
        only_notes_left = released and not (ledger.objects or ledger.altered)
        with site.engine.giving_way(None if overdue and not only_notes_left else should_abort):
            if policy is None or released:
                view = reading.read_for_release(site.engine, ledger, site.now())
                outcome = replace(_foreseen(planner.plan_release(view, ledger, budget)), released=True)
            else:
                outcome = _foreseen(reading.read_and_plan(site, policy, ledger, budget))
        if outcome.errors and actor is Actor.PERSON:
            raise PolicyError(" ".join([*outcome.errors, "Nothing was changed."]))
        if outcome.errors and actor is Actor.PREVIEW:
            return replace(outcome, actions=(), notes_changed=0)
        if actor is not Actor.PREVIEW:
            outcome = carry_out(site, file, outcome, should_abort)
    return replace(outcome, switched=switched)


def preview_file(src: Path, policy: DispatchPolicy | None, state_dir: str | None) -> Outcome:
    """Plan from a saved file, and from the ledger in `state_dir` if one is given."""
    snapshot = snapshots.load_for_planning(src)
    ledger = DispatchLedgerFile(StateFolder(Path(state_dir)), None).load() if state_dir else Ledger()
    # The file does not show these, so they are taken to be as the ledger left them.
    view = View(
        snapshot,
        groups={number: job.group for number, job in snapshot.jobs.items() if job.group},
        operator_holds=frozenset(row.job for row in snapshot.pending if "h" in row.state and row.job in ledger.holds),
    )
    plan = (
        planner.plan(view, policy, ledger, zone=reading.read_host_zone())
        if policy
        else planner.plan_release(view, ledger)
    )
    return replace(_foreseen(plan), warnings=[*plan.warnings, _FILE_CAVEAT], released=policy is None)


def _foreseen(plan: Plan) -> Outcome:
    return Outcome(plan, plan.actions, len(plan.notes), plan.errors, plan.warnings)
