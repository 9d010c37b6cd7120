"""The text of the units, and of the other files that a deployment writes."""

import json
import math
import shlex
from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import Any

from ...module_utils._core.deploy.installation import NODE_UNIT, Deployed
from ...module_utils._core.store import public
from .._archive import PLUGINS
from .wanted import NodeOptions, Wanted

_HEADING = "# Written by a role of gridwarden.sge. Put changes of your own in a drop-in."
_LOAD_SENSOR = PLUGINS.parent / "roles/gridwarden_node/files/gridwarden-load-sensor"
_ROTATE_MEGABYTES = 100
_DESCRIPTIONS = {
    "controller": "Grid Engine preemption and dispatch policy",
    "schedlog": "Publish Grid Engine's last scheduling interval",
}
_SANDBOX = """\
ProtectSystem=strict
ProtectHome=read-only
PrivateDevices=yes
NoNewPrivileges=yes
ProtectClock=yes
ProtectControlGroups=yes
ProtectHostname=yes
ProtectKernelLogs=yes
ProtectKernelModules=yes
ProtectKernelTunables=yes
RestrictNamespaces=yes
RestrictRealtime=yes
RestrictSUIDSGID=yes
LockPersonality=yes
MemoryDenyWriteExecute=yes
SystemCallArchitectures=native
SystemCallFilter=@system-service
SystemCallErrorNumber=EPERM"""


def command(deployed: Deployed) -> str:
    return f'#!/bin/sh\nexec {shlex.quote(deployed.python)} -I {deployed.archive} "$@"\n'


def own_files(host: Mapping[str, Any], wanted: Wanted, deployed: Deployed) -> dict[str, str]:
    """All but the config, under the names that Installation.files gives them."""
    files = {"service": _service(host, wanted, deployed)}
    if deployed.mode == "timer":
        schedule = f"OnActiveSec=1\nOnUnitInactiveSec={wanted.options.timer_interval}\nAccuracySec=100ms"
        files["timer"] = _timer(f"Run {host['unit']} regularly", schedule)
    if megabytes := rotate_megabytes(host, wanted):
        # A large cell writes gigabytes a day, so logrotate's own daily run would come too late.
        description = f"Check the size of Grid Engine's schedule log ({host['unit']})"
        files["rotation_timer"] = _timer(description, "OnCalendar=*:0/10\nRandomizedDelaySec=60")
        files["rotation_service"] = _rotation_service(host)
        files["rotation"] = _rotation_config(host, megabytes, wanted.options.rotate_keep)
    return files


def rotate_megabytes(host: Mapping[str, Any], wanted: Wanted) -> int:
    """A controller that turns the schedule log on also rotates it, unless the schedule log's role is there."""
    if "log_rotation" in wanted.parts and not host["has_schedlog_service"]:
        return _ROTATE_MEGABYTES
    return wanted.options.rotate_megabytes


def node_files(options: NodeOptions, deployed: Deployed) -> dict[str, str]:
    """Under the names that installation.node_files gives them."""
    if not options.agent:
        return {"record": deployed.section()}
    return {"service": _agent_service(options, deployed), "sensor": _LOAD_SENSOR.read_text()}


def _agent_service(options: NodeOptions, deployed: Deployed) -> str:
    agent = f"{_quoted(deployed.python)} -I {deployed.archive} node"
    spool = f" --spool {_quoted(options.spool_dir)}" if options.spool_dir else ""
    return f"""\
{_HEADING}
[Unit]
Description=Stop every process of a suspended Grid Engine job
After=remote-fs.target
StartLimitIntervalSec=0

[Service]
Type=notify
ExecStart={agent}{spool}
# Without the agent, nobody would continue what it has stopped.
ExecStopPost={agent} --release
RuntimeDirectory={NODE_UNIT}
RuntimeDirectoryPreserve=restart
Restart=always
RestartSec=1
WatchdogSec=30
WatchdogSignal=SIGKILL
SyslogIdentifier={NODE_UNIT}
# It reads other users' entries in /proc, and signals their processes.
CapabilityBoundingSet=CAP_KILL CAP_SYS_PTRACE CAP_DAC_READ_SEARCH
RestrictAddressFamilies=AF_UNIX
{_SANDBOX}

[Install]
WantedBy=multi-user.target

{deployed.section()}"""


def _service(host: Mapping[str, Any], wanted: Wanted, deployed: Deployed) -> str:
    program, config = f"{_quoted(deployed.python)} -I {deployed.archive}", host["paths"]["config"]
    timeout = math.ceil(host["module_options"]["command_timeout"])
    writable = [deployed.state_dir]
    if deployed.service == "controller":
        writable.append(f"-{host['common']}/{public.NAME}")  # the dash lets it be missing
    if wanted.options.publish_schedule:
        writable.append(host["common"])
    if "metrics_file" in wanted.config:
        writable.append(str(PurePosixPath(wanted.config["metrics_file"]).parent))
    if deployed.mode == "service":
        install = "[Install]\nWantedBy=multi-user.target\n\n"
        running = f"""\
Type=notify
ExecStart={program} run --config {config}
ExecReload=/bin/sh -c 'kill -HUP $MAINPID'
RuntimeDirectory={host["unit"]}
Restart=always
RestartSec=2
# Between two signs of life it may wait for the lock and then for a command, each up to command_timeout.
WatchdogSec={3 * timeout}
WatchdogSignal=SIGKILL"""
    else:
        install = ""
        running = f"""\
Type=oneshot
ExecStart={program} once --config {config} --hold {3 * wanted.options.timer_interval + timeout}
TimeoutStartSec={10 * timeout}
# Keep the actions in the journal, and leave out systemd's own lines for each run.
SyslogLevel=notice
LogLevelMax=notice"""
    return f"""\
{_HEADING}
[Unit]
Description={_DESCRIPTIONS[deployed.service]} ({host["unit"]})
Wants=network-online.target
After=network-online.target remote-fs.target nss-user-lookup.target
# It must never give up: guests that it has suspended wait for it.
StartLimitIntervalSec=0

[Service]
{running}
# A qmod that is under way may finish.
KillMode=mixed
SyslogIdentifier={host["unit"]}
{_unprivileged(deployed.user, writable)}

{install}{deployed.section()}"""


def _timer(description: str, schedule: str) -> str:
    return f"""\
{_HEADING}
[Unit]
Description={description}

[Timer]
{schedule}

[Install]
WantedBy=timers.target
"""


def _rotation_service(host: Mapping[str, Any]) -> str:
    admin_owns_state_dir = host["account"]["name"] == host["admin_user"]
    state = f"{host['state_dir']}/logrotate.status" if admin_owns_state_dir else f"{host['common']}/schedule.rotation"
    return f"""\
{_HEADING}
[Unit]
Description=Rotate Grid Engine's schedule log ({host["unit"]})
After=remote-fs.target nss-user-lookup.target

[Service]
Type=oneshot
ExecStart=/usr/sbin/logrotate --state {_quoted(state)} {host["paths"]["rotation"]}
# The cell's other master holds the state file, and is rotating.
SuccessExitStatus=3
Nice=10
{_unprivileged(host["admin_user"], [host["common"], str(PurePosixPath(state).parent)])}
"""


def _rotation_config(host: Mapping[str, Any], megabytes: int, keep: int) -> str:
    return f"""\
# Written by a role of gridwarden.sge.
# The scheduler opens the log for each line, so a rename loses nothing.
{json.dumps(host["common"] + "/schedule", ensure_ascii=False)} {{
    size {megabytes}M
    rotate {keep}
    compress
    delaycompress
    missingok
    nocreate
}}
"""


def _unprivileged(user: str, writable: list[str]) -> str:
    return f"""\
User={user}
UMask=0027
CapabilityBoundingSet=
ReadWritePaths={" ".join(map(_quoted, dict.fromkeys(writable)))}
PrivateTmp=yes
ProtectProc=invisible
RestrictAddressFamilies=AF_UNIX AF_INET AF_INET6
{_SANDBOX}"""


def _quoted(path: str) -> str:
    """For a unit file, where a % would begin a specifier."""
    return json.dumps(path.replace("%", "%%"), ensure_ascii=False)
