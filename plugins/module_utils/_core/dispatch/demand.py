"""Which queues each job may use, which one it belongs to, and what it needs there."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Collection, Mapping
from fnmatch import fnmatchcase
from typing import NamedTuple

from ..cluster.actions import Item
from ..cluster.model import Job, QueueInstance
from ..cluster.names import HostNames, is_pattern, matches, request_allows
from ..cluster.owned import QUEUE_CALENDAR
from ..cluster.units import amount_or_none
from . import dedicated, expressions, reasons
from .policy import DispatchPolicy
from .room import Capacity, Need, Reach, consumables_of, need_of
from .scheduler import Scheduler
from .view import COUNTER, QueueRules, Requests, View

_TIMES = frozenset({"h_rt", "s_rt", "h_cpu", "s_cpu"})
_OPEN_TO_ALL = QueueRules()
_CLOSING_STATES = frozenset("udDCsSEcoP")  # not the load alarms, which pass as jobs end


class Demand(NamedTuple):
    queue: str  # the one it belongs to
    need: Need
    reach: Reach  # the instances that are open to it now
    obstacle: str = ""  # why it cannot run, however much room is freed


def other_requests(requests: Mapping[str, str], memory: str, consumables: Collection[str]) -> Requests:
    """The requests to put to qselect. Of a consumable, the question is only whether an instance has it at all."""
    return tuple(
        (name, "0" if name in consumables else value)
        for name, value in requests.items()
        if name not in _TIMES and name != memory and name != COUNTER
    )


def run_time(requests: Mapping[str, str]) -> float | None:
    hard, soft = amount_or_none(requests.get("h_rt")), amount_or_none(requests.get("s_rt"))
    return min(hard, soft) if hard and soft else hard or soft or None


class _Access(NamedTuple):
    """All that decides which instances a job may use."""

    rules: frozenset[QueueRules]
    queues: tuple[str, ...]
    pe: str
    others: Requests
    time_class: int
    memory_class: int


class _Reaches(NamedTuple):
    admitted: Reach  # whatever their limit on memory
    ever: Reach
    matching: Reach  # its other requests
    in_time: Reach
    now: Reach


class Demands:
    """Jobs are many and their kinds few, so each step is remembered by just what it depends on."""

    def __init__(
        self, view: View, policy: DispatchPolicy, scheduler: Scheduler, timetable: dedicated.Timetable
    ) -> None:
        self._view, self._policy = view, policy
        self.capacity = Capacity(view)
        self._consumables = consumables_of(view)
        self._timetable = timetable
        self._longest_run = self._timetable.time_to_edge - scheduler.duration_offset
        self._default_duration = scheduler.default_duration
        self._hosts = HostNames(view.snapshot.hosts)
        self._instances = sorted(view.snapshot.instances.values(), key=lambda each: (self.rank(each.queue), each.host))
        self._rules = {each[:2]: self._rules_of(each) for each in self._instances}
        self._all_rules = set(self._rules.values())
        self._time_limits = sorted({rules.time_limit for rules in self._all_rules})
        self._time_matters = min([self._longest_run, *self._time_limits]) < math.inf
        self._memory_limits = sorted({rules.memory_limit for rules in self._all_rules})
        self._admitting: dict[tuple[str, str, str], frozenset[QueueRules]] = {}
        self._reaches: dict[_Access, _Reaches] = {}
        self._shared: dict[tuple[QueueInstance, ...], Reach] = {}
        self._demands: dict[object, Demand] = {}

    def is_owner(self, queue: str) -> bool:
        return matches(queue, self._policy.priority_queues)

    def rank(self, queue: str, by_priority: bool = True) -> tuple[bool, int, str]:
        priority = (self._policy.queue_priorities or {}).get(queue, 0) if by_priority else 0
        return not self.is_owner(queue), -priority, queue

    def of(self, job: Job, user: str, group: str, slots: int) -> Demand:
        who = user, group, job.project
        admitting = self._admitting.get(who)
        if admitting is None:
            admitting = self._admitting[who] = frozenset(each for each in self._all_rules if each.admits(*who))
        seconds = run_time(job.requests) if self._time_matters else None
        time_class = bisect_left(self._time_limits, seconds) if seconds else 0
        crosses = (seconds or self._default_duration) > self._longest_run
        untimed = tuple([request for request in job.requests.items() if request[0] not in _TIMES])
        key = admitting, job.queues, job.pe, slots, untimed, time_class, crosses
        demand = self._demands.get(key)
        if demand is None:
            demand = self._demands[key] = self._work_out(job, slots, admitting, time_class, crosses)
        return demand

    def _work_out(self, job: Job, slots: int, rules: frozenset[QueueRules], time_class: int, crosses: bool) -> Demand:
        memory = self._policy.memory_complex
        need = need_of(job, slots, self._per_host(job.pe, slots), memory, self._consumables)
        if not self._instances and self._view.config is None:
            named = (entry.partition("@")[0] for entry in job.queues)
            return Demand(min(named, key=self.rank, default=""), need, Reach(()), reasons.ROOM_UNKNOWN)
        others = other_requests(job.requests, memory, self._view.snapshot.consumables)
        access = _Access(rules, job.queues, job.pe, others, time_class, bisect_left(self._memory_limits, need.memory))
        reaches = self._reaches.get(access) or self._reaches.setdefault(access, self._find_reaches(access))
        holds = self.capacity.holds
        if not reaches.admitted.instances:
            return Demand("", need, reaches.now, reasons.NO_QUEUE)
        if not holds(reaches.ever, need):
            never = reasons.NEVER_RESOURCES if holds(reaches.admitted, need.slots_only) else reasons.NEVER_SLOTS
            return Demand(reaches.admitted.queues[0], need, reaches.now, never)
        # What qselect matches can change, as load does or when a host comes back, so it proves no "never".
        if reaches.matching is not reaches.ever and not holds(reaches.matching, need):
            return Demand(self._home(reaches.ever, need), need, reaches.now, reasons.NO_MATCH)
        if reaches.in_time is not reaches.matching and not holds(reaches.in_time, need):
            return Demand(self._home(reaches.matching, need), need, reaches.now, self._timetable.closed_reason)
        down = reaches.now is not reaches.in_time and not holds(reaches.now, need)
        obstacle = reasons.CROSSES_WINDOW if crosses else reasons.QUEUES_DOWN if down else ""
        return Demand(self._home(reaches.in_time, need), need, reaches.now, obstacle)

    def _home(self, reach: Reach, need: Need) -> str:
        if len(reach.queues) == 1:
            return reach.queues[0]
        return next(
            (queue for queue, part in reach.by_queue.items() if self.capacity.holds(part, need)), reach.queues[0]
        )

    def _find_reaches(self, access: _Access) -> _Reaches:
        requested = {name for name, _value in access.others}
        fitting = {
            rules
            for rules in access.rules
            if self._time_limits.index(rules.time_limit) >= access.time_class
            and rules.forced <= requested | {self._policy.memory_complex}
            and (
                rules.pes is None or any(fnmatchcase(pe, access.pe) for pe in rules.pes) if access.pe else rules.serial
            )
        }
        roomy = {rules for rules in fitting if self._memory_limits.index(rules.memory_limit) >= access.memory_class}
        selected = self._view.selections.get(access.others)
        admitted = [each for each in self._named(access.queues) if self._rules[each[:2]] in fitting]
        ever = admitted if roomy == fitting else [each for each in admitted if self._rules[each[:2]] in roomy]
        matching = ever if selected is None else [each for each in ever if each.name in selected]
        in_time = [each for each in matching if self._timetable.is_open(each.queue)]
        return _Reaches(*map(self._share, (admitted, ever, matching, in_time, list(filter(self._is_up, in_time)))))

    def _share(self, instances: list[QueueInstance]) -> Reach:
        return self._shared.setdefault(tuple(instances), Reach(instances))

    def _named(self, requested: tuple[str, ...]) -> list[QueueInstance]:
        """The instances that a -q list admits."""
        if any(map(expressions.is_expression, requested)):
            known = self._view.snapshot.hostgroups
            return [each for each in self._instances if expressions.allows(requested, each.queue, each.host, known)]
        places = [entry.partition("@")[2] for entry in requested]
        if not any(places):
            queues = {queue for queue in self._view.snapshot.queues if not requested or matches(queue, requested)}
            return [each for each in self._instances if each.queue in queues]
        candidates = self._instances
        if all(place and place[0] != "@" and not is_pattern(place) for place in places):
            hosts = {self._hosts.resolve(place) for place in places}
            found = (each for host in hosts for each in self._view.snapshot.instances_on(host))
            candidates = sorted(found, key=lambda each: (self.rank(each.queue), each.host))
        groups = self._view.snapshot.hostgroups
        if self._view.config is None and not groups:  # a saved qstat file does not list a group's hosts
            requested = tuple(entry.partition("@@")[0] for entry in requested)
        return [each for each in candidates if request_allows(requested, each.queue, each.host, groups)]

    def _is_up(self, instance: QueueInstance) -> bool:
        closing = _CLOSING_STATES.intersection(instance.state)
        if closing != {"D"}:
            return not closing
        # Our own calendars are accounted for by the timetable.
        calendar = (self._view.config or {}).get(Item(QUEUE_CALENDAR, instance.queue))
        return calendar in (dedicated.ORDINARY, dedicated.DEDICATED)

    def _rules_of(self, instance: QueueInstance) -> QueueRules:
        return self._view.rules.get(instance.name) or _OPEN_TO_ALL._replace(time_limit=instance.time_limit or math.inf)

    def _per_host(self, requested: str, slots: int) -> int:
        if slots == 1:
            return 1
        rules = {pe.rule for name, pe in (self._view.pes or {}).items() if fnmatchcase(name, requested)}
        rule = rules.pop() if len(rules) == 1 else ""
        return slots if rule == "$pe_slots" else int(rule) if rule.isdigit() else 0
