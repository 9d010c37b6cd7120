"""From the shape that sge_config takes to qconf's text. Each error names its place in the config."""

from __future__ import annotations

import difflib
import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from ..cluster import objects as kinds
from ..cluster.objects import BY_COMPLEX, LISTS, NONE, Attributes, Meaning, is_mapping, join_overrides, split_overrides
from ..errors import PolicyError
from . import forms
from .cell import NAME_LISTS, NAMED_BY_HOST, SINGLE, CellConfig

Wanted = dict[str, dict[str, Mapping[str, Any]]]  # by kind, then by name, as the user typed them

MOST_OBJECTS = 100_000
_LONGEST_VALUE = 2**20
_COMMA_LISTS = ("entries", "report_variables", "login_shells", "jsv_allowed_mod", "load_sensor")  # others take spaces
_FILTER_ORDER = ("name", "users", "projects", "pes", "queues", "hosts")


def by_object(config: Any, known_kinds: Collection[str]) -> Wanted:
    """The objects that a config names, with the kinds in the order of `known_kinds`."""
    given = _mapping(config, "config")
    for kind in given:
        require_known(kind, known_kinds, "config", "kind")
    wanted = {kind: _objects(kind, given[kind]) for kind in known_kinds if given.get(kind) is not None}
    if sum(map(len, wanted.values())) > MOST_OBJECTS:
        raise PolicyError(f"config names more than {MOST_OBJECTS:,} objects. Split it over several tasks.")
    return wanted


def place(kind: str, name: str) -> str:
    return f"config.{kind}[{name!r}]" if name else f"config.{kind}"


def require_known(name: Any, known: Collection[str], where: str, noun: str) -> None:
    if name not in known:
        near = difflib.get_close_matches(str(name)[:80].lower(), known, 1)
        hint = f"Did you mean {near[0]}?" if near else f"The {noun}s are {', '.join(known)}."
        raise PolicyError(f"{where} has the unknown {noun} {str(name)[:80]!r}. {hint}")


def hosts_named(wanted: Wanted) -> Iterator[str]:
    """Every word that may be a host's name, so that the qmaster can be asked for its own name for it."""
    for kind, objects in wanted.items():
        for name, given in objects.items():
            words = [name] if kind in NAMED_BY_HOST else []
            if given.get("hostlist"):
                words += _items(given["hostlist"], f"{place(kind, name)}.hostlist")
            if kind == kinds.QUEUES:
                words += _mapping(given.get("overrides"), f"{place(kind, name)}.overrides")
                words += (host for text in given.values() if isinstance(text, str) for host in split_overrides(text)[1])
            for rule in _rules(given["limit"], f"{place(kind, name)}.limit") if "limit" in given else ():
                words += kinds.entries(re.sub("[{}!]", "", kinds.QuotaRule.parse(rule).filters.get("hosts", "")))
            yield from (word for word in map(str, words) if re.fullmatch(r"\w[\w.-]*", word) and word != "global")


class Spelling:
    """Lays what the user gave for an object over the attributes that it has, or over its defaults."""

    def __init__(self, cell: CellConfig, meaning: Meaning, merge_keys: bool) -> None:
        self._cell, self._meaning, self._merge_keys = cell, meaning, merge_keys

    def attributes(self, kind: str, base: Attributes, given: Mapping[str, Any], where: str) -> Attributes:
        found = dict(base)
        for attribute, value in given.items():
            if attribute == "overrides" or (value is None and base.get(attribute) == NONE):
                continue
            old, overrides = split_overrides(base.get(attribute, NONE))
            usual = value
            if kind == kinds.QUEUES and isinstance(value, str) and "[" in value:  # in qconf's own spelling
                usual, typed = split_overrides(value)
                overrides = {
                    self.host(host, f"{where}.{attribute}"): self._text(
                        kind, attribute, NONE, text, f"{where}.{attribute}"
                    )
                    for host, text in typed.items()
                }
            found[attribute] = join_overrides(
                self._text(kind, attribute, old, usual, f"{where}.{attribute}"), overrides
            )
        return self._with_overrides(found, given["overrides"], f"{where}.overrides") if "overrides" in given else found

    def host(self, name: Any, where: str) -> str:
        """The qmaster's name for a host. A host group keeps its own."""
        text = _word(name, where)
        forms.NAME_OR_GROUP.check(text, where)
        found = text if text.startswith("@") else self._cell.host(text)
        if found is None:
            raise PolicyError(f"{where} names the host {text}, which Grid Engine cannot resolve. Check its spelling.")
        return found

    def _with_overrides(self, queue: Attributes, given: Any, where: str) -> Attributes:
        """Null takes away all overrides, or all those of one host."""
        parts = {}
        for attribute, text in queue.items():
            usual, by_host = split_overrides(text)
            parts[attribute] = usual, {self._cell.hosts.resolve(host): each for host, each in by_host.items()}
        if given is None:
            return {attribute: usual for attribute, (usual, _overrides) in parts.items()}
        for name, values in _mapping(given, where).items():
            host, here = self.host(name, where), f"{where}[{name!r}]"
            for _usual, overrides in parts.values() if values is None else ():
                overrides.pop(host, None)
            for attribute, value in _mapping(values, here).items():
                require_known(attribute, [each for each in queue if each != "hostlist"], here, "attribute")
                overrides = parts[attribute][1]
                old = overrides.get(host, NONE)
                overrides[host] = self._text(kinds.QUEUES, attribute, old, value, f"{here}.{attribute}")
        return {attribute: join_overrides(*each) for attribute, each in parts.items()}

    def _text(self, kind: str, attribute: str, old: str, value: Any, where: str) -> str:
        form = forms.form_of(kind, attribute)
        if attribute == "limit":
            return "\n".join(self._rule(rule, where) for rule in _rules(value, where))
        if value is None or (isinstance(value, str) and value.strip().upper() in ("", NONE)):
            text = NONE
        elif is_mapping(attribute):
            text = self._merged(attribute, old if self._merge_keys else NONE, value, where)
        elif attribute in LISTS and kind != kinds.COMPLEXES and "(" not in str(value):
            text = self._list(attribute, value, where)
        elif attribute in ("requestable", "consumable"):
            text = _scalar(value, where).upper()
            text = {"TRUE": "YES", "FALSE": "NO"}.get(text, text)
        elif attribute == "description":
            text = '"{}"'.format(_word(value, where).strip('"').replace('"', "'"))
        else:
            text = _scalar(value, where) if form or attribute in _MAY_BE_NUMBERS else _word(value, where)
        if kind == kinds.QUEUES and re.search(r"[\[\]]", text):
            raise PolicyError(f"{where} must not hold [ or ], which mark a host's own value in a queue.")
        return (form or forms.TEXT).check(text, where)

    def _list(self, attribute: str, value: Any, where: str) -> str:
        items = _items(value, where)
        if attribute == "hostlist":
            items = [self.host(item, where) for item in items]
        elif attribute == "report_variables":
            items = [self._meaning.key("complex_values", item) for item in items]
        return ("," if attribute in _COMMA_LISTS else " ").join(dict.fromkeys(items)) or NONE

    def _merged(self, attribute: str, old: str, value: Any, where: str) -> str:
        given = self._meaning.spelled(attribute, value) if isinstance(value, str) else _mapping(value, where)
        changes: dict[str, str | None] = {}
        for typed, setting in given.items():
            key, here = _word(typed, where), f"{where}.{typed}"
            forms.NAME.check(key, f"Each key of {where}")
            if attribute in BY_COMPLEX:
                key = self._meaning.key(attribute, key)
            changes[key] = None if setting is None else self._setting(attribute, key, setting, here)
        return self._meaning.merged(attribute, old, changes)

    def _setting(self, attribute: str, key: str, setting: Any, where: str) -> str:
        is_resource = attribute in ("complex_values", "load_thresholds", "suspend_thresholds", "limit")
        text = _word(setting, where) if is_resource and self._meaning.is_text(key) else _scalar(setting, where)
        if not attribute.endswith("params"):
            form = forms.OF_COMPLEX.get(self._meaning.types.get(key, ""), forms.WORD) if is_resource else forms.NUMBER
            form.check(text, where)
        elif text:  # a bare name means true
            forms.WORD.check(text, where)
        return text

    def _rule(self, text: str, where: str) -> str:
        """qconf wants the filters in one order, and no space within them."""
        filters, limits = kinds.QuotaRule.parse(text)
        if "hosts" in filters:
            filters["hosts"] = re.sub(
                r"(?<![^{,!])\w[\w.-]*(?![^},])", lambda m: self.host(m[0], where), filters["hosts"]
            )
        named = {self._meaning.key("complex_values", key): limit for key, limit in limits.items()}
        for key, limit in named.items():
            if "$" not in limit:  # a formula, such as $num_proc*2
                self._setting("limit", key, limit, f"{key} in {where}")
            elif "hosts" not in filters:
                raise PolicyError(f"{where} has the formula {limit}, which needs a filter such as hosts {{*}}.")
        words = [f"{name} {filters[name]}" for name in _FILTER_ORDER if name in filters]
        return " ".join([*words, "to", ",".join(f"{key}={limit}" for key, limit in named.items())])


# These have no fixed form, but a number or a boolean is meant as one.
_MAY_BE_NUMBERS = ("default", "delete_time", "processors", "signal", "reprioritize", "jsv_timeout",
                   "jsv_threshold", "token_extend_time", "load_formula")  # fmt: skip


def _objects(kind: str, given: Any) -> dict[str, Mapping[str, Any]]:
    where = place(kind, "")
    if kind in SINGLE:
        return {"": _mapping(given, where)}
    if kind in NAME_LISTS or not isinstance(given, Mapping):
        given = dict.fromkeys(_items(given, where))
    return {_word(name, f"Each name in {where}"): _mapping(each, place(kind, name)) for name, each in given.items()}


def _rules(value: Any, where: str) -> list[str]:
    lines = value.strip().splitlines() if isinstance(value, str) else value
    if not isinstance(lines, (list, tuple)) or not lines:
        raise PolicyError(f"{where} must be a list of one or more rules.")
    rules = [re.sub(r" ?, ?", ",", _word(line, where)).replace("{ ", "{").replace(" }", "}") for line in lines]
    rules = [rule.removeprefix("limit ") for rule in rules if rule]
    for at, rule in enumerate(rules):
        for form in (forms.TEXT, forms.RULE):
            form.check(rule, f"{where}[{at}]")
    return rules


def _mapping(value: Any, where: str) -> Mapping[Any, Any]:
    if value is not None and not isinstance(value, Mapping):
        raise PolicyError(f"{where} must be a mapping, not {str(value)[:80]!r}.")
    return value or {}


def _items(value: Any, where: str) -> list[str]:
    values = value if isinstance(value, (list, tuple)) else [value]
    return [entry for each in values for entry in kinds.entries(_word(each, where))]


def _word(value: Any, where: str) -> str:
    if isinstance(value, (int, float)):  # no is False by now, 00123 is 83, and 1.10 is 1.1
        raise PolicyError(f"{where} must be text, but YAML read it as {value!r}. Put it in quotes.")
    return _scalar(value, where)


def _scalar(value: Any, where: str) -> str:
    if value is None or isinstance(value, (Mapping, list, tuple)):
        raise PolicyError(f"{where} must be a single value, not {str(value)[:80]!r}.")
    text = str(value).lower() if isinstance(value, bool) else " ".join(str(value).split())
    if not text.isprintable() or len(text) > _LONGEST_VALUE:
        raise PolicyError(f"{where} must be printable text of at most 1 MiB, but is {text[:80]!r}.")
    return text
