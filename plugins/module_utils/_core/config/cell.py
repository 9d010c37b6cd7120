"""What the planner knows of a cell, and which parts of it are the controller's and not the site's."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from ..cluster import objects as kinds
from ..cluster.names import HostNames
from ..cluster.objects import NONE, Attributes, Meaning, split_overrides
from ..cluster.owned import PREFIX
from ..cluster.settings import Setting

SINGLE = (kinds.SCHEDULER, kinds.GLOBAL)
NAME_LISTS = (kinds.MANAGERS, kinds.OPERATORS, kinds.ADMIN_HOSTS, kinds.SUBMIT_HOSTS)
NAMED_BY_HOST = (kinds.EXEC_HOSTS, kinds.HOST_CONFIGS, kinds.ADMIN_HOSTS, kinds.SUBMIT_HOSTS)

Objects = Mapping[str, Mapping[str, Attributes]]  # by kind, then by name


@dataclass(frozen=True)
class CellConfig:
    objects: Objects
    held: Collection[Setting] = ()  # what the ledgers show as the controller's
    hosts: HostNames = field(default_factory=lambda: HostNames(()))  # every host that the cell names
    # The qmaster's name for each other host in the config. None if it cannot resolve it.
    new_hosts: Mapping[str, str | None] = field(default_factory=dict)
    templates: Mapping[str, Attributes] = field(default_factory=dict)  # by kind
    in_use: Mapping[tuple[str, str], str] = field(default_factory=dict)  # why an object must not be removed

    @cached_property
    def meaning(self) -> Meaning:
        return Meaning(self.objects.get(kinds.COMPLEXES), self.hosts)

    def host(self, name: str) -> str | None:
        found = self.new_hosts.get(name, name)
        return found and self.hosts.resolve(found)

    def is_controllers(self, kind: str, name: str) -> bool:
        is_granted = any(not held.attribute for held in self._held_by_object.get((kind, name), ()))
        return is_granted or name.lstrip("@").startswith(PREFIX)

    def held_in(self, kind: str, name: str) -> Iterator[Setting]:
        """The controller's settings in an object. One that a person has changed since is theirs."""
        found = self.objects[kind].get(name, {})
        yield from (held for held in self._held_by_object.get((kind, name), ()) if held.has_value(found, held.written))
        calendar = split_overrides(found.get("calendar", NONE))[0]
        if calendar.startswith(PREFIX):
            yield Setting("dispatch", kind, name, "calendar", "", calendar, NONE)
        for key, value in kinds.pairs(split_overrides(found.get("complex_values", NONE))[0]).items():
            if key.startswith(PREFIX):
                yield Setting("dispatch", kind, name, "complex_values", key, value)

    def as_site_has_it(self, kind: str, name: str, attributes: Attributes) -> Attributes:
        """An object as it will be once the controller has put everything back."""
        for held in self.held_in(kind, name):
            if held.attribute in attributes:
                attributes = held.put_into(attributes, held.before)
        return attributes

    def with_kept_slots(self, kind: str, wanted: Attributes, found: Attributes) -> Attributes:
        """Open Cluster Scheduler 9.1, known by its binding_params, gives every host a value of slots and keeps it."""
        if kind != kinds.EXEC_HOSTS or "binding_params" not in self.objects[kinds.GLOBAL][""]:
            return wanted
        values, slots = wanted["complex_values"], kinds.pairs(found["complex_values"]).get("slots")
        if "slots" in kinds.pairs(values):
            return wanted
        return {**wanted, "complex_values": self.meaning.merged("complex_values", values, {"slots": slots})}

    @cached_property
    def _held_by_object(self) -> dict[tuple[str, str], list[Setting]]:
        found: dict[tuple[str, str], list[Setting]] = {}
        for held in self.held:
            name = self.hosts.resolve(held.name) if held.kind in NAMED_BY_HOST else held.name
            found.setdefault((held.kind, name), []).append(held)
        return found
