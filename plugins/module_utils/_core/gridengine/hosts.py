"""Parse `qhost -xml -q`: every host and queue instance, for a fraction of what qstat costs."""

from __future__ import annotations

import math
from collections.abc import Collection
from typing import NamedTuple

from ..cluster.model import NOTHING, Host, QueueInstance
from ..cluster.snapshot import Snapshot
from ..cluster.units import amount, amount_or_none
from .client import Call, GridEngine
from .document import parse, reading, text_of

_MIB = 2**20
_NAMED_AT_MOST = 200


def number_or_none(text: str | None) -> float | None:
    """qhost writes `-` for what it does not know."""
    number = amount_or_none(text)
    return number if number is not None and math.isfinite(number) else None


def is_consumable(dominance: str | None) -> bool:
    """A resource's `hc`, `gc` or `qc` means that its value is what is left of a consumable."""
    return (dominance or "").endswith("c")


def consumable_left(text: str | None) -> float:
    """Sizes are printed to three decimals, so 2000M reads 1.953G. Requests come in whole MiB."""
    if text in ("true", "false"):  # OCS 9.2; the others print a boolean as 1 or 0
        return float(text == "true")
    left = amount(text or "0")
    return round(left / _MIB) * _MIB if text and text.endswith("G") else left


def start_usage(engine: GridEngine, hosts: Collection[str]) -> Call:
    named = ("-h", ",".join(sorted(hosts))) if 0 < len(hosts) <= _NAMED_AT_MOST else ()
    return engine.start("qhost", "-xml", "-q", "-F", "num_proc", *named)


def read_usage(engine: GridEngine, hosts: Collection[str], begun: Call | None = None) -> Snapshot:
    """Some hosts, and their queue instances with the used slots."""
    found, instances = parse_hosts((begun or start_usage(engine, hosts)).output())
    instances = {name: item for name, item in instances.items() if item.host in hosts}
    return Snapshot(0, instances=instances, hosts={name: host for name, host in found.items() if name in hosts})


class Resources(NamedTuple):
    hosts: dict[str, Host]  # with what is left of their consumables
    cell_free: dict[str, float]
    memory: dict[str, tuple[float, float]]  # used and total bytes, of each host that reports them


def read_resources(begun: Call) -> Resources:
    reply, cell_free, memory = begun.output(), {}, {}
    with reading("qhost's reply"):
        for host in parse(reply, "qhost's reply", "qhost").iterchildren("host"):
            values = {child.get("name"): child.text for child in host.iterchildren("hostvalue")}
            used, total = (number_or_none(values.get(name)) for name in ("mem_used", "mem_total"))
            if used is not None and total:
                memory[text_of(host.get("name"))] = (used, total)
            if host.get("name") == "global":
                left = (child for child in host.iterchildren("resourcevalue") if is_consumable(child.get("dominance")))
                cell_free = {text_of(child.get("name")): consumable_left(child.text) for child in left}
    return Resources(parse_hosts(reply)[0], cell_free, memory)


def hosts_that_limit(engine: GridEngine, consumables: Collection[str]) -> set[str]:
    """Those whose complex_values, or the cell's, have one of these consumables. The cell itself is `global`."""
    reply = engine.start("qhost", "-xml", "-F", ",".join(consumables)).output()
    with reading("qhost's reply"):
        values = parse(reply, "qhost's reply", "qhost").iter("resourcevalue")
        return {text_of(value.getparent().get("name")) for value in values}


def start_resources(engine: GridEngine) -> Call:
    return engine.start("qhost", "-xml", "-F")


def parse_hosts(data: bytes, source: str = "qhost's reply") -> tuple[dict[str, Host], dict[str, QueueInstance]]:
    hosts, instances = {}, {}
    with reading(source):
        for element in parse(data, source, "qhost").iterchildren("host"):
            name = text_of(element.attrib["name"])
            if name == "global":
                continue
            values = {child.get("name"): child.text for child in element.iterchildren("hostvalue")}
            free = {}
            for child in element.iterchildren("resourcevalue"):
                if child.get("dominance") == "hc":
                    free[text_of(child.get("name"))] = consumable_left(child.text)
                if child.get("name") == "num_proc" and is_consumable(child.get("dominance")):
                    values["num_proc"] = values.get("m_thread")  # qhost's processor count is then what is left, too
            hosts[name] = _host(name, values)._replace(free=free or NOTHING)
            for queue in element.iterchildren("queue"):
                values = {child.get("name"): child.text for child in queue}
                instance = QueueInstance(
                    text_of(queue.attrib["name"]),
                    name,
                    int(values["slots"]),
                    int(values["slots_used"]),
                    int(values.get("slots_resv") or 0),
                    text_of(values.get("state_string")),
                )
                instances[instance.name] = instance
    return hosts, instances


def _host(name: str, values: dict[str, str]) -> Host:
    processors = int(number_or_none(values.get("num_proc")) or 0) or None
    load = number_or_none(values.get("load_avg"))
    for_each = number_or_none(values.get("np_load_avg")) if load is None else None  # Univa gives only this
    return Host(name, processors, for_each * processors if for_each is not None and processors else load)
