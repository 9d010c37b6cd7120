"""A converge with nothing to change, on a real systemd host over ssh, beside a play of one ping."""

import tempfile
from pathlib import Path

from tests.deploy.scenario import Scenario, changes

from .harness import Figure, medians

_PING = "[{hosts: all, gather_facts: false, tasks: [ansible.builtin.ping: {}]}]"
_MOST_PINGS = 4


def run():
    with tempfile.TemporaryDirectory() as folder, Scenario.created("controller", Path(folder)) as fleet:
        ping = Path(folder, "ping.yml")
        ping.write_text(_PING)
        fleet.play("deploy")
        for member, mode in (("north1", "service"), ("annex1", "timer")):

            def converge(member=member):
                assert changes(fleet.play("deploy", f"--limit={member}")) == {member: 0}

            ours, baseline = medians(5, converge, lambda member=member: fleet.play(ping, f"--limit={member}"))
            what = f"Converge with nothing to change, one host, {mode} mode"
            target, met = f"at most {_MOST_PINGS} times", ours <= _MOST_PINGS * baseline
            yield Figure(what, ours, "s", "a play of one ping", baseline, target, met)
