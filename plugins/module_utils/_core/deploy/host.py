"""What is on a host, whatever its cell: Python, libraries, and a deployment's files and units."""

from __future__ import annotations

import hashlib
import importlib.util
import os
import pwd
import shutil
import stat
import sys
from pathlib import Path
from typing import Any

from ..gridengine.process import Process
from .installation import ACCOUNT_COMMENT, ARCHIVES, COMMAND, UNITS, Deployed, unused

LIBRARIES = ("lxml", "yaml", "rich")
_PROGRAMS = ("logrotate",)
_SYSTEMD_SECONDS = 60


def describe_host(unit: str, files: dict[str, Path], everything: dict[str, Deployed], user: str) -> dict[str, Any]:
    deployed = everything.get(unit)
    present = [path for path in files.values() if path.is_file()]
    shared = filter(Path.is_file, [COMMAND, *ARCHIVES.glob("*.pyz")])
    return {
        "unit": unit,
        "deployed": deployed and deployed._asdict(),
        "paths": {name: str(path) for name, path in files.items()},
        "files": list(map(str, present)),
        "signatures": {str(path): signature(path.read_bytes(), path.stat().st_mode) for path in (*present, *shared)},
        "units": _unit_states([path.name for path in present if path.parent == UNITS]),
        "account": _account(user),
        "python": _python(),
        "missing": [name for name in LIBRARIES if not importlib.util.find_spec(name)]
        + [name for name in _PROGRAMS if not Path("/usr/sbin", name).exists()],
        "unused": unused(everything),
    }


def signature(content: bytes, mode: int) -> str:
    """Equal for two files that have the same content and permissions."""
    return f"{stat.S_IMODE(mode):o} {hashlib.sha256(content).hexdigest()}"


def ask_systemd(program: str, *arguments: str) -> str:
    return Process([shutil.which(program) or f"/bin/{program}", *arguments], os.environ).finish(_SYSTEMD_SECONDS).text


def _unit_states(names: list[str]) -> list[dict[str, Any]]:
    if not names:
        return []
    shown = ask_systemd("systemctl", "show", "--property=UnitFileState,ActiveState,NeedDaemonReload", *names)
    return [
        {
            "name": name,
            "enabled": "UnitFileState=enabled" in block.split(),
            "active": "ActiveState=active" in block.split(),
            "loaded": "NeedDaemonReload=no" in block.split(),
        }
        for name, block in zip(names, shown.split("\n\n"))
    ]


def _account(name: str) -> dict[str, Any]:
    try:
        exists = bool(pwd.getpwnam(name))
    except KeyError:
        exists = False
    return {"name": name, "exists": exists, "comment": ACCOUNT_COMMENT}


def _python() -> dict[str, Any]:
    def is_running(path: str) -> bool:
        return sys.prefix == sys.base_prefix and os.path.realpath(path) == os.path.realpath(sys.executable)

    # Red Hat's 8 has Python 3.6 as its own, and lets /usr/bin/python3 point at any other.
    platform = "/usr/libexec/platform-python"
    own = platform if os.path.exists(platform) else "/usr/bin/python3"
    return {
        # The name with no version outlives an upgrade of the distribution.
        "executable": "/usr/bin/python3" if is_running(own) and is_running("/usr/bin/python3") else sys.executable,
        "version": "{}.{}".format(*sys.version_info),
        "is_default": is_running(own),
    }
