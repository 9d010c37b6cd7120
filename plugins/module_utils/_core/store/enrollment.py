"""enrollment.json: which hosts serve a cell, and what the roles have changed in it. A cell's masters share it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .folder import StateFolder, decode, encode
from .records import plain, restore

NAME = "enrollment.json"
_VERSION = 1


class Member(NamedTuple):
    user: str
    uid: int
    needs: tuple[str, ...]  # grants, such as operator:gridwarden
    prepares: tuple[str, ...] = ()  # the parts of gridwarden_prepare_cell


class Setting(NamedTuple):
    """One value that gridwarden_prepare_cell has written. With no attribute, it is the whole of a complex."""

    part: str
    kind: str
    name: str
    attribute: str
    key: str  # one key of a mapping such as execd_params, or one entry of load_sensor
    written: str
    before: str | None = None

    @property
    def place(self) -> tuple[str, str, str, str]:
        return self.kind, self.name, self.attribute, self.key


@dataclass
class Record:
    made_folder: bool = False
    hosts: dict[str, Member] = field(default_factory=dict)
    granted: list[str] = field(default_factory=list)
    settings: list[Setting] = field(default_factory=list)


def load(folder: StateFolder) -> Record:
    data = folder.read(NAME)
    remedy = "Remove it and deploy again. What was granted before must then be taken back by hand."
    return decode(data, "enrollment", _VERSION, _restore, folder.path / NAME, remedy) if data else Record()


def save(folder: StateFolder, record: Record) -> None:
    content = {
        "made_folder": record.made_folder,
        "hosts": {name: plain(member) for name, member in record.hosts.items()},
        "granted": record.granted,
        "settings": list(map(plain, record.settings)),
    }
    folder.write(NAME, encode("enrollment", _VERSION, content))


def _restore(content: dict[str, Any]) -> Record:
    return Record(
        bool(content["made_folder"]),
        {name: restore(Member, member) for name, member in content["hosts"].items()},
        list(map(str, content["granted"])),
        [restore(Setting, setting) for setting in content.get("settings", ())],
    )
