"""Keep newcomers off a host where they would only be suspended, or take room that is meant for another.

The lever is a quota set of our own. `qmod -d` is one bit that we would share with people.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache

from ..cluster.actions import DISABLE, ENABLE, Action, Change, Item
from ..cluster.ledger import Owned
from ..cluster.objects import QuotaRule, entries
from ..cluster.owned import QUOTA, SHIELD_NAME
from ..cluster.reasons import Reason
from ..cluster.snapshot import grouped
from . import reasons
from .ledger import Ledger
from .ranks import GUEST
from .state import PlanningState

SHIELD = Item(QUOTA, SHIELD_NAME)
_HOSTS_PER_RULE = 100
# To the scheduler this is 0. qsub -w e sees no load values, so it does not refuse a job for it, as it would for 0.
_NOTHING_FOR_NOW = "$load_avg*0"


def shielded(ledger: Ledger) -> frozenset[str]:
    """The queue instances that we keep closed. Release 1 disabled them, and `ledger.shields` has those."""
    return ledger.shields | _closed_by(_written(ledger))


def renamed(ledger: Ledger, alias: Callable[[str], str]) -> dict[Item, Owned]:
    """The ledger's objects, with another name for each queue instance."""
    text = _written(ledger)
    text = _quota_set(map(alias, _closed_by(text)), _NOTHING_FOR_NOW if _NOTHING_FOR_NOW in text else "0")
    return {SHIELD: Owned("", text)} if text else {}


def shield_actions(state: PlanningState) -> list[Action]:
    wanted: dict[str, Reason] = {}
    for host, rank, reason in _closures(state):
        for instance in state.snapshot.instances_on(host):
            if instance.slots and GUEST <= state.ranks.rank(instance.queue) < rank:
                wanted.setdefault(instance.name, reason)
    reports_load = (wanted or state.claims) and any(host.load is not None for host in state.snapshot.hosts.values())
    nothing = _NOTHING_FOR_NOW if reports_load else "0"
    text = _quota_set(wanted, nothing, _shared_rules(state, nothing))
    return actions_for(state.ledger, wanted, text, reasons.ROOM_AGAIN)


def actions_for(ledger: Ledger, wanted: Mapping[str, Reason], text: str, lifted: Reason) -> list[Action]:
    """One write of the quota set, told as an action for each queue instance that it closes or opens."""
    before = _written(ledger)
    change, closed = Change(SHIELD, before, text, restores=not text), _closed_by(before)
    actions = [Action(DISABLE, wanted[name], instance=name, change=change) for name in sorted(wanted.keys() - closed)]
    actions += [Action(ENABLE, lifted, instance=name, change=change) for name in sorted(closed - wanted.keys())]
    if before != text and not actions:
        actions.append(change.action(reasons.KEEPS_SHARED if text else lifted))
    return actions + [Action(ENABLE, lifted, instance=name) for name in sorted(ledger.shields)]


def _written(ledger: Ledger) -> str:
    return ledger.objects[SHIELD].written if SHIELD in ledger.objects else ""


@lru_cache(maxsize=8)
def _closed_by(text: str) -> frozenset[str]:
    rules = [QuotaRule.parse(line).filters for line in text.splitlines() if line.startswith("limit ")]
    places = ((rule.get("queues"), host) for rule in rules for host in entries(rule.get("hosts", "").strip("{}")))
    return frozenset(f"{queue}@{host}" for queue, host in places if host != "*")


def _closures(state: PlanningState) -> Iterator[tuple[str, int, Reason]]:
    """Each host that is closed, the rank below which it is closed, and why."""
    for claim in state.claims:
        if not claim.spent:
            yield claim.host, claim.rank, reasons.KEEPS_ROOM.given(host=claim.host, job=claim.job)
    if not state.policy.shield:
        return
    for host in state.owned_hosts():
        for rank in range(GUEST + 1, state.top_rank(host) + 1):
            if sum(each.slots for each in state.active(host) if each.rank >= rank) >= state.ranks.capacity(host):
                yield host, rank, reasons.OWNERS_FILL.given(host=host)
    for task in state.suspended.values():
        for host in task.hosts:
            yield host, GUEST + 1, reasons.GUESTS_WAIT.given(host=host)


def _shared_rules(state: PlanningState, nothing: str) -> Iterator[str]:
    """What a requeue freed for all hosts, such as a licence, a guest could take back on any of them."""
    shared = [claim for claim in state.claims if not claim.spent and (claim.resources or claim.pe)]
    for queue in sorted(state.snapshot.queues) if shared else ():
        claims = [claim for claim in shared if GUEST <= state.ranks.rank(queue) < claim.rank]
        if pes := ",".join(sorted({claim.pe for claim in claims if claim.pe})):
            yield f"limit pes {pes} queues {queue} hosts {{*}} to slots={nothing}"
        if limits := ",".join(sorted({f"{name}={nothing}" for claim in claims for name in claim.resources})):
            yield f"limit queues {queue} hosts {{*}} to {limits}"


def _quota_set(closed: Iterable[str], nothing: str, shared_rules: Iterable[str] = ()) -> str:
    """The first rule that matches a job is the one that counts, so the strictest come first."""
    rules = []
    for queue, names in grouped(sorted(closed), lambda name: name.partition("@")[0]).items():
        for at in range(0, len(names), _HOSTS_PER_RULE):
            hosts = ",".join(name.partition("@")[2] for name in names[at : at + _HOSTS_PER_RULE])
            rules.append(f"limit queues {queue} hosts {{{hosts}}} to slots={nothing}")
    rules += shared_rules
    return "\n".join(['description "Kept by gridwarden for owners"', "enabled TRUE", *rules]) if rules else ""
