"""The options of dispatch. Each part is off until it is set."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo

from ..errors import PolicyError
from ..options import option
from . import times

PRIME, NON_PRIME = "prime", "non_prime"
DAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
JOB_ORDERS = (
    "no_sort",
    "shortest_job_first",
    "longest_job_first",
    "smallest_memory_first",
    "largest_memory_first",
    "high_priority_first",
    "low_priority_first",
    "short_walltime_first",
    "large_walltime_first",
)
MAX_WINDOWS = 100
_MOST_JOBS = 10**8


@dataclass(frozen=True)
class Period:
    sort_queues: bool = option(
        "bool", "Take the queues in the order of queue_priorities, highest first, and not of their names.", False
    )
    job_order: str | None = option(
        "str",
        "The order of the jobs within a queue. A job that lacks the value to sort by goes last, and equal jobs go in "
        "the order of submission.",
        choices=JOB_ORDERS,
    )
    help_starving: bool = option(
        "bool",
        "Put the job that has waited longest first, once it has waited for starving_after, and keep room for it.",
        False,
    )
    strict_fifo: bool = option("bool", "When a queue's first job cannot start, make the jobs behind it wait.", False)

    @property
    def orders_all(self) -> bool:
        return bool(self.job_order or self.sort_queues or self.strict_fifo)

    @property
    def needs_tickets(self) -> bool:
        return self.orders_all or self.help_starving


@dataclass(frozen=True)
class Limits:
    total: int | None = option("int", "The most jobs that may run in all.", minimum=0, maximum=_MOST_JOBS)
    per_user: int | None = option("int", "The most jobs that each user may run.", minimum=0, maximum=_MOST_JOBS)
    per_group: int | None = option("int", "The most jobs that each Unix group may run.", minimum=0, maximum=_MOST_JOBS)


@dataclass(frozen=True)
class QueueLimits(Limits):
    queue: str = option("str", "The queue's name.", required=True)


@dataclass(frozen=True)
class Window:
    start: str = option("str", "When the window begins, such as 2030-03-01 08:00.", required=True)
    end: str = option("str", "When the window ends.", required=True)

    def edges(self, where: str) -> tuple[datetime, datetime]:
        return times.moment(self.start, f"{where}.start"), times.moment(self.end, f"{where}.end")


@dataclass(frozen=True)
class DispatchPolicy:
    prime: Period = option(Period, "The settings for prime time.", Period())
    non_prime: Period = option(Period, "The settings for all other times.", Period())
    # Raw, because Ansible warns when it makes text of the number that YAML reads in an unquoted 17:30.
    prime_start: str = option("raw", "The time of day at which prime time begins.", "04:00")
    prime_end: str = option(
        "raw",
        "The time at which prime time ends. If that is earlier than prime_start, it ends on the next day.",
        "17:30",
    )
    prime_days: tuple[str, ...] = option("list", "The days on which prime time begins.", DAYS, choices=DAYS)
    holidays: tuple[str, ...] = option("list", "Dates, such as 2030-12-25, on which prime time does not begin.", ())
    time_zone: str | None = option("str", "The zone of all times here, such as Europe/Berlin. By default the host's.")

    priority_queues: tuple[str, ...] = option(
        "list",
        "The owners' queues, as names or shell patterns. Their jobs go before guests, and never wait for a starving "
        "guest. Suspended guests do not count against them in the limits for the whole cell.",
        (),
    )
    queue_priorities: Mapping[str, int] | None = option(
        "dict",
        "A priority for each queue, by name; others have 0. A job belongs to the highest queue that it may use.",
        elements="int",
    )
    memory_complex: str = option("str", "The complex with which jobs ask for memory.", "h_vmem")
    starving_after: int = option(
        "duration", "How long a job must wait before it may count as starving.", 86400, minimum=0
    )
    order_depth: int = option(
        "int", "How many jobs at the front of each queue are put in order.", 1000, minimum=1, maximum=100000
    )

    limits: Limits = option(Limits, "Limits on running jobs in the whole cell. An array task is a job.", Limits())
    queue_limits: tuple[QueueLimits, ...] = option(
        "list", "Limits on running jobs in single queues.", (), elements=QueueLimits
    )

    dedicated: tuple[Window, ...] = option(
        "list",
        "Windows in which only dedicated_queue starts jobs. No job is started that would run across the start or the "
        "end of a window.",
        (),
        elements=Window,
    )
    dedicated_queue: str | None = option(
        "str", "The queue that runs jobs in the dedicated windows. Without one, no job starts in them."
    )

    unsatisfiable: str = option(
        "str",
        "What to do with a job that asks for more than its hosts could ever give.",
        "report",
        choices=("report", "hold", "delete"),
    )
    configure_scheduler: bool = option(
        "bool",
        "Change the scheduler's weights and max_reservation where they would defeat the policy. Otherwise the run "
        "fails.",
        False,
    )
    job_notes: bool = option("bool", "Write why each job waits where qstat -j shows it.", True)

    def __post_init__(self) -> None:
        for name in ("prime_start", "prime_end"):  # one spelling, so that equal policies compare equal
            hour, minute = divmod(times.minute_of_day(getattr(self, name), name), 60)
            object.__setattr__(self, name, f"{hour:02}:{minute:02}")
        if self.prime_start in (self.prime_end, "24:00"):
            raise PolicyError(
                'prime_start must differ from prime_end and 24:00. For whole days give "00:00" to "24:00".'
            )
        object.__setattr__(self, "holidays", tuple(str(times.day(text, "holidays")) for text in self.holidays))
        if not re.fullmatch(r"[A-Za-z_][\w.-]*", self.memory_complex):
            raise PolicyError(f"memory_complex must name a complex, such as h_vmem, not {self.memory_complex!r:.40}.")
        limited = [entry.queue for entry in self.queue_limits]
        if len(set(limited)) < len(limited):
            raise PolicyError(f"queue_limits names {max(limited, key=limited.count)} twice. Keep one entry.")
        if len(self.dedicated) > MAX_WINDOWS:
            raise PolicyError(
                f"dedicated has more than the limit of {MAX_WINDOWS} windows. Remove those that are past."
            )
        for at, window in enumerate(self.dedicated):
            start, end = window.edges(f"dedicated[{at}]")
            if bool(start.tzinfo) == bool(end.tzinfo) and end <= start:  # so in any zone
                raise PolicyError(f"dedicated[{at}] must end after it starts.")
        if self.time_zone is not None:
            self.windows_after(0, times.zone(self.time_zone))

    def zone(self, host_zone: tzinfo) -> tzinfo:
        return host_zone if self.time_zone is None else times.zone(self.time_zone)

    @property
    def periods(self) -> tuple[Period, Period]:
        return self.prime, self.non_prime

    @property
    def named_queues(self) -> set[str]:
        dedicated = [self.dedicated_queue] if self.dedicated_queue else []
        return {*(self.queue_priorities or ()), *(entry.queue for entry in self.queue_limits), *dedicated}

    @property
    def limits_groups(self) -> bool:
        return any(limits.per_group is not None for limits in (self.limits, *self.queue_limits))

    @property
    def helps_starving(self) -> bool:
        return any(period.help_starving for period in self.periods)

    @property
    def has_limits(self) -> bool:
        return self.limits != Limits() or bool(self.queue_limits)

    def steers(self, windows: Sequence[times.Span]) -> bool:
        """False while no part is set: such a policy only reports."""
        ordering = any(period.needs_tickets for period in self.periods)
        return ordering or self.has_limits or self.unsatisfiable != "report" or bool(windows)

    def period_at(self, now: int, host_zone: tzinfo) -> tuple[str, Period]:
        """By the wall clock. A prime time that crosses midnight belongs to the day on which it begins."""
        local = datetime.fromtimestamp(now, self.zone(host_zone))
        clock = f"{local:%H:%M}"
        if self.prime_start < self.prime_end:
            inside, began = self.prime_start <= clock < self.prime_end, local.date()
        else:
            inside = not self.prime_end <= clock < self.prime_start
            began = local.date() - timedelta(days=clock < self.prime_end)
        if inside and DAYS[began.weekday()] in self.prime_days and str(began) not in self.holidays:
            return PRIME, self.prime
        return NON_PRIME, self.non_prime

    def windows_after(self, now: int, host_zone: tzinfo) -> list[times.Span]:
        """The dedicated windows that are not past, in order. Those that touch or overlap are one."""
        spans, local = [], self.zone(host_zone)
        for at, window in enumerate(self.dedicated):
            where = f"dedicated[{at}]"
            start, end = (times.seconds(edge, local, where) for edge in window.edges(where))
            if end <= start:
                raise PolicyError(f"{where} must end after it starts.")
            spans.append((start, end))
        merged: list[times.Span] = []
        for start, end in sorted(spans):
            if merged and start <= merged[-1][1]:
                merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
            else:
                merged.append((start, end))
        return [span for span in merged if span[1] > now]
