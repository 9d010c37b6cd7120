"""Install the JSV that gives guests extra time.

It goes in the cell's common folder. While jsv_url names a file that the acting qmaster lacks, no job can be submitted,
and every master of the cell has that folder.
"""

from __future__ import annotations

import hashlib
import os
import shlex
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ..cluster.objects import NONE, entries
from ..errors import GridwardenError, explained
from ..gridengine.client import GridEngine
from ..store.files import replace_file

_IN_ARCHIVE = "gridwarden/plugin_utils/_jsv.py"


class Jsv:
    def __init__(self, engine: GridEngine, current_url: str, replaced_url: str) -> None:
        self._engine = engine
        self.launcher = engine.cell.common / "gridwarden-jsv"
        self._program = engine.cell.common / "gridwarden-jsv.py"
        user, path = _user_and_path(current_url)
        self.is_in_use = path == str(self.launcher)
        if self.is_in_use:  # the launcher is believed before the record, which the service's account can write
            path = self._installed_argument("--site-jsv") if self.launcher.exists() else _user_and_path(replaced_url)[1]
        self._site_jsv = path
        self.site_url = f"script:{user}{path}" if path else NONE
        self.url = f"script:{user}{self.launcher}"  # a site's JSV goes on running as its user

    def outdated_files(self, python: str, archive: str, arguments: Sequence[str]) -> dict[Path, bytes]:
        """What has to be written. A standby leaves the files to the acting qmaster, whose Python may be another."""
        if self.launcher.exists() and not self._engine.cell.is_acting_here():
            self._require_python()
            return {}
        source = b""
        with suppress(FileNotFoundError), zipfile.ZipFile(archive) as packed:  # in check mode it may not be there yet
            source = packed.read(_IN_ARCHIVE)
        site = ["--site-jsv", self._site_jsv] if self._site_jsv else []
        programs = os.path.dirname(self._engine.locate("qconf"))
        command = [python, "-IS", str(self._program), "--bin-dir", programs, *arguments, *site]
        launcher = (
            "#!/bin/sh\n# Written by a role of gridwarden.sge. The qmaster restarts its JSV when this file changes.\n"
            f"# {hashlib.sha256(source).hexdigest()}\nexec {shlex.join(command)}\n"
        )
        files = {self._program: source, self.launcher: launcher.encode()}
        return {path: content for path, content in files.items() if not path.exists() or path.read_bytes() != content}

    def installed_files(self) -> list[Path]:
        return [path for path in (self.launcher, self._program) if path.exists()]

    @staticmethod
    def write(path: Path, content: bytes) -> None:
        replace_file(path, [content], 0o755)

    def _installed_argument(self, before: str) -> str:
        """The word that follows `before` in the launcher's command."""
        with explained("read", self.launcher):
            words = shlex.split(self.launcher.read_text(), comments=True)
        return words[words.index(before) + 1] if before in words else ""

    def _require_python(self) -> None:
        python = self._installed_argument("exec")
        if not os.access(python, os.X_OK):
            raise GridwardenError(
                f"The cell's JSV runs with {python}, which this host lacks, so no job could be submitted after a "
                "failover. Use the same Python on every master."
            )


def _user_and_path(url: str) -> tuple[str, str]:
    """`script:user@/path` gives `user@` and `/path`."""
    user, slash, rest = "".join(entries(url)).removeprefix("script:").partition("/")
    return user, slash + rest
