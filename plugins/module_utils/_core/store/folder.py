"""The state folder, its lock, and the versioned JSON records in it."""

from __future__ import annotations

import json
import os
import stat
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from ..errors import BusyError, GridwardenError, explained
from ..options import option
from .files import hand_to_folder_owner, open_shared, read_if_present, replace_file, sync_folder, try_lock

Record = TypeVar("Record")

_RELEASED = "released"
_MAX_FILE_BYTES = 128 * 2**20


@dataclass(frozen=True)
class StateOptions:
    state_dir: str | None = option(
        "path",
        "The folder of the ledger and the journal. By default it is gridwarden in the cell's common folder, which "
        "shadow masters share.",
    )


def encode(kind: str, version: int, content: dict[str, Any]) -> bytes:
    return json.dumps({"format": f"gridwarden-{kind}", "version": version, **content}, separators=(",", ":")).encode()


def decode(data: bytes, kind: str, version: int, convert: Callable[[Any], Record], path: Path, remedy: str) -> Record:
    try:
        content = json.loads(data)
        if content["format"] != f"gridwarden-{kind}":
            raise ValueError(f"its format is {content['format']!r:.40}")
        if content["version"] != version:
            raise GridwardenError(
                f"The {kind} {path} has format version {content['version']!r:.20}, and this release reads {version}. "
                "Upgrade gridwarden."
            )
        return convert(content)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        what = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise GridwardenError(f"The {kind} {path} is damaged or cut short: {what}. {remedy}") from error


class StateFolder:
    def __init__(self, path: Path, admin_uid: int | None = None) -> None:
        self.path = path
        self._trusted = {0, os.geteuid(), admin_uid}
        self._guard = threading.Lock()
        self._holders = self._descriptor = 0

    def create(self) -> None:
        with explained("create the state folder", self.path):
            if not self.path.is_dir():
                self.path.mkdir(mode=0o750, parents=True, exist_ok=True)
                hand_to_folder_owner(self.path, self.path.parent)
            found, parent = self.path.stat(), self.path.parent.stat()
            planted = parent.st_mode & stat.S_IWOTH and {self.path.lstat().st_uid, found.st_uid} - self._trusted
        if found.st_mode & stat.S_IWOTH or planted:
            raise GridwardenError(
                f"Other users can write to the state folder {self.path}, and so could forge the ledger. "
                "Give it to the cell's admin user with mode 0750, or choose another state_dir."
            )

    @contextmanager
    def locked(self, seconds: float) -> Iterator[None]:
        """Rule 9: one actor at a time. The controller is one actor, so its threads share the lock."""
        with self._guard:
            if not self._holders:
                self._descriptor = self._take_lock(seconds)
            self._holders += 1
        try:
            yield
        finally:
            with self._guard:
                self._holders -= 1
                if not self._holders:
                    os.close(self._descriptor)

    def _take_lock(self, seconds: float) -> int:
        self.create()
        descriptor = open_shared(self.path / "lock", os.O_RDWR)
        with ExitStack() as unless_locked, explained("lock", self.path / "lock"):
            unless_locked.callback(os.close, descriptor)
            if not try_lock(descriptor, seconds):
                raise BusyError(f"Another run has held {self.path / 'lock'} for {seconds:g} s. Try again later.")
            unless_locked.pop_all()
        return descriptor

    def read(self, name: str) -> bytes | None:
        return read_if_present(self.path / name, _MAX_FILE_BYTES)

    def write(self, name: str, data: bytes, durable: bool = True) -> None:
        replace_file(self.path / name, [data], durable=durable)

    def is_released(self, section: str) -> bool:
        return self.read(f"{_RELEASED}.{section}") is not None

    def set_released(self, section: str, released: bool) -> None:
        """An empty file, so that a release works on a full disk."""
        if released != self.is_released(section):
            self.mark(f"{_RELEASED}.{section}", released)

    def marked_at(self, name: str) -> int:
        """0 if it has gone, as it may for a reader that holds no lock."""
        with suppress(OSError):
            return int((self.path / name).stat().st_mtime)
        return 0

    def mark(self, name: str, present: bool) -> None:
        with explained("write", self.path / name):
            if present:
                os.close(open_shared(self.path / name, os.O_WRONLY))
            else:
                (self.path / name).unlink(missing_ok=True)
            sync_folder(self.path)
