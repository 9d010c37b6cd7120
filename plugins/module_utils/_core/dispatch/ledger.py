"""All that dispatch has done to the cell and must be able to undo."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from .view import Item, View

UNSURE = "?"  # in place of a note that may or may not have been written


class Owned(NamedTuple):
    before: str  # empty if we created it
    written: str


@dataclass(frozen=True)
class Ledger:
    objects: Mapping[Item, Owned] = field(default_factory=dict)
    # The override tickets that we gave; two values while a change is unconfirmed.
    tickets: Mapping[int, tuple[int, ...]] = field(default_factory=dict)
    holds: frozenset[int] = frozenset()
    unsure: frozenset[int] = frozenset()  # holds that were about to be set or lifted
    let_go: frozenset[int] = frozenset()  # a person lifted our hold, so we never hold them again
    reserved: frozenset[int] = frozenset()
    notes: Mapping[int, str] = field(default_factory=dict)
    ready_since: Mapping[int, int] = field(default_factory=dict)  # the starving job, once it has its room
    passed_over: Mapping[int, int] = field(default_factory=dict)  # until when a job does not count as starving
    # These two only save questions.
    leaders: frozenset[int] = frozenset()
    groups: Mapping[int, str] = field(default_factory=dict)

    @property
    def altered(self) -> set[int]:
        """The jobs whose place in the queue we have changed."""
        return {*self.tickets, *self.holds, *self.reserved}

    @property
    def is_clear(self) -> bool:
        return not (self.objects or self.altered or self.notes)

    def reconciled(self, view: View) -> Ledger:
        """Without what has ended, and what someone else has changed since."""
        jobs = view.snapshot.jobs
        lifted = self.holds - view.operator_holds
        return replace(
            self,
            tickets={
                job: (jobs[job].override_tickets,)
                for job, given in self.tickets.items()
                if job in jobs and jobs[job].override_tickets in given
            },
            holds=self.holds - lifted,
            unsure=frozenset(),
            let_go=frozenset(job for job in self.let_go | (lifted - self.unsure) if view.snapshot.pending_of(job)),
            reserved=frozenset(job for job in self.reserved if job in jobs and jobs[job].reserve),
            notes={job: note for job, note in self.notes.items() if job in jobs},
            passed_over={job: until for job, until in self.passed_over.items() if until > view.snapshot.time},
        )
