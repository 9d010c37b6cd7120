"""The options of a drain."""

from __future__ import annotations

from dataclasses import dataclass

from ..errors import PolicyError
from ..options import option

DRAINED, RETURNED = "drained", "returned"
_LONGEST_REASON = 200


@dataclass(frozen=True)
class DrainPolicy:
    hosts: tuple[str, ...] = option("list", "Execution hosts, as names, shell patterns or host groups.", required=True)
    state: str = option(
        "str", "Whether to close these hosts to new jobs, or to open them again.", DRAINED, choices=(DRAINED, RETURNED)
    )
    reason: str | None = option(
        "str",
        "Why the hosts are drained, which every user can read. A host can be drained for several reasons at once. "
        "A return ends only the drain that has this reason or, if none is given, every drain of these hosts.",
    )
    wait: int = option(
        "duration",
        "When draining, how long to wait for the hosts' jobs to end. When returning, how long to wait for each host's "
        "execd to answer. If the time runs out, the task fails and the hosts stay closed. With 0, the task neither "
        "waits nor checks.",
        0,
        minimum=0,
    )
    requeue: bool = option(
        "bool",
        "When draining, requeue the rerunnable jobs. They lose their work so far, and start again elsewhere.",
        False,
    )
    clear_errors: bool = option("bool", "When returning, clear the error state of the hosts' queue instances.", False)

    def __post_init__(self) -> None:
        if not self.hosts:
            raise PolicyError("hosts is empty. Name at least one execution host.")
        if self.reason is not None:
            object.__setattr__(self, "reason", " ".join(self.reason.split()))
        if len(self.reason or "") > _LONGEST_REASON:
            raise PolicyError(f"reason is longer than the limit of {_LONGEST_REASON} characters.")
