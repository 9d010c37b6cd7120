"""Matching of host and queue names, and making users' text safe to show."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase


def short(host: str) -> str:
    return host.partition(".")[0].lower()


def same_host(one: str, other: str, ignore_domain: bool = False) -> bool:
    """Grid Engine writes a host short in one place and qualified in another. `ignore_domain` is its ignore_fqdn."""
    if "." in one and "." in other and not ignore_domain:
        return one.lower() == other.lower()
    return short(one) == short(other)


def is_pattern(name: str) -> bool:
    return any(mark in name for mark in "*?[")


def matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def host_matches(host: str, pattern: str, groups: Mapping[str, frozenset[str]]) -> bool:
    """`pattern` is a host name, a shell pattern or an @hostgroup."""
    if pattern.startswith("@"):
        return any(host in members for group, members in groups.items() if fnmatchcase(group, pattern))
    if not is_pattern(pattern):
        return same_host(host, pattern)
    return fnmatchcase(host.lower(), pattern.lower()) or fnmatchcase(short(host), pattern.lower())


def request_allows(requested: Iterable[str], queue: str, host: str, groups: Mapping[str, frozenset[str]]) -> bool:
    """Whether a job's `-q` list admits an instance. An empty list admits all."""
    wanted = [entry.partition("@") for entry in requested]
    return not wanted or any(
        fnmatchcase(queue, name or "*") and (not where or host_matches(host, where, groups))
        for name, _at, where in wanted
    )


class HostNames:
    """Gives every spelling of a host one name: the qualified one, where that is known."""

    def __init__(
        self, known: Iterable[str], ignore_domain: bool = False, aliases: Iterable[Sequence[str]] = ()
    ) -> None:
        """`aliases` are the lines of a cell's host_aliases: the name that Grid Engine uses, and then the others."""
        self._by_short: dict[str, list[str]] = {}
        self._ignore_domain = ignore_domain
        self._lines: dict[str, list[Sequence[str]]] = {}  # by the short form of each name on them
        for line in aliases:
            for key in set(map(short, line)):
                self._lines.setdefault(key, []).append(line)
        for name in sorted(set(known), key=lambda name: ("." not in name, name)):
            if name not in self:
                self._by_short.setdefault(short(self._line_of(name)[0]), []).append(name)

    def __contains__(self, name: str) -> bool:
        return bool(self._spellings(name))

    def __iter__(self) -> Iterator[str]:
        return (name for spellings in self._by_short.values() for name in spellings)

    def resolve(self, name: str) -> str:
        found = self._spellings(name)
        return found[0] if len(found) == 1 else name

    def aliases_of(self, host: str) -> Sequence[str]:
        return self._line_of(host)[1:]

    def _line_of(self, name: str) -> Sequence[str]:
        for line in self._lines.get(short(name), ()):
            if any(same_host(name, other, self._ignore_domain) for other in line):
                return line
        return (name,)

    def _spellings(self, name: str) -> list[str]:
        proper = self._line_of(name)[0]
        alike = self._by_short.get(short(proper), ())
        return [other for other in alike if same_host(proper, self._line_of(other)[0], self._ignore_domain)]


def printable(text: str) -> str:
    """Replace what a terminal would act on."""
    return text if text.isprintable() else "".join(char if char.isprintable() else "?" for char in text)
