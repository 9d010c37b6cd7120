"""What stands in the way of a dispatch policy."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from ..cluster.names import matches
from ..cluster.objects import PROJECTS
from ..cluster.owned import QUEUE_CALENDAR
from ..cluster.units import amount_or_none
from ..dispatch.policy import DispatchPolicy
from ..dispatch.problems import problems
from ..dispatch.scheduler import Scheduler
from ..dispatch.times import Span
from ..gridengine import objects
from ..gridengine.owned_objects import read_objects
from ..gridengine.qconf import refused_by_jsv
from ..passes.dispatch_reading import read_host_zone
from ..passes.site import Site
from ..store.ledger import DispatchLedgerFile
from .finding import ERROR, WARNING, Finding, some


def findings(site: Site, policy: DispatchPolicy) -> Iterator[Finding]:
    config, windows = read_objects(site.engine), policy.windows_after(site.now(), read_host_zone())
    scheduler = Scheduler.without_us(config, DispatchLedgerFile(site.folder, site.cell.common.parent).load())
    for problem in problems(policy, config, scheduler, windows):
        yield Finding(problem.id, ERROR, problem.message, problem.remedy)
    yield from _refused_by_jsv(site, policy, windows)
    if policy.helps_starving and (not scheduler.reserves or refused_by_jsv(site.engine, ["R"])):
        yield Finding(
            "dispatch_no_backfill",
            WARNING,
            "Without reservations, short jobs cannot use the room that is being kept for a starving job.",
            "Set max_reservation to 8 or more with qconf -msconf and, with a server JSV, add R to jsv_allowed_mod.",
        )
    if any(period.strict_fifo or period.help_starving for period in policy.periods):
        yield Finding(
            "dispatch_verified_jobs",
            WARNING,
            "While room is kept for a waiting job, a submission with -w e that could use only that room is refused.",
            "Use -w n or -w w in its place: in common/sge_request, in job scripts and in tools that submit jobs.",
        )
    if windows:
        yield _jobs_without_h_rt(scheduler)
    if any(period.needs_tickets for period in policy.periods):
        yield from _project_tickets(site)
    queues = [item.name for item in config if item.kind == QUEUE_CALENDAR]
    unmatched = [pattern for pattern in policy.priority_queues if not any(matches(q, [pattern]) for q in queues)]
    if unmatched:
        message = f"The dispatch policy's priority_queues has {some(unmatched)}, which matches no queue."
        yield Finding("dispatch_priority_queue", WARNING, message, "See qconf -sql.")


def _refused_by_jsv(site: Site, policy: DispatchPolicy, windows: Sequence[Span]) -> Iterator[Finding]:
    used = {
        "ot": any(period.needs_tickets for period in policy.periods),
        "h": any(period.strict_fifo for period in policy.periods) or policy.unsatisfiable == "hold",
        "ac": policy.job_notes and policy.steers(windows),
    }
    missing = refused_by_jsv(site.engine, [switch for switch, needed in used.items() if needed])
    if missing:
        yield Finding(
            "dispatch_jsv",
            ERROR,
            f"The cell has a server JSV, and jsv_allowed_mod does not let qalter use -{', -'.join(missing)}.",
            f"Add {','.join(missing)} to jsv_allowed_mod with qconf -mconf.",
        )


def _jobs_without_h_rt(scheduler: Scheduler) -> Finding:
    if scheduler.default_duration == math.inf:
        message = "A job with no h_rt could cross any dedicated window, so none starts until the last one is past."
    else:
        message = "A job with no h_rt is taken to last default_duration. If it runs longer, it can cross into a window."
    remedy = "Give every job an h_rt, for instance through common/sge_request."
    return Finding("dispatch_no_h_rt", WARNING, message, remedy)


def _project_tickets(site: Site) -> Iterator[Finding]:
    projects = objects.read(site.engine, PROJECTS)
    favoured = [name for name, project in projects.items() if amount_or_none(project.get("oticket"))]
    if favoured:
        yield Finding(
            "dispatch_project_tickets",
            WARNING,
            f"The project {some(favoured)} has override tickets. They add to ours, and can change the order.",
            "Set oticket to 0 with qconf -mprj.",
        )
