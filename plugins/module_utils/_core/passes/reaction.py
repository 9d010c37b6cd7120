"""The controller's first answer to an owner's dispatch: suspend on the owner's hosts, without listing the cell.

It does nothing else, and when in doubt it ends with AbortedError before it acts. A whole pass always follows.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from ..cluster.actions import SUSPEND
from ..cluster.snapshot import Snapshot
from ..errors import AbortedError
from ..gridengine.booked import read_booked, wait_until_started
from ..preempt import planner
from ..preempt.ledger import Ledger
from ..preempt.plan import Plan
from ..preempt.policy import PreemptPolicy
from ..schedlog.records import Booking
from .preempt import Preemption
from .preempt_reading import needs_whole_placement
from .site import Actor, Site

MAX_HOSTS = 16  # for more, a list of the cell costs no more


class Reaction(Preemption):
    """`bookings` are the schedule log's for `hosts`, and `earlier` is the snapshot of the last whole pass."""

    def __init__(
        self, site: Site, policy: PreemptPolicy, earlier: Snapshot, hosts: Collection[str], bookings: Sequence[Booking]
    ) -> None:
        super().__init__(site, policy, Actor.RESIDENT, patient=False)
        self._earlier, self._bookings = earlier, bookings
        self._hosts = set(map(site.cell.host_names(earlier.hosts).resolve, hosts))

    def plan(self, ledger: Ledger) -> Plan:
        snapshot = self._read()
        plan = _plan_for_hosts(snapshot, self.policy, ledger) if snapshot and self.policy else None
        if plan is None:
            raise AbortedError
        return plan

    def follow_up(self, plan: Plan, ledger: Ledger) -> Ledger:
        return ledger

    def note_changes(self, plan: Plan, ledger: Ledger) -> Mapping[int, str]:
        return {}

    def _read(self) -> Snapshot | None:
        site, earlier = self.site, self._earlier
        being_deleted = any("d" in task.state for host in self._hosts for task in earlier.tasks_on(host))
        if len(self._hosts) > MAX_HOSTS or being_deleted or not self._hosts <= earlier.hosts.keys():
            wait_until_started(site.engine, [each for each in self._bookings if each.state == "starting"][-1:])
            return None
        whole_placement = needs_whole_placement(site, self.policy, earlier, urgent=True)
        snapshot = read_booked(site.engine, earlier, self._hosts, self._bookings, whole_placement)
        return snapshot and site.inspector.with_facts(replace(snapshot, time=site.now()), urgent=True)


def _plan_for_hosts(snapshot: Snapshot, policy: PreemptPolicy, ledger: Ledger) -> Plan | None:
    """The suspensions on the examined hosts. What the ledger says of the others stays as it is."""
    hosts = snapshot.examined or frozenset()
    ours = {run: entry for run, entry in ledger.suspensions.items() if not hosts.isdisjoint(entry.hosts)}
    here = {host: overload for host, overload in ledger.overloads.items() if host in hosts}
    plan = planner.plan(snapshot, policy, replace(ledger, suspensions=ours, overloads=here), snapshot.time)
    actions = [action for action in plan.actions if action.task]
    # The log does not show that a task is being deleted, and one with -notify may be saving its work just then.
    plain = all(a.task and a.kind == SUSPEND and not snapshot.job(a.task.job).notify for a in actions)
    if not plain or ledger.unsettled or plan.ledger.suspensions.keys() != ours.keys():
        return None
    overloads = {host: each for host, each in ledger.overloads.items() if host not in hosts}
    overloads.update({host: each for host, each in plan.ledger.overloads.items() if host in hosts})
    ledger = replace(ledger, tallies={**ledger.tallies, **plan.ledger.tallies}, overloads=overloads)
    relieved = [each for each in plan.relieved if each.host in hosts]
    return replace(plan, ledger=ledger, actions=actions, relieved=relieved, snapshot=snapshot)
