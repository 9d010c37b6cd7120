"""Eight owners behind eight kinds of guest, in a condo that the role has built, and then under native subordination."""

import math
import tempfile
from pathlib import Path

from plugins.module_utils._core.gridengine.run_facts import QUICK_REPORT_TIME
from tests.deploy.scenario import Scenario
from tests.lab import eight_guests
from tests.lab.sealed import wait_for

from .harness import Figure

_PROMISED_SECONDS, _PATIENCE = 10, 30
_NATIVE = "slot-wise subordination"


def run():
    with tempfile.TemporaryDirectory() as folder, Scenario.created("condo", Path(folder), fleet="bare") as lab:
        # The role would set this. Set early, it spares the run minutes of waiting for hosts to learn of each change.
        lab.cells["bare"].set_global(load_report_time=QUICK_REPORT_TIME)
        lab.play("condo", "--forks=10")
        lab.molecule("verify")
        ours = eight_guests.run(lab.cells["bare"], _PATIENCE)
        _change_to_subordination(lab)
        native = eight_guests.run(lab.cells["bare"], _PATIENCE)
    yield from _figures(ours, native)
    lines = [f"| {one.kind} | {_cells(one)} | {_cells(other)} |" for one, other in zip(ours, native, strict=True)]
    heading = "| The guest | gridwarden: the owner | gridwarden: the guest | Native: the owner | Native: the guest |"
    yield "\n".join([heading, "|---|---|---|---|---|", *lines])


def _change_to_subordination(lab):
    """The queues and the scheduler stay as the role made them."""
    cell = lab.cells["bare"]
    lab.play("uninstall", gridwarden_hosts="qmasters")
    for node in cell.nodes:
        lab.hosts[node].run("systemctl", "stop", "gridwarden-node")
    # An execd drops the load value when it has the configuration from before the role.
    wait_for(lambda: "gridwarden_agent" not in cell.run("qhost", "-F"), 120, "the hosts to follow", every=1)
    for queue in set(cell.run("qconf", "-sql").split()) - {"all.q", "guest.q"}:
        cell.set_queue(queue, subordinate_list=f"slots={cell.show('-sq', queue)['slots']}(guest.q:0:sr)")


def _figures(ours, native):
    def counted(what, holds, wanted):
        count = sum(map(holds, ours))
        return Figure(what, count, "jobs", _NATIVE, sum(map(holds, native)), str(wanted), count == wanted)

    def is_in_time(row):
        return row.served and row.seconds <= _PROMISED_SECONDS

    yield counted(f"Owners that have their cores within {_PROMISED_SECONDS} s, and keep them", is_in_time, 8)
    yield counted("Guests that finish", lambda row: row.finished, 8)
    yield counted("Guests that start again", lambda row: row.starts > 1, 2)
    yield Figure(
        "From qsub until the last owner has its cores", max(row.seconds if row.served else math.inf for row in ours)
    )


def _cells(row):
    if row.served:
        owner = f"has its cores in {row.seconds:.1f} s"
    else:
        owner = "**shares its cores**" if row.owner_seen else f"**still waits after {_PATIENCE} s**"
    guest = "**is killed**" if not row.finished else "finishes" if row.starts == 1 else "starts again, and finishes"
    return f"{owner} | {guest}"
