"""How much of the guests' work could be suspended now, and what keeps the rest from it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ..cluster import extra_time
from ..cluster.model import Task
from ..cluster.reasons import Reason
from ..cluster.snapshot import Snapshot, grouped
from ..gridengine import reader
from ..gridengine.defaults import default_time_limit
from ..gridengine.run_facts import host_configurations, signals_all_groups, signals_all_groups_by_default
from ..passes.site import Site
from ..preempt import reasons
from ..preempt.guards import Guards
from ..preempt.ledger import Ledger
from ..preempt.policy import PreemptPolicy
from ..preempt.ranks import GUEST, RanksAndCapacities
from .finding import WARNING, Finding, some

_MOST_JOBS = 1000  # describing a job is slow, so of more an even sample is taken
_PREPARE = "or set gridwarden_prepare_cell"
_AGENT = "Deploy the role gridwarden_node to their hosts."
_ADDGRP_KILL = f"Add ENABLE_ADDGRP_KILL=true to execd_params with qconf -mconf, {_PREPARE}."
_NOTIFY_SUSP = f"Add NOTIFY_SUSP=none to execd_params, {_PREPARE}. It holds for jobs that start later."
_CURES = {
    reasons.NOTIFY.code: _NOTIFY_SUSP,
    reasons.NOTIFIED.code: _NOTIFY_SUSP,
    reasons.NO_EXTRA_TIME.code: f"Install gridwarden's JSV, {_PREPARE}. It adds time to jobs that are submitted later.",
    reasons.MULTI_HOST.code: _AGENT,
    reasons.SUB_TASKS.code: _AGENT,
    reasons.PTY.code: _AGENT,
    reasons.MAIN_GROUP_ONLY.code: _ADDGRP_KILL,
    reasons.LOOSE.code: "Set control_slaves TRUE in their parallel environment.",
}


class GuestSurvey:
    """Of the queue instances that share a host with a higher rank, and the tasks that run in them."""

    def __init__(self, site: Site, policy: PreemptPolicy) -> None:
        self._site = site
        cell = reader.read_snapshot(site.engine, reader.ReadScope(tasks=True, queue_settings=True), site.now())
        ranks = RanksAndCapacities(policy, cell)
        top = {host: max((ranks.rank(i.queue) for i in cell.instances_on(host)), default=GUEST) for host in cell.hosts}
        self._instances = [item for item in cell.instances.values() if GUEST <= ranks.rank(item.queue) < top[item.host]]
        tasks = [
            t
            for t in cell.tasks
            if not t.suspended and GUEST <= ranks.victim_rank(t) < max(map(top.__getitem__, t.hosts))
        ]
        numbers = sorted({task.job for task in tasks})
        sample = set(numbers[:: len(numbers) // _MOST_JOBS + 1])
        self._sampled = len(sample) < len(numbers)
        hosts = frozenset(item.host for item in self._instances)
        cell = replace(cell, tasks=[task for task in tasks if task.job in sample], examined=hosts)
        self._cell: Snapshot = site.inspector.with_facts(reader.with_job_details(site.engine, cell, sample))
        self._guards = Guards(self._cell, policy, Ledger(), cell.time)

    def suspendable(self) -> dict[str, Any]:
        by_obstacle = grouped(
            ((self._obstacle(task), task) for task in self._cell.tasks), lambda pair: pair[0] and pair[0].code
        )
        remainders = [
            {
                "code": why.code,
                "slots": sum(task.slots for _why, task in alike),
                "example": f"job {alike[0][1].id}: {why}",
                "remedy": _CURES.get(why.code) or (f"The option {why.option} decides this." if why.option else ""),
            }
            for alike in by_obstacle.values()
            if (why := alike[0][0])
        ]
        total = sum(task.slots for task in self._cell.tasks)
        slots = sum(task.slots for _why, task in by_obstacle.get(None, ()))
        return {
            "guest_slots": total,
            "slots": slots,
            "share": round(slots / total, 3) if total else None,
            "sampled": self._sampled,
            "remainders": sorted(remainders, key=lambda row: (-row["slots"], row["code"])),
        }

    def hosts_without_agent(self) -> set[str]:
        return {item.host for item in self._instances} - self._site.inspector.agents(self._cell)

    def findings(self) -> Iterator[Finding]:
        engine = self._site.engine
        usual, configurations = (
            signals_all_groups_by_default(engine),
            host_configurations(engine, self.hosts_without_agent()),
        )
        partly = [host for host, settings in configurations.items() if not signals_all_groups(settings, usual)]
        if partly:
            yield Finding(
                "process_groups",
                WARNING,
                f"ENABLE_ADDGRP_KILL is off on {some(partly)}, so a suspension stops only a job's own process group. "
                "A command under timeout or setsid runs on.",
                _ADDGRP_KILL,
            )
        yield from self._queue_limits()

    def _obstacle(self, task: Task) -> Reason | None:
        return next(iter(self._guards.spared(task)), None) or self._guards.runs_on(task)

    def _queue_limits(self) -> Iterator[Finding]:
        """The JSV adds time only to a job that asks for some, and only up to the limits of its queues."""
        default = default_time_limit(self._site.cell)
        limited = grouped(
            (item for item in self._instances if item.time_limit), lambda item: (item.queue, item.time_limit or 0)
        )
        for (queue, limit), instances in sorted(limited.items()):
            jobs = {t.job for item in instances for t in self._cell.tasks_on(item.host) if t.parts[0].queue == queue}
            requests = [request for job in jobs for request in extra_time.requested(self._cell.job(job)).values()]
            cramped = [request.asked for request in requests if request.total >= limit]
            usual = limit if default is None else default
            if cramped or usual >= limit:
                needed = _clock(2 * max([usual, *cramped]))
                remedy = f"Raise its limit, and that of any other queue that these jobs may use, to {needed}"
                yield Finding(
                    "queue_limit",
                    WARNING,
                    f"{queue} limits jobs to {_clock(limit)}, which runs on during a suspension. A guest that asks for "
                    "all of that, or for nothing, can get no extra time, and is spared.",
                    f"{remedy}, and put -l h_rt={_clock(limit)} in sge_request." if default is None else f"{remedy}.",
                )


def _clock(seconds: int) -> str:
    return f"{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}"
