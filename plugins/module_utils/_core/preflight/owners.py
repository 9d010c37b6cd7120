"""Limits that guests can use up or trip, and that then keep owners pending or suspend them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ..cluster.objects import PARALLEL_ENVIRONMENTS, Attributes, entries, pairs
from ..gridengine import objects
from ..gridengine.client import GridEngine
from ..preempt.policy import PreemptPolicy
from .finding import ERROR, WARNING, Finding, some


def findings(
    engine: GridEngine, policy: PreemptPolicy, owners: Mapping[str, Attributes], guests: Mapping[str, Attributes]
) -> Iterator[Finding]:
    """`owners` and `guests` are the settings of the queue instances that share a host, by name."""
    tripping = [name for name, queue in owners.items() if pairs(queue["suspend_thresholds"])]
    if tripping:
        yield Finding(
            "suspend_thresholds",
            ERROR,
            f"{some(tripping)} has suspend_thresholds. Busy guests can put it in alarm, and then no owner starts "
            "there, and Grid Engine suspends those that run.",
            "Set suspend_thresholds to NONE on the priority queues, with qconf -mq.",
        )
    for name, pe in {} if policy.requeue_for_pending_owners else objects.read(engine, PARALLEL_ENVIRONMENTS).items():
        guests_slots, owners_slots = (_slots_offering(name, queues) for queues in (guests, owners))
        if guests_slots and owners_slots and int(pe["slots"]) < guests_slots + owners_slots:
            yield Finding(
                "pe_slots",
                WARNING,
                f"Owners and guests share the {pe['slots']} slots of the parallel environment {name}. "
                "A suspended guest keeps its part, so owners can stay pending.",
                f"Raise its slots to {guests_slots + owners_slots} with qconf -mp {name}, or give guests one of their "
                "own, or set requeue_for_pending_owners.",
            )


def _slots_offering(pe: str, queues: Mapping[str, Attributes]) -> int:
    return sum(int(queue["slots"]) for queue in queues.values() if pe in entries(queue["pe_list"]))
