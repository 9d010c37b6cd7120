"""What every user of the cell may read. The state folder is closed to them, and on a login node so is qconf.

The files that all can read tell only of the cell's settings and of jobs that qstat lists. What was done to a user's
earlier jobs is in a file that only this user can read.
"""

from __future__ import annotations

import os
import pwd
import struct
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from ..cluster.model import Consumable, Run, RunFacts
from ..cluster.snapshot import Snapshot, grouped
from ..options import build, declared
from ..preempt.ledger import Ledger
from ..preempt.policy import PreemptPolicy
from .files import hand_to_folder_owner, replace_file
from .folder import StateFolder, decode, encode
from .journal import Line
from .ledger import LedgerFile
from .records import plain, restore, text, whole

NAME = "gridwarden-public"
VERSION = 1
MODE = 0o711  # no listing, which would show whose jobs have been suspended
LINES_KEPT = 2000  # for each user
_SETTINGS, _LAST_PASS = "settings.json", "pass.json"
_OF_A_LINE = ("time", "action", "outcome", "job", "start", "hosts", "reason", "frozen_seconds", "lost_slot_seconds")
_REMEDY = "The next pass writes it again."


@dataclass(frozen=True)
class Settings:
    """The policy, and what only qconf tells."""

    time: int = 0
    state_dir: str = ""
    policy: PreemptPolicy | None = None  # None while none is enforced
    has_exemptions: bool = False  # whose they are is left out of the policy
    queues: Sequence[str] = ()
    hostgroups: Mapping[str, frozenset[str]] = field(default_factory=dict)
    consumables: Mapping[str, Consumable] = field(default_factory=dict)
    drained: Mapping[str, str] = field(default_factory=dict)
    instances: Mapping[str, tuple[int | None, bool, bool]] = field(default_factory=dict)  # see `applied_to`

    def with_policy(self, policy: PreemptPolicy | None) -> Settings:
        return replace(
            self,
            policy=policy and replace(policy, exempt_users=(), exempt_projects=()),
            has_exemptions=bool(policy and (policy.exempt_users or policy.exempt_projects)),
        )

    def applied_to(self, snapshot: Snapshot) -> Snapshot:
        instances = dict(snapshot.instances)
        for name in instances.keys() & self.instances.keys():
            limit, method, rerun = self.instances[name]
            instances[name] = instances[name]._replace(time_limit=limit, suspend_method=method, rerun=rerun)
        return replace(snapshot, instances=instances)


@dataclass(frozen=True)
class LastPass:
    runs: Mapping[Run, RunFacts] = field(default_factory=dict)
    blocked_owners: Sequence[dict[str, Any]] = ()


class PublicFolder(StateFolder):
    def __init__(self, common: Path) -> None:
        super().__init__(common / NAME)
        self._saved: Ledger | None = None  # a controller has the same one on pass after pass

    def create_for(self, state: StateFolder) -> bool:
        """Whether it can be written. A controller with a user of its own needs the role to have made it."""
        with suppress(OSError):
            self.path.mkdir()
            self.path.chmod(MODE)
            hand_to_folder_owner(self.path, state.path)
        return os.access(self.path, os.W_OK)

    def write(self, name: str, data: bytes, durable: bool = False) -> None:
        if data != self.read(name):
            replace_file(self.path / name, [data], 0o644, durable=False)

    def settings(self) -> Settings:
        data = self.read(_SETTINGS)
        return _decoded_settings(data, self.path / _SETTINGS) if data else Settings()

    def save_settings(self, settings: Settings) -> None:
        content = {
            **vars(settings),
            "policy": settings.policy and asdict(settings.policy),
            "hostgroups": {name: sorted(hosts) for name, hosts in settings.hostgroups.items()},
            "consumables": {name: plain(each) for name, each in settings.consumables.items()},
        }
        self.write(_SETTINGS, encode("settings", VERSION, content))

    def last_pass(self) -> LastPass:
        data = self.read(_LAST_PASS)
        return decode(data, "pass", VERSION, _last_pass, self.path / _LAST_PASS, _REMEDY) if data else LastPass()

    def save_last_pass(self, last: LastPass) -> None:
        runs = [[*run, plain(facts)] for run, facts in sorted(last.runs.items())]
        self.write(_LAST_PASS, encode("pass", VERSION, {"runs": runs, "blocked_owners": last.blocked_owners}))

    def save_ledger(self, ledger: Ledger) -> None:
        """Without the names and the reasons, which can be of jobs that have ended."""
        if ledger == self._saved and (self.path / LedgerFile.NAME).exists():
            return
        shown = replace(
            ledger,
            suspensions={
                run: entry._replace(user="", reason="", cpu=None, cpu_seen=0)
                for run, entry in ledger.suspensions.items()
            },
            overloads={host: each._replace(owner_users=()) for host, each in ledger.overloads.items()},
            notes={},
        )
        LedgerFile(self, self.path.parents[1]).overwrite(shown)
        self._saved = ledger

    def own_lines(self, uid: int) -> list[Line]:
        data, path = self.read(_history(uid)), self.path / _history(uid)
        return decode(data, "history", VERSION, _lines, path, "Remove it.") if data else []

    def tell_users(self, lines: Sequence[Line]) -> None:
        """Adds journal lines to the files of the users whose jobs they are about."""
        for user, theirs in grouped(lines, lambda line: line["user"]).items():
            with suppress(KeyError):  # this host does not know the user
                uid = pwd.getpwnam(user).pw_uid
                added = ({key: line[key] for key in _OF_A_LINE if key in line} for line in theirs)
                data = encode("history", VERSION, {"lines": [*self.own_lines(uid), *added][-LINES_KEPT:]})
                replace_file(self.path / _history(uid), [data], 0o600, durable=False)
                with suppress(OSError):  # where the file system has no ACLs, the file stays closed
                    os.setxattr(self.path / _history(uid), "system.posix_acl_access", _readable_by(uid))


def _history(uid: int) -> str:
    return f"user.{uid}.json"


def _readable_by(uid: int) -> bytes:
    """user::rw-,user:UID:r--,group::---,mask::r--,other::--- as Linux stores it."""
    anyone = 2**32 - 1
    entries = ((0x01, 6, anyone), (0x02, 4, uid), (0x04, 0, anyone), (0x10, 4, anyone), (0x20, 0, anyone))
    return struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in entries)


@lru_cache(maxsize=1)
def _decoded_settings(data: bytes, path: Path) -> Settings:
    return decode(data, "settings", VERSION, _settings, path, _REMEDY)


def _settings(content: dict[str, Any]) -> Settings:
    # A login node may have an older release than the controller, and so not know every option.
    known = {name: value for name, value in (content["policy"] or {}).items() if name in declared(PreemptPolicy)}
    return Settings(
        whole(content["time"]),
        text(content["state_dir"]),
        build(PreemptPolicy, known) if known else None,
        bool(content["has_exemptions"]),
        list(map(text, content["queues"])),
        {text(name): frozenset(map(text, hosts)) for name, hosts in content["hostgroups"].items()},
        {text(name): restore(Consumable, each) for name, each in content["consumables"].items()},
        {text(host): text(reason) for host, reason in content["drained"].items()},
        {name: (limit, method, rerun) for name, (limit, method, rerun) in content["instances"].items()},
    )


def _last_pass(content: dict[str, Any]) -> LastPass:
    runs = {Run(*map(whole, run)): restore(RunFacts, facts) for *run, facts in content["runs"]}
    return LastPass(runs, list(map(dict, content["blocked_owners"])))


def _lines(content: dict[str, Any]) -> list[Line]:
    return list(map(dict, content["lines"]))
