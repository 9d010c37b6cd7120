"""Run every check that the given policies call for."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from typing import Any

from ..dispatch.policy import DispatchPolicy
from ..gridengine import qconf
from ..passes.preempt import unrecorded
from ..passes.site import Site
from ..preempt.policy import PreemptPolicy
from . import access, dispatch, preempt, wake_up
from .finding import ERROR, WARNING, Finding
from .guests import GuestSurvey


def inspect(
    site: Site, preempt_policy: PreemptPolicy | None, dispatch_policy: DispatchPolicy | None, user: str | None
) -> dict[str, Any]:
    """Reads only. `user` is who will run the policies; by default the caller."""
    user = user or qconf.current_user()
    needs_qalter = bool(dispatch_policy or (preempt_policy and preempt_policy.requeue_for_pending_owners))
    found = [
        *access.hosts(site, needs_qalter, wants_notes=bool(preempt_policy and preempt_policy.job_notes)),
        *access.qstat_defaults(site, user),
        *access.state_folder(site),
    ]
    signal = guests = None
    if not any(finding.id == "admin_host" for finding in found):  # else the qmaster answers no more questions
        signal = wake_up.best_signal(site.engine)
        found += access.rights(
            site, user, manager=bool(dispatch_policy or (preempt_policy and preempt_policy.may_shield))
        )
        found += access.stale_reads(site)
        can_list = not any(finding.id == "sge_qstat" for finding in found)
        with ThreadPoolExecutor(1) as pool:  # on a large cell, the survey takes longer than all the other checks
            survey = pool.submit(GuestSurvey, site, preempt_policy) if can_list and preempt_policy else None
            if can_list:
                found += [Finding("unrecorded", WARNING, *complaint) for complaint in unrecorded(site)]
            if preempt_policy:
                found += [*preempt.findings(site.engine, preempt_policy), *wake_up.findings(signal)]
        guests = survey.result() if survey else None
        if guests:
            found += guests.findings()
        if dispatch_policy:
            found += dispatch.findings(site, dispatch_policy)
    found.sort(key=lambda finding: finding.severity != ERROR)
    return {
        "findings": [finding._asdict() for finding in found],
        "wake_up": signal,
        "suspendable": guests.suspendable() if guests else None,
    }
