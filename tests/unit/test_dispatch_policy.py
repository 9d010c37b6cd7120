"""Periods, windows and calendars, and the options as people write them."""

import re
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils._core.cluster.actions import Item
from plugins.module_utils._core.cluster.owned import CALENDAR
from plugins.module_utils._core.dispatch import dedicated
from plugins.module_utils._core.dispatch.policy import JOB_ORDERS, DispatchPolicy, Limits, Period
from plugins.module_utils._core.errors import PolicyError
from plugins.module_utils._core.options import build, declared, fingerprint


def policy(text):
    return build(DispatchPolicy, yaml.safe_load(text))


def at(text):
    return int(datetime.fromisoformat(text).timestamp())


TOKYO = ZoneInfo("Asia/Tokyo")
NIGHTS = "{prime_start: '22:00', prime_end: '06:00', prime_days: [Fri], holidays: [2030-03-08], time_zone: UTC}"


@pytest.mark.parametrize(
    ("text", "moment", "period"),
    [
        ("time_zone: UTC", "2030-03-01 03:59:59+00:00", "non_prime"),
        ("time_zone: UTC", "2030-03-01 04:00:00+00:00", "prime"),
        ("time_zone: UTC", "2030-03-02 17:29:59+00:00", "prime"),
        ("time_zone: UTC", "2030-03-01 17:30:00+00:00", "non_prime"),
        (NIGHTS, "2030-03-01 05:00:00+00:00", "non_prime"),  # Thursday's night
        (NIGHTS, "2030-03-01 22:00:00+00:00", "prime"),
        (NIGHTS, "2030-03-02 05:59:00+00:00", "prime"),
        (NIGHTS, "2030-03-02 22:00:00+00:00", "non_prime"),
        (NIGHTS, "2030-03-09 01:00:00+00:00", "non_prime"),  # the holiday's night
        ("time_zone: Europe/Berlin", "2030-03-30 02:30:00+00:00", "non_prime"),
        ("time_zone: Europe/Berlin", "2030-03-31 02:30:00+00:00", "prime"),  # the clocks have gone forward
    ],
)
def test_period(text, moment, period):
    assert policy(text).period_at(at(moment), TOKYO)[0] == period


def test_times_are_the_hosts_unless_a_zone_is_given():
    plain = policy("dedicated: [{start: '2030-03-01 08:00', end: '2030-03-01 01:00Z'}]")

    assert plain.period_at(at("2030-03-01 20:00+00:00"), TOKYO)[0] == "prime"
    assert plain.windows_after(0, TOKYO) == [(at("2030-03-01 08:00+09:00"), at("2030-03-01 10:00+09:00"))]
    with pytest.raises(PolicyError, match="end after"):
        plain.windows_after(0, ZoneInfo("UTC"))


def test_unquoted_yaml_means_the_same_as_quoted():
    plain = "{prime_start: 4:00, prime_end: 17:30, holidays: [2030-12-25]}"
    quoted = "{prime_start: '04:00', prime_end: '17:30', holidays: ['2030-12-25']}"
    assert fingerprint(policy(plain)) == fingerprint(policy(quoted))
    window = policy("dedicated: [{start: 2030-03-01 08:00:00Z, end: '2030-03-01T13:00+01:00'}]")
    assert window.windows_after(0, TOKYO) == [(at("2030-03-01 08:00+00:00"), at("2030-03-01 12:00+00:00"))]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("prime_start: 8", "time of day in quotes"),
        ("prime_start: '0800'", "time of day in quotes"),
        ("prime_start: 0700", "time of day in quotes"),
        ("prime_end: 1400", "time of day in quotes"),
        ("prime_end: 930", "time of day in quotes"),
        ("prime_end: 17:30:00", "time of day in quotes"),
        ("prime_end: '25:00'", "time of day in quotes"),
        ("prime_end: '04:00'", "must differ"),
        ("prime_days: [someday]", "must be one of"),
        ("holidays: [25.12.2030]", "such as 2030-12-25"),
        ("time_zone: Mars/Olympus", "not known"),
        ("time_zone: ../passwd", "not known"),
        ("prime: {job_order: fastest}", "must be one of"),
        ("limits: {per_user: -1}", "at least 0"),
        ("memory_complex: 'a,b'", "must name a complex"),
        ("queue_limits: [{queue: a}, {queue: a}]", "names a twice"),
        ("dedicated: [{start: 2030-03-01, end: 2030-03-02}]", "date and time"),
        ("dedicated: [{start: '2030-03-02 08:00', end: '2030-03-01 08:00'}]", "end after"),
        ("dedicated: [{start: '2030-03-02 08:00', end: '2040-03-01 08:00'}]", "2036"),
        ("{time_zone: Europe/Berlin, dedicated: [{start: '2030-10-27 02:30', end: '2031-01-01 08:00'}]}", "twice"),
    ],
)
def test_bad_option_is_named(text, complaint):
    with pytest.raises(PolicyError, match=complaint):
        policy(text)


def is_off(calendar, local):
    """Reads a year calendar as calendar_conf(5) describes it."""
    for entry in calendar.splitlines()[0].split()[1:]:
        days, *clock, _off = entry.split("=")
        dates = [datetime.strptime(day, "%d.%m.%Y").date() for day in days.split("-")]
        start, end = clock[0].split("-") if clock else ("00", "24")
        if dates[0] <= local.date() <= dates[-1] and start <= f"{local:%H:%M:%S}" < end:
            return True
    return False


HOURS = st.integers(0, 200).map(lambda hour: at("2030-03-28 00:00+00:00") + 3600 * hour)  # across a clock change


@given(st.lists(st.tuples(HOURS, st.integers(1, 60)), min_size=1, max_size=4), HOURS, st.sampled_from([-1, 0, 1]))
def test_calendars_are_off_exactly_when_they_should_be(spans, hour, second):
    def written(seconds):
        return datetime.fromtimestamp(seconds, TOKYO).isoformat()

    spans = [(start, start + 3600 * hours) for start, hours in spans]
    windows = [{"start": written(start), "end": written(end)} for start, end in spans]
    qmasters, moment = ZoneInfo("Europe/Berlin"), hour + second
    options = build(DispatchPolicy, {"dedicated": windows, "dedicated_queue": "d"})
    wanted = dedicated.calendars(options, options.windows_after(0, qmasters), {}, qmasters)

    inside, local = any(start <= moment < end for start, end in spans), datetime.fromtimestamp(moment, qmasters)
    assert is_off(wanted[Item(CALENDAR, dedicated.ORDINARY)].text, local) == inside
    over = moment > max(end for _start, end in spans) + 10
    assert is_off(wanted[Item(CALENDAR, dedicated.DEDICATED)].text, local) == (not inside and not over)


def test_manual_lists_every_option_with_its_default():
    manual = (Path(__file__).parents[2] / "docs/dispatch.md").read_text()
    rows = dict(re.findall(r"^\| `(\w+)` \| ([^|]*?) ?\|", manual, re.MULTILINE))
    for name, option in {**declared(DispatchPolicy), **declared(Period), **declared(Limits)}.items():
        assert name in rows
        if isinstance(option.default, (str, int)):
            assert yaml.safe_load(rows[name].strip("`")) == option.default, name
    assert all(f"`{order}`" in manual for order in JOB_ORDERS)
