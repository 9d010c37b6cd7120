"""Read what the dispatch planner needs, and no more than the policy and the waiting jobs call for."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import timezone, tzinfo
from pathlib import Path
from zoneinfo import ZoneInfo

from ..cluster import extra_time
from ..cluster.actions import RESERVE
from ..cluster.model import Pending, Task
from ..cluster.snapshot import Snapshot
from ..dispatch import planner
from ..dispatch.jobs import Budget
from ..dispatch.ledger import Ledger
from ..dispatch.plan import Plan
from ..dispatch.policy import DispatchPolicy, Period
from ..dispatch.scope import TaskScope, scope_of
from ..dispatch.view import View
from ..gridengine import qconf, reader
from ..gridengine.client import GridEngine
from ..gridengine.details import read_details
from ..gridengine.owned_objects import read_objects
from ..gridengine.reader import ReadScope
from ..gridengine.rules import with_rules
from ..gridengine.scheduler_queries import can_never_start
from .site import Site

_HOST_ZONE = Path("/etc/localtime")
_DETAIL_ROUNDS = 3
_ARRAYS_PER_PASS = 400
_DETAILS_PER_PASS = 2000
_REFUSALS_PER_PASS = 20
_BY_WALLTIME = ("short_walltime_first", "large_walltime_first")


def read_host_zone() -> tzinfo:
    """The qmaster follows it, whatever TZ this process was given."""
    if not _HOST_ZONE.exists():
        return timezone.utc
    with _HOST_ZONE.open("rb") as file:
        return ZoneInfo.from_file(file)


def read_and_plan(site: Site, policy: DispatchPolicy, ledger: Ledger, budget: Budget) -> Plan:
    engine, now, zone = site.engine, site.now(), read_host_zone()
    view = _read_view(engine, policy, policy.period_at(now, zone)[1], ledger, now)
    plan = planner.plan(view, policy, ledger, budget, zone)
    # qstat -j is slow, so it is run only for the few jobs that others are made to wait for.
    for _round in range(_DETAIL_ROUNDS):
        new = plan.ledger.leaders - ledger.leaders
        if not new:
            break
        ledger = replace(ledger, leaders=ledger.leaders | new)
        view = replace(view, snapshot=_with_details(engine, view.snapshot, new))
        plan = planner.plan(view, policy, ledger, budget, zone)
    askable = (job for job in plan.unsatisfiable if job not in ledger.holds)
    asked = [job for job in askable if policy.unsatisfiable == "hold" or not view.snapshot.tasks_of(job)]
    if policy.unsatisfiable != "report" and asked:
        asked = asked[-_REFUSALS_PER_PASS:]
        view = replace(view, refused=frozenset(job for job in asked if can_never_start(engine, view.snapshot, job)))
        plan = planner.plan(view, policy, ledger, budget, zone)
    # Only its details show a user's own -R y, which we would otherwise take for ours and later remove.
    undescribed = plan.ledger.leaders - ledger.leaders
    return replace(plan, actions=[a for a in plan.actions if not (a.kind == RESERVE and a.job in undescribed)])


def read_for_release(engine: GridEngine, ledger: Ledger, now: int) -> View:
    snapshot = (
        reader.list_jobs(engine, "prs", now, priorities=True) if ledger.altered or ledger.notes else Snapshot(now)
    )
    started = ledger.altered - {row.job for row in snapshot.pending}
    held = reader.list_jobs(engine, "ho", now).job_numbers if ledger.holds else frozenset()
    return View(_with_details(engine, snapshot, ledger.reserved | started), read_objects(engine), operator_holds=held)


def _read_view(engine: GridEngine, policy: DispatchPolicy, period: Period, ledger: Ledger, now: int) -> View:
    snapshot, config = reader.read_snapshot(engine, ReadScope(pending=True), now), read_objects(engine)
    if not (snapshot.pending or ledger.altered or ledger.notes or policy.has_limits):
        return View(Snapshot(now), config)
    if snapshot.pending:  # the planner accounts for its own quota sets
        snapshot = with_rules(engine, snapshot, ignored_quotas=[item.name for item in ledger.objects])
    snapshot = _with_tasks(engine, snapshot, scope_of(View(snapshot, config), policy, period), ledger)
    rows: list[Task | Pending] = [*(snapshot.tasks if policy.limits_groups else ()), *snapshot.pending]
    any_held = ledger.holds or any("h" in row.state for row in snapshot.pending)
    other_holds: Counter[int] = Counter()
    for row in reader.list_jobs(engine, "huhshdhj", now).pending if ledger.holds else ():
        other_holds[row.job] += row.tasks
    return View(
        snapshot,
        config,
        groups=_read_groups(engine, rows, ledger.groups) if policy.limits_groups or snapshot.rules.name_groups else {},
        extra_times=_read_extra_times(engine, snapshot, ledger.extra_times) if period.job_order in _BY_WALLTIME else {},
        operator_holds=reader.list_jobs(engine, "ho", now).job_numbers if any_held else frozenset(),
        other_holds=other_holds,
        postponed=reader.list_jobs(engine, "ha", now).job_numbers if snapshot.pending else frozenset(),
        may_reserve=not qconf.refused_by_jsv(engine, ["R"] if period.help_starving else []),
        refused=frozenset(),
    )


def _with_tasks(engine: GridEngine, snapshot: Snapshot, scope: TaskScope, ledger: Ledger) -> Snapshot:
    """Add the tasks within `scope`, and the details of the ledger's jobs that no longer wait."""
    if scope.placed:
        snapshot = reader.with_tasks(engine, snapshot)
    elif scope.users:
        snapshot = reader.with_tasks_of_users(engine, snapshot, scope.users, scope.requests)
    pending = {row.job for row in snapshot.pending}
    arrays = sorted(filter(snapshot.tasks_of, pending))[:_ARRAYS_PER_PASS]  # for their -tc
    gone = ledger.altered.union(ledger.notes.keys() - snapshot.jobs.keys()) - pending
    return _with_details(engine, snapshot, {*gone, *ledger.reserved, *arrays, *(ledger.leaders & pending)})


def _with_details(engine: GridEngine, snapshot: Snapshot, numbers: Iterable[int]) -> Snapshot:
    """A job that has ended stays out of the snapshot."""
    return replace(snapshot, jobs={**snapshot.jobs, **read_details(engine, numbers)})


def _read_groups(engine: GridEngine, rows: Iterable[Task | Pending], known: Mapping[int, str]) -> dict[int, str]:
    """Only qstat -j gives a job's group. That never changes, so each job is asked about once."""
    users = {row.job: row.user for row in rows}
    groups = {job: known[job] for job in users if job in known}
    unknown = [job for job in users if job not in known]
    one_of_each_user = {users[job]: job for job in unknown}.values()
    details = read_details(engine, [*one_of_each_user, *unknown[:_DETAILS_PER_PASS]])
    groups.update({number: job.group for number, job in details.items()})
    # In a flood, the rest are taken to have the group of their user's newest job.
    usual = {users[job]: groups[job] for job in sorted(groups)}
    return {job: groups.get(job) or usual[user] for job, user in users.items() if user in usual}


def _read_extra_times(engine: GridEngine, snapshot: Snapshot, known: Mapping[int, str]) -> dict[int, str]:
    """Only qstat -j gives what the JSV added, so each job is asked about once, and only in a cell that has a JSV."""
    jobs = (snapshot.job(row.job) for row in snapshot.pending)
    limited = [job.number for job in jobs if not job.requests.keys().isdisjoint(extra_time.LIMITS)]
    unknown = [job for job in limited if job not in known]
    details = read_details(engine, unknown[:_DETAILS_PER_PASS]) if unknown and qconf.has_jsv(engine) else {}
    found = {number: extra_time.as_text(extra_time.recorded(job)) for number, job in details.items()}
    return {**{job: known[job] for job in limited if job in known}, **found}
