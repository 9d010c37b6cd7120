"""The views on a generated cell of 1,000 hosts and 32,000 tasks, each beside what merely reading that cell costs."""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from plugins.module_utils._core.cluster.anonymize import Anonymizer
from plugins.module_utils._core.store import snapshots
from tests.lab.product import COMMAND, Product
from tests.unit.generated_cells import OWNER_QUEUES, generated_cell, save_cell

from .harness import Figure, best_of

_LOAD = (
    "import sys, pathlib; from plugins.module_utils._core.store.snapshots import load; load(pathlib.Path(sys.argv[1]))"
)


def run() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        cell = generated_cell(1000, 42, sizes=(1,), guests=tuple(f"guest{number}" for number in range(200)))
        variables = save_cell(cell, folder)
        src, size = Path(variables["gridwarden_src"]), f"1,000 hosts, {len(cell.tasks):,} tasks"
        terminal = Product(FORCE_COLOR="1", TERM="xterm-256color", COLUMNS="160", LINES="50")
        top = (*COMMAND, "top", "--src", src, "--priority-queues", ",".join(OWNER_QUEUES))

        def seconds(action):
            return best_of(3, lambda: action().check_returncode())

        loading = seconds(lambda: terminal.run(sys.executable, "-c", _LOAD, src))
        for what, more in (("one screen", ()), ("every host", ("--all",))):
            drawing = seconds(lambda more=more: terminal.run(*top, *more))
            yield Figure(f"gridwarden top, {what}: {size}", drawing, "s", "starting and loading the file", loading)

        variables["gridwarden_report_dest"] = folder / "report.html"
        preview = seconds(lambda: Product().playbook("gridwarden.sge.preview", **variables))
        report = seconds(lambda: Product().playbook("gridwarden.sge.report", **variables))
        yield Figure(f"The report playbook: {size}", report, "s", "the preview playbook", preview)

        hiding, reading = best_of(3, lambda: Anonymizer(cell).snapshot(cell)), best_of(3, lambda: snapshots.load(src))
        yield Figure(f"Anonymising a snapshot: {size}", hiding, "s", "loading it", reading)
