"""Declare each option once, as a dataclass field.

The checking of YAML, the modules' argument specs and their documentation all come from that field.
"""

from __future__ import annotations

import dataclasses
import difflib
import hashlib
import json
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from .errors import PolicyError

Declared = TypeVar("Declared")

_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_AMOUNT = r"(\d{1,12}(?:\.\d+)?) ?(s|m|h|d|w|(?:sec|second|min|minute|hr|hour|day|week)s?) ?"


class Option(NamedTuple):
    """`kind` and `elements` are Ansible's type names, or a declared class for a nested mapping.

    A further kind, "duration", gives whole seconds, or any number of them if the default is a float.
    """

    kind: Any
    description: str
    default: Any = None
    elements: Any = "str"
    choices: tuple[str, ...] = ()
    minimum: float | None = None
    maximum: float | None = None
    required: bool = False


def option(kind: Any, description: str, default: Any = None, **limits: Any) -> Any:
    return dataclasses.field(default=default, metadata={"option": Option(kind, description, default, **limits)})


def declared(cls: Any) -> dict[str, Option]:
    return {field.name: field.metadata["option"] for field in dataclasses.fields(cls)}


def build(cls: type[Declared], values: Any, where: str = "") -> Declared:
    """Check a mapping from a user and make it a `cls`. A value of None means the default."""
    if not isinstance(values, Mapping):
        raise PolicyError(f"{where or 'The options'} must be a mapping of options, not {_show(values)}.")
    options = declared(cls)
    prefix = f"{where}." if where else ""
    for name in values:
        if name not in options:
            near = difflib.get_close_matches(str(name).lower(), options, 1)
            hint = f"Did you mean {near[0]}?" if near else f"The options are {', '.join(options)}."
            raise PolicyError(f"Unknown option {_show(f'{prefix}{name}')}. {hint}")
    checked = {}
    for name, spec in options.items():
        if values.get(name) is not None:
            checked[name] = _convert(values[name], spec.kind, spec, prefix + name)
        elif spec.required:
            raise PolicyError(f"{prefix}{name} is required.")
    return cls(**checked)


def pick(cls: type[Declared], values: Mapping[str, Any]) -> Declared:
    """Build `cls` from its own share of a module's parameters."""
    return build(cls, {name: values.get(name) for name in declared(cls)})


def fingerprint(policy: Any) -> str:
    """Equal for equal policies, however they were written."""
    values = policy and dataclasses.asdict(policy)
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=str).encode()).hexdigest()[:12]


def seconds(text: str, where: str) -> float:
    """Seconds, Grid Engine's h:m:s, or amounts with units. 1:30 is refused, as it may mean hours or minutes."""
    clock = re.fullmatch(r"(\d{0,9}):(\d{0,9}):(\d{0,9})", text)
    if clock and any(clock.groups()):
        return sum(int(field or 0) * unit for field, unit in zip(clock.groups(), (3600, 60, 1)))
    if re.fullmatch(f"(?:{_AMOUNT})+", text.lower()):
        return sum(float(count) * _UNITS[unit[0]] for count, unit in re.findall(_AMOUNT, text.lower()))
    return _number(text, where, "seconds, h:m:s, or a form such as 90s, 10m, 1h30m or 2d")


def argument_spec(cls: Any) -> dict[str, Any]:
    return {name: _describe(spec, documented=False) for name, spec in declared(cls).items()}


def documentation(cls: Any) -> dict[str, Any]:
    return {name: _describe(spec, documented=True) for name, spec in declared(cls).items()}


def _describe(spec: Option, documented: bool) -> dict[str, Any]:
    entry: dict[str, Any] = {"type": _ansible_type(spec.kind)}
    inner = spec.elements if spec.kind == "list" else spec.kind
    if spec.kind == "list":
        # Ansible would make text of what YAML read as a number or a boolean, and so hide the misreading.
        entry["elements"] = "raw" if inner == "str" and not spec.choices else _ansible_type(inner)
    if not isinstance(inner, str):
        entry.update({"suboptions": documentation(inner)} if documented else {"options": argument_spec(inner)})
    elif spec.default is not None:
        entry["default"] = list(spec.default) if spec.kind == "list" else spec.default
    if spec.choices:
        entry["choices"] = list(spec.choices)
    if spec.required:
        entry["required"] = True
    if documented:
        entry["description"] = [spec.description]
        if spec.kind == "duration":
            entry["description"].append("Give seconds, C(h:m:s), or a form such as V(10m) or V(1h30m).")
    return entry


def _ansible_type(kind: Any) -> str:
    return "raw" if kind == "duration" else kind if isinstance(kind, str) else "dict"


def _convert(value: Any, kind: Any, spec: Option, where: str) -> Any:
    if not isinstance(kind, str):
        return build(kind, value, where)
    if kind == "list":
        items = value.split(",") if isinstance(value, str) else value
        if not isinstance(items, (list, tuple)):
            raise PolicyError(f"{where} must be a list, not {_show(value)}.")
        inner = spec._replace(elements="str")
        return tuple(_convert(item, spec.elements, inner, f"{where}[{at}]") for at, item in enumerate(items))
    if kind == "dict":
        if not isinstance(value, Mapping):
            raise PolicyError(f"{where} must be a mapping, not {_show(value)}.")
        given = {key: item for key, item in value.items() if item is not None}  # null takes an entry back
        return {str(key): _convert(item, spec.elements, spec, f"{where}.{key}") for key, item in given.items()}
    if value is None or isinstance(value, (Mapping, list, tuple)):
        raise PolicyError(f"{where} must be a single value, not {_show(value)}.")
    text = str(value).strip()
    if kind == "bool":
        if text.lower() not in _BOOLEANS:
            raise PolicyError(f"{where} must be true or false, not {_show(value)}.")
        return _BOOLEANS[text.lower()]
    if kind == "str" and isinstance(value, (int, float)):  # no is False by now, 00123 is 83, and 1.10 is 1.1
        raise PolicyError(f"{where} must be text, but YAML read it as {_show(value)}. Put it in quotes.")
    return _bounded(text, kind, spec, where) if kind in ("int", "float", "duration") else _text(text, spec, where)


def _bounded(text: str, kind: str, spec: Option, where: str) -> float:
    whole = kind != "float" and not isinstance(spec.default, float)
    expected = "a whole number" if whole else "a number"
    number = float(seconds(text, where) if kind == "duration" else _number(text, where, expected))
    unit = " seconds" if kind == "duration" else ""
    if whole and round(number, 6) != round(number):
        raise PolicyError(f"{where} must be {expected}{unit and ' of seconds'}, not {_show(text)}.")
    if spec.minimum is not None and number < spec.minimum:
        raise PolicyError(f"{where} must be at least {spec.minimum}{unit}, not {text}.")
    if spec.maximum is not None and number > spec.maximum:
        raise PolicyError(f"{where} must be at most {spec.maximum}{unit}, not {text}.")
    return round(number) if whole else number


def _number(text: str, where: str, expected: str) -> float:
    with suppress(ValueError):
        if math.isfinite(float(text)):
            return float(text)
    raise PolicyError(f"{where} must be {expected}, not {_show(text)}.")


def _text(text: str, spec: Option, where: str) -> str:
    if not text or not text.isprintable():
        raise PolicyError(f"{where} must be printable text and not empty, but is {_show(text)}.")
    if spec.choices and text.lower() not in spec.choices:
        raise PolicyError(f"{where} must be one of {', '.join(spec.choices)}, not {_show(text)}.")
    return text.lower() if spec.choices else text


def _show(value: Any) -> str:
    return f"a {type(value).__name__}" if isinstance(value, (Mapping, list, tuple)) else repr(value)[:80]
