"""When the controller works, by a clock that the tests supply."""

import math

import pytest

from plugins.plugin_utils._controller.timing import Timing


def after_pass(seconds=0.01, poll=2, suspended=False, in_transfer=False):
    """The pass ends at 100."""
    timing = Timing(100 - seconds)
    timing.pass_began()
    timing.pass_ended(100 - seconds, 100, poll, suspended, in_transfer)
    return timing


@pytest.mark.parametrize(
    ("last_pass", "pause"),
    [
        ({}, 2),
        ({"suspended": True}, 1),
        ({"suspended": True, "poll": 0.5}, 0.5),
        ({"in_transfer": True, "seconds": 3}, 0.1),
        ({"seconds": 0.5}, 4.5),  # polling takes a tenth of the time
        ({"seconds": 30}, 10),  # but is never five times rarer than was asked
    ],
)
def test_pause_when_nothing_is_heard(last_pass, pause):
    assert after_pass(**last_pass).pass_due == pytest.approx(100 + pause)


def test_events_take_at_most_half_of_the_time_but_an_owner_does_not_wait():
    timing = after_pass(seconds=1)
    timing.wake(100.2)
    assert timing.pass_due == 101
    timing.reacted(100.3, sufficed=True)
    assert timing.pass_due == 100.3


def test_event_during_a_pass_is_not_lost():
    timing = Timing(0)
    timing.pass_began()
    timing.wake(0.5)
    timing.pass_ended(0, 1, 3600, suspended=False, in_transfer=False)
    assert timing.pass_due == 2


def test_stream_of_owners_puts_a_pass_off_for_five_seconds_only():
    timing = after_pass(poll=3600)
    gave_way = []
    for now in range(200, 207):
        timing.reacted(now, sufficed=True)
        gave_way.append(timing.pass_gives_way(now))
    assert gave_way == [True] * 5 + [False] * 2


def test_pass_that_an_owner_waits_for_does_not_give_way():
    timing = after_pass()
    timing.reacted(101, sufficed=False)
    assert (timing.pass_due <= 101, timing.pass_gives_way(101)) == (True, False)


def test_failures_back_off_until_a_pass_succeeds():
    timing, pauses = after_pass(suspended=True), []
    for _failure in range(2000):
        timing.pass_failed(100, 100)
        pauses.append(timing.pass_due - 100)
    assert (pauses[:6], pauses[-1], timing.check_due) == ([0.5, 1, 2, 4, 8, 15], 15, math.inf)
    timing.pass_ended(100, 100, 2, suspended=False, in_transfer=False)
    assert (timing.failures, timing.pass_due) == (0, 102)


def test_checks_are_made_only_while_guests_are_suspended_and_take_a_tenth_of_the_time():
    assert after_pass().check_due == math.inf
    timing = after_pass(suspended=True)
    timing.check_ended(100.1, 100.105, changed=False)
    assert timing.check_due == pytest.approx(100.2)
    timing.check_ended(100.2, 100.25, changed=False)
    assert (timing.check_due, timing.pass_due) == pytest.approx((100.7, 101))
    timing.check_ended(100.7, 100.75, changed=True)
    assert (timing.check_due, timing.pass_due) == (math.inf, 100.75)


@pytest.mark.parametrize(("seconds", "due"), [(1, 10), (5, 20)])
def test_dispatch_keeps_its_interval_and_takes_a_quarter_of_the_time(seconds, due):
    timing = Timing(0)
    timing.dispatch_ended(0, seconds, 10)
    assert timing.dispatch_due == due
