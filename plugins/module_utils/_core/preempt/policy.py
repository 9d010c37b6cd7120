"""The options of preemption."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain

from ..errors import PolicyError
from ..options import option


@dataclass(frozen=True)
class PreemptPolicy:
    priority_queues: tuple[str, ...] | None = option(
        "list", "The owners' queues, as names or shell patterns. Required, unless priority_tiers is given."
    )
    priority_tiers: tuple[tuple[str, ...], ...] | None = option(
        "list",
        "In place of priority_queues, several lists of queues, the most important first. "
        "Each preempts the guests, and then the tiers below it, lowest first.",
        elements="list",
    )
    guest_queues: tuple[str, ...] | None = option(
        "list",
        "The guests' queues, as names or shell patterns; by default every other queue. "
        "A task in neither list counts as load and is never touched.",
    )
    slots_per_host: int | None = option(
        "int",
        "How many slots may be active on a host that has an owner. By default the smaller of its processor "
        "count and the slots of its largest queue instance.",
        minimum=1,
    )
    slots_per_host_overrides: Mapping[str, int] | None = option(
        "dict",
        "Other capacities, by host name, shell pattern or host group. A host's own name wins; "
        "among several other matches, the smallest does.",
        elements="int",
        minimum=1,
    )
    count_login_sessions: bool = option("bool", "Count qlogin, qsh and qrsh sessions with no command as load.", False)

    suspend_notify_jobs: bool = option(
        "bool", "Also suspend -notify jobs that may be sent SIGUSR1. This kills those that do not handle it.", False
    )
    suspend_migrating_jobs: bool = option(
        "bool", "Also suspend jobs whose checkpoint occasion has x. Grid Engine ends and migrates them.", False
    )
    suspend_with_queue_method: bool = option(
        "bool", "Also suspend jobs in queues that have their own suspend_method, whatever that does.", False
    )
    suspend_multi_host_jobs: bool = option(
        "bool", "Also suspend jobs that span hosts where one lacks the node agent. Their tasks there run on.", False
    )
    h_rt_frozen_share: float = option(
        "float",
        "The share of its h_rt for which a task may be suspended, beyond its extra time.",
        0.0,
        minimum=0,
        maximum=1,
    )
    h_rt_final_share: float = option(
        "float", "The last share of its h_rt, in which a task is never suspended.", 0.1, minimum=0, maximum=1
    )

    exempt_users: tuple[str, ...] = option("list", "Never touch the jobs of these users (names or patterns).", ())
    exempt_projects: tuple[str, ...] = option("list", "Never touch the jobs of these projects (names or patterns).", ())
    victim_order: str = option(
        "str", "Which guests go first, among sets that do equal harm.", "newest", choices=("newest", "oldest")
    )
    min_run_time: int = option("duration", "Protect a task for this long after it starts.", 0, minimum=0)
    max_suspensions: int | None = option("int", "Protect a task that has been suspended this many times.", minimum=1)
    max_frozen_time: int | None = option(
        "duration",
        "Protect a task that has been suspended for this long in all. "
        "It is resumed as soon as unprotected guests can take its place.",
        minimum=1,
    )
    protection_wait: int = option(
        "duration", "How long an owner shares its cores before protected tasks are taken too.", 60, minimum=0
    )
    resume_delay: int = option("duration", "Resume a task only when it has had room for this long.", 0, minimum=0)

    requeue_for_pending_owners: bool = option(
        "bool", "Requeue rerunnable guests whose slots or consumables are all that keep an owner pending.", False
    )
    requeue_multi_host_jobs: bool = option(
        "bool", "Requeue rerunnable guests that span hosts, where suspending the others is not enough.", False
    )
    requeue_frozen_after: int | None = option(
        "duration", "Requeue a rerunnable guest that has been suspended for this long on end.", minimum=1
    )
    requeue_at_h_rt_share: bool = option(
        "bool", "Requeue a rerunnable guest that has no more of its h_rt to spare, if it has no room to resume.", False
    )

    shield: bool = option(
        "bool", "Keep new guests off a host while owners fill it or suspended guests wait for it.", False
    )
    brake_share: float | None = option(
        "float",
        "Raise an alarm, and suspend and requeue nothing, when one pass would stop more than this share "
        "of the cluster's slots. Resumes go on.",
        minimum=0,
        maximum=1,
    )
    job_notes: bool = option("bool", "Tell a suspended job's user why and since when, in qstat -j.", True)

    def __post_init__(self) -> None:
        if self.priority_queues and self.priority_tiers:
            raise PolicyError("Give priority_queues or priority_tiers, not both.")
        if not self.tiers or not all(self.tiers):
            raise PolicyError("priority_queues is required, and it and each of priority_tiers must name a queue.")
        if self.guest_queues == ():
            raise PolicyError("guest_queues is empty. Leave it out to mean every other queue.")
        for name in (*chain(*self.tiers), *(self.guest_queues or ()), *self.exempt_users, *self.exempt_projects):
            if " " in name or "@" in name:  # Grid Engine's own lists are written so, and here would match nothing
                raise PolicyError(
                    f"{name!r} is not one name or pattern. Write a list, such as [a, b]; "
                    "@usersets and queue@host are not understood."
                )
        seen: set[str] = set()
        for queues in (*self.tiers, self.guest_queues or ()):
            twice = seen.intersection(queues)
            if twice:
                raise PolicyError(f"The queue {min(twice)} is listed at two priorities. Keep it in one list.")
            seen.update(queues)

    @property
    def tiers(self) -> tuple[tuple[str, ...], ...]:
        return (self.priority_queues,) if self.priority_queues else self.priority_tiers or ()

    @property
    def requeues_for_owners(self) -> bool:
        return self.requeue_for_pending_owners or self.requeue_multi_host_jobs

    @property
    def may_shield(self) -> bool:
        """Room is kept by a quota set, which only a manager may write."""
        return self.shield or self.requeues_for_owners

    @property
    def hostgroups(self) -> list[str]:
        return [key for key in self.slots_per_host_overrides or () if key.startswith("@")]
