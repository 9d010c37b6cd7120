"""What hosts, queues and quotas offer to a job that has not started."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..cluster.names import HostNames
from ..cluster.units import amount_or_none
from .client import GridEngine, failure
from .document import Element, parse, reading, text_of
from .hosts import consumable_left, number_or_none

_SLOT_RANGE = re.compile(rb'<requested_pe name="[^"]*">([^<]*[-,][^<]*)<')
_JOB_NUMBER = re.compile(rb"<JB_job_number>(\d+)")


class HostValue(NamedTuple):
    now: float | None  # None if it is a consumable, or unknown
    most: float | None


class QuotaUse(NamedTuple):
    rule: str
    resource: str
    left: float
    queues: tuple[str, ...]


def parse_values(qhost: bytes, name: str) -> tuple[dict[str, HostValue], dict[str, float]]:
    """From `qhost -F`: each host's fixed or reported value of `name`, and what is left of the cell's consumables."""
    values, shared = {}, {}
    with reading("qhost's reply"):
        for host in parse(qhost, "qhost's reply", "qhost").iterchildren("host"):
            # A host that is down reports no free memory, but its size is still known.
            values[text_of(host.get("name"))] = HostValue(None, _installed(host, name))
            for resource in host.iterchildren("resourcevalue"):
                found, kind = resource.get("name"), resource.get("dominance")
                if host.get("name") == "global":
                    if kind == "gc":
                        shared[text_of(found)] = consumable_left(resource.text)
                elif found == name and kind in ("hf", "hl", "hL"):
                    now = number_or_none(resource.text)
                    values[text_of(host.get("name"))] = HostValue(now, now if kind == "hf" else _installed(host, name))
    return {host: value for host, value in values.items() if value != (None, None)}, shared


def _installed(host: Element, name: str) -> float | None:
    """The most that a reported amount of free memory can become."""
    sources = {"mem_free": ("mem",), "mem_total": ("mem",), "virtual_free": ("mem", "swap")}.get(name, ())
    sizes = [number_or_none(host.findtext(f"hostvalue[@name='{source}_total']")) for source in sources]
    # qhost gives these to one decimal.
    return sum(size or 0 for size in sizes) * 1.05 if sizes and None not in sizes else None


def fewest_slots(listing: bytes) -> dict[int, int]:
    """For jobs that ask for a range of slots, where qstat may show the most or the average."""
    fewest = {}
    for found in _SLOT_RANGE.finditer(listing):
        number = _JOB_NUMBER.match(listing, listing.rfind(b"<JB_job_number>", 0, found.start()))
        starts = re.findall(rb"(?:^|,)\s*(\d*)", found[1])
        if number:
            fewest[int(number[1])] = min(max(1, int(start or 1)) for start in starts)
    return fewest


def select(
    engine: GridEngine, hosts: HostNames, wanted: Iterable[Iterable[tuple[str, str]]]
) -> Iterator[frozenset[str]]:
    """The queue instances that match each list of requests. qselect exits 1 when there is none."""
    commands = [("qselect", "-l", ",".join(f"{name}={value}" for name, value in requests)) for requests in wanted]
    for call in engine.each(commands):
        reply = call.reply()
        if reply.status and "qmaster" in reply.text:
            raise failure("qselect", reply)
        found = (line.partition("@") for line in reply.out.decode(errors="replace").split() if not reply.status)
        yield frozenset(f"{queue}@{hosts.resolve(host)}" for queue, _at, host in found)


def read_quota_use(engine: GridEngine, user: str) -> list[QuotaUse]:
    """The rules in use that bind `user` on every host, in any project and parallel environment."""
    reply, found = engine.start("qquota", "-xml", "-u", user).output(), []
    with reading("qquota's reply"):
        for rule in parse(re.sub(rb' xmlns="[^"]*"', b"", reply, count=1), "qquota's reply", "qquota_result"):
            if {child.tag for child in rule} - {"users", "xusers", "queues", "limit"}:
                continue
            queues = tuple(text_of(queue.text) for queue in rule.iterchildren("queues") if queue.text != "*")
            for limit in rule.iterchildren("limit"):
                most, used = amount_or_none(limit.get("limit")), amount_or_none(limit.get("value"))
                if most is not None and used is not None:
                    found.append(QuotaUse(rule.get("name", ""), limit.get("resource", ""), most - used, queues))
    return found


def finds_no_place(engine: GridEngine, job: int, unless_for: str) -> bool:
    """Whether the qmaster would not start `job` even on an empty cluster, without naming `unless_for` as a cause."""
    # -w must stand alone: any other option beside it would be applied to the job.
    said = engine.start("qalter", "-w", "v", str(job)).reply().text
    return "verification: no suitable queues" in said and unless_for not in said
