"""What the controller reports about itself: a status file, and Prometheus metrics."""

from __future__ import annotations

import logging
import os
import socket
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from ...module_utils._core.cluster.names import short
from ...module_utils._core.errors import GridwardenError
from ...module_utils._core.options import fingerprint
from ...module_utils._core.passes.site import Site
from ...module_utils._core.store.files import replace_file
from ...module_utils._core.store.status import Status, read_status, write_status
from ...module_utils._core.version import VERSION
from . import metrics
from .config import Config

log = logging.getLogger("gridwarden")

_CARRIED_OVER = ("passes", "error_count", "actions", "last_good_pass", "good_policy", "shadowed", "reaction_seconds")


class Health:
    def __init__(self, site: Site, path: Path, mode: str) -> None:
        self._site = site
        self._metrics_file = Path()
        self.by_queue: metrics.ByQueue = {}
        self._complaints: dict[str, Sequence[str]] = {}
        self._logged: set[str] = set()
        earlier = read_status(site.folder)
        self.status: Status = {
            **{field: 0 for _name, _type, field, _help in metrics.METRICS},
            "actions": {},
            "blocked_owners": [],
            "reloads": 0,
            **{field: earlier[field] for field in _CARRIED_OVER if field in earlier},
            "version": VERSION,
            "mode": mode,
            "pid": os.getpid(),
            "config": str(path.absolute()),
        }

    def adopt(self, config: Config) -> None:
        self.status.update(
            policy=fingerprint(config),
            sections={name: fingerprint(None if config.shadow else policy) for name, policy in config.policies.items()},
            shadow=config.shadow,
        )
        default = self._site.folder.path / f"metrics.{short(socket.gethostname())}.prom"
        self._metrics_file = Path(config.metrics_file or default)

    def count_actions(self, kinds: Iterable[str]) -> None:
        self.status["actions"] = dict(Counter(self.status["actions"]) + Counter(kinds))

    def report(self, part: str, errors: Sequence[str], warnings: Sequence[str] = ()) -> None:
        """Replace what one part of the work last complained of. Each complaint is logged once while it lasts."""
        self._complaints[part] = errors
        self._complaints[f"{part} warnings"] = warnings
        self.status["error_count"] += bool(errors)
        for level, messages in ((logging.ERROR, errors), (logging.WARNING, warnings)):
            for message in messages:
                if message not in self._logged:
                    log.log(level, "%s", message)
        self._logged = {message for messages in self._complaints.values() for message in messages}

    def errors(self, *parts: str) -> list[str]:
        return [message for part in parts for message in self._complaints.get(part, ())]

    def end_pass(self, seconds: float) -> None:
        errors = self.errors("cell", "preempt", "dispatch", "schedlog")
        now = self._site.clock()
        self.status.update(last_pass=now, pass_seconds=round(seconds, 4), errors=errors)
        self.status["passes"] += 1
        if not errors:
            self.status.update(last_good_pass=now, good_policy=self.status["policy"])
        self.write()

    def write(self) -> None:
        self.status["reload_error"] = " ".join(self.errors("reload"))
        self.status["metrics_error"] = _failure_of(self._write_metrics)
        self.report("files", list(filter(None, [self.status["metrics_error"], _failure_of(self._write_status)])))

    def _write_status(self) -> None:
        write_status(self._site.folder, self.status)

    def _write_metrics(self) -> None:
        text = metrics.as_text(str(self._site.cell.common.parent), self.status, self.by_queue)
        replace_file(self._metrics_file, [text.encode()], 0o644, durable=False)


def _failure_of(write: Callable[[], None]) -> str:
    try:
        write()
    except GridwardenError as error:
        return str(error)
    return ""
