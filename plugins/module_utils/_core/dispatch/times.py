"""Clock times, dates and time zones as people write them in a policy."""

from __future__ import annotations

import re
from datetime import date, datetime, tzinfo
from zoneinfo import ZoneInfo

from ..errors import PolicyError

Span = tuple[int, int]

DAY = 86400
_CLOCK = re.compile(r"([0-9]{1,2}):([0-5][0-9])")
_MOMENT = re.compile(
    r"[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:[0-9]{2}(:[0-9]{2}(\.[0-9]{6})?)?([+-][0-9]{2}:[0-9]{2})?"
)


def minute_of_day(text: str, where: str) -> int:
    """YAML reads an unquoted 17:30 as 1050. It does so from 1:00 on, so a smaller number is no time."""
    clock = _CLOCK.fullmatch(text)
    if clock:
        minute = int(clock[1]) * 60 + int(clock[2])
    else:
        minute = int(text) if re.fullmatch(r"[0-9]{2,4}", text) and text[0] != "0" and int(text) >= 60 else -1
    if not 0 <= minute <= 24 * 60:
        raise PolicyError(f'{where} must be a time of day in quotes, such as "17:30", not {text!r:.40}.')
    return minute


def day(text: str, where: str) -> date:
    try:
        return datetime.strptime(text, "%Y-%m-%d").date()
    except ValueError:
        raise PolicyError(f"{where} must be a date such as 2030-12-25, not {text!r:.40}.") from None


def zone(name: str) -> tzinfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise PolicyError(
            f"time_zone {name!r:.60} is not known on this host. Give a name such as Europe/Berlin, or install tzdata."
        ) from None


def moment(text: str, where: str) -> datetime:
    written = text.upper().replace("Z", "+00:00")
    try:
        found = datetime.fromisoformat(written if _MOMENT.fullmatch(written) else "")
    except ValueError:
        raise PolicyError(f'{where} must be a date and time such as "2030-03-01 08:00", not {text!r:.40}.') from None
    if not 1971 <= found.year <= 2036:
        raise PolicyError(f"{where} must lie in the years 1971 to 2036, which Grid Engine's calendars cover.")
    return found


def seconds(found: datetime, local: tzinfo, where: str) -> int:
    if found.tzinfo is None:
        found = found.replace(tzinfo=local)
        if found.utcoffset() != found.replace(fold=1).utcoffset():
            raise PolicyError(
                f"{where}: the clocks change at {found:%Y-%m-%d %H:%M}, so that time comes twice or not at all. "
                "Add its offset from UTC, as in +01:00."
            )
    return int(found.timestamp())
