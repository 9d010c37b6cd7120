"""One owner group's share of a cell's report. Pure.

It is mailed to that group, so it is built from the fields that are listed here, and a new field stays out of it.
A guest on its hosts may belong to another group, so guests have no name, no job and no queue.
"""

from __future__ import annotations

from collections import Counter
from typing import Any

from .blocked import without_guests
from .report import Row, count_hosts

_OF_THE_CELL = ("version", "time", "roles", "logins", "shadow")
_OF_A_HOST = (
    *("name", "label", "capacity", "active", "suspended", "over", "unreachable", "disabled"),
    *("condition", "trouble", "span", "over_seconds"),
)


def group_report(report: Row, queue: str) -> Row:
    hosts = [_host(host, queue) for host in report["hosts"] if queue in host["owners"]]
    statement = report["statement"]
    return {
        **{name: report[name] for name in _OF_THE_CELL},
        "group": queue,
        "summary": count_hosts(hosts),
        "hosts": hosts,
        "letters": {"user": {}, "queue": {}},
        "blocked": [without_guests(row) for row in report["blocked"] if row["queue"] == queue],
        "statement": statement and {**statement, "queues": [it for it in statement["queues"] if it["queue"] == queue]},
    }


def _host(host: Row, queue: str) -> Row:
    blocks: Counter[tuple[str, str, str, str, str]] = Counter()
    for state, role, user, its_queue, slots, jobs in host["blocks"]:
        shown = (
            (role, user, queue, jobs) if its_queue == queue else ("guest" if role == "guest" else "other", "", "", "")
        )
        blocks[(state, *shown)] += slots
    rows: list[list[Any]] = [[*block, slots, jobs] for (*block, jobs), slots in blocks.items()]
    return {
        **{name: host[name] for name in _OF_A_HOST},
        "owners": [queue],
        "blocks": rows,
        "drained": None if host["drained"] is None else "",
        "queue_errors": [name for name in host["queue_errors"] if name == queue],
        "unrelieved": host["unrelieved"] and "The policy cannot make enough room. Your administrator can see why.",
    }
