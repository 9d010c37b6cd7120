"""Configuration that keeps owners pending, fights preemption or defeats it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ..cluster.model import QueueInstance
from ..cluster.objects import (
    EXEC_HOSTS,
    GLOBAL,
    HOSTGROUPS,
    PARALLEL_ENVIRONMENTS,
    QUEUES,
    SCHEDULER,
    Attributes,
    is_set,
    pairs,
    subordinates,
)
from ..cluster.snapshot import Snapshot, grouped
from ..cluster.units import amount_or_none
from ..gridengine import objects, qconf, reader
from ..gridengine.client import GridEngine
from ..gridengine.hosts import hosts_that_limit
from ..gridengine.run_facts import QUICK_REPORT_TIME, host_configurations, hosts_with_agent, reports_slowly
from ..preempt.policy import PreemptPolicy
from ..preempt.ranks import GUEST, RanksAndCapacities, mismatches
from . import owners as owners_limits
from . import quotas
from .finding import ERROR, WARNING, Finding, some

_REQUEUE = "or set requeue_for_pending_owners, which requeues rerunnable guests"


class _Instance(NamedTuple):
    name: str
    host: str
    slots: int
    rank: int
    settings: Attributes


def findings(engine: GridEngine, policy: PreemptPolicy) -> Iterator[Finding]:
    usage = reader.read_snapshot(engine, reader.ReadScope(), 0)
    queues = objects.names(engine, QUEUES)
    errors, warnings = mismatches(policy, queues, objects.names(engine, HOSTGROUPS))
    for severity, messages in ((ERROR, errors), (WARNING, warnings)):
        for message in messages:
            yield Finding("unknown_name", severity, message, "Correct the policy; qconf -sql lists the queues.")
    layout = RanksAndCapacities(policy, usage)
    owners, guests = _contested(engine, usage, layout)
    if not policy.requeue_for_pending_owners:
        yield from _host_limits(engine, owners, guests)
    yield from _global_consumables(engine)
    yield from quotas.findings(engine, {queue: layout.rank(queue) for queue in queues})
    sides = ({item.name: {**item.settings, "slots": str(item.slots)} for item in side} for side in (owners, guests))
    yield from owners_limits.findings(engine, policy, *sides)
    yield from _load_thresholds(engine, owners)
    yield from _subordination(layout, owners)
    yield from _ineffective_suspension(engine, policy, guests)
    if policy.may_requeue:
        yield from _slow_reports(engine, guests)
    if is_set(objects.show(engine, GLOBAL).get("qmaster_params", ""), "ENABLE_RESCHEDULE_KILL"):
        yield Finding(
            "reschedule_kill",
            WARNING,
            "ENABLE_RESCHEDULE_KILL makes qmod -rj delete a job that is not rerunnable. Only rerunnable jobs are "
            "requeued, but one whose user turns that off at the same instant would be lost.",
            "Remove it from qmaster_params with qconf -mconf, or leave the requeue options off.",
        )


def _contested(
    engine: GridEngine, usage: Snapshot, layout: RanksAndCapacities
) -> tuple[list[_Instance], list[_Instance]]:
    """The instances that preempt another on their host, and those that are preempted."""
    settings = qconf.InstanceSettings(engine, list(usage.instances.values())).attributes()

    def described(item: QueueInstance) -> _Instance:
        return _Instance(item.name, item.host, item.slots, layout.rank(item.queue), settings[item.name])

    owners, guests = [], []
    for host in usage.hosts:
        here = [described(item) for item in usage.instances_on(host) if layout.rank(item.queue) >= GUEST and item.slots]
        owners += [item for item in here if any(other.rank < item.rank for other in here)]
        guests += [item for item in here if any(other.rank > item.rank for other in here)]
    return owners, guests


def _host_limits(engine: GridEngine, owners: list[_Instance], guests: list[_Instance]) -> Iterator[Finding]:
    consumables = qconf.read_consumables(engine)
    owners_on, guests_on = (grouped(items, lambda item: item.host) for items in (owners, guests))
    limited = owners_on.keys() & hosts_that_limit(engine, consumables)  # qconf -se is slow for many hosts
    short_of_slots: dict[str, list[str]] = {}
    shared: dict[str, list[str]] = {}
    for host, settings in objects.read(engine, EXEC_HOSTS, sorted(limited)).items():
        for name, value in pairs(settings.get("complex_values", "")).items():
            guests_slots, limit = sum(item.slots for item in guests_on[host]), amount_or_none(value) or 0
            if name == "slots" and limit < guests_slots + max(item.slots for item in owners_on[host]):
                short_of_slots.setdefault(ERROR if limit <= guests_slots else WARNING, []).append(host)
            elif name != "slots" and name in consumables:
                shared.setdefault(name, []).append(host)
    for severity, hosts in short_of_slots.items():
        yield Finding(
            "host_slots",
            severity,
            f"complex_values limits the slots of {some(hosts)}. A suspended guest keeps its slots, so owners stay "
            "pending behind guests.",
            # Not by removing it: from 9.1, OCS gives a host that has no such limit one of its processor count.
            f"Raise slots in the hosts' complex_values to the sum of their queues' slots, {_REQUEUE}.",
        )
    for name, hosts in sorted(shared.items()):
        yield Finding(
            "consumable",
            WARNING,
            f"Owners and guests share the consumable {name} on {some(hosts)}. A suspended guest keeps what it holds, "
            "so an owner that needs it stays pending.",
            f"Cap the guests' share of {name} in their queue's complex_values, {_REQUEUE}.",
        )


def _global_consumables(engine: GridEngine) -> Iterator[Finding]:
    defined = pairs(objects.show(engine, EXEC_HOSTS, "global").get("complex_values", ""))
    for name in sorted(defined.keys() & qconf.read_consumables(engine).keys()):
        if not name.startswith(quotas.OURS):
            yield Finding(
                "consumable",
                WARNING,
                f"Owners and guests share the global consumable {name}, and a suspended guest keeps what it holds.",
                f"Cap the guests' share of {name} with a quota set on their queues.",
            )


def _load_thresholds(engine: GridEngine, owners: list[_Instance]) -> Iterator[Finding]:
    adjusted = pairs(objects.show(engine, SCHEDULER).get("job_load_adjustments", ""))
    for setting, items in sorted(grouped(owners, lambda item: item.settings.get("load_thresholds", "")).items()):
        thresholds, where = pairs(setting), some(item.name for item in items)
        certain = any(name.startswith("np_load") and (amount_or_none(at) or 0) <= 1 for name, at in thresholds.items())
        if thresholds:
            yield Finding(
                "load_thresholds",
                ERROR if certain else WARNING,
                f"{where} has load_thresholds {setting}. Busy guests can put it in alarm, and then no owner starts.",
                "Set load_thresholds to NONE on the priority queues, with qconf -mq.",
            )
        if any("load" in name for name in thresholds) and any("load" in name for name in adjusted):
            yield Finding(
                "job_load_adjustments",
                WARNING,
                f"job_load_adjustments adds load for each new job, which brings {where} to its threshold sooner.",
                "Set job_load_adjustments to NONE with qconf -msconf, or remove the threshold.",
            )


def _subordination(layout: RanksAndCapacities, owners: list[_Instance]) -> Iterator[Finding]:
    fighting = [
        item.name
        for item in owners
        if any(layout.rank(queue) >= GUEST for queue in subordinates(item.settings.get("subordinate_list", "")))
    ]
    if fighting:
        yield Finding(
            "subordination",
            ERROR,
            f"{some(fighting)} already suspends the same queues through its subordinate_list, so both would act.",
            "When the controller is about to take over, run: qconf -rattr queue subordinate_list NONE QUEUE. "
            "For a host with a value of its own, run: qconf -purge queue subordinate_list QUEUE@HOST",
        )


def _slow_reports(engine: GridEngine, guests: list[_Instance]) -> Iterator[Finding]:
    configurations = host_configurations(engine, {item.host for item in guests})
    slow = [host for host, configuration in configurations.items() if reports_slowly(configuration)]
    if slow:
        yield Finding(
            "load_report",
            WARNING,
            f"On {some(slow)}, Grid Engine often fails to end a requeued guest's processes, which then stay "
            "beside the owner with their memory and GPUs.",
            f"Set load_report_time to {QUICK_REPORT_TIME} with qconf -mconf, or set gridwarden_prepare_cell.",
        )


def _ineffective_suspension(engine: GridEngine, policy: PreemptPolicy, guests: list[_Instance]) -> Iterator[Finding]:
    agents = engine.cell.host_names(hosts_with_agent(engine))
    offered = sorted(
        {pe for item in guests if item.host not in agents for pe in pairs(item.settings.get("pe_list", ""))}
    )
    tight = [
        name
        for name, pe in objects.read(engine, PARALLEL_ENVIRONMENTS, offered).items()
        if pe.get("control_slaves") == "TRUE"
    ]
    if tight:
        yield Finding(
            "tight_integration",
            WARNING,
            f"Guests may use the tightly integrated parallel environment {some(tight)} (control_slaves). Slave tasks "
            "that a job starts through qrsh -inherit run on while it shows as suspended, even on its own host.",
            "Deploy the role gridwarden_node to its hosts, or take it out of the guest queues' pe_list.",
        )
    own_method = [item.name for item in guests if qconf.has_suspend_method(item.settings)]
    if own_method and not policy.suspend_with_queue_method:
        yield Finding(
            "suspend_method",
            WARNING,
            f"{some(own_method)} has its own suspend_method, so its guests are spared.",
            "If that method only stops a job, set suspend_with_queue_method.",
        )
