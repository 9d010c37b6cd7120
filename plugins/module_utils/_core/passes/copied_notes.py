"""Find the jobs that qresub has made from a suspended one. They have its note, though they are not suspended."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from ..cluster.ledger import UNSURE
from ..errors import AbortedError
from ..gridengine.notes import other_jobs_with_note
from ..preempt.ledger import Ledger
from ..preempt.notes import VARIABLE
from .path import ShouldAbort
from .site import Site

_SHORTEST_PAUSE, _LONGEST_PAUSE = 10, 600
_SHARE = 0.01  # of the time, the most that the search may take


def with_copied_notes(
    site: Site, before: Ledger, ledger: Ledger, last_chance: bool, should_abort: ShouldAbort | None
) -> Ledger:
    """The search lists all the jobs of the guests' users. Where that is slow, the ledger tells later passes to wait."""
    users, now = site.may_have_copied, site.now()
    sought_at = max(site.copies_sought_at, ledger.copies_sought_at)
    for entry in before.suspensions.values() if ledger.notes else ():
        users[entry.user] = min(users.get(entry.user, now), max(entry.since, min(sought_at, now)))
    if not users or (not last_chance and 0 <= now - sought_at < max(_SHORTEST_PAUSE, ledger.copies_pause)):
        return ledger
    with suppress(AbortedError), site.engine.giving_way(None if last_chance else should_abort):
        began, since = site.clock(), min(users.values()) - 1
        copies = other_jobs_with_note(site.engine, VARIABLE, ledger.notes, "pr", sorted(users), since)
        site.copies_sought_at, site.may_have_copied = now, {}
        pause = min(int((site.clock() - began) / _SHARE), _LONGEST_PAUSE)
        sought_at, pause = (now, pause) if pause > _SHORTEST_PAUSE else (0, 0)
        notes = {**ledger.notes, **dict.fromkeys(copies, UNSURE)}
        return replace(ledger, notes=notes, copies_sought_at=sought_at, copies_pause=pause)
    return ledger
