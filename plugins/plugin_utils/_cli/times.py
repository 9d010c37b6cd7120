"""--since and --until."""

from __future__ import annotations

import argparse
import re
import time
from datetime import datetime, timezone

from ...module_utils._core.cluster.units import LAST_SECOND
from ...module_utils._core.errors import PolicyError

_AGO = re.compile(r"(\d{1,9})([smhdw])")
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_FORMS = (
    "2027-01-31, 2027-01-31T14:00 (UTC unless it ends in an offset such as +01:00), or an age: 90s, 30m, 2h, 7d, 4w"
)


def add_period(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--since", type=moment, default=0, metavar="TIME", help=f"from this time: {_FORMS}")
    parser.add_argument("--until", type=moment, default=LAST_SECOND, metavar="TIME", help="before this time")


def period(arguments: argparse.Namespace) -> tuple[int, int]:
    if arguments.since >= arguments.until:
        raise PolicyError("--since must be earlier than --until. A date alone means the start of that day.")
    return arguments.since, arguments.until


def moment(text: str) -> int:
    ago = _AGO.fullmatch(text.strip().lower())
    if ago:
        return int(time.time()) - int(ago[1]) * _SECONDS[ago[2]]
    try:
        given = datetime.fromisoformat(text.strip().upper().replace("Z", "+00:00"))
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text[:40]!r} is not a time. Write {_FORMS}") from None
    return int(given.replace(tzinfo=given.tzinfo or timezone.utc).timestamp())
