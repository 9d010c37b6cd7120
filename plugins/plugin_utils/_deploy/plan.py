"""Compare what a role wants with what the survey found, and say what each phase of roles/_service has to do."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import Any

from ...module_utils._core.deploy.host import LIBRARIES, signature
from ...module_utils._core.deploy.installation import ARCHIVES, COMMAND, Deployed
from ...module_utils._core.preflight.finding import ERROR
from . import files
from .wanted import Wanted

Host = Mapping[str, Any]
_PROGRAM, _TEXT = 0o755, 0o644


def archive_path(archive: bytes) -> str:
    """Named by its content, so that new code never overwrites a file that a running service reads."""
    return f"{ARCHIVES}/gridwarden-{hashlib.sha256(archive).hexdigest()[:12]}.pyz"


def plan_deployment(host: Host, wanted: Wanted, archive: bytes) -> dict[str, Any]:
    deployed = Deployed(
        service=host["service"],
        mode=wanted.options.mode,
        python=host["python"]["executable"],
        archive=archive_path(archive),
        user=host["account"]["name"],
        **{key: host[key] for key in ("sge_root", "sge_cell", "state_dir")},
    )
    config = wanted.config_for(host)
    own = {host["paths"][name]: text for name, text in files.own_files(host, wanted, deployed).items()}
    written = [(str(COMMAND), files.command(deployed), _PROGRAM), *((path, text, _TEXT) for path, text in own.items())]
    write = [
        {"dest": path, "content": text, "mode": f"{mode:04o}"}
        for path, text, mode in written
        if not _has_file(host, path, text.encode(), mode)
    ]
    remove = [path for path in host["files"] if path not in own and path != host["paths"]["config"]]
    changed = {PurePosixPath(path).name for path in (*remove, *(file["dest"] for file in write))}
    restart = f"{host['unit']}.service" in changed or host["outdated"]
    plan = {
        **_plan_config(host, wanted, deployed, config, restart),
        "packages": _packages(host, wanted),
        "folders": [str(ARCHIVES), str(PurePosixPath(host["paths"]["config"]).parent)],
        "uid": wanted.options.uid,
        "stop": _units_to_stop(host, deployed, remove),
        "remove": remove,
        "write": write,
        "enable": _units_to_enable(host, own, changed),
    }
    plan["due"] = bool(
        any(plan[step] for step in ("stop", "remove", "write", "enable", "load"))
        or host["rehearsal"]["changes"]
        or not host["account"]["exists"]
        or not _has_file(host, deployed.archive, archive, _PROGRAM)
        or not _has_file(host, host["paths"]["config"], config.encode(), _TEXT)
    )
    return plan


def plan_rollout(host: Host, wanted: Wanted) -> dict[str, Any]:
    """Only the policy changes, under the code and the unit that are there."""
    deployed, old = Deployed(**host["deployed"]), host["config"]
    return {
        **_plan_config(host, wanted, deployed, wanted.policy_over(old), restart=False),
        "previous": {"config": old, "enrollment": _enrollment(host, wanted.as_deployed(old))},
    }


def _plan_config(host: Host, wanted: Wanted, deployed: Deployed, config: str, restart: bool) -> dict[str, Any]:
    findings = [finding for finding in host["rehearsal"]["findings"] if finding["id"] not in _passed_over(wanted)]
    # A site tries shadow mode while its old scheme, such as subordination, is still in place.
    tolerated = {"subordination"} if wanted.config.get("shadow") else set()
    stopping = [finding for finding in findings if finding["severity"] == ERROR and finding["id"] not in tolerated]
    return {
        "errors": [*map(_in_words, stopping), *_obstacles(host, wanted)],
        "notices": [_in_words(finding) for finding in findings if finding not in stopping] + _notices(host, wanted),
        "enrollment": _enrollment(host, wanted),
        "config": config,
        "python": deployed.python,
        "archive": deployed.archive,
        "load": bool(restart or config != host["config"] or not host["settled"] or host["rehearsal"]["surplus"]),
        # A reload starts a service that is stopped. A timer's service reads the config on each run.
        "service_state": {"service": "restarted" if restart else "reloaded", "timer": "started"}[deployed.mode],
        "health_timeout": wanted.options.health_timeout,
    }


def _enrollment(host: Host, wanted: Wanted) -> dict[str, Any]:
    return {**host["module_options"], **wanted.enrollment(), "user": host["account"]["name"]}


def _passed_over(wanted: Wanted) -> set[str]:
    """The findings that the role mends itself, and those that the site has chosen to ignore."""
    mended = {"rights", "submit_host"} if wanted.options.submit_host else {"rights"}
    return {*mended, *wanted.options.ignored_findings}


def _in_words(finding: Mapping[str, str]) -> str:
    return f"{finding['message']} {finding['remedy']} ({finding['id']})"


def _obstacles(host: Host, wanted: Wanted) -> list[str]:
    obstacles = list(host["rehearsal"]["obstacles"])
    if wanted.options.publish_schedule and host["account"]["name"] != host["admin_user"]:
        obstacles.append(
            f"Only the admin user, {host['admin_user']}, can publish schedule.last. Unset gridwarden_user."
        )
    return obstacles


def _notices(host: Host, wanted: Wanted) -> list[str]:
    notices = []
    if host["released"]:
        notices.append(f"Someone has released {' and '.join(host['released'])}. To end that, run: gridwarden enforce")
    if host["service"] == "schedlog" and not (wanted.options.monitor or host["has_schedule"]):
        notices.append(
            "The scheduler writes no log yet. It needs MONITOR=1, which gridwarden_schedlog_monitor turns on."
        )
    return notices


def _packages(host: Host, wanted: Wanted) -> dict[str, Any] | None:
    """Only the command's tables need rich, which not every distribution has, so it is tried on the first run alone."""
    programs = ["logrotate"] if wanted.options.rotate_megabytes else []
    missing = [name for name in (*LIBRARIES, *programs) if name in host["missing"]]
    required = [name for name in missing if name != "rich"]
    if not (required if host["deployed"] else missing):
        return None
    version = host["python"]["version"]
    prefix = "python3" if host["python"]["is_default"] else "python39" if version == "3.9" else f"python{version}"
    return {
        "missing": missing,
        "required": required,
        "debian": [*(f"python3-{name}" for name in LIBRARIES), *programs],
        "red_hat": [f"{prefix}-lxml", f"{prefix}-pyyaml", *programs],
        "red_hat_rich": f"{prefix}-rich",
    }


def _has_file(host: Host, path: str, content: bytes, mode: int) -> bool:
    return bool(host["signatures"].get(path) == signature(content, mode))


def _units_to_stop(host: Host, deployed: Deployed, removed: list[str]) -> list[str]:
    leaving = {PurePosixPath(path).name for path in removed}
    if host["deployed"] and host["deployed"]["mode"] != deployed.mode:
        leaving.add(f"{host['unit']}.service")
    return [unit["name"] for unit in host["units"] if unit["name"] in leaving]


def _units_to_enable(host: Host, own: Mapping[str, str], changed: set[str]) -> list[str]:
    """Enabling has systemd read its files again. A service is started later, when its config is loaded."""
    names = [PurePosixPath(path).name for path, text in own.items() if "\n[Install]\n" in text]
    is_current = not changed - {COMMAND.name} and all(unit["loaded"] for unit in host["units"])
    in_order = {unit["name"] for unit in host["units"] if is_current and unit["enabled"] and unit["active"]}
    return [name for name in names if name not in in_order]
