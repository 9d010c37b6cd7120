"""Resource quotas that owners share with guests, who keep their part while suspended."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from ..cluster.names import matches, printable
from ..gridengine import qconf
from ..gridengine.client import GridEngine
from ..preempt.ranks import GUEST
from .finding import WARNING, Finding

OURS = "gridwarden"  # the dispatch policy's own objects begin with this
_FILTER = re.compile(r"\b(users|projects|pes|queues|hosts)\s+(\{[^}]*\}|[^\s,]+(?:,\s*[^\s,]+)*)")


def findings(engine: GridEngine, ranks: Mapping[str, int]) -> Iterator[Finding]:
    for name, rules in _enabled_sets(engine).items():
        unclaimed = {queue for queue, rank in ranks.items() if rank >= GUEST}
        for rule in rules:
            filters = dict(_FILTER.findall(rule.rpartition(" to ")[0]))
            covered = {queue for queue in unclaimed if _admits(filters.get("queues", "*"), queue)}
            everyone = all(filters.get(kind, "*") == "*" for kind in ("users", "projects"))
            if everyone and not filters.get("queues", "").startswith("{") and len({ranks[q] for q in covered}) > 1:
                yield Finding(
                    "quota",
                    WARNING,
                    f"In the quota set {name}, owners and guests share the rule 'limit {rule}'. "
                    "A suspended guest keeps its part, so owners can stay pending.",
                    f"Give the rule a queues filter that leaves the priority queues out, with qconf -mrqs {name}.",
                )
            if all(value.strip("{}") == "*" for kind, value in filters.items() if kind not in ("queues", "pes")):
                unclaimed -= covered if "pes" not in filters else set()  # only a set's first matching rule counts


def _admits(expression: str, queue: str) -> bool:
    entries = expression.strip("{}").replace(",", " ").split()
    excluded = [entry[1:] for entry in entries if entry.startswith("!")]
    return matches(queue, [entry for entry in entries if entry[0] != "!"] or ["*"]) and not matches(queue, excluded)


def _enabled_sets(engine: GridEngine) -> dict[str, list[str]]:
    wanted = [name for name in qconf.names(engine, "-srqsl") if not name.startswith(OURS)]
    sets = {}
    for name, call in zip(wanted, engine.each(("qconf", "-srqs", name) for name in wanted)):
        lines = [line.split(None, 1) for line in call.text().replace("\\\n", " ").splitlines()]
        if ["enabled", "TRUE"] in lines:
            sets[name] = [printable(" ".join(line[1].split())) for line in lines if line[:1] == ["limit"]]
    return sets
