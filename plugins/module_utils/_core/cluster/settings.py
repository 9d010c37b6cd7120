"""One value that gridwarden has written into an object of the site's, and will put back."""

from __future__ import annotations

from typing import NamedTuple

from .objects import NONE, Attributes, Meaning, entries, is_mapping, join_overrides, params, split_overrides


class Setting(NamedTuple):
    """With no attribute, it is a whole object: a complex, or a name in a list such as the operators."""

    part: str  # what it is for, such as a part of gridwarden_prepare_cell
    kind: str
    name: str
    attribute: str = ""
    key: str = ""  # one key of a mapping such as execd_params, or one entry of load_sensor
    written: str = ""
    before: str | None = None

    @property
    def place(self) -> tuple[str, str, str, str]:
        return self.kind, self.name, self.attribute, self.key

    def value_in(self, attributes: Attributes | None) -> str | None:
        if not attributes or not self.attribute:
            return " ".join((attributes or {}).values()) or None
        if self.attribute not in attributes:
            return None
        value = split_overrides(attributes[self.attribute])[0]
        if self.key and is_mapping(self.attribute):
            return params(value).get(self.key.upper())
        return value if not self.key else self.key if self.key in entries(value) else None

    def has_value(self, attributes: Attributes | None, value: str | None) -> bool:
        found = self.value_in(attributes)
        return bool(found and value and Meaning().same("" if self.key else self.attribute, found, value))

    def put_into(self, attributes: Attributes, value: str | None) -> Attributes:
        """The object with `value` in the setting's place. None takes the setting out."""
        old, overrides = split_overrides(attributes.get(self.attribute, NONE))
        if self.key and is_mapping(self.attribute):
            value = Meaning().merged(self.attribute, old, {self.key: value})
        elif self.key:
            value = ",".join(entry for entry in (*(each for each in entries(old) if each != self.key), value) if entry)
        return {**attributes, self.attribute: join_overrides(value or NONE, overrides)}
