"""Which resource quotas count a job. Within a set, only the first rule that matches does."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from fnmatch import fnmatchcase
from functools import cache

from .model import Job
from .names import host_matches, short
from .objects import QuotaRule, entries
from .owned import DRAIN_PREFIX, SHIELD_NAME
from .snapshot import Snapshot
from .units import amount_or_none

# Of each set, the rules that match a job's user, project and parallel environment, as (rule, counter so far).
JobQuotas = tuple[tuple[tuple[str, str], ...], ...]


def counter_name(start: str, rule: QuotaRule, **values: str) -> str:
    """A filter in braces has a counter for each name that it matches."""
    return " ".join([start, *(value for kind, value in values.items() if rule.filters.get(kind, "")[:1] == "{")])


def filter_admits(rule: QuotaRule, kind: str, value: str, matches: Callable[[str, str], bool] = fnmatchcase) -> bool:
    """A job with no project or no parallel environment passes only a filter that names none, such as `!*`."""
    names = entries(rule.filters.get(kind, "").strip("{}"))
    wanted = [name for name in names if name[0] != "!"]
    if not value:
        return not wanted
    barred = any(matches(value, name[1:]) for name in names if name[0] == "!")
    return not barred and (not wanted or any(matches(value, name) for name in wanted))


def drained_or_shielded(snapshot: Snapshot) -> set[str]:
    """The names of those queue instances."""
    rules = (each for rules in snapshot.rules.quota_sets for each in rules.items())
    return {
        instance.name
        for name, rule in rules
        if name.startswith((f"{SHIELD_NAME}/", DRAIN_PREFIX))
        for host in entries(rule.filters.get("hosts", "").strip("{}"))
        for instance in snapshot.instances_on(host)
        if filter_admits(rule, "queues", instance.queue)
    }


class Quotas:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._rules = {name: rule for rules in snapshot.rules.quota_sets for name, rule in rules.items()}
        self._matching = cache(self._find_matching)

    def of(self, job: Job, user: str, group: str) -> JobQuotas:
        return self._matching(user, group, job.project, job.pe) if self._rules else ()

    def counters(self, quotas: JobQuotas, queue: str, host: str) -> Iterator[tuple[str, bool, dict[str, float]]]:
        """Each counter's name, whether it is this host's alone, and what it has left.

        With no host, only the counters that apply whichever host is taken.
        """
        groups, used = self._snapshot.hostgroups, self._snapshot.rules.quota_used
        for rules in quotas:
            for name, start in rules:
                rule = self._rules[name]
                if not filter_admits(rule, "queues", queue):
                    continue
                if not host and rule.filters.get("hosts", "*") != "*":
                    break
                if not host or filter_admits(rule, "hosts", host, lambda one, other: host_matches(one, other, groups)):
                    counter = counter_name(start, rule, queues=queue, hosts=short(host))
                    values, spent = self._snapshot.rules.host_values.get(host, {}), used.get(counter, {})
                    left = {each: _limit(most, values) - spent.get(each, 0) for each, most in rule.limits.items()}
                    yield counter, rule.filters.get("hosts", "")[:1] == "{", left
                    break

    def _find_matching(self, user: str, group: str, project: str, pe: str) -> JobQuotas:
        def is_user(_user: str, name: str) -> bool:
            members = self._snapshot.rules.usersets.get(name[1:], ()) if name[0] == "@" else ()
            return fnmatchcase(user, name) or user in members or f"@{group}" in members

        return tuple(
            tuple(
                (name, counter_name(name, rule, users=user, projects=project, pes=pe))
                for name, rule in rules.items()
                if filter_admits(rule, "users", user, is_user)
                and filter_admits(rule, "projects", project)
                and filter_admits(rule, "pes", pe)
            )
            for rules in self._snapshot.rules.quota_sets
        )


def _limit(text: str, host_values: Mapping[str, str]) -> float:
    """An amount, or a product such as `$num_proc*2`. Any other formula is taken to forbid nothing."""
    factors = [amount_or_none(host_values.get(word[1:]) if word[:1] == "$" else word) for word in text.split("*")]
    known = [factor for factor in factors if factor is not None]
    return math.prod(known) if len(known) == len(factors) else math.inf
