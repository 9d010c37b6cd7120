"""After a pass of preemption, bring up to date what ordinary users may read."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from ..cluster.model import NO_FACTS
from ..cluster.objects import QUEUES
from ..cluster.snapshot import Snapshot
from ..cluster.units import as_ranges, iso
from ..errors import GridwardenError
from ..gridengine import objects, qconf
from ..gridengine.maintenance import drained_hosts
from ..preempt.ledger import Ledger
from ..preempt.plan import Plan
from ..preempt.policy import PreemptPolicy
from ..store.journal import Line
from ..store.public import LastPass, Settings
from .site import Site

SETTINGS_EVERY = 60


def publish(site: Site, policy: PreemptPolicy | None, plan: Plan, ledger: Ledger, lines: Sequence[Line]) -> None:
    """`policy` is the one enforced, and `lines` are those that the pass wrote in the journal."""
    public, now, earlier, last = site.public, site.now(), Settings(), LastPass()
    with suppress(GridwardenError):
        earlier, last = public.settings(), public.last_pass()
    # A service that only publishes the schedule log has no policy either, and must not speak for the controller.
    if not ((policy or earlier.state_dir == str(site.folder.path)) and public.create_for(site.folder)):
        return
    public.save_ledger(ledger)
    runs = {run: facts._replace(cpu=None) for run, facts in plan.snapshot.runs.items() if facts != NO_FACTS}
    blocked = [{**each.as_dict(), "all_jobs": as_ranges({row.job for row in each.rows})} for each in plan.blocked or ()]
    public.save_last_pass(LastPass(runs, last.blocked_owners if policy and plan.blocked is None else blocked))
    public.tell_users([{**line, "time": iso(now)} for line in lines if _has_cost(line)])
    settings = replace(earlier.with_policy(policy), state_dir=str(site.folder.path))
    if settings != earlier:
        public.save_settings(settings)
    if policy and not 0 <= now - earlier.time < SETTINGS_EVERY:
        public.save_settings(_with_configuration(replace(settings, time=now), site, plan.snapshot))


def _has_cost(line: Line) -> bool:
    """The end of a suspension, or a requeue."""
    return "frozen_seconds" in line or "lost_slot_seconds" in line


def _with_configuration(settings: Settings, site: Site, usage: Snapshot) -> Settings:
    engine = site.engine
    instances = qconf.InstanceSettings(engine, usage.instances.values()).apply()
    described = {name: (each.time_limit, each.suspend_method, each.rerun) for name, each in instances.items()}
    return replace(
        settings,
        queues=objects.names(engine, QUEUES),
        hostgroups=qconf.read_hostgroups(engine, usage.hosts),
        consumables=qconf.read_consumables(engine),
        drained=drained_hosts(engine),
        instances={name: values for name, values in described.items() if any(values)},
    )
