"""Carry out a dispatch plan: record the intent, act, read again, and record what happened."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from ..cluster.names import printable
from ..cluster.snapshot import grouped
from ..cluster.units import as_ranges
from ..dispatch.ledger import UNSURE, Ledger, Owned
from ..dispatch.plan import DELETE, HOLD, NOTE_VARIABLE, ORDER, RELEASE, RESERVE, UNORDER, UNRESERVE, Change, JobAction
from ..dispatch.view import QUEUE_CALENDAR, SCHEDULER
from ..errors import GridwardenError
from ..gridengine import control
from ..gridengine.client import GridEngine, batches
from ..gridengine.details import read_details
from ..gridengine.owned_objects import read_objects, write_object
from ..store import journal
from ..store.dispatch_ledger import DispatchLedgerFile
from .dispatch_outcome import Action, Outcome
from .dispatch_reading import jobs_in, read_holds
from .site import Site

_JOBS_PER_CALL = 1000
_NOTES_AT_A_TIME = 100
_COMMANDS = {
    HOLD: ("qhold", "-h", "o"),
    RELEASE: ("qrls", "-h", "o"),
    UNORDER: ("qalter", "-ot", "0"),
    RESERVE: ("qalter", "-R", "y"),
    UNRESERVE: ("qalter", "-R", "n"),
    DELETE: ("qdel",),
}
_UNDOING = (RELEASE, UNORDER, UNRESERVE)


def carry_out(
    site: Site, file: DispatchLedgerFile, outcome: Outcome, should_abort: Callable[[], bool] | None
) -> Outcome:
    plan, engine = outcome.plan, site.engine
    if not outcome.released:  # a release adds nothing to the ledger, and so works on a full disk
        file.save(intended(plan.ledger, plan.actions, plan.notes))
    said = dict(_send(engine, plan.actions))
    sent, note_trouble = _send_notes(engine, plan.notes, should_abort)
    done, failed = _confirm(engine, plan.actions)
    # A note that failed is tried again. One that cannot be removed does no harm, and must not keep a release open.
    notes = {job: UNSURE if note_trouble and text else text for job, text in sent.items()}
    errors = [_complaint(actions, said) for actions in grouped(failed, _batch).values()]
    try:
        # An object that reads back otherwise than we wrote it may exist all the same, and must not be forgotten.
        doubtful = [action for action in failed if isinstance(action, Change) and not _undoes(action, plan.ledger)]
        file.save(recorded(plan.ledger, [*done, *doubtful], notes))
        lines = [*_lines(done, "done"), *({**line, "error": errors[0]} for line in _lines(failed, "failed"))]
        journal.append(site.folder, site.now(), lines)
    except GridwardenError as error:
        errors.append(str(error))
    return replace(
        outcome,
        actions=done,
        notes_changed=0 if note_trouble else len(notes),
        errors=[*outcome.errors, *errors],
        warnings=[*outcome.warnings, *([f"Cannot write the reasons on jobs: {note_trouble}"] if note_trouble else [])],
    )


def _batch(action: Action) -> object:
    return action.item if isinstance(action, Change) else action.kind


def _send(engine: GridEngine, actions: Sequence[Action]) -> Iterator[tuple[object, str]]:
    """What Grid Engine said against each batch of actions."""
    for batch, alike in groupby(actions, _batch):
        found = list(alike)
        if isinstance(found[0], Change):
            yield batch, write_object(engine, found[0])
            continue
        jobs = [action for action in found if isinstance(action, JobAction)]
        if batch == ORDER:
            commands = [("qalter", "-ot", str(action.tickets), str(action.job)) for action in jobs]
        else:
            lists = (",".join(str(action.job) for action in some) for some in batches(jobs, _JOBS_PER_CALL))
            commands = [(*_COMMANDS[jobs[0].kind], numbers) for numbers in lists]  # type: ignore[misc]
        replies = [call.reply() for call in engine.each(commands)]
        lines = (line for reply in replies if reply.status for line in reply.text.splitlines())
        yield batch, next((line for line in lines if "does not exist" not in line and "modified" not in line), "")


def _send_notes(
    engine: GridEngine, notes: Mapping[int, str], should_abort: Callable[[], bool] | None
) -> tuple[dict[int, str], str]:
    """The notes that were sent, and what went wrong. They only inform, so an owner does not wait for them all."""
    sent: dict[int, str] = {}
    trouble = ""
    alike_together = sorted(notes.items(), key=lambda note: note[1])  # one qalter serves each text in a batch
    for some in batches(alike_together, _NOTES_AT_A_TIME):
        trouble = control.write_notes(engine, NOTE_VARIABLE, dict(some)) or trouble
        sent.update(some)
        if should_abort and should_abort():
            break
    return sent, trouble


def _confirm(engine: GridEngine, actions: Sequence[Action]) -> tuple[list[Action], list[Action]]:
    """The actions that took effect, and those that failed. One on a job that has ended meanwhile is neither."""
    changes = [action for action in actions if isinstance(action, Change)]
    on_jobs = [action for action in actions if isinstance(action, JobAction)]
    config = read_objects(engine) if changes else {}
    held = jobs_in(read_holds(engine)) if any(action.kind in (HOLD, RELEASE) for action in on_jobs) else frozenset()
    unsettled = (a.job for a in on_jobs if a.kind != RELEASE and not (a.kind == HOLD and a.job in held))
    jobs = read_details(engine, unsettled)

    def took_effect(action: Action) -> bool | None:
        if isinstance(action, Change):
            return config.get(action.item, "") == action.after
        job = jobs.get(action.job)
        if action.kind == RELEASE:
            return action.job not in held
        if action.kind == DELETE:
            return job is None
        if action.kind == HOLD and action.job in held:
            return True
        if job is None:
            return None
        if action.kind in (ORDER, UNORDER):
            return job.override_tickets == action.tickets
        return action.kind != HOLD and job.reserve == (action.kind == RESERVE)

    results = grouped(actions, took_effect)
    return results.get(True, []), results.get(False, [])


def intended(ledger: Ledger, actions: Sequence[Action], notes: Iterable[int]) -> Ledger:
    """Covers the cell both before and after each action, in case this process dies between them."""
    doing = [a for a in actions if a.kind not in _UNDOING and not (isinstance(a, Change) and _undoes(a, ledger))]
    after = recorded(ledger, doing, dict.fromkeys(notes, UNSURE))
    both = {job: (*given, *ledger.tickets.get(job, ())) for job, given in after.tickets.items()}
    unsure = frozenset(a.job for a in actions if isinstance(a, JobAction) and a.kind in (HOLD, RELEASE))
    return replace(after, tickets={job: tuple(dict.fromkeys(given)) for job, given in both.items()}, unsure=unsure)


def _undoes(change: Change, ledger: Ledger) -> bool:
    return change.item in ledger.objects and change.after == ledger.objects[change.item].before


def recorded(ledger: Ledger, done: Sequence[Action], notes: Mapping[int, str]) -> Ledger:
    """The ledger once the actions have taken effect."""
    objects, tickets = dict(ledger.objects), dict(ledger.tickets)
    marked = {HOLD: set(ledger.holds), RESERVE: set(ledger.reserved)}
    for action in done:
        if isinstance(action, Change):
            before = objects[action.item].before if action.item in objects else action.before
            objects[action.item] = Owned(before, action.after)
        elif action.kind in (ORDER, UNORDER):
            tickets[action.job] = (action.tickets,)
        elif action.kind in marked:
            marked[action.kind].add(action.job)
        elif action.kind != DELETE:
            marked[HOLD if action.kind == RELEASE else RESERVE].discard(action.job)
    return replace(
        ledger,
        objects={item: owned for item, owned in objects.items() if owned.before != owned.written},
        tickets={job: given for job, given in tickets.items() if given != (0,)},
        holds=frozenset(marked[HOLD]),
        reserved=frozenset(marked[RESERVE]),
        notes={job: text for job, text in {**ledger.notes, **notes}.items() if text} if notes else ledger.notes,
    )


def _complaint(failed: Sequence[Action], said: dict[object, str]) -> str:
    first = failed[0]
    what = str(first.item) if isinstance(first, Change) else f"job {first.job}"
    more = f" and {len(failed) - 1} more" if len(failed) > 1 else ""
    reply = printable(" ".join(said[_batch(first)].split()))[:300] or "Grid Engine gave no reason"
    return f"Could not {first.kind} {what}{more}: {reply}. The preflight check may show the cause."


def _lines(actions: Sequence[Action], outcome: str) -> Iterator[journal.Line]:
    """Actions of one kind and reason share a line, so that a long queue does not flush the journal."""
    for alike in grouped(actions, lambda action: (_batch(action), action.reason)).values():
        line = {**alike[0].as_dict(), "outcome": outcome}
        if isinstance(alike[0], Change) and alike[0].item.kind in (SCHEDULER, QUEUE_CALENDAR):
            line["before"] = alike[0].before  # a person's setting, which must outlive a lost ledger
        jobs = [action.job for action in alike if isinstance(action, JobAction)]
        if len(jobs) > 1:
            line.pop("tickets", None)
            line.update(job="", object=f"{len(jobs)} jobs", jobs=as_ranges(jobs))
        yield line
