"""Resource quotas that owners share with guests, who keep their part while suspended."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ..cluster.names import printable
from ..cluster.objects import QUOTA_SETS, QuotaRule
from ..cluster.quotas import filter_admits
from ..gridengine import objects
from ..gridengine.client import GridEngine
from ..preempt.ranks import GUEST
from .finding import WARNING, Finding

OURS = "gridwarden"  # the dispatch policy's own objects begin with this


def findings(engine: GridEngine, ranks: Mapping[str, int]) -> Iterator[Finding]:
    for name, found in objects.read(engine, QUOTA_SETS).items():
        if name.startswith(OURS) or found["enabled"] != "TRUE":
            continue
        unclaimed = {queue for queue, rank in ranks.items() if rank >= GUEST}
        for rule in map(printable, found["limit"].splitlines()):
            filters = QuotaRule.parse(rule).filters
            covered = {queue for queue in unclaimed if filter_admits(QuotaRule.parse(rule), "queues", queue)}
            everyone = all(filters.get(kind, "*").strip("{}") == "*" for kind in ("users", "projects"))
            if everyone and not filters.get("queues", "").startswith("{") and len({ranks[q] for q in covered}) > 1:
                yield Finding(
                    "quota",
                    WARNING,
                    f"In the quota set {name}, owners and guests share the rule 'limit {rule}'. "
                    "A suspended guest keeps its part, so owners can stay pending.",
                    f"Give the rule a queues filter that leaves the priority queues out, with qconf -mrqs {name}.",
                )
            if all(
                value.strip("{}") == "*" for kind, value in filters.items() if kind not in ("name", "queues", "pes")
            ):
                unclaimed -= covered if "pes" not in filters else set()  # only a set's first matching rule counts
