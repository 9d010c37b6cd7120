"""What Grid Engine itself says about a job that has not started."""

from __future__ import annotations

from typing import NamedTuple

from ..cluster.names import printable
from . import reader
from .client import GridEngine

_HOLDS = {"hu": "u", "ho": "o", "hs": "s"}
_NOT_COLLECTED = "Collecting of scheduler job information is turned off"


class Waiting(NamedTuple):
    errors: list[str]
    holds: list[str]  # as qhold -h names them
    predecessors: list[str]
    scheduler: list[str]


def ask_why_waiting(engine: GridEngine, job: int, user: str, held: bool, eligible: bool) -> Waiting:
    """Only the text form of `qstat -j` keeps the scheduler's messages apart by job in every dialect."""
    holds = {letter: reader.start_qstat(engine, states, users=[user]) for states, letter in _HOLDS.items() if held}
    fields = _fields(engine.start("qstat", "-j", str(job)).reply().text)
    scheduler = [line for line in fields.get("scheduling info", ()) if _NOT_COLLECTED not in line]
    if eligible:
        # -w must stand alone: any other option beside it would be applied to the job.
        said = engine.start("qalter", "-w", "p", str(job)).reply().text.splitlines()
        scheduler = [*(line.removeprefix(f"Job {job} ") for line in said), *scheduler]
    return Waiting(
        errors=[line for name, lines in fields.items() if name.startswith("error reason") for line in lines],
        holds=[letter for letter, call in holds.items() if any(row.job == job for row in reader.collect(call).pending)],
        predecessors=[
            line for name in ("jid_predecessor_list", "ja_ad_predecessor_list") for line in fields.get(name, ())
        ],
        scheduler=[
            printable(line) for line in dict.fromkeys(scheduler) if line.strip() and "hard queue list" not in line
        ],
    )


def _fields(text: str) -> dict[str, list[str]]:
    """`name: value` lines. An indented line continues the value."""
    fields: dict[str, list[str]] = {}
    values: list[str] = []
    for line in text.splitlines():
        name, _colon, value = ("", "", line) if line[:1].isspace() else line.partition(":")
        if name:
            values = fields[name] = []
        if value.strip():
            values.append(printable(value.strip()))
    return fields
