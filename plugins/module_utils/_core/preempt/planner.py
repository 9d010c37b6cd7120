"""The rules of preemption, in order. Pure: a snapshot, a policy, the ledger and the time go in."""

from __future__ import annotations

from dataclasses import replace

from ..cluster.model import Run
from ..cluster.snapshot import Snapshot
from . import blocked, resuming
from .board import Board
from .guards import unsignallable
from .layout import GUEST, Layout
from .ledger import Ledger, Overload, reconcile
from .plan import ENABLE, ORDER, REQUEUE, RESUME, SUSPEND, Action, Plan, Sharing, Unrelieved
from .policy import PreemptPolicy
from .requeueing import requeue_long_frozen
from .shield import shield_actions
from .suspending import explain_overload, relieve


def plan(snapshot: Snapshot, policy: PreemptPolicy, ledger: Ledger, now: int) -> Plan:
    ledger = reconcile(ledger, snapshot, now)
    full = _plan(Board(snapshot, policy, ledger, now), alarm="")
    alarm = _brake(full, snapshot, policy)
    return _plan(Board(snapshot, policy, ledger, now), alarm) if alarm else full


def plan_release(snapshot: Snapshot, ledger: Ledger, now: int, reason: str) -> Plan:
    """Undo everything in the ledger that can be reached."""
    ledger = replace(reconcile(ledger, snapshot, now), claims=(), overloads={})
    tasks = filter(None, map(snapshot.task, sorted(ledger.suspensions)))
    actions = [Action(RESUME, reason, task) for task in tasks if not unsignallable(snapshot, task)]
    return Plan(ledger, actions + [Action(ENABLE, reason, instance=name) for name in sorted(ledger.shields)])


def hosts_to_examine(census: Snapshot, policy: PreemptPolicy) -> set[str]:
    """The hosts whose used slots alone do not rule out an action."""
    layout = Layout(policy, census)
    owned = {item.host for item in census.instances.values() if item.used and layout.rank(item.queue) > GUEST}
    hosts = set()
    for host in owned:
        beyond = sum(item.used for item in census.instances_on(host)) - layout.capacity(host)
        if beyond > 0 or (beyond == 0 and policy.shield):
            hosts.add(host)
    return hosts | {item.host for _row, instances in blocked.candidates(census, layout) for item in instances}


def _plan(board: Board, alarm: str) -> Plan:
    policy, may_stop = board.policy, not alarm
    hosts = board.owned_hosts()
    loads = {host: board.load(host) for host in {*hosts, *board.ledger.hosts}}
    began = {host: _overload(board, host) for host in hosts if board.excess(host)}
    board.claims = blocked.live_claims(board)

    resuming.resume_overdue(board, may_stop)
    if may_stop and policy.requeue_for_pending_owners:
        blocked.unblock_owners(board)
    # A resumed middle tier is itself an owner, and so may call for more suspensions.
    for _round in range(2 * len(policy.tiers) + 2):
        before = dict(board.moves)
        in_transfer = [seat for host in hosts if may_stop for seat in relieve(board, host)]
        delayed = resuming.resume_what_fits(board, may_stop)
        if may_stop:
            resuming.relieve_long_frozen(board)
        if board.moves == before:
            break
    if may_stop:
        requeue_long_frozen(board, delayed)

    actions = sorted([*board.moves.values(), *shield_actions(board)], key=lambda action: ORDER.index(action.kind))
    left = {host: _overload(board, host) for host in hosts if board.excess(host)}
    ended = {host: past for host, past in {**began, **board.ledger.overloads}.items() if host not in left}
    return Plan(
        ledger=_annotated(board, delayed, left),
        actions=actions,
        unrelieved=[Unrelieved(host, board.excess(host), alarm or explain_overload(board, host)) for host in left],
        relieved=[Sharing(host, max(0, board.now - past.since), past.owner_users) for host, past in ended.items()],
        loads={host: (load, board.layout.capacity(host)) for host, load in loads.items() if _is_sized(board, host)},
        waiting=bool(in_transfer),
        alarm=alarm,
    )


def _is_sized(board: Board, host: str) -> bool:
    return bool(board.policy.slots_per_host or board.snapshot.instances_on(host))


def _overload(board: Board, host: str) -> Overload:
    return Overload(board.overloaded_since(host), tuple(sorted({task.user for task in board.owners(host)})))


def _annotated(board: Board, delayed: dict[Run, int], overloads: dict[str, Overload]) -> Ledger:
    entries = {
        run: entry if entry.room_since == delayed.get(run) else entry._replace(room_since=delayed.get(run))
        for run, entry in board.ledger.suspensions.items()
    }
    return replace(board.ledger, suspensions=entries, claims=tuple(board.claims), overloads=overloads)


def _brake(full: Plan, snapshot: Snapshot, policy: PreemptPolicy) -> str:
    stopped = sum(action.task.slots for action in full.actions if action.task and action.kind in (SUSPEND, REQUEUE))
    if policy.brake_share is None or not stopped:
        return ""
    layout = Layout(policy, snapshot)
    size = sum(
        layout.capacity(host) for host in snapshot.hosts if snapshot.instances_on(host) or not snapshot.instances
    )
    if stopped <= policy.brake_share * size:
        return ""
    return (
        f"The brake is on: this pass would stop {stopped} of the cluster's {size} slots, more than brake_share "
        f"({policy.brake_share:g}). Check the policy, or raise brake_share."
    )
