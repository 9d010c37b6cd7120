"""Which signal will tell the controller of a dispatch, and how late."""

from __future__ import annotations

from collections.abc import Iterator

from ..cluster.objects import SCHEDULER, is_set
from ..errors import GridwardenError
from ..gridengine import objects
from ..gridengine.client import GridEngine
from .finding import WARNING, Finding

_DELAYS = {
    "schedule log": "a guest is stopped before the owner's process starts",
    "qevent": "a guest is stopped up to 1 s after the owner starts",
    "polling": "a guest is stopped up to one poll_interval after the owner starts",
}


def best_signal(engine: GridEngine) -> dict[str, str]:
    scheduler = objects.show(engine, SCHEDULER)
    if is_set(scheduler.get("params", ""), "MONITOR") and scheduler.get("max_reservation", "0") != "0":
        signal = "schedule log"
    else:
        signal = "qevent" if _has_qevent(engine) else "polling"
    return {"signal": signal, "delay": _DELAYS[signal]}


def findings(wake_up: dict[str, str]) -> Iterator[Finding]:
    if wake_up["signal"] != "schedule log":
        yield Finding(
            "wake_up",
            WARNING,
            f"The schedule log names no dispatches, so the signal is {wake_up['signal']}: {wake_up['delay']}.",
            "To be ahead of the owner, add MONITOR=1 to params and raise max_reservation above 0, with qconf -msconf.",
        )


def _has_qevent(engine: GridEngine) -> bool:
    try:
        return bool(engine.locate("qevent"))
    except GridwardenError:
        return False
