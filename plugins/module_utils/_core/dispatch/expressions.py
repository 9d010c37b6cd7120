"""A job's -q list, in which a queue or a host may be an expression such as `!owner.q` or `node1|node2`."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from fnmatch import fnmatchcase

from ..cluster.names import host_matches

_WORD = re.compile(r"[|&!()]|(?:\[[^\]]*\]|[^|&!()\s])+")
_OPERATOR = re.compile(r"[|&!()]")


def is_expression(text: str) -> bool:
    return bool(_OPERATOR.search(text))


def allows(requested: Iterable[str], queue: str, host: str, groups: Mapping[str, frozenset[str]]) -> bool:
    return any(
        holds(name or "*", lambda pattern: fnmatchcase(queue, pattern))
        and holds(where or "*", lambda pattern: host_matches(host, pattern, groups))
        for name, _at, where in (entry.partition("@") for entry in requested)
    )


def holds(expression: str, matches: Callable[[str], bool]) -> bool:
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
            value = earlier or term if word == ")" else matches(word)
            if word == ")" and outer:
                earlier, term, negated = outer.pop()
            term, negated = term and value != negated, False
    return earlier or term
