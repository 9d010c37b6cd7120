"""A benchmark is a module here whose `run()` yields figures. Each stands beside a baseline from the same run.

A module that lists its `PARTS` takes some of them, as `run(parts)`. Text that it yields is printed after
the figures, as a table of its own.
"""

import statistics
import subprocess
import sys
import time
from typing import NamedTuple


class Figure(NamedTuple):
    what: str
    ours: float
    unit: str = "s"
    baseline_name: str = ""
    baseline: float | None = None
    target: str = ""
    met: bool | None = None


def at_most(ratio, what, ours, baseline_name, baseline, unit="s"):
    """A figure with a target. That is always a ratio, so that it holds on a slow machine too."""
    return Figure(what, ours, unit, baseline_name, baseline, f"at most {ratio:g}", ours <= ratio * baseline)


def timed(action):
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def best_of(runs, action):
    return min(timed(action) for _ in range(runs))


def medians(runs, *actions):
    """The median seconds of each action. They take turns, so that drift in the machine falls on all alike."""
    rounds = [[timed(action) for action in actions] for _ in range(runs)]
    return [statistics.median(seconds) for seconds in zip(*rounds, strict=True)]


def peak_megabytes(*argv):
    """The largest process of a command. It is started from a fresh interpreter, since a fork inherits the peak."""
    meter = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    return int(subprocess.check_output([sys.executable, "-c", meter, *map(str, argv)])) * 1024 / 1e6
