"""Limits on running jobs: as the planner counts them, and as the quota sets that enforce them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from ..cluster.actions import Item
from ..cluster.owned import COMPLEX, PREFIX, QUOTA, USERSET, Wanted
from . import reasons
from .policy import DispatchPolicy, Limits
from .quotas import can_name, quota_set, rule
from .view import COUNTER, View

TOTAL, PER_USER, PER_GROUP = SCOPES = ("total", "per_user", "per_group")
GROUP_PREFIX = f"{PREFIX}group_"
_WHY = "it enforces a limit on running jobs"
_MAXUJOBS = "the scheduler's maxujobs"


class Bucket(NamedTuple):
    """The jobs that one limit counts together."""

    scope: str
    who: str
    queue: str  # empty for the cell
    most: int
    guests_only: bool = False

    @property
    def reason(self) -> str:
        return reasons.at_limit(self.scope, self.queue, self.most)


class Counts:
    """Frozen guests count against guests, so that they cannot pile up, and never against owners."""

    def __init__(self, view: View, policy: DispatchPolicy, owners: Collection[str], maxujobs: int) -> None:
        self._owners, self._maxujobs = owners, maxujobs
        self._limits = {"": policy.limits, **{entry.queue: entry for entry in policy.queue_limits}}
        self._buckets: dict[tuple[str, str, str], list[Bucket]] = {}
        self._barriers: dict[tuple[str, str, Sequence[str]], tuple[Bucket | None, Sequence[str]]] = {}
        self._running: Counter[Bucket] = Counter()
        self.frozen: Counter[tuple[str, str]] = Counter()  # by scope and who
        self.any = bool(maxujobs) or any(_scopes(limits) for limits in self._limits.values())
        tasks = view.snapshot.tasks if self.any else ()
        alike = Counter(
            (task.user, view.groups.get(task.job, ""), task.parts[0].queue, task.suspended) for task in tasks
        )
        for (user, group, queue, suspended), count in alike.items():
            frozen = bool(suspended and owners and queue not in owners)
            if frozen:
                self.frozen.update(dict.fromkeys(zip(SCOPES, ("", user, group)), count))
            for bucket in self._buckets_of(user, group, queue):
                if not frozen or bucket.queue or bucket.guests_only:
                    self._running[bucket] += count

    def barrier(self, user: str, group: str, queues: Sequence[str]) -> tuple[Bucket | None, Sequence[str]]:
        """The limit that keeps a job out of all its `queues`, if one does, and the queues that are left to it."""
        if not self.any:
            return None, queues
        key = user, group, queues
        if key not in self._barriers:
            full = {queue: self._full(user, group, queue) for queue in queues}
            left = tuple(queue for queue in queues if not full[queue])
            self._barriers[key] = (None if left or not queues else full[queues[0]], left)
        return self._barriers[key]

    def add(self, user: str, group: str, queue: str) -> None:
        for bucket in self._buckets_of(user, group, queue):
            self._running[bucket] += 1
            if self._running[bucket] == bucket.most:
                self._barriers.clear()

    def _full(self, user: str, group: str, queue: str) -> Bucket | None:
        return next((each for each in self._buckets_of(user, group, queue) if self._running[each] >= each.most), None)

    def _buckets_of(self, user: str, group: str, queue: str) -> list[Bucket]:
        """The narrowest first: a reason that names it changes least often."""
        key = user, group, queue
        if key not in self._buckets:
            who = {TOTAL: "", PER_USER: user, PER_GROUP: group}
            found = [
                Bucket(scope, who[scope], where, most)
                for where in (queue, "")
                for scope, most in _scopes(self._limits.get(where, Limits()))
            ]
            if self._owners and queue not in self._owners:
                found += [bucket._replace(guests_only=True) for bucket in found if not bucket.queue]
            if self._maxujobs:
                found.append(Bucket(PER_USER, user, _MAXUJOBS, self._maxujobs))
            self._buckets[key] = sorted(found, key=lambda bucket: (PER_USER, PER_GROUP, TOTAL).index(bucket.scope))
        return self._buckets[key]


def quota_objects(
    policy: DispatchPolicy, owners: Collection[str], counts: Counts, seen_groups: Iterable[str], queues: Collection[str]
) -> dict[Item, Wanted]:
    groups = sorted(filter(can_name, set(seen_groups))) if policy.limits_groups else []
    sets: dict[str, list[str]] = {}
    for scope, most in _scopes(policy.limits):
        extra = {who: count for (kind, who), count in counts.frozen.items() if kind == scope}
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
        Item(COMPLEX, COUNTER): Wanted(f"{COUNTER} INT <= YES JOB 1 0", "it counts running jobs for the limits"),
        **{
            Item(USERSET, GROUP_PREFIX + group): Wanted(f"type ACL\nfshare 0\noticket 0\nentries @{group}", _WHY)
            for group in groups
        },
        **{Item(QUOTA, PREFIX + name): Wanted(quota_set(rules), _WHY) for name, rules in sets.items()},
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
