"""Read the configuration that decides where a job may start, and what is left of each consumable."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from ..cluster import objects as kinds
from ..cluster.objects import Attributes, QuotaRule, entries, pairs, split_overrides
from ..cluster.rules import Access, Complex, ParallelEnvironment, QueueRules, Rules
from ..cluster.snapshot import Snapshot
from . import objects, qconf
from .client import GridEngine
from .document import parse, reading, text_of
from .hosts import consumable_left, hosts_that_limit, parse_hosts
from .scheduler_queries import read_quota_use

_ACCESS_LISTS = ("user_lists", "xuser_lists")
_MOST_USERS = 2000  # the qmaster compares each with every job
_PLAIN_USER = re.compile(r"\w[\w.-]*")
_STATIC = re.compile(r"arch|num_proc|\w+_total|m_\w+")  # load values that the qmaster keeps
_ATTRIBUTES = (*_ACCESS_LISTS, "projects", "xprojects", "pe_list", "qtype", "complex_values")


def with_rules(engine: GridEngine, snapshot: Snapshot, ignored_quotas: Collection[str] = ()) -> Snapshot:
    """Without the hosts' own access lists, for which qconf takes a millisecond each."""
    qhost = engine.start("qhost", "-xml", "-q", "-F")
    complexes, pes = objects.read(engine, kinds.COMPLEXES), objects.read(engine, kinds.PARALLEL_ENVIRONMENTS)
    quota_sets = _read_quota_sets(engine, ignored_quotas)
    quotas = {name: rule for rules in quota_sets for name, rule in rules.items()}
    reply = qhost.output()
    listed_hosts, listed_instances = parse_hosts(reply)
    snapshot = replace(snapshot, hosts=listed_hosts, instances=listed_instances)
    queues = _read_queues(engine, snapshot, {*_ATTRIBUTES, *complexes} - {"slots", "seq_no"})
    exec_hosts = objects.read(engine, kinds.EXEC_HOSTS, ["global"])
    guarded = [*(found for found, _instances in queues), *pes.values(), *exec_hosts.values()]
    users = (name.strip("{!}") for rule in quotas.values() for name in entries(rule.filters.get("users", "")))
    usersets = _read_usersets(engine, guarded, {name[1:] for name in users if name[0] == "@"})
    by_instance: dict[str, QueueRules] = {}
    for found, instances in queues:
        by_instance.update(dict.fromkeys(instances, _queue_rules(found, usersets, complexes)))
    host_values, load_values, cell_free = _parse_values(reply)
    rules = Rules(
        complexes={n: Complex(c["type"], c["relop"], c["requestable"] == "FORCED") for n, c in complexes.items()},
        queues=by_instance,
        pes={
            n: ParallelEnvironment(int(p["slots"]), p["allocation_rule"], _access(p, usersets)) for n, p in pes.items()
        },
        host_access={name: _access(found, usersets) for name, found in exec_hosts.items()},
        host_values=host_values,
        load_values=frozenset(name for name in load_values if not _STATIC.fullmatch(name)),
        cell_free=cell_free,
        usersets=usersets,
        quota_sets=quota_sets,
        quota_used=read_quota_use(engine, quotas) if quotas else {},
        maxujobs=int(objects.show(engine, kinds.SCHEDULER)["maxujobs"]),
    )
    places = [entry.partition("@")[2] for job in snapshot.jobs.values() for entry in job.queues]
    if any("@" in place for place in (*places, *(rule.filters.get("hosts", "") for rule in quotas.values()))):
        snapshot = replace(snapshot, hostgroups=qconf.read_hostgroups(engine, snapshot.hosts))
    return replace(snapshot, rules=rules, consumables=qconf.consumables_among(complexes))


def with_host_access(engine: GridEngine, snapshot: Snapshot, hosts: Collection[str]) -> Snapshot:
    found, rules = objects.read(engine, kinds.EXEC_HOSTS, hosts), snapshot.rules
    usersets = {**rules.usersets, **_read_usersets(engine, found.values(), set())}
    access = {**rules.host_access, **{name: _access(host, usersets) for name, host in found.items()}}
    return replace(snapshot, rules=rules._replace(host_access=access, usersets=usersets))


def has_shared_limit(engine: GridEngine, usage: Snapshot) -> bool:
    """Whether jobs in different queues draw on anything that can run out."""
    slots = sum(max(each.slots, each.used) for each in usage.instances.values())
    return bool(
        hosts_that_limit(engine, qconf.read_consumables(engine))
        or _read_quota_sets(engine, ())
        or any(int(pe["slots"]) < slots for pe in objects.read(engine, kinds.PARALLEL_ENVIRONMENTS).values())
    )


def users_admitted(engine: GridEngine, queues: Collection[str]) -> list[str]:
    """Those who may use some of `queues`, as qstat -u takes them: `*` unless access lists name them all."""
    settings = (split_overrides(queue["user_lists"]) for queue in objects.read(engine, kinds.QUEUES, queues).values())
    lists = [entries(value) for usual, overrides in settings for value in (usual, *overrides.values())]
    usersets = _read_usersets(engine, (), {name for names in lists for name in names}) if all(lists) else {}
    users = frozenset().union(*usersets.values())
    named = 0 < len(users) <= _MOST_USERS and all(map(_PLAIN_USER.fullmatch, users))  # `@staff` is a Unix group
    return sorted(users) if named else ["*"]


def _read_usersets(engine: GridEngine, guarded: Iterable[Attributes], more: set[str]) -> dict[str, frozenset[str]]:
    names = more.union(name for found in guarded for key in _ACCESS_LISTS for name in entries(found[key]))
    return {
        name: frozenset(entries(each["entries"])) for name, each in objects.read(engine, kinds.USERSETS, names).items()
    }


def _read_quota_sets(engine: GridEngine, ignored: Collection[str]) -> list[dict[str, QuotaRule]]:
    """qquota calls a rule by its name or, if it has none, by its position."""
    found = []
    for name, quota_set in objects.read(engine, kinds.QUOTA_SETS).items():
        if quota_set["enabled"].upper() == "TRUE" and name not in ignored:
            rules = enumerate(map(QuotaRule.parse, quota_set.get("limit", "").splitlines()), 1)
            found.append({f"{name}/{rule.filters.get('name', position)}": rule for position, rule in rules})
    return found


def _read_queues(engine: GridEngine, snapshot: Snapshot, wanted: set[str]) -> list[tuple[Attributes, list[str]]]:
    """Settings, each with the instances that have them. A queue is read host by host only if they vary by host."""
    queues, hosts = objects.read(engine, kinds.QUEUES, snapshot.queues), engine.cell.host_names(snapshot.hosts)
    varied = {name for name, queue in queues.items() if any("[" in queue[key] for key in wanted & queue.keys())}
    instances = objects.read_instances(engine, [f"{name}@*" for name in sorted(varied)])
    return [
        *((queues[name], [f"{name}@{host}" for host in snapshot.hosts]) for name in queues.keys() - varied),
        *((found, [f"{found['qname']}@{hosts.resolve(found['hostname'])}"]) for found in instances),
    ]


def _queue_rules(queue: Attributes, usersets: Mapping[str, frozenset[str]], complexes: Collection[str]) -> QueueRules:
    return QueueRules(
        _access(queue, usersets),
        pes=frozenset(entries(queue["pe_list"])),
        serial=bool(entries(queue["qtype"])),
        limits={name: value for name, value in queue.items() if name in complexes and name != "slots"},
        complex_values=pairs(queue["complex_values"]),
    )


def _access(found: Attributes, usersets: Mapping[str, frozenset[str]]) -> Access:
    users, barred = ([usersets.get(name, frozenset()) for name in entries(found[key])] for key in _ACCESS_LISTS)
    projects, barred_projects = (frozenset(entries(found.get(key, ""))) for key in ("projects", "xprojects"))
    nobody: frozenset[str] = frozenset()
    return Access(nobody.union(*users) if users else None, nobody.union(*barred), projects or None, barred_projects)


def _parse_values(qhost: bytes) -> tuple[dict[str, dict[str, str]], set[str], dict[str, float]]:
    """Each host's values, the names of those that are reported, and what is left of the cell's consumables."""
    values: dict[str, dict[str, str]] = {}
    reported, cell_free = set(), {}
    with reading("qhost's reply"):
        for host in parse(qhost, "qhost's reply", "qhost").iterchildren("host"):
            own = values[text_of(host.get("name"))] = {}
            for resource in host.iterchildren("resourcevalue"):
                name, dominance = resource.get("name"), resource.get("dominance")
                if dominance[1] in "lL":
                    reported.add(name)
                if dominance[1] != "c":
                    own[name] = text_of(resource.text)
                elif host.get("name") == "global":
                    cell_free[name] = consumable_left(resource.text)
    return values, reported, cell_free
