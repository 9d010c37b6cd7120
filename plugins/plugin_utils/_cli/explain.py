"""gridwarden explain"""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...module_utils._core.explain import gather
from ...module_utils._core.explain.answer import answer
from ...module_utils._core.explain.finished import UNKNOWN
from ...module_utils._core.explain.history import JobId, describe
from .common import add_json, add_place, conclude, optional_config, print_json, say
from .history import existing_folder
from .main import FAILED, OK


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("job", metavar="JOB", help="a job's number, such as 12, or one task of an array, such as 14.3")
    add_place(parser)
    parser.add_argument("--src", type=Path, metavar="FILE", help="answer from a saved snapshot or qstat XML file")
    add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    wanted, config = JobId.parse(arguments.job), optional_config(arguments)
    if arguments.state_dir:  # a mistyped one would make our own suspensions look like a person's
        existing_folder(config)
    if arguments.src:
        result = answer(gather.from_file(wanted, arguments.src, config.preempt, config.state_dir))
    else:
        result = answer(gather.from_cell(wanted, config.site(), config.preempt, config.shadow))
    if arguments.json:
        print_json(result)
    else:
        say(*_lines(result))
    conclude([], result["warnings"])
    return FAILED if result["findings"][0]["status"] == UNKNOWN else OK


def _lines(result: dict[str, Any]) -> Iterator[str]:
    counts = {state: result[f"{state}_tasks"] for state in ("running", "suspended", "pending")}
    if result["user"]:
        tasks = ", ".join(f"{count} {state}" for state, count in counts.items() if count)
        yield f"Job {result['job']} ({result['name']}) of {result['user']}" + f": {tasks}" * (sum(counts.values()) > 1)
        yield ""
    for at, finding in enumerate(result["findings"]):
        yield from [""] * bool(at)
        yield f"{finding['task']} {finding['summary']}."
        yield from (f"  {line}" for line in finding["why"])
        yield from ["  What would change that:"] * bool(finding["changes"] and finding["state"])
        yield from (f"  - {line}" for line in finding["changes"])
    if result["more_findings"]:
        yield from ("", f"And {result['more_findings']} more. Ask for one task as {result['job']}.N")
    if result["history"]:
        earlier = f", after {result['more_history']} earlier lines (gridwarden history --job {result['job']})"
        yield from ("", f"Journal{earlier * bool(result['more_history'])}:")
        yield from (f"  {describe(line)}" for line in result["history"])
