"""The rules of preemption, in order. Pure: a snapshot, a policy, the ledger and the time go in."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from ..cluster.actions import DISABLE, ENABLE, REQUEUE, RESUME, SUSPEND, Action
from ..cluster.model import Run
from ..cluster.snapshot import Snapshot
from . import blocked, reasons, resuming
from .guards import unsignallable
from .ledger import Ledger, Overload, Tally, reconcile
from .plan import ORDER, Plan, Sharing, Unrelieved
from .policy import PreemptPolicy
from .ranks import GUEST, RanksAndCapacities
from .requeueing import requeue_long_suspended
from .shield import actions_for, shield_actions
from .state import PlanningState
from .suspending import relieve, why_overloaded


def plan(snapshot: Snapshot, policy: PreemptPolicy, ledger: Ledger, now: int) -> Plan:
    ledger = reconcile(ledger, snapshot, now)
    full = _plan(PlanningState(snapshot, policy, ledger, now), alarm="")
    alarm = _brake(full, snapshot, policy)
    return _plan(PlanningState(snapshot, policy, ledger, now), alarm) if alarm else full


def plan_release(snapshot: Snapshot, ledger: Ledger, now: int) -> Plan:
    """Undo everything in the ledger that can be reached."""
    shared, reason = _shared(ledger.overloads, now), reasons.RELEASED
    ledger = replace(reconcile(ledger, snapshot, now), claims=(), overloads={})
    tasks = filter(None, map(snapshot.task, sorted(ledger.suspensions)))
    actions = [Action(RESUME, reason, task) for task in tasks if not unsignallable(snapshot, task)]
    return Plan(ledger, actions + actions_for(ledger, {}, "", reason), relieved=shared, blocked=())


def plan_stop(snapshot: Snapshot, ledger: Ledger, now: int) -> Plan:
    """No later pass may come in time for the tasks whose wall-clock limit runs on."""
    ledger = reconcile(ledger, snapshot, now)
    tasks = filter(None, (snapshot.task(run) for run, entry in sorted(ledger.suspensions.items()) if entry.time_limit))
    return Plan(ledger, [Action(RESUME, reasons.STOPPING, task) for task in tasks if not unsignallable(snapshot, task)])


def plan_or_release(snapshot: Snapshot, policy: PreemptPolicy | None, ledger: Ledger) -> Plan:
    return plan(snapshot, policy, ledger, snapshot.time) if policy else plan_release(snapshot, ledger, snapshot.time)


def hosts_to_examine(usage: Snapshot, policy: PreemptPolicy) -> set[str]:
    """The hosts whose used slots alone do not rule out an action."""
    ranks = RanksAndCapacities(policy, usage)
    owned = {item.host for item in usage.instances.values() if item.used and ranks.rank(item.queue) > GUEST}
    hosts = set()
    for host in owned:
        beyond = sum(item.used for item in usage.instances_on(host)) - ranks.capacity(host)
        if beyond > 0 or (beyond == 0 and policy.shield):
            hosts.add(host)
    return hosts


def _plan(state: PlanningState, alarm: str) -> Plan:
    policy, may_stop = state.policy, not alarm
    hosts = state.owned_hosts()
    loads = {host: state.load(host) for host in {*hosts, *state.ledger.hosts}}
    began = {host: _overload(state, host) for host in hosts if state.excess(host)}
    state.claims = blocked.live_claims(state)

    resuming.resume_overdue(state, may_stop)
    blocked_owners = blocked.serve_owners(state, may_stop)
    # A resumed middle tier is itself an owner, and so may call for more suspensions.
    for _round in range(4 * len(policy.tiers) + 4):
        before = dict(state.moves)
        starting = [guest for host in hosts if may_stop for guest in relieve(state, host)]
        delayed = resuming.resume_what_fits(state, may_stop)
        if may_stop:
            resuming.swap_long_suspended(state)
        if may_stop and state.moves == before:
            requeue_long_suspended(state, delayed)  # which frees slots, if the task ran on
        if state.moves == before:
            break

    actions = sorted([*state.moves.values(), *shield_actions(state)], key=_place_in_order)
    left = {host: _overload(state, host) for host in hosts if state.excess(host)}
    ended = {host: past for host, past in {**began, **state.ledger.overloads}.items() if host not in left}
    return Plan(
        ledger=_annotated(state, delayed, left),
        actions=actions,
        unrelieved=[
            Unrelieved(host, state.excess(host), alarm or "; ".join(map(str, why_overloaded(state, host))))
            for host in left
        ],
        relieved=_shared(ended, state.now),
        loads={host: (load, state.ranks.capacity(host)) for host, load in loads.items() if _is_sized(state, host)},
        waiting=bool(starting),
        blocked=blocked_owners,
        alarm=alarm,
        errors=[*filter(None, [alarm]), *_escape_alarms(state)],
        running_on={
            task.run: why
            for task in {*state.suspended.values(), *(action.task for action in state.moves.values() if action.task)}
            if state.snapshot.task(task.run) and (why := state.guards.runs_on(task))
        },
    )


def _place_in_order(action: Action) -> int:
    return ORDER.index(action.kind if action.kind in ORDER else ENABLE if action.undoes else DISABLE)


def _shared(overloads: Mapping[str, Overload], now: int) -> list[Sharing]:
    return [Sharing(host, max(0, now - past.since), past.owner_users) for host, past in overloads.items()]


def _is_sized(state: PlanningState, host: str) -> bool:
    return bool(state.policy.slots_per_host or state.snapshot.instances_on(host))


def _overload(state: PlanningState, host: str) -> Overload:
    users, running_on = {task.user for task in state.owners(host)}, (here.task.id for here in state.running_on(host))
    return Overload(state.overloaded_since(host), tuple(sorted(users)), tuple(running_on))


def _escape_alarms(state: PlanningState) -> list[str]:
    tasks = filter(None, map(state.snapshot.task, filter(state.guards.keeps_escaping, state.ledger.tallies)))
    return [str(reasons.ESCAPE_ALARM.given(job=task.id, user=task.user)) for task in tasks]


def _annotated(state: PlanningState, delayed: dict[Run, int], overloads: dict[str, Overload]) -> Ledger:
    entries = {
        run: entry if entry.room_since == delayed.get(run) else entry._replace(room_since=delayed.get(run))
        for run, entry in state.ledger.suspensions.items()
    }
    tallies = dict(state.ledger.tallies)
    for task in (action.task for action in state.moves.values() if action.task and action.kind == SUSPEND):
        _limit, extra_time, notify = state.guards.terms(task)
        if extra_time or notify:
            tallies[task.run] = tallies.get(task.run, Tally(task.hosts))._replace(extra_time=extra_time, notify=notify)
    return replace(state.ledger, suspensions=entries, tallies=tallies, claims=tuple(state.claims), overloads=overloads)


def _brake(full: Plan, snapshot: Snapshot, policy: PreemptPolicy) -> str:
    stopped = sum(action.task.slots for action in full.actions if action.task and action.kind in (SUSPEND, REQUEUE))
    if policy.brake_share is None or not stopped:
        return ""
    ranks = RanksAndCapacities(policy, snapshot)
    size = sum(ranks.capacity(host) for host in snapshot.hosts if snapshot.instances_on(host) or not snapshot.instances)
    if stopped <= policy.brake_share * size:
        return ""
    return str(reasons.BRAKE.given(slots=stopped, size=size, share=policy.brake_share))
