"""The cell's configuration, as far as it decides where a job may start. What is not known forbids nothing."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from .model import NOTHING
from .objects import QuotaRule


class Access(NamedTuple):
    """Whom a queue, a host or a parallel environment admits. None admits all; `users` holds names and @groups."""

    users: frozenset[str] | None = None
    barred_users: frozenset[str] = frozenset()
    projects: frozenset[str] | None = None
    barred_projects: frozenset[str] = frozenset()

    def admits(self, user: str, group: str, project: str) -> bool:
        names = {user, f"@{group}"}
        return (
            (self.users is None or bool(names & self.users))
            and not names & self.barred_users
            and (self.projects is None or project in self.projects)
            and project not in self.barred_projects
        )


class QueueRules(NamedTuple):
    access: Access = Access()
    pes: frozenset[str] | None = None
    serial: bool = True
    limits: Mapping[str, str] = NOTHING  # such as h_rt and h_vmem
    complex_values: Mapping[str, str] = NOTHING


class ParallelEnvironment(NamedTuple):
    slots: int
    allocation_rule: str
    access: Access = Access()


class Complex(NamedTuple):
    type: str
    relop: str = "<="
    forced: bool = False


class Rules(NamedTuple):
    complexes: Mapping[str, Complex] = NOTHING
    queues: Mapping[str, QueueRules] = NOTHING  # by queue instance
    pes: Mapping[str, ParallelEnvironment] = NOTHING
    host_access: Mapping[str, Access] = NOTHING  # by host, and for `global`
    host_values: Mapping[str, Mapping[str, str]] = NOTHING  # fixed or reported, by the host itself or the cell
    load_values: frozenset[str] = frozenset()  # those of them that change as jobs run
    cell_free: Mapping[str, float] = NOTHING  # what is left of each of the cell's consumables
    usersets: Mapping[str, frozenset[str]] = NOTHING
    quota_sets: Sequence[Mapping[str, QuotaRule]] = ()  # each has its rules in order, named as by qquota
    quota_used: Mapping[str, Mapping[str, float]] = NOTHING  # by the name of a counter: see quotas.py
    maxujobs: int = 0

    @property
    def name_groups(self) -> bool:
        """Whether a job's Unix group can matter. Only qstat -j gives it."""
        return any(name[0] == "@" for members in self.usersets.values() for name in members)
