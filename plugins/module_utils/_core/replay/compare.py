"""Replay every host under each policy and both baselines, and add up the scores."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from ..cluster.model import QueueInstance
from ..cluster.names import HostNames
from ..cluster.snapshot import Snapshot
from ..cluster.units import LAST_SECOND, iso
from ..errors import GridwardenError, PolicyError
from ..gridengine.accounting import LineCounts, Record, read_accounting
from ..gridengine.listing import MAX_SLOTS
from ..preempt.policy import PreemptPolicy
from ..preempt.ranks import GUEST, RanksAndCapacities, mismatches
from . import workload
from .host import HostPolicy, HostReplay, Rule
from .native import SlotWise
from .planned import NOT_REPLAYED, Planned
from .score import Score

BASELINES = ("no preemption", "native slot-wise")
READING, REPLAYING = "reading", "replaying"

Progress = Callable[[str, int, int], None]  # the stage, how much more of it is done, and its size
Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]


@dataclass(frozen=True)
class Replay:
    """The first policy also gives the baselines their queues and capacities, and says what an overload is."""

    files: Sequence[Path]
    policies: Mapping[str, PreemptPolicy]
    cell: Snapshot  # for hosts, queue instances and host groups; it may be empty
    since: int = 0
    until: int = LAST_SECOND
    stretch: bool = False


class _HostJob(NamedTuple):
    """All that another process needs to replay one host."""

    sorted_runs: Path
    host: str
    runs: int
    instances: list[QueueInstance]
    terms: list[HostPolicy]
    stretch: bool


def compare(replay: Replay, progress: Progress = lambda *_: None, mapper: Mapper = map) -> dict[str, Any]:
    """Hosts are independent, so `mapper` may run them side by side and in any order."""
    _check_capacities(replay)
    layouts = [RanksAndCapacities(policy, replay.cell) for policy in replay.policies.values()]
    counts, scores = LineCounts(), [Score() for _name in (*BASELINES, *replay.policies)]

    @cache
    def room(queue: str, host: str) -> int:
        instance = replay.cell.instances.get(f"{queue}@{host}")
        return (instance and instance.slots) or _capacity(layouts[0], host) or MAX_SLOTS

    with tempfile.TemporaryDirectory(prefix="gridwarden-replay-") as folder:
        sorted_runs = Path(folder, "runs")
        extent = workload.store(sorted_runs, _records(replay, counts, progress), room)
        warnings = _check_workload(replay, extent, counts)
        jobs, unsized = [], []
        for host, work in extent.hosts.items():
            terms = [
                HostPolicy(policy, _capacity(ranks, host), {queue: ranks.rank(queue) for queue in work.queues})
                for policy, ranks in zip(replay.policies.values(), layouts)
            ]
            if max(rank for each in terms for rank in each.ranks.values()) <= GUEST:
                continue
            if not all(each.capacity for each in terms):
                unsized.append(host)
                continue
            instances = [
                replay.cell.instances.get(f"{queue}@{host}", QueueInstance(queue, host, 0, 0, rerun=True))
                for queue in sorted(work.queues)
            ]
            instances = [item._replace(slots=room(item.queue, host), state="") for item in instances]
            jobs.append(_HostJob(sorted_runs, host, work.runs, instances, terms, replay.stretch))
        if unsized:
            warnings.append(_left_out(unsized, all_of_them=not jobs))
        total = sum(job.runs for job in jobs)
        for runs, host_scores in mapper(_replay_host, sorted(jobs, key=lambda job: -job.runs)):
            for score, more in zip(scores, host_scores):
                score.add(more)
            progress(REPLAYING, runs, total)
    return {
        "records": counts.records,
        "never_ran": counts.never_ran,
        "unreadable_lines": counts.unreadable,
        "runs": sum(work.runs for work in extent.hosts.values()),
        "spanning_runs": extent.spanning,
        "hosts": len(extent.hosts),
        "hosts_with_owners": len(jobs),
        "first_start": iso(extent.first_start),
        "last_end": iso(extent.last_end),
        "stretch": replay.stretch,
        "results": [{"policy": name, **vars(score)} for name, score in zip((*BASELINES, *replay.policies), scores)],
        "warnings": warnings,
    }


def _replay_host(job: _HostJob) -> tuple[int, list[Score]]:
    yardstick = job.terms[0]
    rules = [Rule(), SlotWise(yardstick), *(Planned(terms, job.instances) for terms in job.terms)]
    replays = [HostReplay(rule, yardstick, job.instances, job.stretch) for rule in rules]
    for stays in workload.stays_on(job.sorted_runs, job.host):
        for replay in replays:
            replay.play(stays)
    return job.runs, [replay.finish() for replay in replays]


def _records(replay: Replay, counts: LineCounts, progress: Progress) -> Iterator[Record]:
    size = sum(path.stat().st_size for path in replay.files if path.is_file())
    spelled = cache(HostNames(replay.cell.hosts).resolve)
    for path in replay.files:
        for record in read_accounting(path, counts, lambda more: progress(READING, more, size)):
            if record.end > replay.since and record.start < replay.until:
                host = spelled(record.host)
                yield record if host == record.host else record._replace(host=host)


def _capacity(ranks: RanksAndCapacities, host: str) -> int:
    """0 where it is unknown, as for a host that has left the cell."""
    try:
        return ranks.capacity(host)
    except PolicyError:
        return 0


def _check_capacities(replay: Replay) -> None:
    """Before the reading, which can be long."""
    for name, policy in replay.policies.items():
        if not (replay.cell.instances or policy.slots_per_host or policy.slots_per_host_overrides):
            raise PolicyError(
                f"{name} sets no slots_per_host, and an accounting file does not say how large a host is. "
                "Set it, or describe the cell with --live or --src."
            )


def _check_workload(replay: Replay, extent: workload.Extent, counts: LineCounts) -> list[str]:
    if not extent.hosts:
        raise GridwardenError(
            f"There is no run to replay among the {counts.records} records of {', '.join(map(str, replay.files))}. "
            "Check the file, --since and --until."
        )
    queues = replay.cell.queues.union(*(work.queues for work in extent.hosts.values()))
    warnings = counts.warnings
    for name, policy in replay.policies.items():
        errors, misses = mismatches(policy, queues, replay.cell.hostgroups)
        if errors:
            raise PolicyError(f"{name}: {' '.join(errors)} A replay knows the queues in the file, and --live or --src.")
        warnings += [f"{name}: {miss}" for miss in misses]
        warnings += [
            f"{name}: {option} cannot be replayed, and was left off."
            for option in NOT_REPLAYED
            if getattr(policy, option) is not getattr(PreemptPolicy, option)
        ]
    return warnings


def _left_out(hosts: list[str], all_of_them: bool) -> str:
    names = f"{', '.join(hosts[:5])}{' and more' * (len(hosts) > 5)}"
    remedy = "Name them in slots_per_host_overrides, or set slots_per_host."
    if all_of_them:
        raise PolicyError(f"The capacity of every host with owners is unknown ({names}). {remedy}")
    return f"Hosts of unknown capacity were left out: {len(hosts)} ({names}). {remedy}"
