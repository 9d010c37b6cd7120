"""The groups of gridwarden_owners, the names of their objects, and the policy that follows from them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..cluster.names import same_host, short
from ..errors import PolicyError
from ..options import build, option

OWNED = "condo_"  # begins the name of a group's host group and access list
_GROUP = re.compile(r"(?!(all|none|template)$)[a-z][a-z0-9_-]{0,63}", re.IGNORECASE | re.ASCII)
_ONE_NAME = re.compile(r"\w[\w.$-]*")


@dataclass(frozen=True)
class Owner:
    hosts: tuple[str, ...] = option("list", "The execution hosts that the group owns.", ())
    users: tuple[str, ...] = option("list", "Its members.", ())
    groups: tuple[str, ...] = option("list", "Unix groups whose users are members.", ())
    slots: int | None = option("int", "The slots of each of its hosts. By default its processors.", minimum=1)


def queue_of(group: str) -> str:
    return f"{group}.q"


def access_list_of(group: str) -> str:
    return f"{OWNED}{group}"


def hostgroup_of(group: str) -> str:
    return f"@{OWNED}{group}"


def read_owners(given: Any) -> dict[str, Owner]:
    if not given or not isinstance(given, Mapping):
        raise PolicyError(
            "gridwarden_owners must map each group to its hosts and members, such as "
            "{chem: {hosts: [node1], users: [alice]}}."
        )
    owners = {group: _owner(group, values) for group, values in given.items()}
    seen: dict[str, list[tuple[str, str]]] = {}
    for group, owner in owners.items():
        for host in owner.hosts:
            for other_host, other_group in seen.setdefault(short(host), []):
                if other_group != group and same_host(host, other_host):
                    raise two_owners(host, other_group, group)
            seen[short(host)].append((host, group))
    return dict(sorted(owners.items()))


def two_owners(host: str, one: str, other: str) -> PolicyError:
    return PolicyError(f"gridwarden_owners gives the host {host} to both {one} and {other}. Keep it in one group.")


def policy_of(owners: Mapping[str, Owner]) -> dict[str, Any]:
    """Without the shield, a guest would start on a host that its owners fill, only to be suspended."""
    capacities = {hostgroup_of(group): owner.slots for group, owner in owners.items() if owner.slots}
    policy = {"priority_queues": list(map(queue_of, owners)), "shield": True}
    return {**policy, "slots_per_host_overrides": capacities} if capacities else policy


def _owner(group: Any, values: Any) -> Owner:
    if not (isinstance(group, str) and _GROUP.fullmatch(group)):
        raise PolicyError(
            f"gridwarden_owners has a group named {str(group)[:80]!r}. A name is up to 64 letters, digits, _ and -, "
            "begins with a letter, and is not all, none or template. Put one such as no or on in quotes."
        )
    where = f"gridwarden_owners.{group}"
    owner = build(Owner, values or {}, where)
    if not owner.hosts:
        raise PolicyError(f"{where} has no hosts. Give it some, or remove the group.")
    if not (owner.users or owner.groups):
        raise PolicyError(f"{where} has no members. Give it users or groups.")
    for key, names in (("hosts", owner.hosts), ("users", owner.users), ("groups", owner.groups)):
        for name in names:
            if not _ONE_NAME.fullmatch(name):
                raise PolicyError(f"{where}.{key} has {name[:80]!r}. Write a list of plain names, with no @ or *.")
    return owner
