"""The actions on jobs that bring their tickets, holds, reservations and notes in line with the plan."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from ..cluster.actions import HOLD, ORDER, RELEASE, UNORDER, Action
from ..cluster.reasons import Reason
from . import reasons
from .ledger import Ledger
from .limits import RunLimit
from .scheduler import MOST_TICKETS
from .tickets import numbered
from .view import View
from .waiting import WaitingJob


class Budget(NamedTuple):
    """The most that one pass does. The next one goes on from there."""

    places: int | None = None  # each takes a command of its own
    jobs: int | None = None  # of each kind of action that takes many jobs to a command


def front(
    order: Sequence[WaitingJob], limited: Mapping[int, RunLimit], ledger: Ledger, depth: int, step: int
) -> list[int]:
    """The jobs that get a place: the first of each queue, and those that have one already.

    Jobs that wait for a limit or an obstacle are counted apart, so that they cannot crowd out those that start next.
    """
    most = MOST_TICKETS // step // 2
    depth = max(1, min(depth, most // (len({each.demand.queue for each in order}) or 1)))
    seen: Counter[object] = Counter()
    first, placed = set(), []
    for each in order:
        number = each.number
        if each.job.override_tickets and number not in ledger.tickets:
            continue  # a person's
        line = each.demand.queue, each.obstacle or limited.get(number)
        seen[line] += 1
        if seen[line] <= depth:
            first.add(number)
        if number in first or number in ledger.tickets:
            placed.append(number)
    return placed if len(placed) <= most else [number for number in placed if number in first][:most]


def ordering(placed: Sequence[int], ledger: Ledger, step: int, reason: Reason, budget: Budget) -> list[Action]:
    current = [ledger.tickets.get(job, (0,))[0] for job in placed]
    wanted = dict(zip(placed, numbered(current, step)))
    wrong = [job for job, given in zip(placed, current) if given != wanted[job]]
    now, later = wrong[: budget.places], set(wrong[len(wrong[: budget.places]) :])
    # A job that must wait for its new place gives up the old one, which may be ahead of the front.
    cleared = [job for job in sorted(ledger.tickets) if job not in wanted or job in later]
    return [
        *(Action(UNORDER, reasons.NEEDS_NO_PLACE, job=job) for job in cleared),
        *(Action(ORDER, reason, job=job, tickets=wanted[job]) for job in now),
    ]


def holding(wanted: Mapping[int, Reason], view: View, ledger: Ledger, budget: Budget) -> list[Action]:
    """An operator hold is one bit, so a job that has a person's is left alone."""
    taken = view.operator_holds | ledger.let_go
    return [Action(HOLD, wanted[job], job=job) for job in islice((j for j in wanted if j not in taken), budget.jobs)]


def releasing(wanted: Mapping[int, Reason], order: Sequence[int], ledger: Ledger, budget: Budget) -> list[Action]:
    free = ledger.holds - wanted.keys()
    first = dict.fromkeys([*(job for job in order if job in free), *sorted(free)] if free else ())
    return [Action(RELEASE, reasons.HOLD_ENDED, job=job) for job in islice(first, budget.jobs)]


def noting(wanted: Mapping[int, Reason], ledger: Ledger, budget: Budget) -> dict[int, str]:
    words = {reason: str(reason) for reason in set(wanted.values())}
    changes = ledger.note_changes({job: words[reason] for job, reason in wanted.items()})
    return dict(islice(changes.items(), budget.jobs))
