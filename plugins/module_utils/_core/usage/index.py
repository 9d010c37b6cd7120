"""Which parts of an accounting file hold runs of which times.

A run is written when it ends, so one of January may stand anywhere after January. Only an index can skip the rest of
the file and still miss nothing. It is kept from one statement to the next, and grows with the file.
"""

from __future__ import annotations

import json
import os
import re
import stat
import zlib
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

from ..errors import GridwardenError, explained
from ..gridengine import accounting
from ..store.files import read_chunks, replace_file
from ..store.folder import encode

_KIND, _VERSION = "accounting-index", 1
_WORTH_KEEPING = 8  # blocks
# A line's start and end. In every dialect the first ten digits of a time are seconds. Any other line gives empty text.
_TIMES = re.compile(
    rb'\n(?:\{"job_number":\d+,"task_number":\d+,"start_time":(?=\d)|' + rb"[^:]*:" * 9 + rb")"
    rb'(\d{10}|0)\d*(?::|,"end_time":)(\d{10}|0)\d*(?::\d{1,4}:|,)|\n(?=.)'
)


class Block(NamedTuple):
    offset: int
    size: int
    line: int
    lines: int
    first_start: int  # the three times are 0 where nothing ran
    first_end: int
    last_end: int
    checksum: int = 0


def users_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "gridwarden")


def index_of(path: Path, cache: Path | None) -> list[Block]:
    with explained("read", path):
        found = path.stat()
    if not stat.S_ISREG(found.st_mode):
        raise GridwardenError(f"{path} is not a regular file. Name each accounting file itself; it may be gzipped.")
    stamp = [found.st_size, found.st_mtime_ns, found.st_ctime_ns]
    kept_at = cache and cache / f"accounting-{found.st_dev}-{found.st_ino}.json"
    kept_stamp, known = _load(kept_at) if kept_at else ([], [])
    if kept_stamp == stamp:
        return known
    with accounting.opened(path) as source:
        grew = known and found.st_size > kept_stamp[0] and _holds(source, known[0]) and _holds(source, known[-1])
        blocks = known[:-1] if grew else []  # the last one may have ended in half a line
        offset, line = (known[-1].offset, known[-1].line) if grew else (0, 1)
        source.seek(offset)
        for data in accounting.blocks(source, path):
            blocks.append(_describe(data, path, offset, line))
            offset, line = offset + len(data), line + blocks[-1].lines
        if kept_at and len(blocks) >= _WORTH_KEEPING:
            for at in (0, -1):
                blocks[at] = blocks[at]._replace(checksum=zlib.crc32(read_block(source, blocks[at])))
            with suppress(OSError, GridwardenError):  # with no cache, the next statement is only slower
                kept_at.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                replace_file(kept_at, [encode(_KIND, _VERSION, {"stamp": stamp, "blocks": blocks})], durable=False)
    return blocks


def read_block(source: IO[bytes], block: Block) -> bytes:
    source.seek(block.offset)
    return source.read(block.size)


def _holds(source: IO[bytes], block: Block) -> bool:
    return zlib.crc32(read_block(source, block)) == block.checksum


def _load(path: Path) -> tuple[list[int], list[Block]]:
    with suppress(GridwardenError, ValueError, LookupError, TypeError):
        kept = json.loads(b"".join(read_chunks(path)))
        if kept["version"] == _VERSION:
            return list(map(int, kept["stamp"])), [Block(*map(int, block)) for block in kept["blocks"]]
    return [], []


def _describe(data: bytes, path: Path, offset: int, line: int) -> Block:
    starts, ends = zip(*_TIMES.findall(b"\n" + data) or [(b"", b"")])
    if b"" in starts:  # a comment, a torn line, or a colon in a job's name
        runs = accounting.parse(data, path, accounting.LineCounts(), line)
        starts, ends = tuple(run.start for run in runs), tuple(run.end for run in runs)
    elif b"0" in starts or b"0" in ends:
        starts, ends = (tuple(time for time in times if time != b"0") for times in (starts, ends))
    times = (min(starts, default=0), min(ends, default=0), max(ends, default=0))
    return Block(offset, len(data), line, data.count(b"\n"), *map(int, times))
