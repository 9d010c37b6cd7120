"""When the controller's next piece of work is due. Pure: every method is told the time, in seconds."""

from __future__ import annotations

import math

_POLL_WHILE_SUSPENDED = 1.0
_POLL_WHILE_IN_TRANSFER = 0.1
_CHECK_EVERY = 0.1
# Of the time, the most that work may take for each cause.
_POLL_SHARE, _CHECK_SHARE, _DISPATCH_SHARE, _EVENT_SHARE = 0.1, 0.1, 0.25, 0.5
_GIVES_WAY_FOR = 5.0  # or a stream of owners would keep guests from ever being resumed
_MAX_BACKOFF = 15.0


class Timing:
    """A pass is a whole pass of preemption. A check is one qhost between passes, to see an owner's end early."""

    def __init__(self, now: float) -> None:
        self.pass_due = self.dispatch_due = now
        self.check_due = math.inf
        self.failures = 0  # passes that have failed in a row
        self._rested = now
        self._woken_since_pass = False

    def wake(self, now: float) -> None:
        """Something has changed in the cell."""
        self._woken_since_pass = True
        self.pass_due = min(self.pass_due, max(now, self._rested))

    def reacted(self, now: float, sufficed: bool) -> None:
        """If the quick answer to an owner did not suffice, that owner waits for the pass, which must then finish."""
        self.pass_due = min(self.pass_due, now if sufficed else -math.inf)

    def reloaded(self, now: float) -> None:
        self.pass_due = self.dispatch_due = now

    def pass_gives_way(self, now: float) -> bool:
        """Whether an owner that is starting comes before the pass."""
        return now < self.pass_due + _GIVES_WAY_FOR

    def pass_began(self) -> None:
        self._woken_since_pass = False

    def pass_failed(self, began: float, now: float) -> None:
        self.failures += 1
        self.check_due = math.inf
        self._pause(began, now, min(_MAX_BACKOFF, 2.0 ** min(self.failures - 2, 10)))

    def pass_ended(self, began: float, now: float, poll: float, suspended: bool, in_transfer: bool) -> None:
        self.failures = 0
        self.check_due = now + _CHECK_EVERY if suspended else math.inf
        poll = min(poll, _POLL_WHILE_SUSPENDED) if suspended else poll
        pause = max(poll, min(_rest(now - began, _POLL_SHARE), 5 * poll))
        self._pause(began, now, _POLL_WHILE_IN_TRANSFER if in_transfer else pause)

    def check_ended(self, began: float, now: float, changed: bool) -> None:
        self.check_due = math.inf if changed else max(began + _CHECK_EVERY, now + _rest(now - began, _CHECK_SHARE))
        if changed:
            self.wake(now)

    def dispatch_ended(self, began: float, now: float, interval: float) -> None:
        self.dispatch_due = max(began + interval, now + _rest(now - began, _DISPATCH_SHARE))

    def _pause(self, began: float, now: float, seconds: float) -> None:
        self._rested = now + _rest(now - began, _EVENT_SHARE)
        self.pass_due = min(now + seconds, self._rested if self._woken_since_pass else math.inf)


def _rest(worked: float, share: float) -> float:
    return worked * (1 / share - 1)
