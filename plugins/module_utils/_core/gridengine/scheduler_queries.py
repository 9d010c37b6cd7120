"""Ask Grid Engine itself about jobs that have not started: qalter -w, qquota and the scheduler's messages."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

from ..cluster.names import printable, short
from ..cluster.objects import QuotaRule
from ..cluster.owned import PREFIX
from ..cluster.quotas import counter_name
from ..cluster.snapshot import Snapshot
from ..cluster.units import amount_or_none
from . import reader
from .client import GridEngine
from .document import parse, reading, text_of

_NO_PLACE = "verification: no suitable queues"
_EXCLUSIVE = "exclusive resource"
_SHORTAGE = re.compile(rf"offers only [ghq]c:|{_EXCLUSIVE}|exceeds limit")
_PLACE = re.compile(r'(?:queue|queue instance|host) "([^"]+)"')
_HOLDS = {"hu": "u", "ho": "o", "hs": "s"}
_NOT_COLLECTED = "Collecting of scheduler job information is turned off"


class Waiting(NamedTuple):
    errors: list[str]
    holds: list[str]  # as qhold -h names them
    predecessors: list[str]
    scheduler: list[str]


def can_never_start(engine: GridEngine, snapshot: Snapshot, job: int) -> bool:
    """Whether the qmaster finds no place on an empty cluster, for a cause other than one of our quotas."""
    said = _verify_on_empty_cluster(engine, snapshot, job)
    return said is not None and _NO_PLACE in said and PREFIX not in said


def places_refused(engine: GridEngine, snapshot: Snapshot, job: int) -> set[str] | None:
    """The queues, instances and hosts that refuse a job for a cause other than a shortage.

    None if the qmaster does not say that the job must wait, or says that an empty cluster would not help.
    """
    now = _verify(engine, "p", job)
    if _NO_PLACE not in now:
        return None
    ever = _verify_on_empty_cluster(engine, snapshot, job)
    if ever is not None and "verification: found" not in ever:
        return None
    return {name for line in now.splitlines() if not _SHORTAGE.search(line) for name in _PLACE.findall(line)}


def read_quota_use(engine: GridEngine, rules: Mapping[str, QuotaRule]) -> dict[str, dict[str, float]]:
    """What each counter of these rules has counted."""
    reply = engine.start("qquota", "-xml", "-u", "*").output()
    used: dict[str, dict[str, float]] = {}
    with reading("qquota's reply"):
        for found in parse(reply, "qquota's reply", "qquota_result"):
            if (name := found.get("name")) in rules:
                names = {
                    kind: text_of(found.findtext(f"{{*}}{kind}")) for kind in ("users", "projects", "pes", "queues")
                }
                counter = counter_name(name, rules[name], **names, hosts=short(text_of(found.findtext("{*}hosts"))))
                for limit in found.iterchildren("{*}limit"):  # a rule is listed again for each resource
                    used.setdefault(counter, {})[limit.get("resource")] = amount_or_none(limit.get("value")) or 0
    return used


def ask_why_waiting(engine: GridEngine, job: int, user: str, held: bool, eligible: bool) -> Waiting:
    """Only the text form of `qstat -j` keeps the scheduler's messages apart by job in every dialect."""
    holds = {letter: reader.start_qstat(engine, states, users=[user]) for states, letter in _HOLDS.items() if held}
    fields = _fields(engine.start("qstat", "-j", str(job)).reply().text)
    scheduler = [line for line in fields.get("scheduling info", ()) if _NOT_COLLECTED not in line]
    if eligible:
        said = _verify(engine, "p", job).splitlines()
        scheduler = [*(line.removeprefix(f"Job {job} ") for line in said), *scheduler]
    return Waiting(
        errors=_errors(fields),
        holds=[letter for letter, call in holds.items() if any(row.job == job for row in reader.collect(call).pending)],
        predecessors=[
            line for name in ("jid_predecessor_list", "ja_ad_predecessor_list") for line in fields.get(name, ())
        ],
        scheduler=[
            printable(line) for line in dict.fromkeys(scheduler) if line.strip() and "hard queue list" not in line
        ],
    )


def start_errors(engine: GridEngine, job: int) -> list[str]:
    """Why its starts have failed."""
    return _errors(_fields(engine.start("qstat", "-j", str(job)).reply().text))


def _errors(fields: Mapping[str, list[str]]) -> list[str]:
    return [line for name, lines in fields.items() if name.startswith("error reason") for line in lines]


def _verify_on_empty_cluster(engine: GridEngine, snapshot: Snapshot, job: int) -> str | None:
    """None where its answer is worthless: it then sees no load values, and counts an exclusive resource as taken."""
    if not snapshot.rules.load_values.isdisjoint(snapshot.job(job).requests):
        return None
    said = _verify(engine, "v", job)
    return None if _EXCLUSIVE in said else said


def _verify(engine: GridEngine, mode: str, job: int) -> str:
    # -w must stand alone: any other option beside it would be applied to the job.
    return engine.start("qalter", "-w", mode, str(job)).reply().text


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
