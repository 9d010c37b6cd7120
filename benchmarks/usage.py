"""One month's statement out of thirteen months of accounting and journal, beside qacct's totals for that month."""

import os
import random
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

from plugins.module_utils._core.store import journal
from plugins.module_utils._core.store.folder import StateFolder
from plugins.module_utils._core.usage.period import Period
from tests.lab.accounting import colon_line
from tests.lab.cluster import Cluster
from tests.lab.installation import BINARIES
from tests.lab.product import COMMAND, PROJECT, write_config

from .harness import Figure, medians, peak_megabytes

HOSTS, GROUPS = 200, 8
MONTH = Period.month(2025, 7)
MIDDLE = (MONTH.since + MONTH.until) // 2


def write_history(folder: Path, records: int, months: float) -> None:
    """The months lie around the one that is asked for. One guest in twenty is suspended once."""
    chance, seconds = random.Random(1), int(months * 30.4 * 86400)
    folder.mkdir()
    with (folder / "accounting").open("w") as file:
        for job in range(1, records + 1):
            end, host = MIDDLE - seconds // 2 + seconds * job // records, chance.randrange(HOSTS)
            start, slots = end - 1 - int(chance.lognormvariate(7, 1.6)), chance.choice([1, 1, 1, 1, 2, 4, 8])
            is_owner = chance.random() < 0.3
            queue = f"group{host % GROUPS}.q" if is_owner else "guest.q"
            user = f"user{chance.randrange(10) * GROUPS + (host if is_owner else job) % GROUPS}"
            more = {"user": user, "submitted": start - chance.randrange(600), "category": f"-q {queue}"}
            file.write(colon_line(job, queue, f"node{host}", start, end, slots, **more))
            if not is_owner and chance.random() < 0.05:
                line = {"outcome": "done", "job": str(job), "user": user, "slots": slots, "reason": "x" * 200}
                lines = [
                    {**line, "action": "suspend"},
                    {**line, "action": "resume", "frozen_seconds": (end - start) // 2},
                ]
                journal.append(StateFolder(folder), end, lines)
    policy = {"priority_queues": ["group*.q"], "slots_per_host": 16}
    write_config(folder / "config.yml", state_dir=folder, preempt=policy)


def usage(folder: Path, *period: str) -> list:
    return [*COMMAND, "usage", folder / "accounting", "-c", folder / "config.yml", *(period or ["--month=2025-07"])]


def run() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as name, mock.patch.dict(os.environ, XDG_CACHE_HOME=f"{name}/cache"):
        large, small = Path(name, "large"), Path(name, "small")
        write_history(large, 1_000_000, 13)
        write_history(small, 125_000, 13 / 8)

        def statement(folder):
            return lambda: subprocess.run(usage(folder), cwd=PROJECT, stdout=subprocess.DEVNULL, check=True)

        def first_statement():
            shutil.rmtree(Path(name, "cache"), ignore_errors=True)
            statement(large)()

        with Cluster.start(1, simulated=True) as cluster:
            qacct = (BINARIES / "qacct", "-f", large / "accounting", "-q", "-b", "202507010000", "-e", "202508010000")
            first, ours, totals = medians(7, first_statement, statement(large), lambda: cluster.run(*qacct))
        baseline, what = ("`qacct -q -b -e`", totals), "Statement for one month out of 1,000,000 records"
        yield Figure(what, ours, "s", *baseline, "at most 2 times", ours <= 2 * totals)
        yield Figure("The same for the first time, with the indexing", first, "s", *baseline)
        ours, fewer = medians(7, statement(large), statement(small))
        baseline = ("a month of that size out of 125,000", fewer)
        yield Figure(what, ours, "s", *baseline, "at most 1.5 times", ours <= 1.5 * fewer)
        month = peak_megabytes(*usage(large))
        year = peak_megabytes(*usage(large, "--since=2025-01-01", "--until=2026-02-01"))
        what = "Memory of a statement for all thirteen months"
        yield Figure(what, year, "MB", "one month", month, "at most 2 times", year <= 2 * month)
