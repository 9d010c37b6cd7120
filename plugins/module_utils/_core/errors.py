"""Failures that reach the user as a message, never as a traceback."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class GridwardenError(Exception):
    """Says what failed, where, and what to do next."""


class PolicyError(GridwardenError):
    """An option or a config file is wrong."""


class BusyError(GridwardenError):
    """Another actor holds the cell."""


class DoubtfulViewError(GridwardenError):
    """What Grid Engine showed is not the whole cluster."""


class AbortedError(Exception):
    """No failure: the controller dropped a pass, before it changed anything, for one that serves better."""


@contextmanager
def explained(doing: str, path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        is_denied = isinstance(error, PermissionError)
        remedy = "Run this as root, or check its permissions." if is_denied else "Check the path and the free space."
        raise GridwardenError(f"Cannot {doing} {path}: {error.strerror or error}. {remedy}") from error
