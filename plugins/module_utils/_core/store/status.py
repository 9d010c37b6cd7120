"""What this host's controller says of itself, and whether it holds the cell (rule 9)."""

from __future__ import annotations

import fcntl
import json
import os
import socket
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..cluster.names import short
from ..errors import GridwardenError, explained
from ..preempt.ledger import Overload
from .files import try_lock
from .folder import StateFolder

Status = dict[str, Any]

_UNWRITABLE = "The controller cannot write to its state folder, so it can only undo. Check the free space."


def _name(suffix: str) -> str:
    # A shadow master shares the folder, and its idle controller holds nothing.
    return f"controller.{short(socket.gethostname())}.{suffix}"


def presence_lock(folder: StateFolder) -> Path:
    """Locked for as long as a resident controller lives."""
    return folder.path / _name("lock")


def is_resident(folder: StateFolder) -> bool:
    path = presence_lock(folder)
    with explained("read", path), suppress(FileNotFoundError), open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW)) as lock:
        return not try_lock(lock.fileno(), how=fcntl.LOCK_SH)
    return False


def read_status(folder: StateFolder) -> Status:
    """It is rewritten after every pass, so one that is missing or torn is simply empty."""
    with suppress(ValueError, RecursionError):
        status = json.loads(folder.read(_name("json")) or b"{}")
        if isinstance(status, dict):
            is_stale = folder.read(_name("unwritable")) is not None
            return {**status, "errors": [*status.get("errors", ()), _UNWRITABLE]} if is_stale else status
    return {}


def write_status(folder: StateFolder, status: Status) -> None:
    try:
        folder.write(_name("json"), json.dumps(status, indent=1).encode(), durable=False)
    except GridwardenError:
        folder.mark(_name("unwritable"), True)  # a full disk still takes an empty file
        raise
    (folder.path / _name("unwritable")).unlink(missing_ok=True)


def holder(folder: StateFolder, now: float) -> Status | None:
    """The status of the controller that holds the cell: a resident one, or a timer whose next run is due."""
    status = read_status(folder)
    return status if is_resident(folder) or now < status.get("holds_until", 0) else None


def shadow_overloads(status: Status | None) -> dict[str, Overload]:
    """Shadow mode writes no ledger, so its controller keeps the overloads that are under way in its status."""
    kept = status.get("shadowed", {}).get("overloads", {}) if status else {}
    return {host: Overload(since, tuple(users)) for host, (since, users) in kept.items()}
