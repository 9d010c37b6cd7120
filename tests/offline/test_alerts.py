"""Prometheus's own tool fires and clears each alert."""

import json
import re
import shutil
import subprocess

import yaml

from plugins.plugin_utils._controller.metrics import METRICS, QUEUE_METRICS
from tests.conftest import require
from tests.lab.product import PROJECT

RULES = PROJECT / "monitoring" / "alerts.yml"
HOURS = 2
WELL, TROUBLE_ENDS, WELL_AGAIN = "24h", "26h", "27h"  # a day goes first, so that an owner can have waited for one


def by_the_minute(usual, troubled):
    return f"{usual}x1440 {troubled}x{HOURS * 60} {usual}x120"


def timestamps(age):
    """Now, but for the troubled hours, in which they are `age` seconds old at the least."""
    return f"0+60x1440 {86400 - age}x{HOURS * 60} {86400 + HOURS * 3600 + 120}+60x120"


TROUBLES = {
    "GridwardenMetricsAbsent": ("acting", by_the_minute(1, "_")),
    "GridwardenControllerFailing": ("last_good_pass_timestamp_seconds", timestamps(0)),
    "GridwardenNotActing": ("acting", by_the_minute(1, 0)),
    "GridwardenBrakeOn": ("brake", by_the_minute(0, 1)),
    "GridwardenReleased": ("released", by_the_minute(0, 1)),
    "GridwardenOwnerBlocked": ("blocked_owner_since_timestamp_seconds", timestamps(0)),
    "GridwardenOwnerWaiting": ("waiting_owner_since_timestamp_seconds", timestamps(86400)),
    "GridwardenOwnersShareCores": ("queue_overload_slots", by_the_minute(0, 3)),
    "GridwardenGuestDidNotStop": ("queue_running_on_tasks", by_the_minute(0, 1)),
    "GridwardenAgentDead": ("queue_dead_agents", by_the_minute(0, 1)),
    "GridwardenQueueError": ("queue_error_instances", by_the_minute(0, 1)),
    "GridwardenHostUnreachable": ("queue_unreachable_hosts", by_the_minute(0, 2)),
}


def test_each_alert_fires_and_clears(tmp_path):
    require(None if shutil.which("promtool") else "Debian's prometheus is not installed")
    [group] = yaml.safe_load(RULES.read_text())["groups"]
    assert [rule["alert"] for rule in group["rules"]] == list(TROUBLES)
    assert set(re.findall(r"gridwarden_(\w+)", " ".join(rule["expr"] for rule in group["rules"]))) <= {
        *(name for name, *_rest in METRICS),
        *QUEUE_METRICS,
    }

    def test(alert, metric, values):
        firing = f'clamp_max(count(ALERTS{{alertname="{alert}",alertstate="firing"}}), 1) or vector(0)'
        moments = ((WELL, 0), (TROUBLE_ENDS, 1), (WELL_AGAIN, 0))
        return {
            "interval": "1m",
            "input_series": [{"series": f'gridwarden_{metric}{{cell="/sge/default"}}', "values": values}],
            "promql_expr_test": [
                {"expr": firing, "eval_time": moment, "exp_samples": [{"labels": "{}", "value": value}]}
                for moment, value in moments
            ],
        }

    tests = [test(alert, *trouble) for alert, trouble in TROUBLES.items()]
    content = {"rule_files": [str(RULES)], "evaluation_interval": "5m", "tests": tests}
    (tmp_path / "tests.yml").write_text(json.dumps(content))

    done = subprocess.run(
        ["promtool", "test", "rules", tmp_path / "tests.yml"], capture_output=True, text=True, check=False
    )

    assert done.returncode == 0, done.stdout + done.stderr
