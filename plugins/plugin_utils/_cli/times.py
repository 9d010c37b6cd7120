"""--since and --until."""

from __future__ import annotations

import argparse
import re
import time
from contextlib import suppress
from datetime import datetime, timezone, tzinfo

from ...module_utils._core.cluster.units import LAST_SECOND
from ...module_utils._core.errors import PolicyError
from ...module_utils._core.options import seconds

FORMS = "2027-01-31, 2027-01-31T14:00 (UTC unless it ends in an offset such as +01:00), or an age: 90s, 30m, 2h, 7d, 4w"


def add_period(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--since", type=moment, default=0, metavar="TIME", help=f"from this time: {FORMS}")
    parser.add_argument("--until", type=moment, default=LAST_SECOND, metavar="TIME", help="before this time")


def period(arguments: argparse.Namespace) -> tuple[int, int]:
    if arguments.since >= arguments.until:
        raise PolicyError("--since must be earlier than --until. A date alone means the start of that day.")
    return arguments.since, arguments.until


def moment(text: str, zone: tzinfo = timezone.utc) -> int:
    with suppress(PolicyError):
        if not re.fullmatch(r"[-+\d.]+", text.strip()):  # a bare number may be a year, a date or an age
            return int(time.time() - seconds(text.strip(), "an age"))
    try:
        given = datetime.fromisoformat(text.strip().upper().replace("Z", "+00:00"))
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text[:40]!r} is not a time. Write {FORMS}") from None
    return int(given.replace(tzinfo=given.tzinfo or zone).timestamp())
