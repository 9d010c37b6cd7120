"""Where the cell's configuration would defeat the policy. The planner and preflight both ask here."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ..cluster.actions import Item
from ..cluster.owned import COMPLEX, HOST_CALENDARS, QUEUE_CALENDAR
from . import dedicated
from .policy import DispatchPolicy
from .scheduler import Scheduler, remedy
from .times import Span


class Problem(NamedTuple):
    id: str
    message: str
    remedy: str


def problems(
    policy: DispatchPolicy, config: Mapping[Item, str], scheduler: Scheduler, windows: Sequence[Span]
) -> Iterator[Problem]:
    calendars = {item.name: text for item, text in config.items() if item.kind == QUEUE_CALENDAR}
    for queue in sorted(policy.named_queues - calendars.keys()):
        yield Problem(
            "dispatch_queue", f"The dispatch policy names the queue {queue}, which does not exist.", "See qconf -sql."
        )
    if Item(COMPLEX, policy.memory_complex) not in config:
        yield Problem(
            "dispatch_memory_complex",
            f"memory_complex is {policy.memory_complex}, and no complex has that name.",
            "Give a name from the first column of qconf -sc.",
        )
    weights, reservations = scheduler.weights_needed(policy), scheduler.reservations_needed(windows)
    if weights and not policy.configure_scheduler:
        yield Problem(
            "dispatch_weights",
            "The scheduler's weights would defeat the job order: weight_ticket is too small beside the others.",
            remedy(weights),
        )
    if reservations and not policy.configure_scheduler:
        yield Problem(
            "dispatch_max_reservation",
            "With max_reservation 0, the scheduler starts jobs that run into dedicated time.",
            remedy(reservations),
        )
    for queue, calendar in sorted(calendars.items()) if windows else ():
        own = config.get(Item(HOST_CALENDARS, queue), "").strip() if dedicated.may_replace(calendar) else calendar
        if own:
            yield Problem(
                "dispatch_calendar",
                f"The queue {queue} already has a calendar ({own}), and dedicated time needs its own there.",
                f"Detach it with qconf -mq {queue}, or add the windows to that calendar in place of dedicated.",
            )
