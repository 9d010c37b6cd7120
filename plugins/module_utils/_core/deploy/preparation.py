"""Make the settings of gridwarden_prepare_cell, and put back those that nobody has changed since."""

from __future__ import annotations

import grp
import re
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from ..cluster.objects import COMPLEXES, GLOBAL, HOST_CONFIGS, NONE, SCHEDULER, Attributes
from ..cluster.settings import Setting
from ..cluster.snapshot import grouped
from ..errors import GridwardenError
from ..gridengine import objects
from ..gridengine.client import GridEngine, failure
from ..options import option, seconds
from ..store.enrollment import Record
from . import settings
from .changes import Changes
from .jsv import Jsv

_REPORTS_TO_WAIT, _LONGEST_WAIT = 6, 300


@dataclass(frozen=True)
class PreparationOptions:
    prepare: tuple[str, ...] | None = option(
        "list",
        "The parts of the cell to prepare. By default those that this host prepared before.",
        choices=settings.PARTS,
    )
    python: str = option("str", "The Python that runs the JSV.", "/usr/bin/python3")
    archive: str = option(
        "str", "The installed archive, which holds the JSV.", "/usr/local/lib/gridwarden/gridwarden.pyz"
    )
    jsv_arguments: tuple[str, ...] = option("list", "What the JSV is told of the policy.", ())


class Preparation:
    def __init__(self, engine: GridEngine, record: Record, changes: Changes, save: Callable[[], None]) -> None:
        self._engine, self._record, self._changes, self._save = engine, record, changes, save
        self._complexes_to_remove: list[str] = []
        self._cell = {
            (kind, name): attributes
            for kind in (COMPLEXES, GLOBAL, HOST_CONFIGS, SCHEDULER)
            for name, attributes in objects.read(engine, kind).items()
        }

    def make(self, parts: Collection[str], options: PreparationOptions) -> None:
        jsv = self._jsv()
        missing = settings.missing(self._cell, parts, jsv.url)
        if any(setting.part == "process_groups" for setting in missing):
            self._refuse_real_groups()
        if "extra_time" in parts:
            for path, content in jsv.outdated_files(options.python, options.archive, options.jsv_arguments).items():
                if self._changes.note(f"write {path}"):
                    jsv.write(path, content)
        if missing:
            self._changes.parts.update(setting.part for setting in missing)
            places = {setting.place for setting in missing}
            self._record.settings = [each for each in self._record.settings if each.place not in places] + missing
            self._save()  # first, so that a crash cannot leave a setting that no one puts back
            self._write(missing, lambda setting: setting.written)

    def put_back(self, still_wanted: Collection[str]) -> None:
        unwanted = [setting for setting in self._record.settings if setting.part not in still_wanted]
        ours = [each for each in unwanted if settings.is_known(each) and settings.is_in_force(self._cell, each)]
        self._write([setting for setting in ours if setting.kind != COMPLEXES], self._earlier_value)
        self._complexes_to_remove = [setting.name for setting in ours if setting.kind == COMPLEXES]
        for setting in unwanted:
            self._record.settings.remove(setting)
            if setting not in ours:
                self._changes.note(f"leave {_title(setting)} {setting.attribute} {setting.key}, which has been changed")
        jsv = self._jsv()
        if "extra_time" not in still_wanted and not jsv.is_in_use:
            for path in jsv.installed_files():
                if self._changes.note(f"remove {path}"):
                    path.unlink()

    def remove_complexes(self) -> None:
        """The qmaster refuses until no host reports the value, which takes two load reports once the sensor is gone."""
        for name in self._complexes_to_remove:
            if not self._changes.note_object(f"{COMPLEXES} {name}", self._cell[COMPLEXES, name], {}):
                continue
            interval = seconds(self._cell[GLOBAL, ""]["load_report_time"], "load_report_time")
            deadline = time.monotonic() + min(_REPORTS_TO_WAIT * interval, _LONGEST_WAIT)
            while (reply := objects.write(self._engine, COMPLEXES, name, None)).status:
                if "referenced in host" not in reply.text or time.monotonic() > deadline:
                    self._changes.warnings.append(
                        f"The complex {name} stays, and does no harm. {failure('qconf', reply)}"
                    )
                    break
                time.sleep(interval / 4)

    def _jsv(self) -> Jsv:
        replaced = next((each.before for each in self._record.settings if each.attribute == "jsv_url"), None)
        return Jsv(self._engine, self._cell[GLOBAL, ""].get("jsv_url", NONE), replaced or NONE)

    def _earlier_value(self, setting: Setting) -> str | None:
        """The path of a program is never taken from the record."""
        return {"jsv_url": self._jsv().site_url, "load_sensor": None}.get(setting.attribute, setting.before)

    def _write(self, changed: Sequence[Setting], value: Callable[[Setting], str | None]) -> None:
        """One command for each object."""
        for (kind, name), group in grouped(changed, lambda setting: (setting.kind, setting.name)).items():
            before = after = self._cell.get((kind, name))
            for setting in group:
                after = settings.with_value(after, setting, value(setting))
            if self._changes.note_object(_title(group[0]), before or {}, after or {}):
                self._send(kind, name, before, after)
            if after:
                self._cell[kind, name] = after

    def _send(self, kind: str, name: str, before: Attributes | None, after: Attributes | None) -> None:
        if before and after:
            reply = objects.update(self._engine, kind, name, dict(after.items() - before.items()))
        else:
            reply = objects.write(self._engine, kind, name, after, exists=bool(before))
        if reply.status:
            raise failure("qconf", reply)

    def _refuse_real_groups(self) -> None:
        ranges = " ".join(attributes.get("gid_range", "") for attributes in self._cell.values())
        bounds = {(int(low), int(high or low)) for low, high in re.findall(r"(\d+)(?:-(\d+))?", ranges)}
        for group in grp.getgrall():
            if any(low <= group.gr_gid <= high for low, high in bounds):
                raise GridwardenError(
                    f"The group {group.gr_name} has the id {group.gr_gid}, which is in the cell's gid_range. With "
                    "ENABLE_ADDGRP_KILL, Grid Engine would kill its members' processes when a job ends. Change "
                    "gid_range, or add process_groups to gridwarden_prepare_skip."
                )


def _title(setting: Setting) -> str:
    return f"{setting.kind} {setting.name}".strip()
