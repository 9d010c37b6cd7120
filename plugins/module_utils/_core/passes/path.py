"""The one path, for every kind of pass: read, plan, record the intent, act, read again, record the outcome."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import groupby
from typing import Generic, cast

from ..cluster.actions import LOSES_WORK, Action
from ..cluster.ledger import UNSURE
from ..cluster.owned import SETTINGS
from ..cluster.snapshot import grouped
from ..errors import GridwardenError
from ..gridengine import control
from ..gridengine.client import batches
from ..gridengine.notes import read_notes
from ..store import journal
from .outcome import Outcome, standby_notice
from .section import Ledger, Plan, Section, journal_lines
from .site import Actor

ShouldAbort = Callable[[], bool]

_NOTES_AT_A_TIME = 100


def make_pass(section: Section[Ledger, Plan], should_abort: ShouldAbort | None = None) -> Outcome[Plan]:
    """Once `should_abort`, a pass drops its reading with AbortedError, or leaves further notes to the next."""
    site, actor = section.site, section.actor
    no_notes = 0 if section.notes_are_changes else None
    if not site.cell.is_acting_here():
        notice = standby_notice(site.cell.acting_qmaster())
        return Outcome(section.idle_plan, warnings=[notice], notes_changed=no_notes, standby=True)
    idle = actor.unattended and (section.policy is None or site.folder.is_released(section.name))
    if idle and not section.file.load().needs_pass:
        return Outcome(section.idle_plan, notes_changed=no_notes, released=True)
    switched = site.switches_controller(actor, section.name, section.policy)
    with site.turn(actor, section.name, section.policy, section.needs_manager()) as released:
        section.policy = None if released else section.policy
        stored = section.file.load()
        with site.engine.giving_way(should_abort):
            plan = section.plan(stored)
        outcome = replace(Outcome.foreseen(plan, released, no_notes), switched=switched)
        if actor is not Actor.PREVIEW:
            _Acting(section, stored, outcome).carry_out(should_abort)
        elif section.notes_are_changes:
            outcome.notes_changed = len(section.note_changes(plan, stored))
    return outcome


class _Acting(Generic[Ledger, Plan]):
    """The second half of a pass. It brings `outcome` from what was foreseen to what happened."""

    def __init__(self, section: Section[Ledger, Plan], stored: Ledger, outcome: Outcome[Plan]) -> None:
        self._section, self._site, self._stored, self._outcome = section, section.site, stored, outcome
        self._now = self._site.now()
        self._ledger = cast(Ledger, outcome.plan.ledger).keeping_unsettled(stored, self._now)
        self._open = list(outcome.plan.actions)  # those whose effect is not known yet
        self._sent: set[Action] = set()
        self._on_record = True
        outcome.actions = []

    def carry_out(self, should_abort: ShouldAbort | None) -> None:
        section, outcome = self._section, self._outcome
        self._save()
        if not self._on_record:  # nothing may be done that is not on record, but undoing must not wait for a disk
            safer = (action.fallback or action for action in self._open)
            self._open = [action for action in safer if action.undoes or self._alters_own_object(action)]
        self._journal(section.lines_found(self._stored, outcome.plan))
        self._act()
        self._journal(section.lines_done(outcome.plan, outcome.actions))
        if not outcome.unconfirmed:
            with _noting_failure(outcome.errors):
                self._ledger = section.follow_up(outcome.plan, self._ledger)
            with _noting_failure(outcome.warnings):
                self._write_notes(should_abort)
            self._save()
        if section.actor is Actor.RESIDENT and outcome.actions:
            with suppress(GridwardenError):
                section.file.load()  # decoded now, so that the next owner does not wait for it
        outcome.errors, outcome.warnings = list(dict.fromkeys(outcome.errors)), list(dict.fromkeys(outcome.warnings))

    def _act(self) -> None:
        """Work is given up only on the journal's record, and once the steps that keep the freed room are confirmed."""
        at = next((at for at, action in enumerate(self._open) if action.kind in LOSES_WORK), len(self._open))
        first, rest = self._open[:at], self._open[at:]
        self._send_and_confirm(first)
        if not rest or self._outcome.unconfirmed:
            return
        drastic = [action for action in rest if action.kind in LOSES_WORK]
        prepared = all(action in self._outcome.actions for action in first if action.change or action.instance)
        if not (prepared and self._journal(journal_lines(drastic, "intended"))):
            cause = "it could not be journalled" if prepared else "a step that must come first has failed"
            self._fail(drastic, dict.fromkeys(drastic, cause))
            fallbacks = [action.fallback for action in drastic if action.fallback]
            self._open += fallbacks
            self._close(drastic)
            rest = [*fallbacks, *(action for action in rest if action.kind not in LOSES_WORK)]
        self._send_and_confirm(rest)

    def _send_and_confirm(self, actions: Sequence[Action]) -> None:
        if not actions:
            return
        said: dict[Action, str] = {}
        try:
            for _kind, group in groupby(actions, lambda action: (action.kind, action.change)):
                alike = list(group)
                self._sent.update(alike)
                answers = self._section.send(alike)
                self._outcome.first_sent_at = self._outcome.first_sent_at or self._site.clock()
                # A person was quicker, and it is theirs, unless an earlier command of ours has just taken effect.
                theirs = {a for a in alike if a.target in answers.already and a.entry not in self._ledger.unsettled}
                said.update({action: answers.about(action.target) for action in alike if action not in theirs})
                self._close(list(theirs))
            effects = self._section.confirm(list(said))
        except GridwardenError as error:
            self._open = self._outcome.unconfirmed = [action for action in self._open if action in self._sent]
            self._outcome.errors.append(
                f"{error} Could not confirm {_named(self._open or actions)}; the next pass settles what happened."
            )
            self._journal([{**line, "error": str(error)} for line in journal_lines(self._open, "unconfirmed")])
            self._save()
            return
        done, failed = [a for a in said if effects[a]], [a for a in said if effects[a] is False]
        gone = [action for action in said if effects[action] is None]
        self._outcome.actions += done
        self._ledger = self._ledger.after([*done, *(action for action in gone if action.undoes)], self._now)
        self._ledger = self._ledger.refusing(failed)
        self._close([*done, *gone])  # those that failed stay on record, since a command can take effect late
        self._fail(failed, said)
        needless = set(actions).difference(done, failed)
        plan = self._outcome.plan
        self._outcome.plan = replace(plan, actions=[action for action in plan.actions if action not in needless])

    def _fail(self, failed: Sequence[Action], said: dict[Action, str]) -> None:
        for (_kind, cause), alike in grouped(failed, lambda action: (action.kind, said[action])).items():
            self._outcome.errors.append(f"Could not {_named(alike)}: {cause}.")
            self._journal([{**line, "error": cause} for line in journal_lines(alike, "failed")])

    def _write_notes(self, should_abort: ShouldAbort | None) -> None:
        """Notes only inform, so what is more urgent does not wait for them all."""
        section, engine, outcome = self._section, self._site.engine, self._outcome
        changes = section.note_changes(outcome.plan, self._ledger)
        recorded = self._ledger.notes
        if changes:
            self._ledger = replace(self._ledger, notes={**recorded, **dict.fromkeys(changes, UNSURE)})
            self._save()
        wanted = [(job, text) for job, text in changes.items() if self._on_record or not text]
        alike_together = sorted(wanted, key=lambda note: note[1])  # one qalter serves each text in a batch
        settled: dict[int, str] = {job: recorded.get(job, "") for job in changes}
        try:
            for notes in map(dict, batches(alike_together, _NOTES_AT_A_TIME)):
                settled.update(dict.fromkeys(notes, UNSURE))
                trouble = control.write_notes(engine, section.note_variable, notes)
                if trouble:
                    outcome.warnings.append(f"Could not update a note on a job ({trouble}). Is this a submit host?")
                    shown = read_notes(engine, section.note_variable, notes)
                    settled.update({job: "" for job in notes if job not in shown})
                else:
                    settled.update(notes)
                    if outcome.notes_changed is not None:
                        outcome.notes_changed += len(notes)
                if should_abort and should_abort():
                    break
        finally:
            if changes:
                self._ledger = replace(self._ledger, notes={j: t for j, t in {**recorded, **settled}.items() if t})

    def _alters_own_object(self, action: Action) -> bool:
        """The ledger names it already, and undoing it means removing it, whatever its text."""
        is_object = action.change is not None and action.change.item.kind not in SETTINGS
        return is_object and bool(action.change and action.change.before) and self._stored.has(action.entry)

    def _close(self, actions: Sequence[Action]) -> None:
        if actions:
            closed = set(actions)
            self._open = [action for action in self._open if action not in closed]
            self._save()

    def _save(self) -> None:
        self._on_record = False
        with _noting_failure(self._outcome.errors):
            self._section.file.save(self._ledger.intending(self._open, self._site.now()))
            self._on_record = True

    def _journal(self, lines: Sequence[journal.Line]) -> bool:
        with _noting_failure(self._outcome.warnings):
            journal.append(self._site.folder, self._now, lines)
            return True
        return False


@contextmanager
def _noting_failure(complaints: list[str]) -> Iterator[None]:
    """A step that fails does not stop those after it."""
    try:
        yield
    except GridwardenError as error:
        complaints.append(str(error))


def _named(actions: Sequence[Action]) -> str:
    first, more = actions[0], len(actions) - 1
    return f"{first.kind} {'job ' if first.job else ''}{first.target}{f' and {more} more' if more else ''}"
