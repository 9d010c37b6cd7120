"""Send the commands that actions stand for. An exit status proves nothing here: only a new read does."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from ..cluster import actions as kinds
from ..cluster.actions import Action
from ..cluster.names import printable
from ..cluster.snapshot import grouped
from .client import GridEngine, batches
from .owned_objects import write_object

# The qmaster serves no one else while it spools each task: 1,000 took 7 s on a slow disk.
_IDS_PER_CALL = 250
_QMOD_SWITCHES = {
    kinds.SUSPEND: "-sj",
    kinds.RESUME: "-usj",
    kinds.REQUEUE: "-rj",
    kinds.ENABLE: "-e",
    kinds.CLEAR_ERROR: "-cq",
}
_JOB_COMMANDS = {
    kinds.HOLD: "qhold -h o",
    kinds.RELEASE: "qrls -h o",
    kinds.ORDER: "qalter -ot {tickets}",
    kinds.UNORDER: "qalter -ot 0",
    kinds.RESERVE: "qalter -R y",
    kinds.UNRESERVE: "qalter -R n",
    kinds.DELETE: "qdel",
}
_ALREADY = re.compile(r'(?:job|task|instance) "?([^\s"]+)"? is already (?:suspended|in the specified state: disabled)')
_TARGET = re.compile(r"[\w.+-]+@[\w.-]+|(?<![\w.-])\d+(?:\.\d+)?(?![\w-])")


class Answers(NamedTuple):
    already: frozenset[str] = frozenset()  # suspended or disabled before our command came
    said: Mapping[str, str] = {}
    trouble: str = ""  # what was printed by calls that failed

    def about(self, target: str) -> str:
        return self.said.get(target) or self.trouble or "Grid Engine gave no reason"


def send(engine: GridEngine, alike: Sequence[Action]) -> Answers:
    """`alike` are of one kind, and have the same change or none."""
    first = alike[0]
    if first.change:
        return Answers(trouble=_one_line(write_object(engine, first.change)))
    if first.kind in _QMOD_SWITCHES:
        answers = qmod(engine, _QMOD_SWITCHES[first.kind], [action.target for action in alike])
        if first.kind == kinds.REQUEUE:  # flush_finish_sec ignores it, so the room would wait for schedule_interval
            engine.start("qconf", "-tsm").reply()
        return answers
    commands = {action.job: _JOB_COMMANDS[action.kind].format(tickets=action.tickets).split() for action in alike}
    return Answers(trouble=_alter(engine, commands))


def qmod(engine: GridEngine, switch: str, targets: Sequence[str]) -> Answers:
    """`targets` are task ids or queue instances, never names that users chose."""
    lines: list[str] = []
    trouble = ""
    for batch in batches(targets, _IDS_PER_CALL):
        reply = engine.start("qmod", *switch.split(), *batch).reply()
        lines += map(printable, reply.text.splitlines())
        if reply.status:
            trouble = _one_line(reply.text) or f"qmod exited with status {reply.status}"
    already = frozenset(found[1] for found in map(_ALREADY.search, lines) if found)
    return Answers(already, {target: line for line in lines for target in _TARGET.findall(line)}, trouble)


def write_notes(engine: GridEngine, variable: str, notes: Mapping[int, str]) -> str:
    """Set a context variable on jobs, or delete it where the text is empty. Returns what went wrong."""

    def command(text: str) -> tuple[str, ...]:
        value = text.replace(",", ";")  # a comma would end it
        return ("qalter", "-ac", f"{variable}={value}") if text else ("qalter", "-dc", variable)

    return _alter(engine, {job: command(text) for job, text in notes.items()})


def _alter(engine: GridEngine, commands: Mapping[int, Iterable[str]]) -> str:
    """Jobs that have the same command share a call. Returns the first complaint that is not about a job's end."""
    calls = engine.each(
        (*command, ",".join(map(str, batch)))
        for command, jobs in grouped(commands, lambda job: tuple(commands[job])).items()
        for batch in batches(jobs, _IDS_PER_CALL)
    )
    failed = [reply for reply in (call.reply() for call in calls) if reply.status]
    lines = (line for reply in failed for line in reply.text.splitlines() or [f"status {reply.status}"])
    return next((_one_line(line) for line in lines if "does not exist" not in line and "modified" not in line), "")


def _one_line(text: str) -> str:
    return printable(" ".join(text.split()))[:300]
