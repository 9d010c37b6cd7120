"""A real Prometheus, on the qmaster's host, answers the dashboard from a real controller's metrics."""

import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from urllib.parse import urlencode

from tests.conftest import require
from tests.lab.agents import Agents
from tests.lab.product import PROJECT
from tests.lab.sealed import child_of, wait_for

FETCH = "import sys, urllib.request as r; print(r.build_opener(r.ProxyHandler({})).open(sys.argv[1]).read().decode())"


@contextmanager
def running(cluster, *argv):
    outer = subprocess.Popen(cluster.command(*argv), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        yield
    finally:
        os.kill(child_of(outer.pid), signal.SIGKILL)
        outer.wait()


def test_every_query_of_the_dashboard_has_an_answer(cluster, jobs, controller, tmp_path):
    require(None if shutil.which("prometheus") else "Debian's prometheus is not installed")
    Agents(cluster).start("node1", "node2")  # node3 has the sensor, and no agent that runs
    jobs.guests(1, 3)
    jobs.guests(4, node="node2", options=("-notify",))
    jobs.owner(3)
    jobs.owner(2, node="node2")
    jobs.submit("owner.q@node1", slots=2, user="owner1")
    cluster.set_host("node3", "slots=4")
    jobs.guests(4, node="node3")
    jobs.submit("owner.q@node3", user="owner1")
    cluster.add_queue("broken.q", hostlist="node1.lab", prolog="/bin/false")
    jobs.submit("broken.q")
    controller(metrics_file=tmp_path / "metrics")
    scrape = {"job_name": "gridwarden", "static_configs": [{"targets": ["127.0.0.1:9100"]}]}
    settings = {"global": {"scrape_interval": "1s"}, "scrape_configs": [scrape]}
    (tmp_path / "prometheus.yml").write_text(json.dumps(settings))
    panels = json.loads((PROJECT / "monitoring" / "dashboard.json").read_text())["panels"]
    queries = {
        panel["id"]: panel["targets"][0]["expr"].replace("$cell", str(cluster.common.parent)) for panel in panels
    }

    def answer(query):
        address = f"http://127.0.0.1:9090/api/v1/query?{urlencode({'query': query})}"
        reply = cluster.run(sys.executable, "-c", FETCH, address, check=False)
        found = json.loads(reply)["data"]["result"] if reply else []
        return (
            {each["metric"].get("queue"): float(each["value"][1]) for each in found if float(each["value"][1])}
            if found
            else None
        )

    expected = {
        "queue_suspended_slots": {"guest.q": 3},
        "queue_overload_slots": {"owner.q": 2},
        "waiting_owner_jobs": {"owner.q": 2},
        "blocked_owner_jobs": {"owner.q": 1},
        "queue_dead_agents": {"owner.q": 1, "guest.q": 1},
        "queue_error_instances": {"broken.q": 1},
    }
    exporter = (sys.executable, "-m", "http.server", "--bind", "127.0.0.1", "--directory", tmp_path, 9100)
    options = (f"--config.file={tmp_path}/prometheus.yml", f"--storage.tsdb.path={tmp_path}/data")
    with running(cluster, *exporter), running(cluster, "prometheus", *options, "--web.listen-address=127.0.0.1:9090"):
        for metric, values in expected.items():
            wait_for(lambda: answer(f"gridwarden_{metric}") == values, 120, f"{metric} to be {values}", 1)  # noqa: B023
        wait_for(lambda: all(answer(query) is not None for query in queries.values()), 30, "every answer", 1)
    checked = subprocess.run(["promtool", "check", "metrics"], input=(tmp_path / "metrics").read_bytes(), check=False)
    assert checked.returncode == 0
