"""The config that makes a cell a condo. Both the cell and the result are in the shape that sge_config takes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ..cluster.names import HostNames
from ..cluster.units import amount_or_none
from ..errors import PolicyError
from ..options import option
from .owners import OWNED, Owner, access_list_of, hostgroup_of, queue_of, two_owners

Config = dict[str, Any]

KINDS_READ = ("exec_hosts", "hostgroups", "parallel_environments", "queues", "quota_sets", "scheduler")
_ALL_HOSTS, _QUOTA_SET, _AS_GUEST = "@condo", "condo", "guest_"
_OWNERS_SEQ_NO, _GUESTS_SEQ_NO = 0, 100
_NEW_QUEUE = {"shell": "/bin/sh", "shell_start_mode": "unix_behavior"}  # the template ignores #! and runs csh
_NEW_ENVIRONMENTS = {
    "smp": {"slots": 999999, "allocation_rule": "$pe_slots"},
    "mpi": {"slots": 999999, "allocation_rule": "$fill_up", "control_slaves": True, "job_is_first_task": False},
}


@dataclass(frozen=True)
class CondoOptions:
    hosts: tuple[str, ...] = option("list", "The hosts of the guest queue, besides those that have an owner.", ())
    guest_queue: str = option("str", "The name of the guest queue.", "guest.q")
    guests_rerun: bool | None = option("bool", "The guest queue's rerun. By default it is left as it is.")
    replaces: tuple[str, ...] = option("list", "Queues that get no slots on the condo's hosts.", ())
    parallel_environments: tuple[str, ...] = option("list", "The parallel environments that the queues offer.", ())


class Condo:
    def __init__(
        self,
        owners: Mapping[str, Owner],
        options: CondoOptions,
        cell: Config,
        processors: Mapping[str, int],
        names: HostNames,
    ) -> None:
        """`processors` has every execution host, with 0 for one that has never reported."""
        self._owners, self._options, self._cell, self._names = owners, options, cell, names
        self._group_of: dict[str, str] = {}
        for group, owner in owners.items():
            if queue_of(group) == options.guest_queue:
                raise PolicyError(f"The group {group} would own the guest queue. Rename the group or that queue.")
            for host in (self._host(name, f"gridwarden_owners.{group}.hosts") for name in owner.hosts):
                if self._group_of.setdefault(host, group) != group:
                    raise two_owners(host, self._group_of[host], group)
        hosts = sorted({*self._group_of, *(self._host(name, "gridwarden_condo_hosts") for name in options.hosts)})
        self._slots = {host: self._slots_of(host, processors[host]) for host in hosts}
        self._own_queues = {*map(queue_of, owners), options.guest_queue}
        self._environments = {name: self._environment(name) for name in options.parallel_environments}
        self._spanning = [name for name, pe in self._environments.items() if pe["allocation_rule"] != "$pe_slots"]

    def config(self) -> Config:
        return {
            "usersets": {
                access_list_of(group): {"entries": [*owner.users, *(f"@{name}" for name in owner.groups)]}
                for group, owner in self._owners.items()
            },
            "hostgroups": self._hostgroups(),
            "parallel_environments": {
                **self._environments,
                **{_AS_GUEST + name: self._environments[name] for name in self._spanning},
            },
            "queues": {
                **{queue_of(group): self._owner_queue(group) for group in self._owners},
                self._options.guest_queue: self._guest_queue(),
                **dict(self._replaced_queues()),
            },
            "quota_sets": self._quota_sets(),
            "exec_hosts": dict(self._raised_slot_limits()),
            "scheduler": {
                "queue_sort_method": "seqno",
                # Otherwise an owner waits for the next scheduling run, which by default is up to 15 s away.
                **{name: self._cell["scheduler"][name] or 1 for name in ("flush_submit_sec", "flush_finish_sec")},
            },
        }

    def warnings(self) -> Iterator[str]:
        for name, queue in self._cell["queues"].items():
            is_ours = name in (*self._own_queues, *self._options.replaces) or _is_of_a_group(queue)
            if not is_ours and queue["seq_no"] <= _OWNERS_SEQ_NO and self._hosts_of(queue):
                yield (
                    f"An owner's plain qsub may land in {name}, and not in its group's queue. Raise its seq_no "
                    f"above {_OWNERS_SEQ_NO}, or add it to gridwarden_condo_replaces."
                )

    def _host(self, name: str, where: str) -> str:
        if name not in self._names:
            raise PolicyError(f"{where} has {name}, which is not an execution host of this cell. See qconf -sel.")
        return self._names.resolve(name)

    def _slots_of(self, host: str, processors: int) -> int:
        slots = (self._owners[self._group_of[host]].slots if host in self._group_of else None) or processors
        if not slots:
            raise PolicyError(f"{host} has never reported its processors. Start its sge_execd, or leave the host out.")
        return slots

    def _environment(self, name: str) -> Config:
        found = self._cell["parallel_environments"].get(name) or _NEW_ENVIRONMENTS.get(name)
        if not found:
            raise PolicyError(f"gridwarden_condo_parallel_environments has {name}, which the cell lacks. Add it first.")
        return found

    def _hostgroups(self) -> Config:
        """A group that has left gridwarden_owners loses its hosts. Its queue stays, since it may have jobs."""
        members: dict[str, list[str]] = {name: [] for name in self._cell["hostgroups"] if name.startswith(f"@{OWNED}")}
        for host, group in self._group_of.items():
            members.setdefault(hostgroup_of(group), []).append(host)
        return {name: {"hostlist": hosts} for name, hosts in {**members, _ALL_HOSTS: list(self._slots)}.items()}

    def _owner_queue(self, group: str) -> Config:
        hosts = [host for host in self._slots if self._group_of.get(host) == group]
        return {
            **self._queue(queue_of(group), hosts),
            "hostlist": [hostgroup_of(group)],
            "seq_no": _OWNERS_SEQ_NO,
            "user_lists": [access_list_of(group)],
            "pe_list": list(self._environments),
        }

    def _guest_queue(self) -> Config:
        queue = self._queue(self._options.guest_queue, list(self._slots))
        barred = self._cell["queues"].get(self._options.guest_queue, {}).get("xuser_lists") or ()
        # What overflows from a group's queue would otherwise start on the group's own full hosts.
        for group in self._owners:
            queue["overrides"][hostgroup_of(group)] = {"xuser_lists": [*barred, access_list_of(group)]}
        return {
            **queue,
            "hostlist": [_ALL_HOSTS],
            "seq_no": _GUESTS_SEQ_NO,
            "pe_list": [*self._environments, *(_AS_GUEST + name for name in self._spanning)],
            **({} if self._options.guests_rerun is None else {"rerun": self._options.guests_rerun}),
        }

    def _queue(self, name: str, hosts: list[str]) -> Config:
        existing = self._cell["queues"].get(name)
        usual = Counter(self._slots[host] for host in hosts).most_common(1)[0][0]
        overrides = (existing or {}).get("overrides", {})
        with_own_slots = {self._names.resolve(host) for host, values in overrides.items() if "slots" in values}
        return {
            **({} if existing else _NEW_QUEUE),
            "slots": usual,
            "load_thresholds": None,  # busy guests would put an owner's queue in alarm
            "overrides": {
                host: {"slots": self._slots[host]}
                for host in hosts
                if self._slots[host] != usual or host in with_own_slots
            },
        }

    def _replaced_queues(self) -> Iterator[tuple[str, Config]]:
        """Their jobs run on. They keep their other hosts, but must come after the owners' queues."""
        for name in self._options.replaces:
            if name in self._cell["queues"] and name not in self._own_queues:
                queue = self._cell["queues"][name]
                hosts = self._hosts_of(queue)
                closed = {"overrides": {host: {"slots": 0} for host in sorted(hosts & self._slots.keys())}}
                comes_first = hosts - self._slots.keys() and queue["seq_no"] <= _OWNERS_SEQ_NO
                yield name, {**closed, "seq_no": _GUESTS_SEQ_NO} if comes_first else closed

    def _quota_sets(self) -> Config:
        """A job that spanned its group's queue and the guest queue would be an owner on other groups' hosts too."""
        if not self._spanning:
            return {_QUOTA_SET: {"enabled": False}} if _QUOTA_SET in self._cell["quota_sets"] else {}
        members = ",".join(f"@{access_list_of(group)}" for group in self._owners)
        rule = f"users {members} pes {','.join(self._spanning)} queues {self._options.guest_queue} to slots=0"
        description = f"To be a guest on several hosts, an owner asks for {_AS_GUEST}{self._spanning[0]}"
        return {_QUOTA_SET: {"description": description, "enabled": True, "limit": [rule]}}

    def _raised_slot_limits(self) -> Iterator[tuple[str, Config]]:
        """A suspended guest keeps its slots. Open Cluster Scheduler gives every host a limit."""
        limits = {
            self._names.resolve(host): found["complex_values"] for host, found in self._cell["exec_hosts"].items()
        }
        for host in self._group_of:
            limit, needed = amount_or_none(str((limits[host] or {}).get("slots"))), 2 * self._slots[host]
            if limit is not None and limit < needed:
                yield host, {"complex_values": {"slots": needed}}

    def _hosts_of(self, found: Config) -> set[str]:
        """Of a queue or a host group."""
        hosts: set[str] = set()
        for name in found["hostlist"] or ():
            is_group = name.startswith("@")
            hosts |= self._hosts_of(self._cell["hostgroups"][name]) if is_group else {self._names.resolve(name)}
        return hosts


def _is_of_a_group(queue: Config) -> bool:
    return any(name.startswith(f"@{OWNED}") for name in queue["hostlist"] or ())
