"""Writing that survives a crash, and reading that knows when to stop."""

from __future__ import annotations

import contextlib
import fcntl
import os
import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..errors import GridwardenError, explained

MAX_INPUT = 512 * 2**20
_CHUNK = 2**17


def read_chunks(path: Path, limit: int = MAX_INPUT) -> Iterator[bytes]:
    with explained("read", path), path.open("rb") as source:
        stated, seen = os.fstat(source.fileno()).st_size, 0  # a pipe states no size
        while chunk := source.read(_CHUNK):
            seen += len(chunk)
            if max(stated, seen) > limit:
                raise GridwardenError(f"{path} is larger than the size limit of {limit >> 20} MiB.")
            yield chunk


def read_if_present(path: Path, limit: int) -> bytes | None:
    try:
        return b"".join(read_chunks(path, limit))
    except GridwardenError as error:
        if isinstance(error.__cause__, FileNotFoundError):
            return None
        raise


def replace_file(
    path: Path, chunks: Iterable[bytes], mode: int = 0o640, durable: bool = True, mtime_ns: int = 0
) -> None:
    """One rename, so that a reader finds the old content or the new."""
    with explained("write", path):
        descriptor, temporary = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
        try:
            with open(descriptor, "wb") as target:
                os.fchmod(descriptor, mode)
                hand_to_folder_owner(descriptor, path.parent)
                target.writelines(chunks)
                target.flush()
                if mtime_ns:
                    os.utime(descriptor, ns=(mtime_ns, mtime_ns))
                if durable:
                    os.fsync(descriptor)
            os.replace(temporary, path)
        except BaseException:
            os.unlink(temporary)
            raise
        if durable:
            sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def open_shared(path: Path, flags: int) -> int:
    """Open or create a file that a service and root take turns with, and that no one else may lock."""
    with explained("open", path):
        try:
            descriptor = os.open(path, flags | os.O_CREAT | os.O_EXCL, 0o640)
        except FileExistsError:
            return os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK)
        hand_to_folder_owner(descriptor, path.parent)
        return descriptor


def try_lock(descriptor: int, seconds: float = 0, how: int = fcntl.LOCK_EX) -> bool:
    deadline = time.monotonic() + seconds
    while True:
        try:
            fcntl.flock(descriptor, how | fcntl.LOCK_NB)
        except BlockingIOError:
            if time.monotonic() >= deadline:
                return False
            time.sleep(0.005)
        else:
            return True


def hand_to_folder_owner(target: int | Path, folder: Path) -> None:
    """What a module writes as root must stay usable by the service that owns the folder."""
    if os.geteuid() == 0:
        owner = folder.stat()
        with contextlib.suppress(PermissionError):  # an NFS export that squashes root
            os.chown(target, owner.st_uid, owner.st_gid)
