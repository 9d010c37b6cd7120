"""Whether this host and user can see the cell, act on it, and hand over to a shadow master."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path

from ..cluster.names import printable
from ..cluster.objects import ADMIN_HOSTS, GLOBAL, SUBMIT_HOSTS, is_set
from ..errors import DoubtfulViewError, GridwardenError
from ..gridengine import objects, qconf
from ..gridengine.defaults import check_qstat_defaults
from ..passes.site import Site
from .finding import ERROR, WARNING, Finding, some

_NETWORK_FILESYSTEMS = re.compile(r"nfs|cifs|smb|lustre|gpfs|beegfs|ceph|gluster|panfs|weka|gfs2|ocfs2")


def is_listed(site: Site, kind: str) -> bool:
    """Whether this host is an admin host, or a submit host. The qmaster refuses the question from a stranger."""
    try:
        return site.cell.names_this_host(qconf.read_listed_hosts(site.engine, kind))
    except GridwardenError as error:
        if "denied" not in str(error):
            raise
        return False


def hosts(site: Site, needs_qalter: bool, wants_notes: bool) -> Iterator[Finding]:
    name = os.uname().nodename
    if not is_listed(site, ADMIN_HOSTS):
        yield Finding(
            "admin_host", ERROR, f"{name} is not an admin host, so qmod is refused.", f"Run: qconf -ah {name}"
        )
    if (needs_qalter or wants_notes) and not is_listed(site, SUBMIT_HOSTS):
        loss = "the policy needs it" if needs_qalter else "suspended jobs get no note in qstat -j"
        message = f"{name} is not a submit host, so qalter is refused, and {loss}."
        yield Finding("submit_host", ERROR if needs_qalter else WARNING, message, f"Run: qconf -as {name}")


def rights(site: Site, user: str, manager: bool) -> Iterator[Finding]:
    if not qconf.has_rights(site.engine, user, manager):
        role, switch = qconf.ROLES[manager]
        yield Finding("rights", ERROR, f"{user} has no {role} rights.", f"Have a manager run: qconf {switch} {user}")


def stale_reads(site: Site) -> Iterator[Finding]:
    """OCS answers reads from a copy of its data. Only a user's session makes that copy wait for the user's changes."""
    params = objects.show(site.engine, GLOBAL).get("qmaster_params", "")
    reads_a_copy = not any(is_set(params, name) for name in ("DISABLE_SECONDARY_DS", "DISABLE_SECONDARY_DS_READER"))
    if reads_a_copy and is_set(params, "DISABLE_AUTOMATIC_SESSIONS"):
        yield Finding(
            "stale_reads",
            ERROR,
            "Under DISABLE_AUTOMATIC_SESSIONS, qstat can show a job as it was a second ago, so gridwarden cannot "
            "tell what its own commands did.",
            "Remove DISABLE_AUTOMATIC_SESSIONS from qmaster_params with qconf -mconf.",
        )


def qstat_defaults(site: Site, user: str) -> Iterator[Finding]:
    try:
        check_qstat_defaults(site.cell, user)
    except DoubtfulViewError as error:
        message, _stop, remedy = str(error).rpartition(". ")
        yield Finding("sge_qstat", ERROR, f"{message}.", remedy)


def state_folder(site: Site) -> Iterator[Finding]:
    listing = site.cell.common / "shadow_masters"
    named = printable(" ".join(listing.read_text(errors="replace").split())).split() if listing.is_file() else []
    others = [name for name in named if not site.cell.names_this_host([name])]
    folder = site.folder.path.resolve()
    if others and not folder.is_relative_to(site.cell.common.resolve()) and not _is_on_network(folder):
        yield Finding(
            "state_dir",
            WARNING,
            f"The state folder {folder} seems to be on a local disk, where the shadow master {some(others)} cannot "
            "see it. After a failover, suspended guests would stay suspended.",
            "Leave state_dir at its default, in the cell's common folder, or put it on a shared file system.",
        )


def _is_on_network(folder: Path) -> bool:
    mounts = [line.split()[1:3] for line in Path("/proc/self/mounts").read_text(errors="replace").splitlines()]
    _point, kind = max(
        (mount for mount in reversed(mounts) if folder.is_relative_to(mount[0])), key=lambda m: len(m[0])
    )
    return bool(_NETWORK_FILESYSTEMS.search(kind))
