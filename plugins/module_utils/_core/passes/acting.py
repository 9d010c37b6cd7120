"""The second half of a pass: record the intent, act, read again, record the outcome."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from ..cluster.snapshot import Snapshot, grouped
from ..errors import GridwardenError
from ..gridengine import control
from ..preempt import notes as job_notes
from ..preempt.ledger import Ledger, without
from ..preempt.plan import DISABLE, ENABLE, REQUEUE, RESUME, SUSPEND, Action, Unrelieved
from ..store import journal
from ..store.ledger import LedgerFile
from . import journal_lines
from .outcome import Outcome
from .repeating import repeat_suspensions
from .site import Site

_SWITCHES = {SUSPEND: "-sj", DISABLE: "-d", REQUEUE: "-rj", RESUME: "-usj", ENABLE: "-e"}


class Acting:
    def __init__(self, site: Site, file: LedgerFile, loaded: Ledger, planned: Outcome) -> None:
        self._site, self._file, self._loaded, self._planned = site, file, loaded, planned
        self._now = planned.snapshot.time
        self._ledger = planned.plan.intent(self._now)
        self._errors, self._warnings = list(planned.errors), list(planned.warnings)
        self._answers: dict[str, control.Answers] = {}
        self._stopped_at: float | None = None

    def carry_out(self, notes: bool) -> Outcome:
        plan = self._planned.plan
        actions = list(plan.actions)
        if not self._attempt(lambda: self._file.save(self._ledger), self._errors):
            # Nothing may be done that is not on record. Undoing needs no record, and must not wait for one.
            actions = [action for action in actions if action.kind in (RESUME, ENABLE)]
            self._ledger = plan.ledger
        self._journal(journal_lines.found(self._loaded, plan.ledger, self._planned.snapshot))
        try:
            done = self._act(actions) if actions else []
        except GridwardenError as error:  # the intent stays on record, for the next pass to settle
            sent = f"{error} Commands were sent that could not be confirmed; the next pass settles them."
            return replace(self._planned, actions=(), errors=[*self._errors, sent], unconfirmed=True)
        self._journal(journal_lines.done(plan, done, self._now))
        self._attempt(self._repeat_suspensions, self._errors)
        self._attempt(lambda: self._update_notes(notes), self._warnings)
        return replace(
            self._planned,
            plan=replace(plan, unrelieved=self._unrelieved(done)),
            actions=done,
            errors=list(dict.fromkeys(self._errors)),
            warnings=self._warnings,
            stopped_at=self._stopped_at,
        )

    def _act(self, actions: list[Action]) -> list[Action]:
        hosts = {host for action in actions for host in action.hosts}
        self._site.watcher.forget(hosts)
        for kind, batch in grouped(actions, lambda action: action.kind).items():
            if kind == REQUEUE and DISABLE in self._answers and self._answers[DISABLE].trouble:
                continue  # the freed room would go back to a guest
            self._answers[kind] = control.qmod(self._site.engine, _SWITCHES[kind], [action.target for action in batch])
            if kind == SUSPEND:
                self._stopped_at = self._site.clock()
            if self._answers[kind].already:
                self._record(undone=[action for action in batch if action.target in self._answers[kind].already])
        after = self._read_again(actions, hosts)
        done: list[Action] = []
        undone: list[Action] = []
        failures: list[journal.Line] = []
        for action in actions:
            answers = self._answers.get(action.kind)
            if answers and action.target in answers.already:
                continue  # a person was quicker, and it is theirs
            took = _took_effect(action, after)
            if took:
                done.append(action)
            elif took is False:
                said = answers.about(action.target) if answers else "the host could not be closed to guests first"
                self._errors.append(f"Could not {action.kind} {action.target}: {said}.")
                failures.append(journal_lines.failed(action, said))
            if took is None or took == (action.kind in (REQUEUE, RESUME, ENABLE)):
                undone.append(action)
        self._record(undone, confirmed=[action for action in done if action.kind == SUSPEND])
        self._journal(failures)
        return done

    def _read_again(self, actions: list[Action], hosts: set[str]) -> Snapshot:
        """A glance is enough if it shows every task as intended. Only a checked read can show that one is gone."""
        if all(action.kind in (SUSPEND, RESUME) for action in actions):
            seen = self._site.watcher.glance(hosts, sorted({action.task.user for action in actions if action.task}))
            if all(_took_effect(action, seen) for action in actions):
                return seen
        return self._site.watcher.confirm(hosts)

    def _record(self, undone: list[Action], confirmed: list[Action] | None = None) -> None:
        ledger = without(self._ledger, {action.task.run for action in undone if action.task}, self._now)
        entries = dict(ledger.suspensions)
        for run in (action.task.run for action in confirmed or () if action.task):
            entries[run] = entries[run]._replace(confirmed=True)
        shields = ledger.shields - {action.instance for action in undone}
        self._ledger = replace(ledger, suspensions=entries, shields=shields)
        self._attempt(lambda: self._file.save(self._ledger), self._errors)

    def _repeat_suspensions(self) -> None:
        site = self._site
        self._ledger = repeat_suspensions(site.engine, self._planned.snapshot, self._ledger, site.watcher.unchecked)
        self._file.save(self._ledger)

    def _update_notes(self, wanted: bool) -> None:
        texts = job_notes.wanted_notes(self._ledger) if wanted else {}
        changes = {job: texts.get(job, "") for job in {*texts, *self._ledger.notes}}
        changes = {job: text for job, text in changes.items() if not text or text != self._ledger.notes.get(job)}
        if not changes:
            return
        self._file.save(replace(self._ledger, notes={**dict.fromkeys(changes, ""), **self._ledger.notes}))
        trouble = control.write_notes(self._site.engine, job_notes.VARIABLE, changes)
        if trouble:
            self._warnings.append(f"Could not update a note in qstat -j ({trouble}). qalter needs a submit host.")
        self._file.save(replace(self._ledger, notes=texts))

    def _unrelieved(self, done: list[Action]) -> list[Unrelieved]:
        """The planned leftovers, and the hosts on which a suspension did not happen."""
        plan, finished = self._planned.plan, set(done)
        left = {item.host: item for item in plan.unrelieved}
        missed = (action for action in plan.actions if action.kind == SUSPEND and action not in finished)
        for host in {host for action in missed for host in action.hosts if host in plan.loads and self._errors}:
            load, capacity = plan.loads[host]
            load += sum(action.slots_gained(host) for action in done)
            if load > capacity:
                left[host] = Unrelieved(host, load - capacity, "a suspension failed")
        return sorted(left.values())

    def _journal(self, lines: list[journal.Line]) -> None:
        self._attempt(lambda: journal.append(self._site.folder, self._now, lines), self._warnings)

    @staticmethod
    def _attempt(step: Callable[[], None], complaints: list[str]) -> bool:
        try:
            step()
        except GridwardenError as error:
            complaints.append(str(error))
            return False
        return True


def _took_effect(action: Action, after: Snapshot) -> bool | None:
    """None where the task or the queue instance has gone of itself."""
    if not action.task:
        instance = after.instances.get(action.instance)
        return None if instance is None else ("d" in instance.state) == (action.kind == DISABLE)
    task = after.task(action.task.run)
    if action.kind == REQUEUE:
        return task is None
    return None if task is None else ("s" in task.state) == (action.kind == SUSPEND)
