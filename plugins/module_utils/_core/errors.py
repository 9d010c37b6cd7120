"""Failures that reach the user as a message, never as a traceback."""

from __future__ import annotations


class GridwardenError(Exception):
    """Says what failed, where, and what to do next."""


class PolicyError(GridwardenError):
    """An option or a config file is wrong."""


class BusyError(GridwardenError):
    """Another actor holds the cell."""


class DoubtfulViewError(GridwardenError):
    """What Grid Engine showed is not the whole cluster."""
