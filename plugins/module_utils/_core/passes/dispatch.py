"""Dispatch as a pass."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from ..cluster.ledger import UNSURE
from ..dispatch import planner
from ..dispatch.jobs import Budget
from ..dispatch.ledger import Ledger
from ..dispatch.plan import NOTE_VARIABLE, Plan
from ..dispatch.policy import DispatchPolicy
from ..dispatch.view import View
from ..errors import PolicyError
from ..gridengine.notes import other_jobs_with_note
from ..store import snapshots
from ..store.folder import StateFolder
from ..store.ledger import DispatchLedgerFile
from . import dispatch_reading as reading
from .outcome import Outcome
from .path import ShouldAbort, make_pass
from .section import Section
from .site import Actor, Site

SECTION = "dispatch"
# A person's run waits for the lock meanwhile.
UNATTENDED_BUDGET = Budget(places=50, jobs=1000)
_FILE_CAVEAT = (
    "A saved file shows no queue access lists, quota sets, calendars or scheduler weights, "
    "so a live run may find other reasons and other objects to change."
)


class Dispatch(Section[Ledger, Plan]):
    name, note_variable, notes_are_changes = SECTION, NOTE_VARIABLE, True
    idle_plan = Plan(Ledger())

    def __init__(self, site: Site, policy: DispatchPolicy | None, actor: Actor) -> None:
        super().__init__(site, policy, actor)
        self.file = DispatchLedgerFile(site.folder, site.cell.common.parent)

    def needs_manager(self) -> bool:
        return self.policy is not None or super().needs_manager()

    def plan(self, ledger: Ledger) -> Plan:
        site, budget = self.site, UNATTENDED_BUDGET if self.actor.unattended else planner.UNLIMITED
        if not self.policy:
            copies = other_jobs_with_note(site.engine, NOTE_VARIABLE, ledger.notes, "prs") if ledger.notes else ()
            ledger = replace(ledger, notes={**ledger.notes, **dict.fromkeys(copies, UNSURE)})
            return planner.plan_release(reading.read_for_release(site.engine, ledger, site.now()), ledger, budget)
        plan = reading.read_and_plan(site, self.policy, ledger, budget)
        if plan.errors and self.actor is Actor.PERSON:
            raise PolicyError(" ".join([*plan.errors, "Nothing was changed."]))
        return replace(plan, actions=(), notes={}) if plan.errors and self.actor is Actor.PREVIEW else plan

    def note_changes(self, plan: Plan, ledger: Ledger) -> Mapping[int, str]:
        return plan.notes


def run(
    site: Site,
    policy: DispatchPolicy | None,
    actor: Actor,
    should_abort: ShouldAbort | None = None,
) -> Outcome[Plan]:
    return make_pass(Dispatch(site, policy, actor), should_abort)


def preview_file(src: Path, policy: DispatchPolicy | None, state_dir: str | None) -> Outcome[Plan]:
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
    return Outcome.foreseen(replace(plan, warnings=[*plan.warnings, _FILE_CAVEAT]), policy is None, len(plan.notes))
