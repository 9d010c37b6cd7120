"""Read what the dispatch planner needs, and no more than the policy and the waiting jobs call for."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from datetime import timezone, tzinfo
from pathlib import Path
from zoneinfo import ZoneInfo

from ..cluster.actions import RESERVE
from ..cluster.model import Pending, Task
from ..cluster.names import HostNames
from ..cluster.objects import PARALLEL_ENVIRONMENTS, USERSETS, Attributes, pairs
from ..cluster.owned import COMPLEX, PREFIX, QUOTA
from ..cluster.snapshot import Snapshot
from ..cluster.units import amount_or_none, time_limit
from ..dispatch import planner
from ..dispatch.demand import other_requests
from ..dispatch.jobs import Budget
from ..dispatch.ledger import Ledger
from ..dispatch.plan import Plan
from ..dispatch.policy import DispatchPolicy, Period
from ..dispatch.scope import Scope, scope_of
from ..dispatch.view import Allowance, Memory, ParallelEnvironment, QueueRules, View
from ..gridengine import objects, offers, qconf, reader
from ..gridengine.client import GridEngine
from ..gridengine.details import read_details
from ..gridengine.document import chunked
from ..gridengine.hosts import parse_hosts
from ..gridengine.listing import Listing, parse_listing
from ..gridengine.owned_objects import Configuration, read_configuration
from .site import Site

_ACCESS_LISTS = ("user_lists", "xuser_lists")
_RULE_ATTRIBUTES = (*_ACCESS_LISTS, "projects", "xprojects", "pe_list", "qtype", "complex_values", "h_rt", "s_rt")
_HOST_ZONE = Path("/etc/localtime")
_VETTING_ROUNDS = 3
_SELECTIONS_PER_PASS = 24
_ARRAYS_PER_PASS = 400
_GROUPS_PER_PASS = 2000
_REFUSALS_PER_PASS = 20


def read_host_zone() -> tzinfo:
    """The qmaster follows it, whatever TZ this process was given."""
    if not _HOST_ZONE.exists():
        return timezone.utc
    with _HOST_ZONE.open("rb") as file:
        return ZoneInfo.from_file(file)


def read_holds(engine: GridEngine, states: str = "ho") -> Listing:
    return reader.collect(reader.start_qstat(engine, states))


def jobs_in(listing: Listing) -> frozenset[int]:
    return frozenset({row.job for row in listing.pending} | {job for job, _task in listing.tasks})


def read_and_plan(site: Site, policy: DispatchPolicy, ledger: Ledger, budget: Budget) -> Plan:
    engine, now, zone = site.engine, site.now(), read_host_zone()
    _name, period = policy.period_at(now, zone)
    view = vetted(engine, read_view(engine, policy, period, ledger, now), policy, ledger.leaders)
    plan = planner.plan(view, policy, ledger, budget, zone)
    for _round in range(_VETTING_ROUNDS):
        new = plan.ledger.leaders - ledger.leaders
        if not new:
            break
        ledger = replace(ledger, leaders=ledger.leaders | new)
        view = vetted(engine, view, policy, new)
        plan = planner.plan(view, policy, ledger, budget, zone)
    if policy.unsatisfiable == "delete" and plan.unsatisfiable:
        plan = planner.plan(with_refusals(engine, view, plan.unsatisfiable), policy, ledger, budget, zone)
    # Only vetting shows a user's own -R y, which we would otherwise take for ours and later remove.
    unvetted = plan.ledger.leaders - ledger.leaders
    actions = [a for a in plan.actions if not (a.kind == RESERVE and a.job in unvetted)]
    return replace(plan, actions=actions)


def read_for_release(engine: GridEngine, ledger: Ledger, now: int) -> View:
    listing = Listing()
    if ledger.altered or ledger.notes:
        listing = reader.collect(reader.start_qstat(engine, "prs", "-pri", "-ext"))  # -ext alone drops the times
    listing.jobs.update(read_details(engine, ledger.reserved | (ledger.altered - {row.job for row in listing.pending})))
    held = jobs_in(read_holds(engine)) if ledger.holds else frozenset()
    return View(listing.snapshot(now), read_configuration(engine).items, operator_holds=held)


def read_view(engine: GridEngine, policy: DispatchPolicy, period: Period, ledger: Ledger, now: int) -> View:
    # The waiting jobs come first: one that starts meanwhile is then seen twice, and not missed.
    listed = reader.start_qstat(engine, "p", "-r", "-pri", "-ext")
    config = read_configuration(engine)
    waiting = _parse_waiting(listed.output())
    if not (waiting.pending or ledger.altered or ledger.notes or policy.has_limits):
        return View(Snapshot(now), config.items)
    postponed = reader.start_qstat(engine, "ha") if waiting.pending else None
    view = _with_offers(engine, View(waiting.snapshot(now), config.items), policy.memory_complex)
    view = _with_tasks(engine, view, scope_of(view, policy, period), ledger)
    snapshot = view.snapshot
    rules = _read_rules(engine, config, snapshot, policy.memory_complex) if snapshot.pending else {}
    by_group = any(name[0] == "@" for each in set(rules.values()) for name in each.barred_users.union(each.users or ()))
    any_held = ledger.holds or any("h" in row.state for row in snapshot.pending)
    others: Counter[int] = Counter()
    for row in read_holds(engine, "huhshdhj").pending if ledger.holds else ():
        others[row.job] += row.tasks
    rows: list[Task | Pending] = [*(snapshot.tasks if policy.limits_groups else ()), *snapshot.pending]
    view = replace(
        view,
        rules=rules,
        groups=_read_groups(engine, rows, ledger.groups) if policy.limits_groups or by_group else {},
        operator_holds=jobs_in(read_holds(engine)) if any_held else frozenset(),
        other_holds=others,
        postponed=jobs_in(reader.collect(postponed)) if postponed else frozenset(),
        may_reserve=not qconf.refused_by_jsv(engine, ["R"] if period.help_starving else []),
        refused=frozenset(),
    )
    return _with_selections(engine, view, policy, (row.job for row in snapshot.pending), _SELECTIONS_PER_PASS)


def _parse_waiting(data: bytes) -> Listing:
    listing, fewest = parse_listing(chunked(data), "qstat's reply"), offers.fewest_slots(data)
    listing.pending = [row._replace(slots=fewest[row.job]) if row.job in fewest else row for row in listing.pending]
    return listing


def _with_offers(engine: GridEngine, view: View, memory: str) -> View:
    """Add the hosts, the queue instances and the parallel environments."""
    consumables, jobs = qconf.read_consumables(engine), view.snapshot.jobs.values()
    qhost = engine.start("qhost", "-xml", "-q", "-F", ",".join({memory, *consumables})).output()
    hosts, instances = parse_hosts(qhost)
    values, global_free = offers.parse_values(qhost, memory)
    names_groups = any(entry.count("@") > 1 for job in jobs for entry in job.queues)
    groups = qconf.read_hostgroups(engine, hosts) if names_groups else {}
    pes = objects.read(engine, PARALLEL_ENVIRONMENTS) if any(job.pe for job in jobs) else {}
    return replace(
        view,
        snapshot=replace(view.snapshot, instances=instances, hosts=hosts, consumables=consumables, hostgroups=groups),
        pes={name: ParallelEnvironment(int(pe["slots"]), pe["allocation_rule"]) for name, pe in pes.items()},
        memory={host: Memory(*(math.inf if size is None else size for size in each)) for host, each in values.items()},
        global_free=global_free,
    )


def _with_tasks(engine: GridEngine, view: View, scope: Scope, ledger: Ledger) -> View:
    """Add the tasks within `scope`, and the jobs of the ledger that no longer wait."""
    snapshot, running = view.snapshot, Listing()
    if scope.placed:
        placed = reader.with_tasks(engine, snapshot)
        running = Listing({(task.job, task.number): task for task in placed.tasks}, jobs=dict(placed.jobs))
    elif scope.users:
        running = reader.collect(reader.start_qstat(engine, "rs", *["-r"] * scope.requests, users=scope.users))
    rows = [row for row in snapshot.pending if row.ranges or (row.job, 0) not in running.tasks]
    pending, started = {row.job for row in rows}, {job for job, _task in running.tasks}
    arrays = sorted(pending & started)[:_ARRAYS_PER_PASS]  # for their -tc
    gone = ledger.altered.union(ledger.notes.keys() - running.jobs.keys()) - pending
    details = read_details(engine, {*gone, *ledger.reserved, *arrays})
    jobs = {**running.jobs, **snapshot.jobs, **details}
    return replace(view, snapshot=replace(snapshot, tasks=sorted(running.tasks.values()), pending=rows, jobs=jobs))


def vetted(engine: GridEngine, view: View, policy: DispatchPolicy, numbers: Collection[int]) -> View:
    """Ask the dearer questions about the few jobs that others may be made to wait for."""
    rows = [row for number in numbers for row in view.snapshot.pending_of(number)[:1]]
    if not rows:
        return view
    jobs = {**view.snapshot.jobs, **read_details(engine, (row.job for row in rows))}
    allowances = dict(view.allowances)
    if any(item.kind == QUOTA and not item.name.startswith(PREFIX) for item in view.config or ()):
        for user in {row.user for row in rows} - allowances.keys():
            found = offers.read_quota_use(engine, user)
            allowances[user] = tuple(Allowance(*use[1:]) for use in found if not use.rule.startswith(PREFIX))
    view = replace(view, snapshot=replace(view.snapshot, jobs=jobs), allowances=allowances)
    return _with_selections(engine, view, policy, [row.job for row in rows], len(rows))


def with_refusals(engine: GridEngine, view: View, unsatisfiable: Iterable[int]) -> View:
    """Deleting cannot be undone, so the qmaster must agree, and for a cause other than one of our quotas."""
    asked = [job for job in unsatisfiable if not view.snapshot.tasks_of(job)][-_REFUSALS_PER_PASS:]
    return replace(view, refused=frozenset(job for job in asked if offers.finds_no_place(engine, job, PREFIX)))


def _with_selections(engine: GridEngine, view: View, policy: DispatchPolicy, numbers: Iterable[int], most: int) -> View:
    snapshot = view.snapshot
    asked = (other_requests(snapshot.job(n).requests, policy.memory_complex, snapshot.consumables) for n in numbers)
    new = [requests for requests in dict.fromkeys(asked) if requests and requests not in view.selections][:most]
    return replace(
        view, selections={**view.selections, **dict(zip(new, offers.select(engine, HostNames(snapshot.hosts), new)))}
    )


def _read_groups(engine: GridEngine, rows: Iterable[Task | Pending], known: Mapping[int, str]) -> dict[int, str]:
    """Only qstat -j gives a job's group. That never changes, so each job is asked about once."""
    users = {row.job: row.user for row in rows}
    groups = {job: known[job] for job in users if job in known}
    unknown = [job for job in users if job not in known]
    one_of_each_user = {users[job]: job for job in unknown}.values()
    details = read_details(engine, [*one_of_each_user, *unknown[:_GROUPS_PER_PASS]])
    groups.update({number: job.group for number, job in details.items()})
    # In a flood, the rest are taken to have the group of their user's newest job.
    usual = {users[job]: groups[job] for job in sorted(groups)}
    return {job: groups.get(job) or usual[user] for job, user in users.items() if user in usual}


def _read_rules(engine: GridEngine, config: Configuration, snapshot: Snapshot, memory: str) -> dict[str, QueueRules]:
    """A queue is read host by host only if it sets one of these attributes for some hosts."""
    varied = [q["qname"] for q in config.queues if any("[" in q.get(name, "") for name in (*_RULE_ATTRIBUTES, memory))]
    plain = [queue for queue in config.queues if queue["qname"] not in varied]
    instances = objects.read_instances(engine, [f"{name}@*" for name in varied if name in snapshot.queues])
    lists = {name for found in plain + instances for key in _ACCESS_LISTS for name in pairs(found.get(key, ""))}
    members = {name: pairs(each["entries"]) for name, each in objects.read(engine, USERSETS, lists).items()}
    forced = {item.name for item, text in config.items.items() if item.kind == COMPLEX and " FORCED " in text}

    def rules_of(found: Attributes) -> QueueRules:
        listed = {name: frozenset(pairs(found.get(name, ""))) for name in _RULE_ATTRIBUTES}
        users, barred = (frozenset(user for name in listed[key] for user in members[name]) for key in _ACCESS_LISTS)
        return QueueRules(
            users if listed["user_lists"] else None,
            barred,
            listed["projects"] or None,
            listed["xprojects"],
            listed["pe_list"],
            bool(listed["qtype"]),
            listed["complex_values"] & forced,
            time_limit(found) or math.inf,
            amount_or_none(found.get(memory)) or math.inf,
        )

    hosts, by_queue = HostNames(snapshot.hosts), {queue["qname"]: rules_of(queue) for queue in plain}
    return {
        **{name: by_queue[each.queue] for name, each in snapshot.instances.items() if each.queue in by_queue},
        **{f"{found['qname']}@{hosts.resolve(found['hostname'])}": rules_of(found) for found in instances},
    }
