"""All that dispatch has done to the cell and must be able to undo."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ..cluster.actions import ORDER, Action, EntryKey
from ..cluster.ledger import BaseLedger
from ..cluster.snapshot import Snapshot
from .view import View


@dataclass(frozen=True)
class Ledger(BaseLedger):
    ENTRY_FIELDS = ("objects", "tickets", "holds", "reserved")

    # The override tickets that we gave; two values while a change is unconfirmed.
    tickets: Mapping[int, tuple[int, ...]] = field(default_factory=dict)
    holds: frozenset[int] = frozenset()
    let_go: frozenset[int] = frozenset()  # a person lifted our hold, so we never hold them again
    reserved: frozenset[int] = frozenset()
    submitted: Mapping[int, int] = field(
        default_factory=dict
    )  # tells each of those jobs from a later one of its number
    ready_since: Mapping[int, int] = field(default_factory=dict)  # the starving job, once it has its room
    passed_over: Mapping[int, int] = field(default_factory=dict)  # until when a job does not count as starving
    # These two only save questions.
    leaders: frozenset[int] = frozenset()
    groups: Mapping[int, str] = field(default_factory=dict)
    extra_times: Mapping[int, str] = field(default_factory=dict)

    @property
    def altered(self) -> set[int]:
        """The jobs whose place in the queue we have changed."""
        return {*self.tickets, *self.holds, *self.reserved}

    def value_for(self, action: Action, now: int, confirmed: bool) -> Any:
        if action.kind != ORDER:
            return super().value_for(action, now, confirmed)
        return tuple(dict.fromkeys((action.tickets, *(() if confirmed else self._given(action.job)))))

    def reconciled(self, view: View) -> Ledger:
        """Without what has ended and what someone else has changed, and with our tickets where qresub copied them."""
        snapshot = view.snapshot
        others = {job for job, time in self.submitted.items() if _is_another_job(snapshot, job, time)}
        jobs = (
            {number: job for number, job in snapshot.jobs.items() if number not in others} if others else snapshot.jobs
        )
        values = {value for job, given in self.tickets.items() if job not in others for value in given}
        lifted = self.holds - view.operator_holds - others
        let_go = self.let_go | {job for job in lifted if EntryKey("holds", job) not in self.unsettled}
        return replace(
            self,
            tickets={
                number: (job.override_tickets,)
                for number, job in jobs.items()
                if job.override_tickets and job.override_tickets in (self._given(number) or values)
            },
            holds=self.holds - lifted - others,
            let_go=frozenset(job for job in let_go - others if snapshot.pending_of(job)),
            reserved=frozenset(job for job in self.reserved if job in jobs and jobs[job].reserve),
            notes={job: note for job, note in self.notes.items() if job in jobs},
            passed_over={job: until for job, until in self.passed_over.items() if until > snapshot.time},
        )

    def naming(self, jobs: set[int], snapshot: Snapshot) -> Ledger:
        """With the submission times of its own jobs, and of `jobs`, which are about to join them."""
        times = {job: _submitted(snapshot, job) or self.submitted.get(job) for job in jobs | self.altered | self.let_go}
        return replace(self, submitted={job: time for job, time in times.items() if time})

    def _given(self, job: int) -> tuple[int, ...]:
        return self.tickets.get(job, ())


def _submitted(snapshot: Snapshot, job: int) -> int:
    rows = snapshot.pending_of(job)
    return rows[0].submitted if rows else snapshot.jobs[job].submitted if job in snapshot.jobs else 0


def _is_another_job(snapshot: Snapshot, job: int, submitted: int) -> bool:
    """Job numbers start again when they wrap or jobseqnum is reset. A requeue renews a job's submission time."""
    if _submitted(snapshot, job) in (0, submitted):
        return False
    states = [row.state for row in snapshot.pending_of(job)] + [task.state for task in snapshot.tasks_of(job)]
    return not any("R" in state or "E" in state for state in states)
