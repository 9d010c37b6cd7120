"""Limits on running jobs: as the planner counts them, and as the quota sets that enforce them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from ..cluster.actions import Item
from ..cluster.owned import COMPLEX, PREFIX, QUOTA, USERSET, Wanted
from ..cluster.reasons import Reason
from . import reasons
from .policy import DispatchPolicy, Limits
from .quotas import can_name, quota_set, rule
from .view import COUNTER, View

TOTAL, PER_USER, PER_GROUP = SCOPES = ("total", "per_user", "per_group")
GROUP_PREFIX = f"{PREFIX}group_"
_MAXUJOBS = "the scheduler's maxujobs"


class RunLimit(NamedTuple):
    """One limit, for the jobs that it counts together."""

    scope: str
    who: str
    queue: str  # empty for the cell
    most: int
    guests_only: bool = False

    @property
    def reason(self) -> Reason:
        return reasons.AT_LIMIT[self.scope].given(most=self.most, where=self.queue or "the cell")


class RunningJobs:
    """Suspended guests count against guests, so that they cannot pile up, and never against owners."""

    def __init__(self, view: View, policy: DispatchPolicy, owners: Collection[str], maxujobs: int) -> None:
        self._owners, self._maxujobs = owners, maxujobs
        self._limits = {"": policy.limits, **{entry.queue: entry for entry in policy.queue_limits}}
        self._applying: dict[tuple[str, str, str], list[RunLimit]] = {}
        self._reached: dict[tuple[str, str, Sequence[str]], tuple[RunLimit | None, Sequence[str]]] = {}
        self._running: Counter[RunLimit] = Counter()
        self.suspended_guests: Counter[tuple[str, str]] = Counter()  # by scope and who
        self.any = bool(maxujobs) or any(_scopes(limits) for limits in self._limits.values())
        tasks = view.snapshot.tasks if self.any else ()
        alike = Counter(
            (task.user, view.groups.get(task.job, ""), task.parts[0].queue, task.suspended) for task in tasks
        )
        for (user, group, queue, suspended), count in alike.items():
            is_suspended_guest = bool(suspended and owners and queue not in owners)
            if is_suspended_guest:
                self.suspended_guests.update(dict.fromkeys(zip(SCOPES, ("", user, group)), count))
            for limit in self._limits_on(user, group, queue):
                if not is_suspended_guest or limit.queue or limit.guests_only:
                    self._running[limit] += count

    def limit_reached(self, user: str, group: str, queues: Sequence[str]) -> tuple[RunLimit | None, Sequence[str]]:
        """The limit that keeps a job out of all its `queues`, if one does, and the queues that are left to it."""
        if not self.any:
            return None, queues
        key = user, group, queues
        if key not in self._reached:
            full = {queue: self._full(user, group, queue) for queue in queues}
            left = tuple(queue for queue in queues if not full[queue])
            self._reached[key] = (None if left or not queues else full[queues[0]], left)
        return self._reached[key]

    def add(self, user: str, group: str, queue: str) -> None:
        for limit in self._limits_on(user, group, queue):
            self._running[limit] += 1
            if self._running[limit] == limit.most:
                self._reached.clear()

    def _full(self, user: str, group: str, queue: str) -> RunLimit | None:
        return next((each for each in self._limits_on(user, group, queue) if self._running[each] >= each.most), None)

    def _limits_on(self, user: str, group: str, queue: str) -> list[RunLimit]:
        """The narrowest first: a reason that names it changes least often."""
        key = user, group, queue
        if key not in self._applying:
            who = {TOTAL: "", PER_USER: user, PER_GROUP: group}
            found = [
                RunLimit(scope, who[scope], where, most)
                for where in (queue, "")
                for scope, most in _scopes(self._limits.get(where, Limits()))
            ]
            if self._owners and queue not in self._owners:
                found += [limit._replace(guests_only=True) for limit in found if not limit.queue]
            if self._maxujobs:
                found.append(RunLimit(PER_USER, user, _MAXUJOBS, self._maxujobs))
            self._applying[key] = sorted(found, key=lambda limit: (PER_USER, PER_GROUP, TOTAL).index(limit.scope))
        return self._applying[key]


def quota_objects(
    policy: DispatchPolicy,
    owners: Collection[str],
    counts: RunningJobs,
    seen_groups: Iterable[str],
    queues: Collection[str],
) -> dict[Item, Wanted]:
    groups = sorted(filter(can_name, set(seen_groups))) if policy.limits_groups else []
    sets: dict[str, list[str]] = {}
    for scope, most in _scopes(policy.limits):
        extra = {who: count for (kind, who), count in counts.suspended_guests.items() if kind == scope}
        sets[scope] = list(_rules(scope, most, groups, extra))
        if owners:
            sets[f"guests_{scope}"] = list(_rules(scope, most, groups, {}, [f"!{queue}" for queue in owners]))
    for entry in policy.queue_limits:
        for scope, most in _scopes(entry) if entry.queue in queues else ():
            sets.setdefault(f"queue_{scope}", []).extend(_rules(scope, most, groups, {}, [entry.queue]))
    if not sets:
        return {}
    return {
        # Every job takes one by default. No host offers it, so a job that asks for 0 to slip past finds no queue.
        Item(COMPLEX, COUNTER): Wanted(f"{COUNTER} INT <= YES JOB 1 0", reasons.COUNTS_JOBS),
        **{
            Item(USERSET, GROUP_PREFIX + group): Wanted(
                f"type ACL\nfshare 0\noticket 0\nentries @{group}", reasons.ENFORCES_LIMIT
            )
            for group in groups
        },
        **{
            Item(QUOTA, PREFIX + name): Wanted(quota_set(rules), reasons.ENFORCES_LIMIT) for name, rules in sets.items()
        },
    }


def _rules(
    scope: str, most: int, groups: Sequence[str], extra: dict[str, int], queues: Sequence[str] = ()
) -> Iterator[str]:
    def limit(who: str, *users: str) -> str:
        return rule(f"{COUNTER}={most + extra.get(who, 0)}", users=users, queues=queues)

    if scope == PER_USER:
        yield from (limit(user, user) for user in sorted(extra) if can_name(user))
        yield limit("", "{*}")
        return
    if scope == PER_GROUP:
        yield from (limit(group, f"@{GROUP_PREFIX}{group}") for group in groups)
    # Groups that no pass has seen yet share this last rule, so that their first burst is limited too.
    yield limit("")


def _scopes(limits: Limits) -> list[tuple[str, int]]:
    return [(scope, getattr(limits, scope)) for scope in SCOPES if getattr(limits, scope) is not None]
