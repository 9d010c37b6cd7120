"""From a cell and the config that it should have to the changes that make it so, in an order that the qmaster takes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Any, NamedTuple

from ..cluster import objects as kinds
from ..cluster.actions import Item
from ..cluster.objects import NONE, Attributes, Meaning
from ..cluster.owned import PREFIX
from ..errors import PolicyError
from . import forms
from .cell import NAME_LISTS, NAMED_BY_HOST, SINGLE, CellConfig
from .references import hosts_of, references
from .wanted import Spelling, Wanted, place, require_known

MERGED, REPLACED, DELETED = "merged", "replaced", "deleted"
_OPTIONAL_IN_CONFIGS = ("libjvm_path", "additional_jvm_args")  # qconf -sconf leaves them out until they are set
_OPPOSITES = (("user_lists", "xuser_lists"), ("acl", "xacl"), ("projects", "xprojects"))


class ObjectChange(NamedTuple):
    """None stands for an object that does not exist. `attributes` are those that change in one that stays."""

    kind: str
    name: str
    before: Attributes | None
    after: Attributes | None
    attributes: tuple[str, ...] = ()


def plan(cell: CellConfig, wanted: Wanted, state: str) -> list[ObjectChange]:
    """Raises PolicyError for all that can be known to be wrong, so that nothing is changed."""
    after = {kind: dict(found) for kind, found in cell.objects.items()}
    changes: list[ObjectChange] = []
    for kind, objects in wanted.items():
        meaning = Meaning(after[kinds.COMPLEXES], cell.hosts)  # with the complexes that this run adds
        named = _under_qmasters_names(cell, kind, objects, state)
        found = list(_removals(cell, kind, named, state))
        if state != DELETED:
            spelling = Spelling(cell, meaning, merge_keys=state == MERGED)
            made = (_change(cell, spelling, meaning, kind, name, given, state) for name, given in named.items())
            found = [*filter(None, made), *found]
        for change in found:
            if change.after is None:
                del after[kind][change.name]
            else:
                after[kind][change.name] = change.after
        changes += _needed_first(kind, found, cell.objects[kind] if state == DELETED else after[kind])
    _check_references(changes, after)
    return changes[::-1] if state == DELETED else changes


def _under_qmasters_names(
    cell: CellConfig, kind: str, objects: Mapping[str, Mapping[str, Any]], state: str
) -> dict[str, Mapping[str, Any]]:
    named: dict[str, Mapping[str, Any]] = {}
    for typed, given in objects.items():
        name = cell.host(typed) if kind in NAMED_BY_HOST and typed != "global" else typed
        if typed.lstrip("@").startswith(PREFIX):
            raise PolicyError(f"{place(kind, typed)}: names that begin with {PREFIX} are kept for the controller.")
        if (typed == "global" and kind in NAMED_BY_HOST and (kind != kinds.EXEC_HOSTS or state == DELETED)) or (
            kind in SINGLE and state == DELETED
        ):
            raise PolicyError(f"{place(kind, typed)} cannot be added or deleted. Set its attributes where it is.")
        if name not in cell.objects[kind] and state != DELETED:
            forms.OF_NAME.get(kind, forms.NAME).check(typed, f"Each name in {place(kind, '')}")
        if name is None and state != DELETED:
            raise PolicyError(f"{place(kind, typed)}: Grid Engine cannot resolve this host. Check its spelling.")
        if name in named and kind not in NAME_LISTS:
            raise PolicyError(f"{place(kind, typed)} is the host {name}, which the config names twice.")
        named[name or typed] = given
    return named


def _removals(cell: CellConfig, kind: str, named: Mapping[str, Any], state: str) -> Iterator[ObjectChange]:
    """A list such as `operators` is one object to `replaced`. Grid Engine always keeps root in it."""
    is_whole_list = state == REPLACED and kind in NAME_LISTS
    for name, attributes in cell.objects[kind].items():
        unwanted = name in named if state == DELETED else is_whole_list and name not in named and name != "root"
        if unwanted and not cell.is_controllers(kind, name):
            if (kind, name) in cell.in_use:
                raise PolicyError(f"Cannot remove {name} from {kind}: {cell.in_use[kind, name]}.")
            yield ObjectChange(kind, name, attributes, None)


def _change(
    cell: CellConfig, spelling: Spelling, meaning: Meaning, kind: str, name: str, given: Mapping[str, Any], state: str
) -> ObjectChange | None:
    where, before = place(kind, name), cell.objects[kind].get(name)
    # The qmaster has no defaults to tell for its own configuration, so there `replaced` keeps what is not named.
    if before is not None and (state == MERGED or kind in SINGLE):
        base = cell.as_site_has_it(kind, name, before)
    else:
        base = _defaults(cell, kind, name, given)
    known = [*base, *(before or ()), *(["overrides"] if kind == kinds.QUEUES else ())]
    if kind in (kinds.GLOBAL, kinds.HOST_CONFIGS):
        known += [*cell.objects[kinds.GLOBAL][""], *_OPTIONAL_IN_CONFIGS]
    for attribute in given:
        require_known(attribute, dict.fromkeys(known), where, "attribute")
    after = spelling.attributes(kind, base, given, where)
    if kind == kinds.USERS and "delete_time" not in given:  # one that the qmaster added would soon be removed
        after["delete_time"] = "0"
    _check_whole(kind, after, where)
    if before is None:
        return ObjectChange(kind, name, None, after)
    after = _with_controllers_settings(cell, kind, name, after)
    after = after if name == "global" else cell.with_kept_slots(kind, after, before)
    changed = meaning.differences(before, after)
    after = {attribute: text if attribute in changed else before[attribute] for attribute, text in after.items()}
    return ObjectChange(kind, name, before, after, tuple(changed)) if changed else None


def _defaults(cell: CellConfig, kind: str, name: str, given: Mapping[str, Any]) -> Attributes:
    if kind != kinds.COMPLEXES:
        return dict(cell.templates.get(kind, {}))
    # qconf has no template of a complex. A column that only some lineages have gets its commonest value.
    rows = list(cell.objects[kind].values())
    commonest = {column: Counter(row[column] for row in rows).most_common(1)[0][0] for column in rows[0]}
    type_ = str(given.get("type", "")).upper()
    is_text = "STRING" in type_ or type_ == "HOST"
    relop, default = "==" if is_text or type_ == "BOOL" else "<=", NONE if is_text else "0"
    usual = {"relop": relop, "requestable": "YES", "consumable": "NO", "default": default, "urgency": "0"}
    return {**commonest, "shortcut": name, "type": "", **usual}


def _check_whole(kind: str, attributes: Attributes, where: str) -> None:
    for required in ("type", "limit"):
        if attributes.get(required) == "":
            raise PolicyError(f"{where}.{required} is required.")
    if kind == kinds.HOST_CONFIGS and not attributes:
        raise PolicyError(f"{where} must have an attribute. To remove the host's configuration, use state: deleted.")
    if kind == kinds.COMPLEXES:
        form = forms.OF_COMPLEX.get(attributes["type"].upper(), forms.WORD)
        if attributes["default"] != NONE:
            form.check(attributes["default"], f"{where}.default")
    for allowed, barred in _OPPOSITES:
        if attributes.get(barred, NONE) == NONE:
            continue
        both = [set(kinds.entries(kinds.split_overrides(attributes.get(each, ""))[0])) for each in (allowed, barred)]
        for name in both[0] & both[1]:
            raise PolicyError(f"{where} has {name} in both {allowed} and {barred}.")


def _with_controllers_settings(cell: CellConfig, kind: str, name: str, attributes: Attributes) -> Attributes:
    """The config may agree with what the controller wrote, or with what it will put back."""
    for held in cell.held_in(kind, name):
        if held.attribute not in attributes:  # a host then follows the global configuration, which has the setting
            continue
        asked = held.value_in(attributes)
        if asked and not (held.has_value(attributes, held.before) or held.has_value(attributes, held.written)):
            setting = ".".join(filter(None, (place(kind, name), held.attribute, held.key)))
            raise PolicyError(
                f"{setting} is {held.written} for as long as the controller needs that, and cannot become {asked}. "
                "Leave it out, or first turn off what the controller needs it for."
            )
        attributes = held.put_into(attributes, held.written)
    return attributes


def _needed_first(kind: str, changes: list[ObjectChange], objects: Mapping[str, Attributes]) -> list[ObjectChange]:
    """Host groups hold host groups, and queues have subordinate queues."""
    if kind not in (kinds.HOSTGROUPS, kinds.QUEUES):
        return changes
    by_name = {change.name: change for change in changes}
    needs = {name: [each.name for each in references(found) if each.kind == kind] for name, found in objects.items()}
    if kind == kinds.QUEUES:  # these may name each other, once they exist
        comes_or_goes = {change.name for change in changes if change.before is None or change.after is None}
        needs = {name: [each for each in needs[name] if each in comes_or_goes] for name in by_name}
    try:
        return [by_name[name] for name in TopologicalSorter(needs).static_order() if name in by_name]
    except CycleError as error:
        raise PolicyError(f"In config.{kind}, these name each other: {', '.join(error.args[1][1:])}.") from None


def _check_references(changes: list[ObjectChange], after: Mapping[str, Mapping[str, Attributes]]) -> None:
    for change in changes:
        had = set(references(change.before or {}))
        for reference in references(change.after or {}):
            if reference.name not in after[reference.kind] and reference not in had:
                raise PolicyError(
                    f"{place(change.kind, change.name)}.{reference.attribute} names {reference.name}, "
                    f"which is neither among the cell's {reference.kind} nor in config.{reference.kind}."
                )
    _check_shortcuts(changes, after[kinds.COMPLEXES])
    removed = {(change.kind, change.name) for change in changes if change.after is None}
    for kind, objects in after.items() if removed else ():
        for name, attributes in objects.items():
            needed = [(reference.kind, reference.name) for reference in references(attributes)]
            if kind == kinds.QUEUES:
                needed += [(kinds.EXEC_HOSTS, h) for h in hosts_of(attributes["hostlist"], after[kinds.HOSTGROUPS])]
            for gone_kind, gone in removed.intersection(needed):
                raise PolicyError(f"Cannot remove {gone} from {gone_kind}: {Item(kind, name)} still uses it.")


def _check_shortcuts(changes: list[ObjectChange], complexes: Mapping[str, Attributes]) -> None:
    uses = Counter(word for name, found in complexes.items() for word in {name, found["shortcut"]})
    for change in changes:
        if change.kind == kinds.COMPLEXES and change.after:
            for word in (word for word in (change.name, change.after["shortcut"]) if uses[word] > 1):
                raise PolicyError(f"{place(change.kind, change.name)}: another complex already goes by {word}.")
