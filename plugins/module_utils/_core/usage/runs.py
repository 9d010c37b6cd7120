"""The runs of one period, out of accounting files of any size."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

from ..gridengine import accounting
from ..gridengine.accounting import LineCounts, Record
from .index import index_of, read_block
from .period import Period


class AccountingFiles:
    def __init__(self, paths: Sequence[Path], cache: Path | None) -> None:
        self.counts = LineCounts()
        indexes = {path: [block for block in index_of(path, cache) if block.last_end] for path in paths}
        self._indexes = {path: blocks for path, blocks in indexes.items() if blocks}
        self._ends = {
            path: (min(block.first_end for block in blocks), max(block.last_end for block in blocks))
            for path, blocks in self._indexes.items()
        }
        self.first_end = min((first for first, _last in self._ends.values()), default=0)
        self.last_end = max((last for _first, last in self._ends.values()), default=0)

    def runs(self, period: Period) -> Iterator[Record]:
        """Oldest file first, and some runs from outside the period too."""
        return chain.from_iterable(self._blocks(period))

    def _blocks(self, period: Period) -> Iterator[list[Record]]:
        seen: set[int] = set()
        for path in sorted(self._ends, key=self._ends.__getitem__):
            others = [ends for other, ends in self._ends.items() if other != path]
            wanted = [b for b in self._indexes[path] if b.first_start < period.until and b.last_end >= period.since]
            with accounting.opened(path) as source:
                for block in wanted:
                    runs = accounting.parse(read_block(source, block), path, self.counts, block.line)
                    # A rotation by copying can leave a run in two files. Look for that only where their times meet.
                    if any(first <= block.last_end and block.first_end <= last for first, last in others):
                        runs = [run for run in runs if run.pe_task or hash(run) not in seen]
                        seen.update(map(hash, runs))
                    yield runs
