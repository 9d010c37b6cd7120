"""qconf's objects as values: their kinds, how their attributes are spelled, and when two spellings mean the same."""

from __future__ import annotations

import re
from collections.abc import Hashable, Mapping
from typing import NamedTuple

from .names import HostNames
from .units import amount_or_none

# An object without its name, as qconf prints it. A quota set's `limit` has a line for each rule.
Attributes = dict[str, str]

COMPLEXES, USERSETS, PROJECTS, USERS, CALENDARS = "complexes", "usersets", "projects", "users", "calendars"
CHECKPOINTS, PARALLEL_ENVIRONMENTS, QUEUES, QUOTA_SETS = "checkpoints", "parallel_environments", "queues", "quota_sets"
EXEC_HOSTS, HOSTGROUPS, HOST_CONFIGS = "exec_hosts", "hostgroups", "host_configs"
SCHEDULER, GLOBAL = "scheduler", "global"  # a cell has one of each, whose name is ""
ADMIN_HOSTS, SUBMIT_HOSTS, MANAGERS, OPERATORS = "admin_hosts", "submit_hosts", "managers", "operators"  # only names

NONE = "NONE"
ACCESS_LISTS = ("user_lists", "xuser_lists", "acl", "xacl")
LISTS = frozenset({
    *ACCESS_LISTS, "projects", "xprojects", "hostlist", "entries", "pe_list", "ckpt_list", "owner_list", "qtype",
    "report_variables", "login_shells", "jsv_allowed_mod", "subordinate_list", "load_sensor", "type",
})  # fmt: skip
BY_COMPLEX = ("complex_values", "load_thresholds", "suspend_thresholds", "load_scaling", "job_load_adjustments")
_ANY_CASE = ("type", "qtype", "relop", "requestable", "consumable", "initial_state", "loglevel", "queue_sort_method")
_OVERRIDE = re.compile(r",\s*\[([^=\]]+)=([^\]]*)\]")
_WITH_IDS = re.compile(r"(?:\([^()]*\)|[^\s,])+")  # a resource map has a list: gpu=2(gpu0 gpu1)
_FILTER = re.compile(r"\b(name|users|projects|pes|queues|hosts)\s+(\{[^}]*\}|[^\s,]+(?:,\s*[^\s,]+)*)")


def is_mapping(attribute: str) -> bool:
    return attribute in (*BY_COMPLEX, "usage_scaling", "usage_weight_list") or attribute.endswith("params")


def entries(value: str) -> list[str]:
    """A list attribute such as `smp mpi`, or NONE."""
    return [entry for entry in value.replace(",", " ").split() if entry.upper() != NONE]


def pairs(value: str) -> dict[str, str]:
    """A mapping such as `slots=4,h_vmem=8G`, or NONE. A bare name has an empty value."""
    found = _WITH_IDS.findall(value) if "(" in value else entries(value)
    return {name: setting for name, _equals, setting in (entry.partition("=") for entry in found)}


def params(value: str) -> dict[str, str]:
    """A mapping such as execd_params, with its names in capitals. A bare name means true."""
    return {name.upper(): setting or "TRUE" for name, setting in pairs(value.replace(";", ",")).items()}


def is_set(value: str, name: str) -> bool:
    return params(value).get(name, "").upper() in ("1", "TRUE")


def subordinates(value: str) -> list[str]:
    """The queues in `a.q=2 b.q`, or in the slot-wise `slots=4(a.q:0:sr, b.q:1:lr)`."""
    _threshold, slot_wise, listed = value.partition("(")
    return [name.partition(":")[0] for name in pairs(listed.rstrip(")") if slot_wise else value)]


def split_overrides(value: str) -> tuple[str, dict[str, str]]:
    """A queue's `32,[node2=64]` gives its usual value, and those for single hosts and host groups."""
    return (_OVERRIDE.sub("", value).strip(), dict(_OVERRIDE.findall(value))) if "[" in value else (value, {})


def join_overrides(usual: str, overrides: Mapping[str, str]) -> str:
    return ",".join([usual, *(f"[{host}={value}]" for host, value in overrides.items())])


class QuotaRule(NamedTuple):
    filters: dict[str, str]  # such as {"users": "{*}"}, and the rule's name if it has one
    limits: dict[str, str]

    @classmethod
    def parse(cls, text: str) -> QuotaRule:
        """One line of a quota set's `limit`, such as `users {*} to slots=4`."""
        filters, _to, limits = f" {text}".rpartition(" to ")
        return cls({kind: "".join(names.split()) for kind, names in _FILTER.findall(filters)}, pairs(limits))


class Meaning:
    """Compares values as the qmaster reads them. With the cell's complexes and hosts, it knows their other names."""

    def __init__(self, complexes: Mapping[str, Attributes] | None = None, hosts: HostNames | None = None) -> None:
        self.hosts = hosts or HostNames(())
        self.types = {name: found["type"].upper() for name, found in (complexes or {}).items()}
        self._shortcuts = {found["shortcut"]: name for name, found in (complexes or {}).items()}

    def same(self, attribute: str, one: str, other: str) -> bool:
        return one == other or self._of(attribute, one) == self._of(attribute, other)

    def differences(self, before: Attributes, after: Attributes) -> list[str]:
        """The attributes that only one of the two has, or that differ."""
        shared = before.keys() & after.keys()
        return [key for key in {**before, **after} if key not in shared or not self.same(key, before[key], after[key])]

    def merged(self, attribute: str, value: str, changes: Mapping[str, str | None]) -> str:
        """A mapping such as execd_params with some keys changed. None removes a key, and "" leaves it bare."""
        found = self.spelled(attribute, value)
        by_key = {self.key(attribute, name): (name, setting) for name, setting in (*found.items(), *changes.items())}
        kept = [f"{name}={setting}" if setting else name for name, setting in by_key.values() if setting is not None]
        return ",".join(kept) or NONE

    def spelled(self, attribute: str, value: str) -> dict[str, str]:
        """A mapping, with its keys as they are written."""
        return pairs(value if attribute in BY_COMPLEX else value.replace(";", ","))

    def is_text(self, resource: str) -> bool:
        """The strings 1.1 and 1.10 differ, where the numbers do not."""
        return "STRING" in self.types.get(resource, "")

    def key(self, attribute: str, name: str) -> str:
        """One spelling for each key of a mapping."""
        return self._shortcuts.get(name, name) if attribute in BY_COMPLEX else name.upper()

    def _of(self, attribute: str, value: str) -> Hashable:
        if attribute == "limit":
            return tuple(self._of_rule(QuotaRule.parse(line)) for line in value.splitlines())
        usual, overrides = split_overrides(value)
        if overrides:
            by_host = {self.hosts.resolve(host): self._of(attribute, each) for host, each in overrides.items()}
            return self._of(attribute, usual), frozenset(by_host.items())
        value = value.upper() if attribute in _ANY_CASE else value
        if attribute == "when":  # a checkpoint's occasions, a letter for each
            return frozenset(value.lower())
        if attribute in BY_COMPLEX:
            return self._of_resources(pairs(value))
        if is_mapping(attribute):
            return frozenset((name, _of_word(setting)) for name, setting in params(value).items())
        if attribute in LISTS and "(" not in value:
            return frozenset(map(self.hosts.resolve, entries(value)) if attribute == "hostlist" else entries(value))
        return tuple(entries(value)) if attribute in LISTS else _of_word(" ".join(value.split()))

    def _of_resources(self, values: Mapping[str, str]) -> Hashable:
        named = {self._shortcuts.get(name, name): value for name, value in values.items()}
        return frozenset((n, v if self.is_text(n) else _of_word(v)) for n, v in named.items())

    def _of_rule(self, rule: QuotaRule) -> Hashable:
        def spelled(kind: str, name: str) -> tuple[bool, str]:
            return name[0] == "!", self.hosts.resolve(name.lstrip("!")) if kind == "hosts" else name.lstrip("!")

        filters = frozenset(
            (kind, names[0] == "{", frozenset(spelled(kind, name) for name in entries(names.strip("{}"))))
            for kind, names in rule.filters.items()
        )
        return filters, self._of_resources(rule.limits)


def _of_word(text: str) -> Hashable:
    number = amount_or_none(text)  # qconf prints six decimals
    return {NONE: NONE, "": NONE, "TRUE": 1, "FALSE": 0}.get(text.upper(), text) if number is None else round(number, 6)
