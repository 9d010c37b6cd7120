"""All that a pass touches: one cell, its state folder and the clock."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import Enum
from functools import partial
from pathlib import Path
from typing import Any

from ..errors import BusyError
from ..gridengine import qconf
from ..gridengine.cell import Cell, CellOptions
from ..gridengine.client import GridEngine
from ..gridengine.process import Process, Runner
from ..gridengine.run_facts import RunInspector
from ..gridengine.watcher import Watcher
from ..options import fingerprint
from ..store import history
from ..store.folder import StateFolder
from ..store.public import PublicFolder
from ..store.status import holder


class Actor(Enum):
    PREVIEW = "preview"  # check mode: reads, and writes nothing at all
    PERSON = "person"  # a module or a command: enforcing ends a release
    TIMER = "timer"
    RESIDENT = "resident"

    @property
    def unattended(self) -> bool:
        """Stays released, and keeps going through what only a person can mend."""
        return self in (Actor.TIMER, Actor.RESIDENT)


class Site:
    def __init__(
        self,
        options: CellOptions,
        state_dir: str | None = None,
        runner: Runner = Process,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self.cell = Cell.find(options)
        self.engine = GridEngine(self.cell, runner, options.command_timeout)
        self.watcher = Watcher(self.engine)
        self.folder = StateFolder(Path(state_dir or self.cell.common / "gridwarden"), self.cell.common.stat().st_uid)
        self.public = PublicFolder(self.cell.common)
        self.inspector = RunInspector(self.engine, partial(history.load, self.folder))
        self.clock = clock
        self.copies_sought_at = 0  # when preemption last looked for jobs that qresub gave its note
        self.may_have_copied: dict[str, int] = {}  # the users whose jobs it has yet to look through, and since when
        self.owners_due_at = 0.0  # when preemption next looks for pending owners
        self._rights_seen: set[bool] = set()

    def now(self) -> int:
        return int(self.clock())

    @contextmanager
    def turn(self, actor: Actor, section: str, policy: Any, manager: bool = False) -> Iterator[bool]:
        """Rule 9. Holds the lock, and gives whether `section` is released. A person's `policy` of None releases it."""
        if actor is Actor.PREVIEW:
            yield policy is None
            return
        if manager not in self._rights_seen:
            qconf.require_rights(self.engine, manager)
            self._rights_seen.add(manager)
        with self.folder.locked(self.engine.timeout * (1 if actor.unattended else 2)):
            if section and (actor is Actor.TIMER or (actor is Actor.PERSON and policy is not None)):
                self._defer_to_controller(actor, section, policy)
            if actor is Actor.PERSON and policy is None:
                self.folder.set_released(section, True)
            yield policy is None or (actor.unattended and self.folder.is_released(section))
            if actor is Actor.PERSON and policy is not None:  # not before: a run that fails must change nothing
                self.folder.set_released(section, False)

    def switches_controller(self, actor: Actor, section: str, policy: Any) -> bool:
        """Whether a person's run will stop or restart a controller's enforcement, which is a change in itself."""
        flips = not actor.unattended and self.folder.is_released(section) != (policy is None)
        return flips and holder(self.folder, self.clock()) is not None

    def _defer_to_controller(self, actor: Actor, section: str, policy: Any) -> None:
        controller = holder(self.folder, self.clock() if actor is Actor.PERSON else float("inf"))
        if controller is not None and controller.get("sections", {}).get(section) != fingerprint(policy):
            raise BusyError(
                f"A controller (pid {controller.get('pid')}, config {controller.get('config')}) holds this cell with "
                f"another {section} policy, so nothing was done. Preview in check mode, change its config, or stop it."
            )
