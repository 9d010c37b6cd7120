"""Find execd, and read its spool folder. Only what root or the cell's admin user alone can write is believed."""

from __future__ import annotations

import os
import pwd
import re
import stat
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ...module_utils._core.errors import GridwardenError
from .job_file import is_suspended
from .processes import ProcessId, pids, read_entry, read_process

_JOB_FILE = re.compile(r"(\d+)\.(\d+)", re.ASCII)
_NOTIFY_SUSP_NONE = "2"


class UntrustedError(GridwardenError):
    """A user could have written the file."""


class Execd(NamedTuple):
    id: ProcessId
    spool: Path
    start: float

    def is_running(self) -> bool:
        found = read_process(self.id.pid)
        return bool(found and found.id == self.id and read_entry(self.id.pid, "cmdline"))  # a zombie has none


class Shepherd(NamedTuple):
    """It runs the job's script, or one `qrsh -inherit` task, under an extra group of its own."""

    id: ProcessId
    group: int
    uid: int
    submitted: int
    notify_seconds: int
    has_suspend_method: bool


def find_execd(spool: Path | None) -> Execd | None:
    """The running sge_execd, whose working directory is its spool folder."""
    found = []
    for pid in pids():
        if read_entry(pid, "comm") == b"sge_execd\n" and (process := read_process(pid)) and process.uid == 0:
            with suppress(FileNotFoundError, ProcessLookupError, ValueError):
                # A user can give this name, and any directory, to a setuid program.
                if not Path(f"/proc/{pid}/exe").readlink().name.startswith("sge_execd"):
                    continue
                folder = Path(f"/proc/{pid}/cwd").readlink()
                if (spool is None or folder.samefile(spool)) and int(Spool(folder).read(folder / "execd.pid")) == pid:
                    found.append(Execd(process.id, folder, (folder / "execd.pid").stat().st_mtime))
    if len(found) > 1:
        folders = ", ".join(str(execd.spool) for execd in found)
        raise GridwardenError(f"Several execds run on this host. Choose one of {folders} with --spool.")
    return found[0] if found else None


class Spool:
    """`on_folder` is called with each folder before it is listed, so that no later change is missed."""

    def __init__(self, path: Path, on_folder: Callable[[Path], object] = lambda _folder: None) -> None:
        self.path, self._on_folder = path, on_folder
        self._admin = path.stat().st_uid
        self._parsed: dict[str, tuple[tuple[int, int], bool]] = {}

    def tasks(self, on_error: Callable[[str], object]) -> dict[str, bool]:
        """Whether each task on this host is suspended, by a name such as `12.1`."""
        known, self._parsed = self._parsed, {}
        for folder in self._job_folders():
            for entry in self._list(folder):
                if match := _JOB_FILE.fullmatch(entry.name):
                    name = f"{int(folder.parent.name + folder.name + match[1])}.{match[2]}"
                    try:
                        status = entry.stat()
                        version = (status.st_ino, status.st_ctime_ns)
                        if name in known and known[name][0] == version:
                            self._parsed[name] = known[name]
                        else:
                            self._parsed[name] = version, is_suspended(self.read(Path(entry)), int(match[2]))
                    except FileNotFoundError:
                        continue
                    except (ValueError, UntrustedError) as error:
                        on_error(f"Cannot use {entry.path}: {error}")
        return {name: state for name, (_version, state) in self._parsed.items()}

    def shepherds(self, task: str) -> Iterator[Shepherd]:
        """Those of the task that are running."""
        folder = self.path / "active_jobs" / task
        for each in (folder, *self._subfolders(folder)):
            # A file is missing or empty while a shepherd starts or ends.
            with suppress(FileNotFoundError, ProcessLookupError, ValueError, KeyError):
                self._on_folder(each)
                yield from self._shepherd_in(each)

    def read(self, path: Path) -> bytes:
        for folder in path.relative_to(self.path).parents:
            self._check(self.path / folder, (self.path / folder).stat())
        with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            self._check(path, os.fstat(file.fileno()))
            return file.read()

    def _shepherd_in(self, folder: Path) -> Iterator[Shepherd]:
        process = read_process(int(self.read(folder / "pid")))
        if not process or process.uid != 0 or not folder.samefile(f"/proc/{process.id.pid}/cwd"):
            return
        lines = os.fsdecode(self.read(folder / "config")).split("\n")
        config = {name: value for name, _equals, value in (line.partition("=") for line in reversed(lines))}
        if group := int(self.read(folder / "addgrpid")):
            yield Shepherd(
                id=process.id,
                group=group,
                uid=pwd.getpwnam(config["job_owner"]).pw_uid,
                submitted=int(config["submission_time"][:10]),  # Open Cluster Scheduler adds microseconds
                notify_seconds=0 if config["notify_susp_type"] == _NOTIFY_SUSP_NONE else int(config["notify"]),
                has_suspend_method=config.get("suspend_method", "none").lower() not in ("none", "sigstop"),
            )

    def _job_folders(self) -> list[Path]:
        """Job 12345 is in `jobs/00/0001`."""
        return [inner for outer in self._subfolders(self.path / "jobs") for inner in self._subfolders(outer)]

    def _subfolders(self, folder: Path) -> list[Path]:
        return [Path(entry) for entry in self._list(folder) if entry.is_dir(follow_symlinks=False)]

    def _list(self, folder: Path) -> list[os.DirEntry[str]]:
        self._on_folder(folder)
        try:
            return list(os.scandir(folder))
        except FileNotFoundError:
            return []

    def _check(self, path: Path, status: os.stat_result) -> None:
        if status.st_uid not in (0, self._admin) or status.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
            raise UntrustedError(f"{path} can be written by others than root and the cell's admin user.")
