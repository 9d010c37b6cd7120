"""The journal: one JSON line for each action, in a few files of bounded size."""

from __future__ import annotations

import io
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..cluster.units import iso
from ..errors import explained
from .files import open_shared
from .folder import StateFolder

VERSION = 1
NAME = "journal.jsonl"
FILE_BYTES = 8 * 2**20
OLDER_FILES = 4

Line = dict[str, Any]


def subject(line: Line) -> str:
    """Such as `suspend 14.3`."""
    return f"{line['action']} {line.get('job') or line.get('queue_instance') or line.get('object', '')}".strip()


def append(folder: StateFolder, now: float, lines: Sequence[Line]) -> None:
    """Call with the folder locked."""
    if not lines:
        return
    path, stamp = folder.path / NAME, {"version": VERSION, "time": iso(now)}
    data = "".join(json.dumps({**stamp, **line}) + "\n" for line in lines).encode()
    with explained("write", path):
        if path.exists() and path.stat().st_size + len(data) > FILE_BYTES:
            oldest_first = _files(folder)
            for older, newer in zip(oldest_first, oldest_first[1:]):
                with suppress(FileNotFoundError):
                    newer.replace(older)
        with open(open_shared(path, os.O_RDWR | os.O_APPEND), "ab") as journal:
            size = journal.tell()
            torn = size and os.pread(journal.fileno(), 1, size - 1) != b"\n"
            journal.write(b"\n" + data if torn else data)


def read(folder: StateFolder) -> Iterator[Line]:
    """Oldest first. A line that a crash or a full disk tore is passed over."""
    for path in _files(folder):
        for raw in io.BytesIO(folder.read(path.name) or b""):
            try:
                line = json.loads(raw)
            except (ValueError, RecursionError):
                continue
            if isinstance(line, dict) and "action" in line and "time" in line:
                yield line


def _files(folder: StateFolder) -> list[Path]:
    return [*(folder.path / f"{NAME}.{age}" for age in range(OLDER_FILES, 0, -1)), folder.path / NAME]
