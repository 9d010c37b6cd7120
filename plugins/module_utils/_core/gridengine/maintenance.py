"""What must be known before a host is taken down, and before it is opened again."""

from __future__ import annotations

import socket
import time
from collections.abc import Collection, Iterator

from ..cluster.objects import QUOTA_SETS
from ..cluster.units import timestamp
from ..drain.quota_sets import reasons_by_host
from . import objects
from .client import GridEngine
from .document import parse, reading

_LONGEST_SCHEDULING_RUN = 120


def drained_hosts(engine: GridEngine) -> dict[str, str]:
    """Why each is drained."""
    return reasons_by_host(objects.read(engine, QUOTA_SETS))


def wait_for_scheduler(engine: GridEngine) -> None:
    """A run that began before a quota was set can still start jobs against it, so wait until the next one begins."""
    log = engine.cell.common / "schedd_runlog"

    def written() -> int:
        return log.stat().st_mtime_ns if log.exists() else 0

    before, deadline = written(), time.monotonic() + _LONGEST_SCHEDULING_RUN
    engine.start("qconf", "-tsm").output()
    while written() == before and time.monotonic() < deadline:
        time.sleep(0.1)


def reservations_before(engine: GridEngine, moment: int) -> Iterator[tuple[str, str]]:
    """Each advance reservation that begins before `moment`, with each of its hosts."""
    source = "qrstat's reply"
    with reading(source):
        listed = parse(engine.start("qrstat", "-xml", "-u", "*").output(), source, "qrstat")
        soon = [each.findtext("id") for each in listed if timestamp(each.findtext("start_time")) < moment]
        if soon:
            for each in parse(engine.start("qrstat", "-xml", "-ar", ",".join(soon)).output(), source, "qrstat"):
                # From 9.1, OCS has elements where the others have attributes.
                for instance in each.xpath(".//granted_slots/@queue_instance | .//exec_queue/queue_instance/text()"):
                    yield each.findtext("id"), instance.partition("@")[2]


def silent_hosts(engine: GridEngine, hosts: Collection[str]) -> list[str]:
    """Those whose execd does not answer. The qmaster shows a dead execd as healthy until max_unheard has passed."""
    answering = set(answering_hosts(engine, hosts))
    return [host for host in hosts if host not in answering]


def answering_hosts(engine: GridEngine, hosts: Collection[str]) -> Iterator[str]:
    port = engine.environment.get("SGE_EXECD_PORT") or str(socket.getservbyname("sge_execd"))
    calls = engine.each(("qping", "-info", host, port, "execd", "1") for host in hosts)
    return (host for host, call in zip(hosts, calls) if not call.reply().status)
