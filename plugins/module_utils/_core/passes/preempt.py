"""Preemption as a pass."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ..cluster.actions import Action
from ..cluster.formatting import some
from ..cluster.model import Run
from ..cluster.snapshot import Snapshot
from ..errors import AbortedError, GridwardenError, PolicyError
from ..gridengine.notes import other_jobs_with_note
from ..preempt import journal_lines, notes, planner
from ..preempt.guards import LAUNCH_SECONDS
from ..preempt.ledger import Ledger
from ..preempt.plan import Plan
from ..preempt.policy import PreemptPolicy
from ..preempt.ranks import mismatches
from ..store import history, snapshots
from ..store.folder import StateFolder
from ..store.journal import Line
from ..store.ledger import LedgerFile
from .copied_notes import with_copied_notes
from .lost_resumes import repeat_resumes
from .outcome import Outcome
from .path import ShouldAbort, make_pass
from .preempt_reading import read_and_plan
from .publishing import publish
from .repeating import repeat_suspensions
from .section import Section
from .site import Actor, Site

SECTION = "preempt"
_STARTING_PATIENCE = LAUNCH_SECONDS + 1


class Preemption(Section[Ledger, Plan]):
    name, note_variable = SECTION, notes.VARIABLE
    idle_plan = Plan(Ledger())
    doubtful_resumes: Sequence[Run] = ()

    def __init__(
        self,
        site: Site,
        policy: PreemptPolicy | None,
        actor: Actor,
        patient: bool,
        should_abort: ShouldAbort | None = None,
    ) -> None:
        super().__init__(site, policy, actor)
        self.file = LedgerFile(site.folder, site.cell.common.parent)
        self.lines: list[Line] = []  # for the journal
        self._patient, self._should_abort = patient and actor is not Actor.RESIDENT, should_abort

    def plan(self, ledger: Ledger) -> Plan:
        self._stored = ledger
        deadline = time.monotonic() + _STARTING_PATIENCE
        while True:
            snapshot, plan = read_and_plan(self.site, self.policy, ledger, self.actor)
            if not (plan.waiting and self._patient and time.monotonic() < deadline):
                return replace(plan, snapshot=snapshot)
            time.sleep(0.2)

    def needs_manager(self) -> bool:
        """Only the shield does. If its write is refused, guests must still be suspended and resumed."""
        return False

    def lines_found(self, stored: Ledger, plan: Plan) -> list[Line]:
        self.lines += (found := journal_lines.found(stored, plan))
        return found

    def lines_done(self, plan: Plan, done: Sequence[Action]) -> list[Line]:
        self.lines += (lines := journal_lines.with_costs(plan, done, super().lines_done(plan, done)))
        return lines

    def follow_up(self, plan: Plan, ledger: Ledger) -> Ledger:
        ledger = repeat_suspensions(self.site.engine, plan.snapshot, self._repeat_resumes(plan, ledger))
        ended = not self._stored.suspensions.keys() <= ledger.suspensions.keys()
        last_chance = ended and not (self.policy and self._should_abort)  # a controller has further passes to come
        return with_copied_notes(self.site, self._stored, ledger, last_chance, self._should_abort)

    def note_changes(self, plan: Plan, ledger: Ledger) -> Mapping[int, str]:
        return ledger.note_changes(notes.wanted_notes(ledger) if self.policy and self.policy.job_notes else {})

    def _repeat_resumes(self, plan: Plan, ledger: Ledger) -> Ledger:
        ledger = repeat_resumes(self.site.engine, plan.snapshot, self._stored, ledger, self._should_abort)
        self.doubtful_resumes = ledger.doubtful_resumes
        return ledger


class _Stopping(Preemption):
    def plan(self, ledger: Ledger) -> Plan:
        self._stored = ledger
        snapshot, _release = read_and_plan(self.site, None, ledger, self.actor)
        return replace(planner.plan_stop(snapshot, ledger, snapshot.time), snapshot=snapshot)

    def follow_up(self, plan: Plan, ledger: Ledger) -> Ledger:
        return self._repeat_resumes(plan, ledger)


def stop(site: Site, policy: PreemptPolicy | None) -> Outcome[Plan] | None:
    """The last pass of a controller: it resumes the guests that have a wall-clock limit, if there are any."""
    section = _Stopping(site, policy, Actor.RESIDENT, patient=False)
    if not any(entry.time_limit for entry in section.file.load().suspensions.values()):
        return None
    outcome = make_pass(section)
    _publish(section, outcome, None)
    return outcome


def run(
    site: Site,
    policy: PreemptPolicy | None,
    actor: Actor,
    patient: bool = True,
    should_abort: ShouldAbort | None = None,
) -> Outcome[Plan]:
    """A `patient` run waits for a victim that is still starting. The resident controller comes back instead."""
    section = Preemption(site, policy, actor, patient, should_abort)
    outcome = make_pass(section, should_abort)
    if section.doubtful_resumes:
        outcome.warnings.append(
            f"Job {some([run.id for run in sorted(section.doubtful_resumes)], 20)} may still be stopped: its execd did "
            "not answer qping after the resume. A later pass repeats it; without one, run qmod -f -usj."
        )
    if not (actor is Actor.PREVIEW or outcome.released or outcome.standby):
        _record_history(site, outcome.plan.snapshot, should_abort)
    _publish(section, outcome, should_abort)
    if outcome.released and not outcome.errors:  # a release that leaves a task suspended has failed
        left = outcome.plan.suspended_after(outcome.actions)
        stuck = [task.id for task in outcome.plan.snapshot.tasks if task.id in left and "d" not in task.state]
        if stuck:
            outcome.errors.append(
                f"Still suspended, on unreachable hosts: job {some(stuck, 20)}. Release again when they are back."
            )
        if not actor.unattended:
            outcome.errors += map(" ".join, unrecorded(site))
    return outcome


def _publish(section: Preemption, outcome: Outcome[Plan], should_abort: ShouldAbort | None) -> None:
    if section.actor is Actor.PREVIEW or outcome.standby:
        return
    site, enforced = section.site, None if outcome.released else section.policy
    try:
        with suppress(AbortedError), site.engine.giving_way(should_abort):
            publish(site, enforced, outcome.plan, section.file.load(), section.lines)
    except GridwardenError as error:
        outcome.warnings.append(f"Ordinary users may get outdated answers from explain and top: {error}")


def _record_history(site: Site, snapshot: Snapshot, should_abort: ShouldAbort | None) -> None:
    with suppress(GridwardenError, AbortedError), site.engine.giving_way(should_abort):
        if seen := site.inspector.survey(snapshot):
            history.save(site.folder, seen)


def unrecorded(site: Site) -> list[tuple[str, str]]:
    """A complaint and its remedy, about suspended jobs that have our note and no entry. A note proves nothing."""

    def recorded() -> set[int]:
        ledger = LedgerFile(site.folder, site.cell.common.parent).load()
        return {*ledger.notes, *(run.job for run in ledger.suspensions)}

    found = other_jobs_with_note(site.engine, notes.VARIABLE, recorded(), "s")
    jobs = sorted(set(found) - recorded()) if found else []  # a controller may have acted meanwhile
    if not jobs:
        return []
    complaint = (
        f"Job {some(list(map(str, jobs)), 20)} is suspended with gridwarden's note, "
        f"but the ledger in {site.folder.path} has no entry for it."
    )
    return [(complaint, "Release with the state_dir that it was suspended with, or resume it with qmod -usj.")]


def preview_file(src: Path, policy: PreemptPolicy | None, state_dir: str | None) -> Outcome[Plan]:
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
    plan = planner.plan_or_release(snapshot, policy, ledger)
    return Outcome.foreseen(replace(plan, snapshot=snapshot, warnings=warnings), released=policy is None)
