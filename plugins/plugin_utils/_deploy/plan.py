"""Compare what a role wants with what the survey found, and say what each phase of roles/_service has to do."""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any

from ...module_utils._core.deploy.host import LIBRARIES, signature
from ...module_utils._core.deploy.installation import ARCHIVES, COMMAND, UNITS, Deployed
from ...module_utils._core.preflight.finding import ERROR
from . import files
from .wanted import NodeOptions, Wanted

Host = Mapping[str, Any]
_PROGRAM, _TEXT = 0o755, 0o644
_AGENT_START_SECONDS = 30


def archive_path(archive: bytes) -> str:
    """Named by its content, so that new code never overwrites a file that a running service reads."""
    return f"{ARCHIVES}/gridwarden-{hashlib.sha256(archive).hexdigest()[:12]}.pyz"


def plan_deployment(host: Host, wanted: Wanted, archive: bytes) -> dict[str, Any]:
    place = {key: host[key] for key in ("sge_root", "sge_cell", "state_dir")}
    deployed = _deployed(host, wanted.options.mode, archive)._replace(**place)
    config, config_path = wanted.config_for(host), host["paths"]["config"]
    programs = ["logrotate"] if files.rotate_megabytes(host, wanted) else []
    installing = _plan_files(host, deployed, files.own_files(host, wanted, deployed), archive)
    restart = host["outdated"] or any(file["dest"] == host["paths"]["service"] for file in installing["write"])
    configuring = _plan_config(host, wanted, deployed, config, restart)
    differs = host["rehearsal"]["changes"] or not _has_file(host, config_path, config.encode(), _TEXT)
    return {
        **installing,
        **configuring,
        "enrollment": _enrollment(host, wanted, deployed, is_rollout=False),
        "packages": _packages(host, LIBRARIES, programs),
        "folders": [str(ARCHIVES), str(PurePosixPath(config_path).parent)],
        "uid": wanted.options.uid,
        "due": bool(installing["due"] or configuring["load"] or differs),
    }


def plan_rollout(host: Host, wanted: Wanted) -> dict[str, Any]:
    """Only the policy changes, under the code and the unit that are there."""
    deployed, old = Deployed(**host["deployed"]), host["config"]
    return {
        **_plan_config(host, wanted, deployed, wanted.policy_over(old), restart=False),
        "enrollment": _enrollment(host, wanted, deployed, is_rollout=True),
        "previous": {
            "config": old,
            "enrollment": _enrollment(host, wanted.as_deployed(old), deployed, is_rollout=True),
        },
    }


def plan_node(host: Host, options: NodeOptions, archive: bytes) -> dict[str, Any]:
    deployed = _deployed(host, "service" if options.agent else "command", archive)
    installing = _plan_files(host, deployed, files.node_files(options, deployed), archive)
    load = bool(installing["write"] or not host["settled"])
    return {
        **installing,
        "errors": [],
        "notices": [],
        "packages": _packages(host, () if options.agent else LIBRARIES, ()),  # the agent needs no library
        "python": deployed.python,
        "folders": [str(ARCHIVES)],
        "load": load,
        "service_state": "restarted" if options.agent else None,
        "health_timeout": _AGENT_START_SECONDS,
        "due": installing["due"] or load,
    }


def _deployed(host: Host, mode: str, archive: bytes) -> Deployed:
    return Deployed(host["service"], mode, host["python"]["executable"], archive_path(archive), host["account"]["name"])


def _plan_files(host: Host, deployed: Deployed, named: Mapping[str, str], archive: bytes) -> dict[str, Any]:
    own = {host["paths"][name]: text for name, text in named.items()}
    write = [
        {"dest": path, "content": text, "mode": f"{_mode(text):04o}"}
        for path, text in {str(COMMAND): files.command(deployed), **own}.items()
        if not _has_file(host, path, text.encode(), _mode(text))
    ]
    remove = [path for path in host["files"] if path not in own and path != host["paths"].get("config")]
    changed = [*remove, *(file["dest"] for file in write)]
    stale = any(path.startswith(str(UNITS)) for path in changed) or not all(unit["loaded"] for unit in host["units"])
    steps = {
        "stop": _units_to_stop(host, deployed, remove),
        "remove": remove,
        "write": write,
        "reload_systemd": stale,
        "enable": _units_to_enable(host, own, write),
    }
    is_installed = host["account"]["exists"] and _has_file(host, deployed.archive, archive, _PROGRAM)
    return {**steps, "due": any(steps.values()) or not is_installed}


def _plan_config(host: Host, wanted: Wanted, deployed: Deployed, config: str, restart: bool) -> dict[str, Any]:
    passed_over = _passed_over(host, wanted)
    findings = [finding for finding in host["rehearsal"]["findings"] if finding["id"] not in passed_over]
    # A site tries shadow mode while its old scheme, such as subordination, is still in place.
    tolerated = {"subordination"} if wanted.config.get("shadow") else set()
    stopping = [finding for finding in findings if finding["severity"] == ERROR and finding["id"] not in tolerated]
    surplus = bool(host["rehearsal"]["surplus"])
    return {
        "errors": [*map(_in_words, stopping), *_obstacles(host, wanted)],
        "notices": [_in_words(finding) for finding in findings if finding not in stopping] + _notices(host, wanted),
        "config": config,
        "python": deployed.python,
        "archive": deployed.archive,
        "load": restart or config != host["config"] or not host["settled"] or surplus,
        "take_back": surplus,
        # A reload starts a service that is stopped. A timer's service reads the config on each run.
        "service_state": {"service": "restarted" if restart else "reloaded", "timer": "started"}[deployed.mode],
        "health_timeout": wanted.options.health_timeout,
    }


def _enrollment(host: Host, wanted: Wanted, deployed: Deployed, is_rollout: bool) -> dict[str, Any]:
    return {**host["module_options"], **wanted.enrollment(deployed._asdict(), is_rollout), "user": deployed.user}


def _passed_over(host: Host, wanted: Wanted) -> set[str]:
    """The findings that the role is about to mend, and those that the site has chosen to ignore."""
    mended = {"rights", "submit_host"} if wanted.options.submit_host else {"rights"}
    cured = host["rehearsal"]["prepared"]  # a finding that a part of gridwarden_prepare_cell cures has its name
    return {*mended, *cured, *wanted.options.ignored_findings}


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


def _packages(host: Host, libraries: Sequence[str], programs: Sequence[str]) -> dict[str, Any] | None:
    """Only the command's tables need rich, which not every distribution has, so it is tried on the first run alone."""
    missing = [name for name in (*libraries, *programs) if name in host["missing"]]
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


def _mode(text: str) -> int:
    return _PROGRAM if text.startswith("#!") else _TEXT


def _has_file(host: Host, path: str, content: bytes, mode: int) -> bool:
    return bool(host["signatures"].get(path) == signature(content, mode))


def _units_to_stop(host: Host, deployed: Deployed, removed: list[str]) -> list[str]:
    leaving = {PurePosixPath(path).name for path in removed}
    if host["deployed"] and host["deployed"]["mode"] != deployed.mode:
        leaving.add(f"{host['unit']}.service")
    return [unit["name"] for unit in host["units"] if unit["name"] in leaving]


def _units_to_enable(host: Host, own: Mapping[str, str], write: list[dict[str, str]]) -> list[str]:
    """This also starts a timer. A service is started later, when its config is loaded."""
    written = {file["dest"] for file in write}
    running = {unit["name"] for unit in host["units"] if unit["enabled"] and unit["active"]}
    names = {path: PurePosixPath(path).name for path, text in own.items() if "\n[Install]\n" in text}
    return [name for path, name in names.items() if path in written or name not in running]
