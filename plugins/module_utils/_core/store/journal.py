"""The journal: one JSON line for each action, in a few files of bounded size.

Of a file that has had its turn, the lines that give a duration live on in a small archive, for statements.
"""

from __future__ import annotations

import gzip
import io
import json
import os
import re
import threading
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path
from typing import Any

from ..cluster.units import iso, timestamp
from ..errors import GridwardenError, explained
from .files import open_shared
from .folder import StateFolder

VERSION = 1
NAME = "journal.jsonl"
FILE_BYTES = 8 * 2**20
OLDER_FILES = 4
ARCHIVE_SECONDS = 430 * 86400  # thirteen whole months, and the one that is under way
ARCHIVE_BYTES = 256 * 2**20
_PART = 2**16
_ARCHIVE_NAME = re.compile(r"journal\.(\d+)-(\d+)\.jsonl\.gz")  # the times that its durations span
_DURATIONS = ("frozen_seconds", "shared_seconds")
_ARCHIVED = ("version", "time", "action", "outcome", "job", "shared_host", "owner_users", *_DURATIONS)

Line = dict[str, Any]

_appending = threading.Lock()  # the controller's threads share the folder's lock


def subject(line: Line) -> str:
    """Such as `suspend 14.3`."""
    return f"{line['action']} {line.get('job') or line.get('queue_instance') or line.get('object', '')}".strip()


def append(folder: StateFolder, now: float, lines: Sequence[Line]) -> None:
    """Call with the folder locked."""
    if not lines:
        return
    path, stamp = folder.path / NAME, {"version": VERSION, "time": iso(now)}
    data = "".join(json.dumps({**stamp, **line}) + "\n" for line in lines).encode()
    with _appending, explained("write", path):
        if path.exists() and path.stat().st_size + len(data) > FILE_BYTES:
            oldest_first = _files(folder)
            _archive(folder, oldest_first[0], now)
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
        yield from _parsed(io.BytesIO(folder.read(path.name) or b""))


def read_durations(folder: StateFolder, since: int, until: int) -> Iterator[Line]:
    """At least the lines whose duration meets that period. Newest file first, so a rotation repeats and never hides."""
    for path in reversed(_files(folder)):
        source = io.BytesIO(folder.read(path.name) or b"")
        while part := source.read(_PART) + source.readline():
            times = _times(part[: part.find(b"\n")]) + _times(part[part.rfind(b"\n", 0, -1) + 1 :])
            first, last = times if len(times) == 2 else (since, since)
            if last >= since:  # of a part that is later than the period, only long durations reach back into it
                yield from _with_durations(part, at_least=first - until)
    for first, last, path in _archives(folder):
        if first < until and last >= since:
            yield from _parsed(io.BytesIO(_unpacked(path)))


def begins(folder: StateFolder) -> int | None:
    """The time of the oldest line that is kept."""
    oldest = (_unpacked(path) for _first, _last, path in _archives(folder))
    for data in chain(oldest, (folder.read(path.name) or b"" for path in _files(folder))):
        for time in _times(data[:_PART]):
            return time
    return None


def _archive(folder: StateFolder, oldest: Path, now: float) -> None:
    data = b""
    with suppress(GridwardenError):  # a file that cannot be read must not block the journal for good
        data = folder.read(oldest.name) or b""
    # The first line stays in any case, to show how far back the journal goes.
    lines, times = [], []
    for line in chain(islice(_parsed(io.BytesIO(data)), 1), _with_durations(data)):
        with suppress(TypeError, ValueError, LookupError, AttributeError):
            end = timestamp(line["time"])
            times += [end, max(0, end - max(int(line.get(key, 0)) for key in _DURATIONS))]
            lines.append(json.dumps({key: line[key] for key in _ARCHIVED if key in line}) + "\n")
    if lines:
        folder.write(f"journal.{min(times)}-{max(times)}.jsonl.gz", gzip.compress("".join(lines).encode(), 6))
    size = 0
    for _first, last, path in reversed(_archives(folder)):
        size += path.stat().st_size
        if size > ARCHIVE_BYTES or last < now - ARCHIVE_SECONDS:
            path.unlink()


def _archives(folder: StateFolder) -> list[tuple[int, int, Path]]:
    """Oldest first, each with the times that it spans."""
    found = ((_ARCHIVE_NAME.fullmatch(path.name), path) for path in folder.path.glob("journal.*.gz"))
    return sorted(((int(name[1]), int(name[2]), path) for name, path in found if name), key=itemgetter(1))


def _unpacked(path: Path) -> bytes:
    try:
        with gzip.open(path) as archive:
            return archive.read(4 * FILE_BYTES)
    except (OSError, EOFError, zlib.error) as error:
        raise GridwardenError(f"Cannot read the journal's archive {path}: {error}. Restore or remove it.") from error


def _with_durations(data: bytes, at_least: int = 0) -> Iterator[Line]:
    """Judged by their digits, so some shorter ones come too."""
    found = re.finditer(rb'_seconds": ?\d{%d}.*' % len(str(max(0, at_least))), data)
    lines = _parsed(data[data.rfind(b"\n", 0, rest.start()) + 1 : rest.end()] for rest in found)
    return (line for line in lines if not line.keys().isdisjoint(_DURATIONS))


def _times(data: bytes) -> list[int]:
    times = []
    for line in _parsed(io.BytesIO(data)):
        with suppress(TypeError, ValueError, LookupError, AttributeError):
            times.append(timestamp(line["time"]))
    return times


def _parsed(lines: Iterable[bytes]) -> Iterator[Line]:
    for raw in lines:
        try:
            line = json.loads(raw)
        except (ValueError, RecursionError):
            continue
        if isinstance(line, dict) and "action" in line and "time" in line:
            yield line


def _files(folder: StateFolder) -> list[Path]:
    return [*(folder.path / f"{NAME}.{age}" for age in range(OLDER_FILES, 0, -1)), folder.path / NAME]
