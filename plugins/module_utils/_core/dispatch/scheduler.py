"""What the policy needs of the scheduler's own configuration."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence

from ..cluster.actions import Item
from ..cluster.owned import SCHEDULER
from ..cluster.units import amount_or_none
from .ledger import Ledger
from .policy import DispatchPolicy
from .times import Span

MOST_TICKETS = 10**9
FEWEST_PLACES = 64
_ZERO = "0.000000"  # as qconf prints it


class Scheduler:
    def __init__(self, values: Mapping[str, str]) -> None:
        self._values = values

    @classmethod
    def of(cls, config: Mapping[Item, str]) -> Scheduler:
        return cls({item.name: text for item, text in config.items() if item.kind == SCHEDULER})

    @classmethod
    def without_us(cls, config: Mapping[Item, str], ledger: Ledger) -> Scheduler:
        ours = {item: owned.before for item, owned in ledger.objects.items() if config.get(item) == owned.written}
        return cls.of({**config, **ours})

    def changed(self, changes: Mapping[str, str]) -> Scheduler:
        return Scheduler({**self._values, **changes})

    def number(self, name: str, unknown: float = 0) -> float:
        found = amount_or_none(self._values.get(name))
        return unknown if found is None else found

    @property
    def default_duration(self) -> float:
        return self.number("default_duration", math.inf)

    @property
    def duration_offset(self) -> float:
        """The seconds that the scheduler adds to every job's run time."""
        found = re.search(r"DURATION_OFFSET=([\d:]+)", self._values.get("params", ""), re.IGNORECASE)
        return (amount_or_none(found[1]) or 0) if found else 60

    @property
    def reserves(self) -> bool:
        return self.number("max_reservation", 1) > 0

    def ticket_step(self, most: int = MOST_TICKETS) -> int:
        """The fewest tickets by which one job must lead another to outweigh all else.

        Tickets, urgency and -p are each scaled to 0..1 over all jobs, then weighted and added.
        """
        weight = self.number("weight_ticket", 1)
        if weight <= 0:
            return most
        others = self.number("weight_urgency") + self.number("weight_priority")
        shares = self.number("weight_tickets_functional") + self.number("weight_tickets_share")
        return int(min(most, (most + shares) * others / weight + shares + 1))

    @property
    def follows_tickets(self) -> bool:
        return MOST_TICKETS // self.ticket_step() >= FEWEST_PLACES

    def weights_needed(self, policy: DispatchPolicy) -> dict[str, str]:
        if self.follows_tickets or not any(period.needs_tickets for period in policy.periods):
            return {}
        changes = {name: _ZERO for name in ("weight_urgency", "weight_priority") if self.number(name)}
        if self.number("weight_ticket") <= 0:
            changes["weight_ticket"] = "1.000000"
        if not self.changed(changes).follows_tickets:
            changes.update(weight_tickets_functional="0", weight_tickets_share="0")
        return changes

    def reservations_needed(self, windows: Sequence[Span]) -> dict[str, str]:
        """Without them, the scheduler does not look ahead in calendars."""
        return {"max_reservation": "8"} if windows and not self.reserves else {}


def remedy(changes: Mapping[str, str]) -> str:
    settings = " and ".join(f"{name} {float(value):g}" for name, value in changes.items())
    return f"Set {settings} with qconf -msconf, or set configure_scheduler: true."
