"""Give a service its state folder, its rights and the cell's settings, and take them back.

A host that leaves takes nothing that another master still needs, and the last one takes back only what a role gave.
"""

from __future__ import annotations

import os
import pwd
import shutil
import socket
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..cluster.names import short
from ..errors import GridwardenError
from ..gridengine.cell import Cell
from ..options import option
from ..passes.site import Site
from ..store import enrollment
from ..store.enrollment import MONITOR, Member, Record
from ..store.folder import StateFolder, StateOptions
from ..store.ledger import DispatchLedgerFile, LedgerFile
from . import grants
from .changes import Changes
from .preparation import Preparation, PreparationOptions

SECTIONS = ("preempt", "dispatch")


@dataclass(frozen=True)
class EnrollmentOptions(PreparationOptions, StateOptions):
    state: str = option("str", "Whether this host serves the cell.", "present", choices=("present", "absent"))
    user: str = option("str", "Who runs the service, and so owns the state folder.", "root")
    rights: str | None = option("str", "The rights that this user needs.", choices=("operator", "manager"))
    submit_host: bool = option("bool", "Make this host a submit host.", False)
    monitor: bool = option("bool", "Add MONITOR=1 to the scheduler's params.", False)
    take_back: bool = option("bool", "Take back what this host had and no longer asks for.", True)
    keep_folder: bool = option("bool", "When the last host leaves, keep a state folder that this module made.", False)
    stay_released: tuple[str, ...] = option(
        "list", "When leaving, the sections whose release goes on holding for the hosts that remain.", SECTIONS
    )


class Enrollment:
    def __init__(self, site: Site, options: EnrollmentOptions, dry_run: bool) -> None:
        self._site, self._folder, self._options, self._dry_run = site, site.folder, options, dry_run
        self._host = short(socket.gethostname())
        self._changes = Changes(dry_run)
        self._preparation: Preparation | None = None

    def apply(self) -> dict[str, Any]:
        surplus = self._join() if self._options.state == "present" else self._leave()
        if self._preparation:  # outside the lock, since it may wait for minutes
            self._preparation.remove_complexes()
        return {**self._changes.result(), "surplus": surplus}

    def _join(self) -> list[str]:
        options, path = self._options, self._folder.path
        try:
            account = pwd.getpwnam(options.user)
        except KeyError:
            if not self._dry_run:
                raise GridwardenError(f"There is no user {options.user} on this host. Create it first.") from None
            account = None
        uid = account.pw_uid if account else -1
        self._refuse_foreign_folder()
        needs = self._needs()
        with self._record() as record:
            self._refuse_other_uid(record, uid)
            before = record.hosts.get(self._host, Member("", -1, ()))
            kept = set(filter(self._is_still_used, set(before.needs) - set(needs)))
            parts = before.prepares if options.prepare is None else options.prepare
            record.hosts[self._host] = Member(options.user, uid, tuple(sorted({*needs, *kept})), parts)
            if record.hosts[self._host] != before:
                self._changes.note(f"enroll {self._host} in {path}")
            is_owned = path.is_dir() and path.stat().st_uid == uid
            if not is_owned and self._changes.note(f"give {path} to {options.user}") and account:
                _hand_over(path, uid, account.pw_gid)
            if options.rights and account:  # a service with no rights enforces no policy
                self._give_public_folder(uid, account.pw_gid)
            for grant in needs:
                self._give(record, grant)
            self._take_back_unneeded(record)
            self._prepare_cell(record, parts)
            if self._changes.lines:
                self._save(record)
        return sorted(kept)

    def _give_public_folder(self, uid: int, gid: int) -> None:
        """The service cannot write in the cell's common folder itself. Where root cannot either, users do without."""
        public = self._site.public
        is_owned = public.path.is_dir() and public.path.stat().st_uid == uid
        if is_owned or not os.access(public.path.parent, os.W_OK):
            return
        if self._changes.note(f"give {public.path} to {self._options.user}") and public.create_for(self._folder):
            _hand_over(public.path, uid, gid)

    def _leave(self) -> list[str]:
        path, public = self._folder.path, self._site.public.path
        if self._folder.read(enrollment.NAME) is None:
            return []
        with self._record() as record:
            if not (member := record.hosts.pop(self._host, None)):
                return []
            was_controller = any(grant.startswith(("operator:", "manager:")) for grant in member.needs)
            if not record.hosts and not self._dry_run:
                self._refuse_orphans()
            self._prepare_cell(record, ())
            self._take_back_unneeded(record)
            if self._changes.note(f"withdraw {self._host} from {path}"):
                self._save(record)
                for own in (*path.glob(f"controller.{self._host}.*"), *path.glob(f"metrics.{self._host}.prom")):
                    own.unlink()
                for section in set(SECTIONS) - set(self._options.stay_released):
                    self._folder.set_released(section, False)
            if not record.hosts and was_controller and public.is_dir() and self._changes.note(f"remove {public}"):
                shutil.rmtree(public)
            remove = not record.hosts and record.made_folder and not self._options.keep_folder
            if not (record.hosts or remove or self._dry_run):
                (path / enrollment.NAME).unlink()
                _hand_over(path, path.parent.stat().st_uid, path.parent.stat().st_gid)
        if remove and self._changes.note(f"remove {path}"):
            shutil.rmtree(path)  # outside the lock, since NFS keeps a file that is open
        return []

    def _needs(self) -> list[str]:
        options = self._options
        asked = {
            f"{options.rights}:{options.user}": options.rights,
            f"submit_host:{socket.gethostname()}": options.submit_host,
            MONITOR: options.monitor,
        }
        return [grant for grant, is_asked in asked.items() if is_asked]

    def _give(self, record: Record, grant: str) -> None:
        if not grants.is_in_force(self._site.engine, grant, record.granted) and self._changes.note(f"add {grant}"):
            record.granted = sorted({*record.granted, grant})
            self._save(record)  # first, so that a crash cannot leave a grant that no one takes back
            grants.give(self._site.engine, grant)

    def _is_still_used(self, grant: str) -> bool:
        """Only a manager can undo what a policy has configured."""
        is_manager = grant == f"manager:{self._options.user}"
        files = (LedgerFile(self._folder, None), DispatchLedgerFile(self._folder, None))
        return not self._options.take_back or (is_manager and any(file.load().objects for file in files))

    def _take_back_unneeded(self, record: Record) -> None:
        needed = {grant for member in record.hosts.values() for grant in member.needs}
        for grant in sorted(set(record.granted) - needed):
            if self._changes.note(f"remove {grant}"):
                grants.take_back(self._site.engine, grant)
                record.granted.remove(grant)

    def _prepare_cell(self, record: Record, parts: tuple[str, ...]) -> None:
        if parts or record.settings:
            self._preparation = Preparation(self._site.engine, record, self._changes, lambda: self._save(record))
            self._preparation.put_back({part for member in record.hosts.values() for part in member.prepares})
            self._preparation.make(parts, self._options)

    def _refuse_foreign_folder(self) -> None:
        path = self._folder.path
        locks = [path / "lock", *path.glob("controller.*")]  # whatever has used a state folder has left one of these
        if path.is_dir() and os.listdir(path) and not any(map(Path.is_file, locks)):
            raise GridwardenError(
                f"{path} holds other files, so it cannot be given to {self._options.user}. "
                "Choose a state_dir that is empty or does not exist yet."
            )

    def _refuse_other_uid(self, record: Record, uid: int) -> None:
        for name, other in record.hosts.items():
            if name != self._host and other.user == self._options.user and uid not in (other.uid, -1):
                raise GridwardenError(
                    f"{other.user} has uid {uid} here and {other.uid} on {name}, so the two could not share "
                    f"{self._folder.path}. Give that user the same uid on every master."
                )

    def _refuse_orphans(self) -> None:
        if has_open_entries(self._folder, self._site.cell):
            raise GridwardenError(
                f"The ledger in {self._folder.path} has open entries, and no other controller is left to undo them. "
                f"Run the playbook gridwarden.sge.release on {self._site.cell.acting_qmaster()}, then uninstall again."
            )

    @contextmanager
    def _record(self) -> Iterator[Record]:
        """Under the folder's lock, since a cell's masters are deployed at the same time."""
        is_new = not self._folder.path.exists()
        with nullcontext() if self._dry_run else self._folder.locked(2 * self._site.engine.timeout):
            record = enrollment.load(self._folder)
            record.made_folder |= is_new  # the other master may have been first to the lock
            yield record

    def _save(self, record: Record) -> None:
        if not self._dry_run:
            enrollment.save(self._folder, record)


def has_open_entries(folder: StateFolder, cell: Cell) -> bool:
    """Whether anything that a policy did is still to be undone."""
    files = (LedgerFile(folder, cell.common.parent), DispatchLedgerFile(folder, cell.common.parent))
    return not all(file.load().is_clear for file in files)


def _hand_over(folder: Path, uid: int, gid: int) -> None:
    """The folder comes last, so that a run that is cut short is made again."""
    for path in folder.iterdir():
        if path.lstat().st_nlink == 1:  # a hard link may be any file of the host
            os.chown(path, uid, gid, follow_symlinks=False)
    os.chown(folder, uid, gid)
