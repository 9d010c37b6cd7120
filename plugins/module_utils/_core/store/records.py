"""Named tuples to and from JSON, with each field's type checked on the way in."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from ..cluster.names import printable

Record = TypeVar("Record")
Check = Callable[[Any], Any]


def restore(cls: type[Record], values: dict[str, Any]) -> Record:
    """A newer field has a default and an unknown one is passed over, so files open in older and later releases."""
    checks = _checks(cls)  # type: ignore[arg-type]
    return cls(**{name: checks[name](value) for name, value in values.items() if name in checks})


def plain(record: Any) -> dict[str, Any]:
    """Without the fields that have their default."""
    defaults = record._field_defaults
    return {
        name: value for name, value in zip(record._fields, record) if name not in defaults or defaults[name] != value
    }


def text(value: Any) -> str:
    return printable(_exactly(value, str))


def whole(value: Any) -> int:
    if type(value) is not int or abs(value) > 2**53:
        raise TypeError(f"{value!r:.40} is not a whole number")
    return value


def _number(value: Any) -> float:
    if type(value) not in (int, float) or (type(value) is float and math.isnan(value)):
        raise TypeError(f"{value!r:.40} is not a number")
    return value  # type: ignore[no-any-return]


def _exactly(value: Any, kind: type[Record]) -> Record:
    if type(value) is not kind:
        raise TypeError(f"{value!r:.40} is not of type {kind.__name__}")
    return value


_BY_ANNOTATION: dict[str, Check] = {
    "int": whole,
    "float": _number,
    "str": text,
    "bool": lambda value: _exactly(value, bool),
    "tuple[str, ...]": lambda value: tuple(map(text, _exactly(value, list))),
    "Mapping[str, str]": lambda value: {text(key): text(item) for key, item in value.items()},
    "Mapping[str, float]": lambda value: {text(key): _number(item) for key, item in value.items()},
}


@cache
def _checks(cls: Any) -> dict[str, Check]:
    # The annotations stay text: Python 3.9 cannot evaluate `int | None`.
    written = {name: getattr(hint, "__forward_arg__", hint) for name, hint in cls.__annotations__.items()}
    return {name: _check_for(annotation) for name, annotation in written.items()}


def _check_for(annotation: str) -> Check:
    required, optional, _none = annotation.partition(" | None")
    check = _BY_ANNOTATION[required]
    return (lambda value: None if value is None else check(value)) if optional else check
