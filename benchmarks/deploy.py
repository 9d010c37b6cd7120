"""A converge with nothing to change, on a real systemd host over ssh, beside a play of one ping."""

import tempfile
from pathlib import Path

from tests.deploy.scenario import Scenario, changes

from .harness import at_most, medians

_PING = "[{hosts: all, gather_facts: false, tasks: [ansible.builtin.ping: {}]}]"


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
            yield at_most(4, what, ours, "a play of one ping", baseline)
