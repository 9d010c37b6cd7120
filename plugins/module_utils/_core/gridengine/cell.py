"""Find a cell on this host: its folders, its ports and its acting qmaster."""

from __future__ import annotations

import os
import re
import socket
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from ..cluster.names import HostNames, printable
from ..errors import GridwardenError
from ..options import option

DEBIAN_DEFAULTS = Path("/etc/default/gridengine")
_ASSIGNMENT = re.compile(r"""^\s*(?:export\s+)?(SGE_\w+)=["']?([^\s;"'`$]+)""", re.MULTILINE)
_BOOTSTRAP_LINE = re.compile(r"^(\w+)[ \t]+(\S+)", re.MULTILINE)


@dataclass(frozen=True)
class CellOptions:
    sge_root: str | None = option(
        "path", "Grid Engine's root folder. By default it is SGE_ROOT, from the environment or /etc/default/gridengine."
    )
    sge_cell: str | None = option(
        "str",
        "The cell's name. By default it is SGE_CELL, from the environment or /etc/default/gridengine. If neither has "
        "one, the name is default.",
    )
    command_timeout: float = option(
        "duration", "How long one Grid Engine command may take.", 30.0, minimum=0.1, maximum=3600
    )


@dataclass(frozen=True)
class Cell:
    root: Path
    name: str

    @classmethod
    def find(cls, options: CellOptions) -> Cell:
        defaults = {**_assignments(DEBIAN_DEFAULTS), **{key: value for key, value in os.environ.items() if value}}
        root = options.sge_root or defaults.get("SGE_ROOT")
        if not root:
            raise GridwardenError(
                f"No Grid Engine found: SGE_ROOT is neither in the environment nor in {DEBIAN_DEFAULTS}. Set sge_root."
            )
        cell = cls(Path(os.path.abspath(root)), options.sge_cell or defaults.get("SGE_CELL", "default"))
        if not cell.common.is_dir():
            raise GridwardenError(f"There is no cell at {cell.common}. Check sge_root and sge_cell.")
        return cell

    @property
    def common(self) -> Path:
        return self.root / self.name / "common"

    def environment(self) -> dict[str, str]:
        settings = _assignments(self.common / "settings.sh")
        return {
            **{key: value for key, value in os.environ.items() if key != "NOTIFY_SOCKET"},
            **{key: value for key, value in settings.items() if key.endswith("_PORT")},
            "SGE_ROOT": str(self.root),
            "SGE_CELL": self.name,
            "SGE_SINGLE_LINE": "1",
            "EDITOR": "cat",  # qconf shows most of its templates only to an editor
            "LC_ALL": "C",
            "TZ": "UTC0",  # listed times carry no zone, and a run is named by its start time
        }

    def bootstrap(self) -> dict[str, str]:
        """The settings that were fixed at installation, such as admin_user."""
        return _assignments(self.common / "bootstrap", _BOOTSTRAP_LINE)

    def host_names(self, known: Iterable[str]) -> HostNames:
        """Under ignore_fqdn, which is the default, names that differ only in domain are one host."""
        ignore_domain = self.bootstrap().get("ignore_fqdn", "true").lower() in ("true", "1")
        lines = (line.partition("#")[0] for line in _text_of(self.common / "host_aliases").splitlines())
        return HostNames(known, ignore_domain, (re.findall(r"[^\s,;]+", line) for line in lines))

    def acting_qmaster(self) -> str:
        path = self.common / "act_qmaster"
        try:
            return printable(path.read_text(encoding="utf-8-sig", errors="replace").split()[0])
        except (OSError, IndexError) as error:
            raise GridwardenError(f"{path} is missing or names no host. Has the qmaster been started?") from error

    def is_acting_here(self) -> bool:
        return self.names_this_host([self.acting_qmaster()])

    def names_this_host(self, names: list[str]) -> bool:
        # Names first: the other test looks up each host's address.
        return socket.gethostname() in self.host_names(names) or any(map(_is_own_address, names))


def _is_own_address(name: str) -> bool:
    """A qmaster with several interfaces goes by the name of one of them. This sends nothing."""
    try:
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
            probe.bind((name, 0))
            probe.connect(probe.getsockname())  # under ip_nonlocal_bind, any address can be bound
    except (OSError, TypeError, ValueError):
        return False
    return True


def _assignments(path: Path, form: re.Pattern[str] = _ASSIGNMENT) -> dict[str, str]:
    """The plain assignments of a shell file, which is read and never run."""
    return dict(form.findall(_text_of(path)))


def _text_of(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace") if path.is_file() else ""
