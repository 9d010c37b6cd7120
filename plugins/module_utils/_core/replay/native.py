"""Grid Engine's own slot-wise subordination, `slots=CAPACITY(guest.q:0:sr)`. It counts tasks, not slots."""

from __future__ import annotations

from ..preempt.ranks import BYSTANDER
from .host import HostReplay, Rule, Terms


class SlotWise(Rule):
    def __init__(self, terms: Terms) -> None:
        self._threshold, self._ranks, self._top = terms.capacity, terms.ranks, len(terms.policy.tiers)
        self._outside = {queue for queue, rank in terms.ranks.items() if rank == BYSTANDER}

    def look(self, host: HostReplay) -> None:
        ranks, present, frozen = self._ranks, host.present, host.frozen
        over = len(present) - len(frozen) - self._threshold
        if self._outside and (over > 0 or frozen):
            over -= sum(stay.queue in self._outside for stay in present.values())
        if over > 0:
            active = [
                (ranks[stay.queue], -at, run)
                for at, (run, stay) in enumerate(present.items())
                if run not in frozen and BYSTANDER < ranks[stay.queue] < self._top
            ]
            for _rank, _newest_first, run in sorted(active)[:over]:
                host.freeze(run)
        elif over and frozen:
            for run in sorted(frozen, key=lambda run: (-ranks[present[run].queue], run.start, run))[:-over]:
                host.thaw(run)
