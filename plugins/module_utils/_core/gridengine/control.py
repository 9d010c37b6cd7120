"""Change jobs and queue instances. An exit status proves nothing here: only a new read does."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..cluster.names import printable
from ..cluster.snapshot import grouped
from .client import GridEngine, batches

# The qmaster serves no one else while it spools each task: 1,000 took 7 s on a slow disk.
_IDS_PER_CALL = 250
_ALREADY = re.compile(r'(?:job|task|instance) "?([^\s"]+)"? is already (?:suspended|in the specified state: disabled)')
_TARGET = re.compile(r"[\w.+-]+@[\w.-]+|(?<![\w.-])\d+(?:\.\d+)?(?![\w-])")


class Answers(NamedTuple):
    already: frozenset[str]  # suspended or disabled by someone else before our command came
    said: Mapping[str, str]
    trouble: str  # what was printed by calls that failed

    def about(self, target: str) -> str:
        return self.said.get(target) or self.trouble or "no reply"


def qmod(engine: GridEngine, switch: str, targets: Sequence[str]) -> Answers:
    """`targets` are task ids or queue instances, never names that users chose."""
    lines: list[str] = []
    trouble = ""
    for batch in batches(targets, _IDS_PER_CALL):
        reply = engine.start("qmod", *switch.split(), *batch).reply()
        lines += map(printable, reply.text.splitlines())
        if reply.status:
            trouble = printable(" ".join(reply.text.split()))[:300] or f"qmod exited with status {reply.status}"
    already = frozenset(found[1] for found in map(_ALREADY.search, lines) if found)
    return Answers(already, {target: line for line in lines for target in _TARGET.findall(line)}, trouble)


def write_notes(engine: GridEngine, variable: str, notes: Mapping[int, str]) -> str:
    """Set a context variable on jobs, or delete it where the text is empty. Returns what went wrong."""
    commands = []
    for text, jobs in grouped(sorted(notes), notes.__getitem__).items():
        change = ("-ac", f"{variable}={text.replace(',', ';')}") if text else ("-dc", variable)  # a comma ends a value
        commands += [("qalter", *change, ",".join(map(str, batch))) for batch in batches(jobs, _IDS_PER_CALL)]
    replies = [call.reply() for call in engine.each(commands)]
    complaints = (line for reply in replies if reply.status for line in reply.text.splitlines())
    return next((printable(line) for line in complaints if "does not exist" not in line and "modified" not in line), "")
