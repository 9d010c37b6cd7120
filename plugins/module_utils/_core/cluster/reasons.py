"""Why something is done, or is not. Programs compare the `code`; `str()` gives the words for a person."""

from __future__ import annotations

from collections.abc import Hashable
from typing import NamedTuple


class Reason(NamedTuple):
    code: str
    sentence: str  # with a {name} for each field
    option: str = ""  # the policy's option that decides it, if there is one
    fields: tuple[tuple[str, Hashable], ...] = ()

    def given(self, **fields: Hashable) -> Reason:
        """A field is a number, a name, another reason, or a tuple of those."""
        return Reason(self.code, self.sentence, self.option, tuple(fields.items()))

    def __str__(self) -> str:
        return self.sentence.format_map({name: _words(value) for name, value in self.fields})


def _words(value: object) -> object:
    return ", ".join(map(str, value)) if type(value) is tuple else value
