"""What passes have seen of the settings that a run keeps from its start."""

from __future__ import annotations

from typing import Any

from ..errors import GridwardenError
from ..gridengine.run_facts import History, QueueLimit
from .folder import StateFolder, decode, encode
from .records import plain, restore, text, whole

VERSION = 1
NAME = "history.json"


def load(folder: StateFolder) -> History:
    """No trouble with this file may stop a pass, which would leave guests suspended."""
    try:
        data = folder.read(NAME)
        return decode(data, "history", VERSION, _restore, folder.path / NAME, "") if data else History()
    except GridwardenError:
        return History()


def save(folder: StateFolder, history: History) -> None:
    if history != load(folder):
        content = {"silent_since": dict(history.silent_since), "limits": list(map(plain, history.limits))}
        folder.write(NAME, encode("history", VERSION, content))


def _restore(content: dict[str, Any]) -> History:
    since = {text(name): whole(time) for name, time in content["silent_since"].items()}
    return History(since, tuple(restore(QueueLimit, each) for each in content["limits"]))
