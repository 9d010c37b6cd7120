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
        "list", "The owners' queues, as names or shell patterns. You must give either this or priority_tiers."
    )
    priority_tiers: tuple[tuple[str, ...], ...] | None = option(
        "list",
        "Several lists of owners' queues, with the most important first. A job in one list displaces the guests, and "
        "then the jobs in the lists below it, beginning with the lowest.",
        elements="list",
    )
    guest_queues: tuple[str, ...] | None = option(
        "list",
        "The guests' queues, as names or shell patterns. By default every other queue is one. A task in a queue that "
        "is in neither list is never touched, but its slots count.",
    )
    slots_per_host: int | None = option(
        "int",
        "A host's capacity, which is how many slots may run on it while an owner does. By default it is the host's "
        "number of processors, or the slots of its largest queue instance if those are fewer.",
        minimum=1,
    )
    slots_per_host_overrides: Mapping[str, int] | None = option(
        "dict",
        "The capacity of particular hosts, by host name, shell pattern or host group. An entry with the host's own "
        "name wins. If only patterns and groups match, the smallest capacity wins.",
        elements="int",
        minimum=1,
    )
    count_login_sessions: bool = option(
        "bool", "Count the slots of login sessions, which are qlogin, qsh, and qrsh with no command.", False
    )

    suspend_notify_jobs: bool = option(
        "bool",
        "Also suspend -notify jobs that would be sent SIGUSR1. That kills the jobs that do not handle the signal.",
        False,
    )
    suspend_migrating_jobs: bool = option(
        "bool", "Also suspend jobs that have the checkpoint occasion x. Grid Engine then ends and migrates them.", False
    )
    suspend_with_queue_method: bool = option(
        "bool", "Also suspend jobs in queues that have their own suspend_method, whatever that method does.", False
    )
    suspend_multi_host_jobs: bool = option(
        "bool",
        "Also suspend a job on several hosts when the node agent cannot stop all of it. Some of its processes then "
        "run on.",
        False,
    )
    h_rt_frozen_share: float = option(
        "float",
        "Let a task with an h_rt or s_rt stay suspended for this share of that limit, on top of its extra time. A job "
        "that needed the time is killed at its limit.",
        0.0,
        minimum=0,
        maximum=1,
    )
    h_rt_final_share: float = option(
        "float", "Never suspend a task during this last share of its h_rt or s_rt.", 0.1, minimum=0, maximum=1
    )

    exempt_users: tuple[str, ...] = option(
        "list", "Never touch the jobs of these users, given as names or shell patterns.", ()
    )
    exempt_projects: tuple[str, ...] = option(
        "list", "Never touch the jobs of these projects, given as names or shell patterns.", ()
    )
    victim_order: str = option(
        "str",
        "Whether the newest or the oldest guests are suspended, when either choice stops equally many slots.",
        "newest",
        choices=("newest", "oldest"),
    )
    min_run_time: int = option(
        "duration",
        "Protect a task for this long after it starts. A protected task is suspended only if others are not enough.",
        0,
        minimum=0,
    )
    max_suspensions: int | None = option("int", "Protect a task that has been suspended this many times.", minimum=1)
    max_frozen_time: int | None = option(
        "duration",
        "Protect a task that has been suspended for this long in all. It is resumed as soon as unprotected guests can "
        "be suspended in its place.",
        minimum=1,
    )
    protection_wait: int = option(
        "duration", "How long an owner shares its cores before protected tasks are suspended too.", 60, minimum=0
    )
    resume_delay: int = option(
        "duration", "Resume a task only after its host has had room for it for this long.", 0, minimum=0
    )

    requeue_for_pending_owners: bool = option(
        "bool",
        "Requeue rerunnable guests if only the slots or consumables that they hold keep an owner from starting. They "
        "lose their work so far.",
        False,
    )
    requeue_multi_host_jobs: bool = option(
        "bool", "Also requeue rerunnable guests that span hosts, if suspending the other guests is not enough.", False
    )
    requeue_frozen_after: int | None = option(
        "duration", "Requeue a rerunnable guest that has been suspended for this long without a break.", minimum=1
    )
    requeue_at_h_rt_share: bool = option(
        "bool",
        "Requeue a rerunnable guest whose time limit allows no more suspension, if its host has no room for it. By "
        "default it is resumed anyway.",
        False,
    )

    shield: bool = option(
        "bool", "Keep new guests off a host while owners fill it, or while suspended guests are waiting for it.", False
    )
    brake_share: float | None = option(
        "float",
        "If one pass would suspend or requeue more than this share of the cluster's slots, do neither, and raise an "
        "alarm. Guests are still resumed.",
        minimum=0,
        maximum=1,
    )
    job_notes: bool = option("bool", "Write why and since when a job is suspended where qstat -j shows it.", True)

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
    def may_requeue(self) -> bool:
        return bool(self.requeues_for_owners or self.requeue_frozen_after or self.requeue_at_h_rt_share)

    @property
    def may_shield(self) -> bool:
        """Room is kept by a quota set, which only a manager may write."""
        return self.shield or self.requeues_for_owners

    @property
    def hostgroups(self) -> list[str]:
        return [key for key in self.slots_per_host_overrides or () if key.startswith("@")]
