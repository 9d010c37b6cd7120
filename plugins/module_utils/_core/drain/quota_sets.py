"""A drain is a quota set of 0 slots on its hosts, one for each reason.

qmod -d would share its one bit with people. The qmaster keeps the set, so a drain needs no ledger, outlasts a failover
and a release, and can be read by every user.
"""

from __future__ import annotations

import hashlib
from collections.abc import Collection, Mapping
from urllib.parse import quote, unquote

from ..cluster.actions import Item
from ..cluster.formatting import some
from ..cluster.names import printable
from ..cluster.objects import Attributes, QuotaRule, entries
from ..cluster.owned import DRAIN_PREFIX, QUOTA
from ..cluster.snapshot import grouped

Drains = Mapping[str, frozenset[str]]  # the hosts that are drained for each reason

_HOSTS_PER_RULE = 100


def item_for(reason: str) -> Item:
    return Item(QUOTA, DRAIN_PREFIX + hashlib.sha256(reason.encode()).hexdigest()[:8])


def as_text(reason: str, hosts: Collection[str]) -> str:
    """Empty for no hosts. qconf would read a `#` or a quotation mark in the reason as more than text."""
    names = sorted(hosts)
    groups = (names[at : at + _HOSTS_PER_RULE] for at in range(0, len(names), _HOSTS_PER_RULE))
    rules = [f"limit hosts {','.join(group)} to slots=0" for group in groups]
    return "\n".join([f'description "{quote(reason, safe=" ,.:()/")}"', "enabled TRUE", *rules]) if rules else ""


def drains_in(quota_sets: Mapping[str, Attributes]) -> dict[str, frozenset[str]]:
    drains = {}
    for name, found in quota_sets.items():
        reason = printable(unquote(found.get("description", "").strip('"')))
        if name == item_for(reason).name:
            rules = map(QuotaRule.parse, found.get("limit", "").splitlines())
            drains[reason] = frozenset(host for rule in rules for host in entries(rule.filters.get("hosts", "")))
    return drains


def reasons_by_host(quota_sets: Mapping[str, Attributes]) -> dict[str, str]:
    drains = drains_in({name: found for name, found in quota_sets.items() if found.get("enabled") == "TRUE"})
    hosts = sorted(frozenset().union(*drains.values()))
    return {host: "; ".join(reason for reason in sorted(drains) if host in drains[reason]) for host in hosts}


def describe_drains(reasons: Mapping[str, str]) -> list[str]:
    return [f"{some(hosts)} ({reason})" for reason, hosts in grouped(reasons, reasons.__getitem__).items()]
