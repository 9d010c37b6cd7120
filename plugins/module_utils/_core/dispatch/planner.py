"""The dispatch policy as a pure function of the cluster, the ledger and the time."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from datetime import timezone, tzinfo

from ..cluster import owned
from ..cluster.actions import DELETE, RESERVE, UNRESERVE, Action, Item
from ..cluster.owned import SCHEDULER, USERSET, Wanted
from ..cluster.reasons import Reason
from . import blocking_quotas, dedicated, jobs, limits, reasons, waiting
from .demand import Demands
from .jobs import Budget
from .ledger import Ledger
from .limits import RunningJobs
from .plan import Plan
from .policy import DispatchPolicy
from .problems import problems
from .scheduler import MOST_TICKETS, Scheduler
from .simulation import SchedulerSimulation
from .times import Span
from .view import View
from .waiting import WaitingJob

UNLIMITED = Budget()
_PASSED_OVER_FOR = 3600


def plan(
    view: View, policy: DispatchPolicy, ledger: Ledger, budget: Budget = UNLIMITED, zone: tzinfo = timezone.utc
) -> Plan:
    """`zone` is the qmaster's."""
    now, config = view.snapshot.time, view.config or {}
    ledger = ledger.reconciled(view)
    name, period = policy.period_at(now, zone)
    windows = policy.windows_after(now, zone)
    scheduler = Scheduler.without_us(config, ledger)
    errors = [f"{p.message} {p.remedy}" for p in problems(policy, config, scheduler, windows)] if view.config else []
    wanted = _scheduler_settings(policy, scheduler, windows)
    scheduler = scheduler.changed({item.name: text for item, (text, _reason) in wanted.items()})

    demands = Demands(view, policy, scheduler, dedicated.Timetable(policy, windows, now))
    owners = [queue for queue in view.queues if demands.is_owner(queue)]
    running = RunningJobs(view, policy, owners, int(scheduler.number("maxujobs")))
    oldest_first, why = waiting.survey(view, ledger, demands)
    order = waiting.in_order(oldest_first, period, policy.memory_complex, demands)
    starving = _starving(oldest_first, view, policy, ledger, running) if period.help_starving else None
    ahead = _put_first(order, starving, owners) if starving else 0
    # The scheduler would honour a guest's reservation against owners too.
    harmless = not owners or bool(starving and starving.demand.queue in owners)
    may_reserve = harmless and scheduler.reserves and view.may_reserve
    simulation = SchedulerSimulation(view, demands, running, period.strict_fifo, may_reserve)
    simulation.run(order, starving)
    never = sorted(job for job, reason in why.items() if reason in waiting.NEVER)

    wanted.update(limits.quota_objects(policy, owners, running, _groups(view, ledger), view.queues))
    wanted.update(dedicated.calendars(policy, windows, config, zone))
    if simulation.starving_quotas:
        wanted[blocking_quotas.STARVING] = blocking_quotas.as_quota_set(
            simulation.starving_quotas, view, reasons.KEEPS_ROOM
        )
    if simulation.fifo_quotas:
        wanted[blocking_quotas.FIFO] = blocking_quotas.as_quota_set(
            simulation.fifo_quotas, view, reasons.FIRST_JOB_WAITS
        )
    changes = owned.changes(wanted, config, ledger.objects)

    foreign = [e.job for e in order if e.job.override_tickets and e.number not in ledger.tickets]
    step = scheduler.ticket_step(max([MOST_TICKETS, *(job.override_tickets for job in foreign)]))
    ranked = order if period.orders_all else order[: ahead + 1] if starving else []
    placed = (
        jobs.front(ranked, simulation.limited, ledger, policy.order_depth, step) if scheduler.follows_tickets else []
    )
    holds = {each.number: simulation.reasons[each.number] for each in simulation.behind}
    agreed = [job for job in never if view.refused is None or job in view.refused]
    if policy.unsatisfiable == "hold":  # the qmaster gives no verdict on a job that is held already
        holds.update({job: why[job] for job in sorted(ledger.holds.intersection(never).union(agreed))})
    # qdel would end an array's running tasks too.
    doomed = [job for job in agreed if policy.unsatisfiable == "delete" and not view.snapshot.tasks_of(job)]
    numbers = [each.number for each in order]
    why = {**simulation.reasons, **why}
    its_place = reasons.ITS_PLACE.given(order=period.job_order or "no_sort", period=name)
    opening = [
        each
        for each in changes.made
        if each.change and each.change.item in (blocking_quotas.STARVING, blocking_quotas.FIFO)
    ]
    actions: list[Action] = [
        *(each for each in changes.made if each not in opening),
        *jobs.holding(holds, view, ledger, budget),
        *jobs.ordering(placed, ledger, step, its_place, budget),
        *_reserving(starving if simulation.reserve else None, ledger),
        # Only now may a blocking quota let a job through: the right job is first.
        *opening,
        *jobs.releasing(holds, numbers, ledger, budget),
        *changes.undone,
        *(Action(DELETE, why[job], job=job) for job in doomed),
    ]
    noted = {job: text for job, text in why.items() if job not in doomed} if doomed else why
    # Others wait for these jobs, so the next pass reads their details.
    leaders = {each.number for each in (starving, *simulation.blockers.values()) if each}
    excused = {job for job in ledger.leaders if why.get(job) == reasons.ADVANCE_RESERVATION}
    ledger = replace(
        ledger,
        objects=changes.owned,
        leaders=frozenset(leaders | excused),
        groups=view.groups,
        extra_times=view.extra_times,
    )
    ledger = ledger.naming({action.job for action in actions if action.job}, view.snapshot)
    return Plan(
        ledger=_watching(starving, why, ledger, scheduler, now),
        actions=actions,
        notes=jobs.noting(noted if policy.job_notes and policy.steers(windows) else {}, ledger, budget),
        period=name,
        order=numbers,
        reasons=why,
        starving=starving.number if starving else None,
        unsatisfiable=never,
        errors=errors + changes.errors,
        warnings=_ticket_warnings([job.number for job in foreign]) if period.needs_tickets else [],
    )


def plan_release(view: View, ledger: Ledger, budget: Budget = UNLIMITED) -> Plan:
    ledger = ledger.reconciled(view)
    changes = owned.changes({}, view.config or {}, ledger.objects)
    actions: list[Action] = [
        *jobs.releasing({}, (), ledger, budget),
        *changes.undone,
        *jobs.ordering((), ledger, 1, reasons.NEEDS_NO_PLACE, budget),
        *_reserving(None, ledger),
    ]
    kept = replace(ledger, objects=changes.owned, let_go=frozenset(), leaders=frozenset(), groups={}, extra_times={})
    kept = replace(kept, ready_since={}, passed_over={}).naming(set(), view.snapshot)
    return Plan(kept, actions, notes=jobs.noting({}, ledger, budget))


def _scheduler_settings(policy: DispatchPolicy, scheduler: Scheduler, windows: Sequence[Span]) -> dict[Item, Wanted]:
    needs = (
        (scheduler.weights_needed(policy), reasons.TICKETS_MUST_DECIDE),
        (scheduler.reservations_needed(windows), reasons.MUST_LOOK_AHEAD),
    )
    wanted = {Item(SCHEDULER, name): Wanted(text, why) for found, why in needs for name, text in found.items()}
    return wanted if policy.configure_scheduler else {}


def _starving(
    oldest_first: Sequence[WaitingJob], view: View, policy: DispatchPolicy, ledger: Ledger, running: RunningJobs
) -> WaitingJob | None:
    snapshot, found = view.snapshot, None
    since = snapshot.time - policy.starving_after + 1
    for each in oldest_first:
        if each.submitted >= since:
            break
        if each.obstacle or each.number in ledger.passed_over:
            continue
        # An array has waited only since its last task started.
        served = max([each.submitted, *(task.start for task in snapshot.tasks_of(each.number))])
        if served < since and not running.limit_reached(each.user, each.group, each.demand.eligible.queues)[0]:
            found, since = each, served
    return found


def _put_first(order: list[WaitingJob], starving: WaitingJob, owners: Collection[str]) -> int:
    """Returns its place: behind a job that a person has put first and, for a guest, behind the owners."""
    order.remove(starving)
    before = () if starving.demand.queue in owners else owners
    ahead = sum(each.demand.queue in before or each.job.override_tickets > MOST_TICKETS for each in order)
    order.insert(ahead, starving)
    return ahead


def _watching(
    starving: WaitingJob | None, why: Mapping[int, Reason], ledger: Ledger, scheduler: Scheduler, now: int
) -> Ledger:
    """A job that has its room and still does not start lacks something unseen, and must not keep hosts idle."""
    if not starving or why[starving.number] != reasons.READY:
        return replace(ledger, ready_since={})
    since = ledger.ready_since.get(starving.number, now)
    if now - since <= max(120, 4 * scheduler.number("schedule_interval")):
        return replace(ledger, ready_since={starving.number: since})
    return replace(ledger, ready_since={}, passed_over={**ledger.passed_over, starving.number: now + _PASSED_OVER_FOR})


def _reserving(job: WaitingJob | None, ledger: Ledger) -> list[Action]:
    stale = sorted(ledger.reserved - {job.number} if job else ledger.reserved)
    actions = [Action(UNRESERVE, reasons.NO_LONGER_STARVING, job=number) for number in stale]
    return actions + ([Action(RESERVE, reasons.STARVING, job=job.number)] if job and not job.job.reserve else [])


def _groups(view: View, ledger: Ledger) -> set[str]:
    """A group keeps its rule when its last job ends, to be ready for its next burst."""
    kept = {item.name.removeprefix(limits.GROUP_PREFIX) for item in ledger.objects if item.kind == USERSET}
    return kept | set(view.groups.values())


def _ticket_warnings(foreign: Sequence[int]) -> list[str]:
    if not foreign:
        return []
    return [
        f"Job {', '.join(map(str, sorted(foreign)[:10]))} has override tickets from someone else. They are left alone, "
        f"and decide its place: more than {MOST_TICKETS} puts it first, and qalter -ot 0 hands it back to the policy."
    ]
