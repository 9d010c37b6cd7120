"""enrollment.json: which hosts serve a cell, and what the roles have changed in it. A cell's masters share it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..cluster.objects import MANAGERS, OPERATORS, SCHEDULER, SUBMIT_HOSTS
from ..cluster.settings import Setting
from .folder import StateFolder, decode, encode
from .records import plain, restore

NAME = "enrollment.json"
MONITOR = "scheduler:MONITOR=1"
GRANT_LISTS = {"operator": OPERATORS, "manager": MANAGERS, "submit_host": SUBMIT_HOSTS}
_VERSION = 1


class Member(NamedTuple):
    user: str
    uid: int
    needs: tuple[str, ...]  # grants, such as operator:gridwarden
    prepares: tuple[str, ...] = ()  # the parts of gridwarden_prepare_cell


@dataclass
class Record:
    made_folder: bool = False
    hosts: dict[str, Member] = field(default_factory=dict)
    granted: list[str] = field(default_factory=list)
    settings: list[Setting] = field(default_factory=list)


def as_setting(grant: str) -> Setting:
    if grant == MONITOR:
        return Setting("grant", SCHEDULER, "", "params", "MONITOR", "1")
    kind, name = grant.split(":", 1)
    return Setting("grant", GRANT_LISTS[kind], name)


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
