"""Where a deployment's files are on a host, and what they say of it."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import PolicyError
from ..store.folder import decode
from ..store.records import restore

UNITS = Path("/etc/systemd/system")
CONFIGS = Path("/etc/gridwarden")
ARCHIVES = Path("/usr/local/lib/gridwarden")
COMMAND = Path("/usr/local/bin/gridwarden")
ACCOUNT_COMMENT = "Made by the role gridwarden"
_RECORD = re.compile(rb"^Deployment=(.*)", re.MULTILINE)


class Deployed(NamedTuple):
    """A service's unit file carries this, in a section that systemd ignores."""

    service: str
    sge_root: str
    sge_cell: str
    state_dir: str
    user: str
    mode: str
    python: str
    archive: str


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

    def unit_file(self, kind: str) -> Path:
        return UNITS / f"{self.unit}.{kind}"

    def paths(self) -> dict[str, str]:
        paths = {"config": self.config, "pidfile": self.pidfile, "archives": ARCHIVES, "command": COMMAND}
        paths.update({kind: self.unit_file(kind) for kind in ("service", "timer")})
        return {name: str(path) for name, path in paths.items()}

    def rotation_paths(self) -> dict[str, str]:
        units = {kind: str(self.unit_file(f"rotate.{kind}")) for kind in ("service", "timer")}
        return {"config": str(self.config.with_suffix(".logrotate")), **units}

    def runs_an_older_unit(self) -> bool:
        """True after a run that wrote a new unit, and was cut short before the restart."""
        try:
            return self.pidfile.stat().st_mtime < self.unit_file("service").stat().st_mtime
        except FileNotFoundError:
            return False


def deployments() -> dict[str, Deployed]:
    """All on this host, by unit name."""
    found = {}
    for path in sorted(UNITS.glob("gridwarden-*.service")):
        record = _RECORD.search(path.read_bytes())
        if record:
            remedy = "Remove that line, and deploy again."
            found[path.stem] = decode(record[1], "deployment", 1, _deployed, path, remedy)
    return found


def unused(deployed: dict[str, Deployed]) -> dict[str, list[str]]:
    """What the roles have added to the host, and no deployment needs any more."""
    command = COMMAND.read_text(errors="replace") if COMMAND.is_file() else ""
    archives, users = ({getattr(each, name) for each in deployed.values()} for name in ("archive", "user"))
    if deployed:
        files = [path for path in ARCHIVES.glob("*.pyz") if str(path) not in archives and str(path) not in command]
    else:
        files = [COMMAND] * (str(ARCHIVES) in command) + [ARCHIVES] * ARCHIVES.exists()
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
    return restore(Deployed, {name: content[name] for name in Deployed._fields})
