"""One pass of preemption, for modules, timers and the resident controller alike."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ..cluster.names import HostNames
from ..cluster.snapshot import Snapshot
from ..errors import DoubtfulViewError, GridwardenError, PolicyError
from ..gridengine import qconf, reader
from ..gridengine.details import read_details
from ..gridengine.openings import find_openings
from ..gridengine.watcher import Question
from ..preempt import blocked, planner
from ..preempt.layout import Layout, mismatches
from ..preempt.ledger import Ledger
from ..preempt.notes import VARIABLE
from ..preempt.plan import Plan
from ..preempt.policy import PreemptPolicy
from ..store import snapshots
from ..store.folder import StateFolder
from ..store.ledger import LedgerFile
from .acting import Acting
from .outcome import Outcome
from .site import Actor, Site

SECTION = "preempt"
_TRANSFER_PATIENCE = 5.0  # a task leaves `t` within a second or so
_RELEASE_REASON = "preemption is released or switched off"


def run(
    site: Site,
    policy: PreemptPolicy | None,
    actor: Actor,
    dispatched_to: Collection[str] = (),
    patient: bool = True,
    overtaken: Callable[[], bool] | None = None,
) -> Outcome:
    """Enforce `policy`, or undo everything if it is None.

    A `patient` run waits for a victim that is still in `t`. The resident controller comes back instead.
    """
    if not site.cell.is_acting_here():
        return Outcome.on_standby(site.cell.acting_qmaster())
    file = LedgerFile(site.folder, site.cell.common.parent)
    if actor.unattended and (policy is None or site.folder.is_released(SECTION)) and file.load().is_clear:
        return Outcome(Plan(Ledger()), released=True)
    if policy is None and not actor.unattended and not file.exists():
        _check_right_folder(site)
    switched = site.switches_controller(actor, SECTION, policy)
    with site.turn(actor, SECTION, policy) as released:
        ledger = file.load()
        policy = None if released else policy
        with site.engine.giving_way(overtaken):
            outcome = _read_and_plan(site, policy, ledger, actor, dispatched_to)
        deadline = time.monotonic() + (_TRANSFER_PATIENCE if patient and actor is not Actor.RESIDENT else 0)
        while outcome.plan.waiting and time.monotonic() < deadline:
            time.sleep(0.2)
            outcome = _read_and_plan(site, policy, ledger, actor, ())
        if actor is not Actor.PREVIEW:
            outcome = Acting(site, file, ledger, outcome).carry_out(notes=bool(policy and policy.job_notes))
        if actor is Actor.RESIDENT and outcome.actions:
            with suppress(GridwardenError):
                file.load()  # decoded now, so that the next owner does not wait for it
    return replace(outcome, switched=switched).naming_leftovers()


def preview_file(src: Path, policy: PreemptPolicy | None, state_dir: str | None) -> Outcome:
    """Plan from a saved file, and from the ledger in `state_dir` if one is given."""
    snapshot = snapshots.load_for_planning(src)
    ledger = LedgerFile(StateFolder(Path(state_dir)), None).load() if state_dir else Ledger()
    warnings = snapshots.caveats(snapshot)
    if policy:
        # A plain list names only the queues that have jobs in them.
        queues = snapshot.queues or {*(name for tier in policy.tiers for name in tier), *(policy.guest_queues or ())}
        errors, misses = mismatches(policy, queues, snapshot.hostgroups)
        if errors:
            raise PolicyError(" ".join(errors))
        warnings += misses
    return _planned(snapshot, policy, ledger, warnings, [])


def _read_and_plan(
    site: Site, policy: PreemptPolicy | None, ledger: Ledger, actor: Actor, dispatched_to: Collection[str]
) -> Outcome:
    question = _question(site, policy, ledger)
    snapshot = site.watcher.read(question, site.now(), dispatched_to)
    errors, warnings = mismatches(policy, snapshot.queues, snapshot.hostgroups) if policy else ([], [])
    if policy and errors:  # a queue whose hosts are all gone has no instances, but it exists
        errors, warnings = mismatches(policy, qconf.names(site.engine, "-sql"), snapshot.hostgroups)
    if errors and not actor.unattended:
        raise PolicyError(" ".join(errors))
    unread = site.watcher.remembered
    while True:
        if policy and policy.requeue_for_pending_owners:
            snapshot = _with_openings(site, snapshot, policy, errors)
        outcome = _planned(snapshot, policy, ledger, warnings, errors)
        # Another actor may have acted on a host since it was read, so dropping an entry needs a fresh read too.
        dropped = ledger.suspensions.keys() - outcome.plan.ledger.suspensions.keys()
        touched = {host for action in outcome.plan.actions for host in action.hosts}
        touched |= {host for run in dropped for host in ledger.suspensions[run].hosts}
        touched |= {name.partition("@")[2] for name in ledger.shields - outcome.plan.ledger.shields}
        if not touched & unread:
            return outcome
        site.watcher.forget(touched & unread)
        snapshot = site.watcher.read(question, site.now())
        unread = unread & site.watcher.remembered


def _with_openings(site: Site, snapshot: Snapshot, policy: PreemptPolicy, errors: list[str]) -> Snapshot:
    """Trouble with pending jobs must not hold up suspending and resuming."""
    try:
        openings = find_openings(site.engine, snapshot, list(blocked.candidates(snapshot, Layout(policy, snapshot))))
    except GridwardenError as error:
        errors.append(f"Nothing is requeued for pending owners: {error}")
        openings = {}
    return replace(snapshot, openings=openings)


def _planned(
    snapshot: Snapshot, policy: PreemptPolicy | None, ledger: Ledger, warnings: list[str], errors: list[str]
) -> Outcome:
    if policy:
        plan = planner.plan(snapshot, policy, ledger, snapshot.time)
    else:
        plan = planner.plan_release(snapshot, ledger, snapshot.time, _RELEASE_REASON)
    errors = [*errors, plan.alarm] if plan.alarm else errors
    return Outcome(plan, snapshot, plan.actions, errors, warnings, released=policy is None)


def _question(site: Site, policy: PreemptPolicy | None, ledger: Ledger) -> Question:
    def focus(census: Snapshot) -> set[str]:
        hosts = ledger.hosts
        if not all(map(census.instances_on, hosts)):
            hosts = set(map(HostNames(census.hosts).resolve, hosts))
            _check_none_hidden(site, ledger, census, hosts)
        return hosts | (planner.hosts_to_examine(census, policy) if policy else set())

    if not policy:
        return Question(focus)
    whole_placement = policy.suspend_multi_host_jobs or policy.requeue_multi_host_jobs
    return Question(focus, policy.hostgroups, whole_placement, pending=policy.requeue_for_pending_owners)


def _check_right_folder(site: Site) -> None:
    """A note proves nothing, so nothing is resumed on its word. But "nothing to release" would be a lie."""
    suspended = reader.collect(reader.start_qstat(site.engine, "s")).tasks
    noted = [
        number
        for number, job in read_details(site.engine, (key[0] for key in suspended)).items()
        if VARIABLE in job.notes
    ]
    if noted:
        raise GridwardenError(
            f"There is no ledger in {site.folder.path}, yet job {min(noted)} is suspended with gridwarden's note. "
            "Give the state_dir that it was suspended with."
        )


def _check_none_hidden(site: Site, ledger: Ledger, census: Snapshot, hosts: set[str]) -> None:
    """A host may leave the cluster, but not while a task of ours is frozen on it."""
    for task in reader.collect(reader.start_qstat(site.engine, "s")).tasks.values():
        host = HostNames(census.hosts).resolve(task.parts[0].host) if task.run in ledger.suspensions else None
        if host and not (host in hosts and census.instances_on(host)):
            raise DoubtfulViewError(
                f"qstat shows job {task.id} suspended on {host}, but qhost -q does not show its queue there. "
                "Check that both are Grid Engine's own commands."
            )
