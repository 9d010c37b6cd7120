"""Grid Engine's own slot-wise subordination, `slots=CAPACITY(guest.q:0:sr)`. It counts tasks, not slots."""

from __future__ import annotations

from ..preempt.ranks import BYSTANDER
from .host import HostPolicy, HostReplay, Rule


class SlotWise(Rule):
    def __init__(self, terms: HostPolicy) -> None:
        self._threshold, self._ranks, self._top = terms.capacity, terms.ranks, len(terms.policy.tiers)
        self._outside = {queue for queue, rank in terms.ranks.items() if rank == BYSTANDER}

    def look(self, host: HostReplay) -> None:
        ranks, present, suspended = self._ranks, host.present, host.suspended
        over = len(present) - len(suspended) - self._threshold
        if self._outside and (over > 0 or suspended):
            over -= sum(stay.queue in self._outside for stay in present.values())
        if over > 0:
            active = [
                (ranks[stay.queue], -at, run)
                for at, (run, stay) in enumerate(present.items())
                if run not in suspended and BYSTANDER < ranks[stay.queue] < self._top
            ]
            for _rank, _newest_first, run in sorted(active)[:over]:
                host.suspend(run)
        elif over and suspended:
            for run in sorted(suspended, key=lambda run: (-ranks[present[run].queue], run.start, run))[:-over]:
                host.resume(run)
