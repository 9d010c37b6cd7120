"""Clock times, dates and time zones as people write them in a policy."""

from __future__ import annotations

import re
from datetime import date, datetime, tzinfo
from zoneinfo import ZoneInfo

from ..errors import PolicyError

Span = tuple[int, int]

_CLOCK = re.compile(r"([0-9]{1,2}):([0-5][0-9])")
_MOMENT = re.compile(
    r"[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:[0-9]{2}(:[0-9]{2}(\.[0-9]{6})?)?([+-][0-9]{2}:[0-9]{2})?"
)


def minute_of_day(text: str, where: str) -> int:
    """YAML reads an unquoted 17:30 as 1050. It does so from 1:00 on, so a smaller number is no time."""
    clock = _CLOCK.fullmatch(text)
    minute = int(clock[1]) * 60 + int(clock[2]) if clock else -1
    if re.fullmatch(r"[1-9][0-9]{1,3}", text) and int(text) >= 60 and not _may_lack_its_colon(int(text)):
        minute = int(text)
    if not 0 <= minute <= 24 * 60:
        raise PolicyError(
            f'{where} must be a time of day in quotes, with a colon, such as "17:30". It was read as {text!r:.40}.'
        )
    return minute


def _may_lack_its_colon(number: int) -> bool:
    """Whether a time that is as round gives this number too: 1400 does so as it stands, and 0700 in octal."""
    step = 15 if number % 15 == 0 else 5
    typed = [number, int(f"{number:o}")] if number < 0o1000 else [number]
    return any(digits % 100 in range(0, 60, step) for digits in typed)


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
