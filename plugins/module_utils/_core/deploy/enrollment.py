"""Which hosts serve a cell, and what was granted for them. A cell's masters share this record.

So a host that leaves takes nothing that another still needs, and the last one takes back only what a role gave.
"""

from __future__ import annotations

import os
import pwd
import shutil
import socket
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from ..cluster.names import short
from ..errors import GridwardenError
from ..gridengine.cell import Cell
from ..options import option
from ..passes.site import Site
from ..store.folder import StateFolder, StateOptions, decode, encode
from ..store.ledger import DispatchLedgerFile, LedgerFile
from . import grants

SECTIONS = ("preempt", "dispatch")
_NAME, _VERSION = "enrollment.json", 1


@dataclass(frozen=True)
class EnrollmentOptions(StateOptions):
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


@dataclass
class _Record:
    made_folder: bool
    hosts: dict[str, dict[str, Any]] = field(default_factory=dict)  # each one's user, uid and needs
    granted: list[str] = field(default_factory=list)


class Enrollment:
    def __init__(self, site: Site, options: EnrollmentOptions, dry_run: bool) -> None:
        self._site, self._folder, self._options, self._dry_run = site, site.folder, options, dry_run
        self._host = short(socket.gethostname())
        self._changes: list[str] = []

    def apply(self) -> dict[str, Any]:
        surplus = self._join() if self._options.state == "present" else self._leave()
        return {
            "changed": bool(self._changes),
            "changes": self._changes,
            "surplus": surplus,
            "diff": {"prepared": "\n".join(self._changes)},
        }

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
        needs = [f"{options.rights}:{options.user}"] * bool(options.rights)
        needs += [f"submit_host:{socket.gethostname()}"] * options.submit_host + [grants.MONITOR] * options.monitor
        with self._record() as record:
            self._refuse_other_uid(record, uid)
            before = record.hosts.get(self._host, {})
            kept = set(filter(self._is_still_used, set(before.get("needs", ())) - set(needs)))
            record.hosts[self._host] = {"user": options.user, "uid": uid, "needs": sorted({*needs, *kept})}
            if record.hosts[self._host] != before:
                self._change(f"enroll {self._host} in {path}")
            is_owned = path.is_dir() and path.stat().st_uid == uid
            if not is_owned and self._change(f"give {path} to {options.user}") and account:
                _hand_over(path, uid, account.pw_gid)
            for grant in needs:
                if not grants.is_in_force(self._site.engine, grant, record.granted) and self._change(f"add {grant}"):
                    record.granted = sorted({*record.granted, grant})
                    self._save(record)  # first, so that a crash cannot leave a grant that no one takes back
                    grants.give(self._site.engine, grant)
            self._take_back_unneeded(record)
            if self._changes and not self._dry_run:
                self._save(record)
        return sorted(kept)

    def _leave(self) -> list[str]:
        path = self._folder.path
        if self._folder.read(_NAME) is None:
            return []
        with self._record() as record:
            if not record.hosts.pop(self._host, None):
                return []
            if not record.hosts and not self._dry_run:
                self._refuse_orphans()
            self._take_back_unneeded(record)
            if self._change(f"withdraw {self._host} from {path}"):
                self._save(record)
                for own in (*path.glob(f"controller.{self._host}.*"), *path.glob(f"metrics.{self._host}.prom")):
                    own.unlink()
                for section in set(SECTIONS) - set(self._options.stay_released):
                    self._folder.set_released(section, False)
            remove = not record.hosts and record.made_folder and not self._options.keep_folder
            if not (record.hosts or remove or self._dry_run):
                (path / _NAME).unlink()
                _hand_over(path, path.parent.stat().st_uid, path.parent.stat().st_gid)
        if remove and self._change(f"remove {path}"):
            shutil.rmtree(path)  # outside the lock, since NFS keeps a file that is open
        return []

    def _is_still_used(self, grant: str) -> bool:
        """Only a manager can undo what dispatch has configured."""
        is_manager = grant == f"manager:{self._options.user}"
        return not self._options.take_back or (
            is_manager and bool(DispatchLedgerFile(self._folder, None).load().objects)
        )

    def _take_back_unneeded(self, record: _Record) -> None:
        needed = {grant for host in record.hosts.values() for grant in host["needs"]}
        for grant in sorted(set(record.granted) - needed):
            if self._change(f"remove {grant}"):
                grants.take_back(self._site.engine, grant)
                record.granted.remove(grant)

    def _refuse_foreign_folder(self) -> None:
        path = self._folder.path
        locks = [path / "lock", *path.glob("controller.*")]  # whatever has used a state folder has left one of these
        if path.is_dir() and os.listdir(path) and not any(map(Path.is_file, locks)):
            raise GridwardenError(
                f"{path} holds other files, so it cannot be given to {self._options.user}. "
                "Choose a state_dir that is empty or does not exist yet."
            )

    def _refuse_other_uid(self, record: _Record, uid: int) -> None:
        for name, other in record.hosts.items():
            if name != self._host and other["user"] == self._options.user and uid not in (other["uid"], -1):
                raise GridwardenError(
                    f"{other['user']} has uid {uid} here and {other['uid']} on {name}, so the two could not share "
                    f"{self._folder.path}. Give that user the same uid on every master."
                )

    def _refuse_orphans(self) -> None:
        if has_open_entries(self._folder, self._site.cell):
            raise GridwardenError(
                f"The ledger in {self._folder.path} has open entries, and no other controller is left to undo them. "
                f"Run the playbook gridwarden.sge.release on {self._site.cell.acting_qmaster()}, then uninstall again."
            )

    def _change(self, what: str) -> bool:
        """Notes a change, and says whether to make it."""
        self._changes.append(what)
        return not self._dry_run

    @contextmanager
    def _record(self) -> Iterator[_Record]:
        """Under the folder's lock, since a cell's masters are deployed at the same time."""
        is_new = not self._folder.path.exists()
        with nullcontext() if self._dry_run else self._folder.locked(2 * self._site.engine.timeout):
            data = self._folder.read(_NAME)
            remedy = "Remove it and deploy again. What was granted before must then be taken back by hand."
            path = self._folder.path / _NAME
            record = decode(data, "enrollment", _VERSION, _restore, path, remedy) if data else _Record(is_new)
            record.made_folder |= is_new  # the other master may have been first to the lock
            yield record

    def _save(self, record: _Record) -> None:
        self._folder.write(_NAME, encode("enrollment", _VERSION, asdict(record)))


def has_open_entries(folder: StateFolder, cell: Cell) -> bool:
    """Whether anything that a policy did is still to be undone."""
    files = (LedgerFile(folder, cell.common.parent), DispatchLedgerFile(folder, cell.common.parent))
    return not all(file.load().is_clear for file in files)


def _restore(content: dict[str, Any]) -> _Record:
    hosts = {
        name: {"user": str(host["user"]), "uid": int(host["uid"]), "needs": list(map(str, host["needs"]))}
        for name, host in content["hosts"].items()
    }
    return _Record(bool(content["made_folder"]), hosts, list(map(str, content["granted"])))


def _hand_over(folder: Path, uid: int, gid: int) -> None:
    """The folder comes last, so that a run that is cut short is made again."""
    for path in folder.iterdir():
        if path.lstat().st_nlink == 1:  # a hard link may be any file of the host
            os.chown(path, uid, gid, follow_symlinks=False)
    os.chown(folder, uid, gid)
