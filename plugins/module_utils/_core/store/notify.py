"""Since when each host and queue has been seen to suspend -notify jobs with no signal."""

from __future__ import annotations

from typing import Any

from ..errors import GridwardenError
from .folder import StateFolder, decode, encode
from .records import text, whole

VERSION = 1
NAME = "notify.json"


def load(folder: StateFolder) -> dict[str, int]:
    """Without the file, -notify guests are only spared, so no trouble with it may stop a pass."""
    try:
        data = folder.read(NAME)
        return decode(data, "notify", VERSION, _restore, folder.path / NAME, "") if data else {}
    except GridwardenError:
        return {}


def save(folder: StateFolder, since: dict[str, int]) -> None:
    if since != load(folder):
        folder.write(NAME, encode("notify", VERSION, {"since": since}))


def _restore(content: dict[str, Any]) -> dict[str, int]:
    return {text(name): whole(time) for name, time in content["since"].items()}
