"""A descriptor that becomes readable when a folder changes."""

from __future__ import annotations

import ctypes
import os
from pathlib import Path

MODIFIED, MOVED_IN, CREATED, DELETED = 0x002, 0x080, 0x100, 0x200
_libc = ctypes.CDLL(None)


def open_inotify() -> int | None:
    """None where inotify is not to be had."""
    descriptor: int = _libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
    return descriptor if descriptor >= 0 else None


def watch(descriptor: int, folder: Path, events: int) -> bool:
    """Returns whether it worked. A folder may be watched again, and its watch ends when it is removed."""
    return bool(_libc.inotify_add_watch(descriptor, os.fsencode(folder), events) >= 0)
