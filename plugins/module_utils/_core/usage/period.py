"""The period of a statement, and its days."""

from __future__ import annotations

import re
from datetime import date, datetime, time, timedelta, timezone, tzinfo
from typing import NamedTuple

from ..errors import PolicyError

MAX_DAYS = 3700


class Period(NamedTuple):
    since: int
    until: int
    zone: tzinfo = timezone.utc

    @classmethod
    def month(cls, year: int, month: int, zone: tzinfo = timezone.utc) -> Period:
        first = date(year, month, 1)
        return cls(_midnight(first, zone), _midnight((first + timedelta(31)).replace(day=1), zone), zone)

    @classmethod
    def named_month(cls, text: str | None, now: int, zone: tzinfo, where: str) -> Period:
        """With no `text`, the last whole month."""
        last_month = datetime.fromtimestamp(now, zone).replace(day=1) - timedelta(1)
        month = re.fullmatch(r"([12]\d{3})-(0?[1-9]|1[0-2])", (text or f"{last_month:%Y-%m}").strip())
        if not month:
            raise PolicyError(f"{where} must be a year and a month, such as 2027-01, not {text!r:.40}.")
        return cls.month(int(month[1]), int(month[2]), zone)

    def days(self) -> dict[int, date]:
        """When each day begins, or for the first, when the period does. A day need not have 24 hours."""
        if not 0 < self.until - self.since <= MAX_DAYS * 86400:
            raise PolicyError(f"A period must end after it starts, and last at most {MAX_DAYS:,} days.")
        first, last = (datetime.fromtimestamp(edge, self.zone).date() for edge in (self.since, self.until - 1))
        dates = (first + timedelta(later) for later in range((last - first).days + 1))
        return {max(self.since, _midnight(day, self.zone)): day for day in dates}


def _midnight(day: date, zone: tzinfo) -> int:
    return int(datetime.combine(day, time(), zone).timestamp())
