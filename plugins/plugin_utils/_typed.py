"""Give back the text of a number that Ansible's YAML has read: 064 is 52 by then, and 1.10 is 1.1."""

import linecache
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import yaml


def as_typed(value: Any, in_list: bool = False) -> Any:
    """The numbers in a list are names, so each becomes text. Any other does only where YAML has changed it."""
    if isinstance(value, Mapping):
        return {as_typed(key): as_typed(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [as_typed(item, in_list=True) for item in value]
    text = _source_text(value) if isinstance(value, (int, float)) else None
    return text if text and (in_list or text != str(value)) else value


def _source_text(number: float) -> str | None:
    """Ansible notes where it read a value. That is no promised interface, so the text is checked."""
    with suppress(ImportError, AttributeError, TypeError, ValueError, IndexError, yaml.YAMLError):
        from ansible._internal._datatag._tags import Origin

        origin: Any = Origin.get_tag(number)
        line = linecache.getline(origin.path, origin.line_num)[origin.col_num - 1 :]
        text: str = re.findall(r"^[-+]?[\w.]+(?::[\d.]+)*", line)[0]
        if yaml.safe_load(text) == number:
            return text
    return None
