"""Which objects an object needs, as the qmaster sees it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ..cluster import objects as kinds
from ..cluster.objects import ACCESS_LISTS, BY_COMPLEX, Attributes, QuotaRule, entries, pairs, split_overrides

_TARGETS = {
    **dict.fromkeys(ACCESS_LISTS, kinds.USERSETS),
    **dict.fromkeys(("projects", "xprojects", "default_project", "auto_user_default_project"), kinds.PROJECTS),
    **dict.fromkeys((*BY_COMPLEX, "report_variables"), kinds.COMPLEXES),
    "pe_list": kinds.PARALLEL_ENVIRONMENTS,
    "ckpt_list": kinds.CHECKPOINTS,
    "calendar": kinds.CALENDARS,
    "subordinate_list": kinds.QUEUES,
}
_ACCESS = (kinds.USERSETS, kinds.PROJECTS)
# What must be read, beside the complexes, to check an object of each kind and to name its hosts.
MAY_NEED = {
    **dict.fromkeys((kinds.PROJECTS, kinds.USERS, kinds.PARALLEL_ENVIRONMENTS, kinds.GLOBAL), _ACCESS),
    **dict.fromkeys((kinds.EXEC_HOSTS, kinds.HOST_CONFIGS), (*_ACCESS, kinds.GLOBAL)),
    kinds.HOSTGROUPS: (kinds.EXEC_HOSTS,),
    kinds.QUOTA_SETS: (kinds.USERSETS, kinds.HOSTGROUPS, kinds.EXEC_HOSTS),
    kinds.QUEUES: (*_TARGETS.values(), kinds.HOSTGROUPS, kinds.EXEC_HOSTS),
}


class Reference(NamedTuple):
    attribute: str
    kind: str
    name: str


def references(attributes: Attributes) -> Iterator[Reference]:
    for attribute, text in attributes.items():
        usual, overrides = split_overrides(text)
        yield from (Reference(attribute, kinds.HOSTGROUPS, host) for host in overrides if host.startswith("@"))
        for value in (usual, *overrides.values()):
            yield from (Reference(attribute, kind, name) for kind, name in _named(attribute, value))


def hosts_of(hostlist: str, groups: Mapping[str, Attributes]) -> set[str]:
    """With those of its host groups, however deep."""
    seen: set[str] = set()
    ahead = entries(hostlist)
    while ahead:
        name = ahead.pop()
        if name not in seen and name in groups:
            ahead += entries(groups[name]["hostlist"])
        seen.add(name)
    return {name for name in seen if not name.startswith("@")}


def _named(attribute: str, value: str) -> Iterator[tuple[str, str]]:
    if attribute in _TARGETS:
        names = kinds.subordinates(value) if attribute == "subordinate_list" else pairs(value)
        yield from ((_TARGETS[attribute], name) for name in names)
    elif attribute == "hostlist":
        yield from ((kinds.HOSTGROUPS, name) for name in entries(value) if name.startswith("@"))
    elif attribute == "limit":
        for filters, limits in map(QuotaRule.parse, value.splitlines()):
            yield from ((kinds.COMPLEXES, name) for name in limits)
            # A filter may be a pattern, and may name a queue or a user that does not exist yet.
            users, hosts = (entries(filters.get(name, "").strip("{}").replace("!", "")) for name in ("users", "hosts"))
            yield from ((kinds.USERSETS, name[1:]) for name in users if _is_group(name))
            yield from ((kinds.HOSTGROUPS, name) for name in hosts if _is_group(name))


def _is_group(name: str) -> bool:
    return name.startswith("@") and not any(mark in name for mark in "*?[")
