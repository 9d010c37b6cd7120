"""From qconf's text to the shape that sge_config takes."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

from ..cluster import objects as kinds
from ..cluster.objects import LISTS, NONE, Attributes, Meaning, entries, is_mapping, split_overrides
from .cell import NAME_LISTS, SINGLE, CellConfig
from .forms import BOOLEAN, NUMBER, form_of

_WHOLE = re.compile(r"0|-?[1-9]\d{0,14}")


def as_config(cell: CellConfig, wanted: Iterable[str]) -> dict[str, Any]:
    config: dict[str, Any] = {}
    for kind in wanted:
        found = {
            name: _object(kind, cell.as_site_has_it(kind, name, attributes), cell.meaning)
            for name, attributes in cell.objects[kind].items()
            if not cell.is_controllers(kind, name) and not is_temporary(attributes)
        }
        config[kind] = list(found) if kind in NAME_LISTS else found[""] if kind in SINGLE else found
    return config


def is_temporary(attributes: Attributes) -> bool:
    """Under `enforce_user auto`, the qmaster adds each user who submits a job, and removes them later."""
    return attributes.get("delete_time", "0") != "0"


def _object(kind: str, attributes: Attributes, meaning: Meaning) -> dict[str, Any]:
    shown: dict[str, Any] = {}
    by_host: dict[str, dict[str, Any]] = {}
    for attribute, text in attributes.items():
        usual, overrides = split_overrides(text) if kind == kinds.QUEUES else (text, {})
        shown[attribute] = _value(kind, attribute, usual, meaning)
        for host, value in overrides.items():
            by_host.setdefault(host, {})[attribute] = _value(kind, attribute, value, meaning)
    return {**shown, "overrides": by_host} if by_host else shown


def _value(kind: str, attribute: str, text: str, meaning: Meaning) -> Any:
    form = form_of(kind, attribute)
    if text.upper() in (NONE, ""):
        return None
    if attribute == "limit":
        return text.splitlines()
    if is_mapping(attribute):
        found = meaning.spelled(attribute, text).items()
        return {key: value if meaning.is_text(key) else _number(value) for key, value in found}
    if attribute in LISTS and kind != kinds.COMPLEXES and "(" not in text:
        return entries(text)
    if form is BOOLEAN or (attribute in ("requestable", "consumable") and text in ("YES", "NO")):
        return text.upper() in ("TRUE", "1", "YES")
    if form is NUMBER and not _WHOLE.fullmatch(text):
        return float(text)
    return _number(text) if form else text.strip('"') if attribute == "description" else text


def _number(text: str) -> int | str:
    return int(text) if _WHOLE.fullmatch(text) else text
