"""Where a deployment's files are on a host, and what they say of it."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import PolicyError
from ..store.folder import decode, encode
from ..store.records import restore

UNITS = Path("/etc/systemd/system")
CONFIGS = Path("/etc/gridwarden")
ARCHIVES = Path("/usr/local/lib/gridwarden")
COMMAND = Path("/usr/local/bin/gridwarden")
LOAD_SENSOR = ARCHIVES / "load-sensor"
NODE_UNIT = "gridwarden-node"
ACCOUNT_COMMENT = "Made by the role gridwarden"
_RECORD = re.compile(rb"^Deployment=(.*)", re.MULTILINE)


class Deployed(NamedTuple):
    """A service's unit file carries this, in a section that systemd ignores."""

    service: str
    mode: str  # service, timer or, on a node with no agent, command
    python: str
    archive: str
    user: str
    sge_root: str = ""  # a node belongs to no cell
    sge_cell: str = ""
    state_dir: str = ""

    def section(self) -> str:
        record = encode("deployment", 1, self._asdict()).decode()
        return f"# The role reads this back.\n[X-Gridwarden]\nDeployment={record}\n"


@dataclass(frozen=True)
class Installation:
    service: str  # controller or schedlog
    instance: str

    def __post_init__(self) -> None:
        if not re.fullmatch(r"\w[\w.-]{0,63}", self.instance, re.ASCII):
            raise PolicyError(
                f"{self.instance!r:.80} cannot be part of a unit's name. "
                "Set the role's instance variable to letters, digits, dots and dashes."
            )

    @property
    def unit(self) -> str:
        return f"gridwarden-{self.instance}" if self.service == "controller" else f"gridwarden-schedlog-{self.instance}"

    @property
    def config(self) -> Path:
        # With no --config the command takes the only file in CONFIGS, which should be the controller's.
        return (CONFIGS if self.service == "controller" else CONFIGS / self.service) / f"{self.instance}.yml"

    @property
    def pidfile(self) -> Path:
        return Path("/run", self.unit, "gridwarden.pid")

    def files(self) -> dict[str, Path]:
        """Every file that it may have of its own. A timer comes before its service, which is the order to stop them."""
        return {
            "config": self.config,
            "timer": self._unit_file("timer"),
            "service": self._unit_file("service"),
            "rotation": self.config.with_suffix(".logrotate"),
            "rotation_timer": self._unit_file("rotate.timer"),
            "rotation_service": self._unit_file("rotate.service"),
        }

    def runs_an_older_unit(self) -> bool:
        """True after a run that wrote a new unit, and was cut short before the restart."""
        try:
            return self.pidfile.stat().st_mtime < self._unit_file("service").stat().st_mtime
        except FileNotFoundError:
            return False

    def _unit_file(self, kind: str) -> Path:
        return UNITS / f"{self.unit}.{kind}"


def node_files() -> dict[str, Path]:
    """A host with the command alone has no unit to carry its record."""
    return {
        "service": UNITS / f"{NODE_UNIT}.service",
        "sensor": LOAD_SENSOR,
        "record": ARCHIVES / f"{NODE_UNIT}.record",
    }


def deployments() -> dict[str, Deployed]:
    """All on this host, by unit name."""
    found = {}
    for path in sorted([*UNITS.glob("gridwarden-*.service"), *ARCHIVES.glob("*.record")]):
        record = _RECORD.search(path.read_bytes())
        if record:
            remedy = "Remove that line, and deploy again."
            found[path.stem] = decode(record[1], "deployment", 1, _deployed, path, remedy)
    return found


def unused(deployed: dict[str, Deployed]) -> dict[str, list[str]]:
    """What the roles have added to the host, and no deployment needs any more."""
    command = COMMAND.read_text(errors="replace") if COMMAND.is_file() else ""
    archives, users = {each.archive for each in deployed.values()}, {each.user for each in deployed.values()}
    if deployed:
        files = [path for path in ARCHIVES.glob("*.pyz") if str(path) not in archives and str(path) not in command]
    else:
        files = [COMMAND] if str(ARCHIVES) in command else []
        files += [ARCHIVES] if ARCHIVES.exists() else []
    empty: list[Path] = []
    for folder in (CONFIGS / "schedlog", CONFIGS):
        if folder.is_dir() and list(folder.iterdir()) == empty:
            empty.append(folder)
    accounts = (line.split(":") for line in Path("/etc/passwd").read_text(errors="replace").splitlines())
    return {
        "files": [str(path) for path in (*files, *empty)],
        "accounts": [entry[0] for entry in accounts if entry[4:5] == [ACCOUNT_COMMENT] and entry[0] not in users],
    }


def _deployed(content: dict[str, Any]) -> Deployed:
    return restore(Deployed, content)
