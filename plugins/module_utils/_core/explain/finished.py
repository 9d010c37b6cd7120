"""How a job that has left the cluster ended, and whether a suspension or a requeue had a part in that."""

from __future__ import annotations

import signal
from collections.abc import Sequence
from contextlib import suppress

from ..cluster.actions import REQUEUE, SUSPEND
from ..cluster.formatting import some, span
from ..cluster.model import task_id
from ..cluster.snapshot import grouped
from ..cluster.units import counted, iso, timestamp
from ..gridengine.accounting import Ending
from ..store.journal import Line
from .facts import Finding, JobFacts
from .history import numbers

UNKNOWN = "unknown"
_REQUEUED, _OVER_A_LIMIT, _SIGNALLED = 25, 37, 100  # the accounting file's `failed`
_FAILURES = {
    **dict.fromkeys((7, 8), "its queue's prolog failed"),
    **dict.fromkeys((9, 10), "its parallel environment failed to start"),
    **dict.fromkeys((14, 15), "its queue's epilog failed"),
    24: "it was migrated",
    26: "its input or output file could not be opened",
    27: "its shell, its program or its queue's prolog was not found",
    28: "its working directory could not be entered",
}
_SLACK = 2  # seconds by which the qmaster's and the execution host's times of one event differ


def explain_finished(known: JobFacts) -> list[Finding]:
    """One finding for each task that the accounting file has, those that ended badly first."""
    done = [line for line in known.journal if line.get("outcome") in ("done", "seen")]
    tasks = grouped(known.endings, lambda ending: ending.number)
    findings = [_ended(known, task_id(known.wanted.job, number), tasks[number], done) for number in sorted(tasks)]
    if findings:
        return sorted(findings, key=lambda each: (each.facts["ending"] == "success", not each.facts["suspensions"]))
    name, where = str(known.wanted), "in the cluster" if known.live else "in this file"
    changes = [f"qacct -j {known.wanted.job} tells whether it ran, and how it ended."]
    if known.live:
        changes = ["A job that is deleted before it starts leaves no record, and that of any other can take a minute."]
    if not known.journal:
        records = (
            "neither the accounting file nor the journal has anything" if known.live else "the journal has nothing"
        )
        return [Finding(name, "", UNKNOWN, f"is not {where}, and {records} on it", [], changes)]
    finding = Finding(name, "", "finished", f"is not {where} any more", [], changes)
    _add_journal(finding, [line for line in done if known.wanted.covers(str(line.get("job")))], done)
    return [finding]


def _ended(known: JobFacts, name: str, runs: Sequence[Ending], done: Sequence[Line]) -> Finding:
    last = runs[-1]
    own = [_cut_at(last.end, line) for line in done if line.get("job") == name]
    code, how = _how(last)
    when = f" at {known.when(last.end)}" if last.end else ""
    finding = Finding(name, "", "finished", f"ended{when}: {how}")
    finding.facts.update(
        ending=code, exit_status=last.exit_status, failed=last.failed, ended=last.end and iso(last.end)
    )
    wall = last.end - last.start
    if last.start:
        finding.why.append(f"It ran in {last.instance} from {iso(last.start)}, for {span(wall)} by the clock.")
    _add_journal(finding, own, [line for line in done if name in line.get("owners", ())])
    suspensions = _suspensions(known, last, own)
    seconds = sum(end - start for start, end in suspensions)
    at_the_end = any(end >= last.end for _start, end in suspensions)
    finding.facts["suspension_had_a_part"] = code == "time_limit" and seconds > 0
    if finding.facts["suspension_had_a_part"]:
        finding.why.append(
            f"Suspension had a part in this: the limit ran on for the {span(seconds)} in which gridwarden had it "
            f"suspended, so it worked for only {span(wall - seconds)}."
        )
        finding.changes.append("Submit it again with a longer limit, or to a queue in which it is not a guest.")
    elif at_the_end:
        finding.why.append("gridwarden had it suspended when it ended.")
    if last.start and not known.has_history:
        finding.why.append("Whether gridwarden ever suspended it is not known: its records are not open to you.")
    requeues = sum(run.failed == _REQUEUED for run in runs)
    if requeues and not finding.facts["requeues"]:
        finding.facts["requeues"] = requeues
        finding.why.append(f"Grid Engine records {counted(requeues, 'requeue')} of it, after which a job starts anew.")
    return finding


def _cut_at(end: int, line: Line) -> Line:
    """The journal counts a suspension until a pass finds that the job has gone."""
    if line["action"] != "forget" or not 0 < end < timestamp(line["time"]):
        return line
    seconds = sum(numbers(line, "frozen_seconds")) - (timestamp(line["time"]) - end)
    return {**line, "time": iso(end), "frozen_seconds": max(0, seconds)}


def _how(last: Ending) -> tuple[str, str]:
    killer = f"signal {last.exit_status - 128}"
    with suppress(ValueError):
        killer = signal.Signals(last.exit_status - 128).name
    if last.failed in (_OVER_A_LIMIT, _SIGNALLED) or (last.failed == 0 and last.exit_status > 128):
        if last.time_limit and last.end - last.start >= last.time_limit - _SLACK:
            return "time_limit", f"it was killed at its time limit of {span(last.time_limit)}"
        if last.failed == _OVER_A_LIMIT:
            return "limit", "it was killed at a limit on its time or memory (h_rt, h_cpu or h_vmem)"
        if last.failed:
            return "killed", f"it was killed by {killer}" + (", as qdel does" if killer == "SIGKILL" else "")
    if last.failed == _REQUEUED:
        return "requeued", "it was requeued, and no later run of it is on record"
    if last.failed:
        cause = _FAILURES.get(last.failed, f"Grid Engine gives the code {last.failed}, which sge_status(5) explains")
        return "failed", f"it failed, because {cause}" if last.start else f"it never started, because {cause}"
    if last.exit_status:
        return "exit_status", f"it exited with status {last.exit_status}"
    return "success", "it ran to its end, with exit status 0"


def _suspensions(known: JobFacts, last: Ending, own: Sequence[Line]) -> list[tuple[int, int]]:
    """Those of its last run. One that ended with the job stays in the ledger until the next pass sees that."""
    spans = [
        (end - seconds, end)
        for line in own
        for seconds in numbers(line, "frozen_seconds")
        for end in [timestamp(line["time"])]
        if line["action"] != REQUEUE
    ]
    entries = known.ledger.suspensions.items() if known.ledger else ()
    spans += [(each.since, last.end) for run, each in entries if run.id == task_id(known.wanted.job, last.number)]
    return [
        (max(start, last.start), min(end, last.end)) for start, end in spans if end > last.start and start < last.end
    ]


def _add_journal(finding: Finding, own: Sequence[Line], done: Sequence[Line]) -> None:
    """A user's own history has only the line that ends each suspension."""
    lengths = [seconds for line in own for seconds in numbers(line, "frozen_seconds")]
    requeues = [line for line in own if line["action"] == REQUEUE]
    stopped = {str(line.get("job")) for line in done if line["action"] in (SUSPEND, REQUEUE)}
    displaced = sorted(stopped - {str(line["job"]) for line in own})
    suspensions = max(len(lengths), sum(line["action"] == SUSPEND for line in own))
    finding.facts.update(
        suspensions=suspensions, frozen_seconds=sum(lengths), requeues=len(requeues), displaced=displaced
    )
    if suspensions:
        finding.why.append(f"gridwarden suspended it {counted(suspensions, 'time')}, for {span(sum(lengths))} in all.")
    if requeues:
        finding.why.append(
            f"gridwarden requeued it {counted(len(requeues), 'time')}, which lost the work that it had done. "
            f"The last time, {requeues[-1].get('reason')}."
        )
    if displaced:
        finding.why.append(f"Stopped to make room for it: {some(displaced, 10)}.")
