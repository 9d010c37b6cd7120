"""The expressions of -q and -l, such as `!owner.q` or `node1|node2`."""

from __future__ import annotations

import re
from collections.abc import Callable
from fnmatch import fnmatchcase

_WORD = re.compile(r"[|&!()]|(?:\[[^\]]*\]|[^|&!()\s])+")


def holds(expression: str, name: str, matches: Callable[[str, str], bool] = fnmatchcase) -> bool:
    """As sge_types(1) defines it: ! binds first, then &, then |."""
    outer: list[tuple[bool, bool, bool]] = []
    earlier, term, negated = False, True, False
    for word in _WORD.findall(expression):
        if word == "|":
            earlier, term = earlier or term, True
        elif word == "!":
            negated = not negated
        elif word == "(":
            outer.append((earlier, term, negated))
            earlier, term, negated = False, True, False
        elif word != "&":
            value = earlier or term if word == ")" else matches(name, word)
            if word == ")" and outer:
                earlier, term, negated = outer.pop()
            term, negated = term and value != negated, False
    return earlier or term
