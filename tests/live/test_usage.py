"""The statement of a real workload, held to qacct and to the jobs' own clocks."""

import itertools
import time

import pytest

from plugins.module_utils._core.cluster.units import iso
from tests.lab.accounting import flush_at_once, wait_accounted
from tests.lab.installation import OCS
from tests.lab.sealed import wait_for

# Prints its own clock ten times a second, until it is deleted. A gap in that is time that it did not run.
TICKER = "#!/bin/sh\nwhile :; do date +%s.%N; sleep 0.1; done\n"


def qacct_slot_seconds(cluster, queue, *hosts, slots):
    """qacct's totals leave out the slots, so it is asked for each size of job.

    OCS cuts each run's length to whole seconds, where we cut its start and its end: up to 1 s apart for each slot.
    """
    rows = [
        row.split() for host in hosts for row in cluster.run("qacct", "-q", queue, "-h", host, "-slots").splitlines()
    ]
    total = sum(int(row[2]) * float(row[3]) for row in rows if row[1:2] == [queue])
    return pytest.approx(total, abs=0.4 + (slots if OCS else 0))


def test_statement_agrees_with_qacct_and_the_jobs_own_clocks(cluster, jobs, product, controller):
    flush_at_once(cluster)
    cluster.load("-Au", {"name": "group", "type": "ACL", "fshare": 0, "oticket": 0, "entries": "owner1,guest2"})
    cluster.set_queue("owner.q", hostlist="node1 node2", user_lists="group")
    config, since = controller().config, iso(time.time() - 1)
    script, log = cluster.folder / "ticker.sh", cluster.folder / "ticks"
    script.write_text(TICKER)
    log.touch()
    log.chmod(0o666)
    qsub = ("qsub", "-terse", "-S", "/bin/sh", "-o", log, "-e", "/dev/null", "-q", "guest.q@node1", "-pe", "smp", 3)
    ticker = cluster.run(*qsub, script, user="guest1").strip()
    others = [*jobs.guests(2, node="node2"), *jobs.guests(2, node="node3", user="guest2")]
    wait_for(log.read_text)

    def group():
        result = product.json("usage", "--config", config, "--since", since)
        assert not result["warnings"]
        [found] = result["queues"]
        return {
            name.removesuffix("_slot_hours"): value * 3600 if "_hours" in name else value
            for name, value in found.items()
        }

    owners = [jobs.submit("owner.q@node1", slots=4, user="owner1", seconds=10) for _ in range(2)]
    wait_for(lambda: group()["guest_suspended"] > 3, 60, "a suspension that is under way to count")
    wait_accounted(cluster, *owners)
    wait_for(lambda: jobs.states()[ticker] == "r")
    size = log.stat().st_size
    wait_for(lambda: log.stat().st_size > size)
    assert group()["elsewhere"] > 0, "a job that still runs is in no accounting file"
    jobs.delete(ticker, *others)
    wait_accounted(cluster, ticker, *others)

    found = group()
    ticks = list(map(float, log.read_text().split()))
    gaps = [later - earlier for earlier, later in itertools.pairwise(ticks) if later - earlier > 2]
    assert (len(found["hosts"]), found["slots"], found["started_jobs"]) == (2, 8, 2)
    assert found["owner"] == qacct_slot_seconds(cluster, "owner.q", "node1", slots=8)
    assert found["elsewhere"] == qacct_slot_seconds(cluster, "guest.q", "node3", slots=2)
    on_its_hosts = qacct_slot_seconds(cluster, "guest.q", "node1", "node2", slots=5)
    assert found["guest"] + found["guest_suspended"] == on_its_hosts
    # The journal has whole seconds, and is written a moment apart from each signal.
    assert sum(gaps) > 15
    assert found["guest_suspended"] / 3 == pytest.approx(sum(gaps), abs=2 * len(gaps))
    assert found["wait_longest_seconds"] >= 10
    assert found["offered"] == pytest.approx(found["owner"] + found["guest"] + found["idle"], abs=1)
