"""One round of the controller's work, section by section. A section that fails does not stop the others."""

from __future__ import annotations

import copy
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from ...module_utils._core.cluster.actions import SUSPEND
from ...module_utils._core.errors import AbortedError, BusyError, GridwardenError
from ...module_utils._core.gridengine.hosts import read_usage
from ...module_utils._core.gridengine.run_facts import read_agents
from ...module_utils._core.passes import dispatch, preempt, schedlog
from ...module_utils._core.passes.outcome import Outcome
from ...module_utils._core.passes.path import ShouldAbort, make_pass
from ...module_utils._core.passes.reaction import Reaction
from ...module_utils._core.passes.site import Actor, Site
from ...module_utils._core.passes.waiting_owners import owners_by_queue
from ...module_utils._core.preempt import journal_lines
from ...module_utils._core.preempt.plan import Plan
from ...module_utils._core.preempt.policy import PreemptPolicy
from ...module_utils._core.schedlog.records import Booking
from ...module_utils._core.store import journal
from ...module_utils._core.store.status import shadow_overloads
from . import metrics
from .config import Config
from .health import Health, log
from .sections import PASSES

_SURVEY_EVERY, _SURVEY_SHARE = 15, 0.02  # seconds, and the most of the time that it may take

DispatchResult = tuple[Outcome[Any], Outcome[Any]]  # what was done, and what shadow mode would have done


class Work:
    def __init__(self, site: Site, config: Config, health: Health, actor: Actor) -> None:
        self.site, self.health, self._actor = site, health, actor
        self.outcome: Outcome[Plan] | None = None  # of the last pass of preemption, unless it failed
        self.done: dict[str, Any] = {}  # the last outcome of each section that really acted
        self.adopt(config)

    def adopt(self, config: Config) -> None:
        self.config = config
        self.health.by_queue, self._survey_due = {}, 0.0
        self.site.engine.timeout = config.command_timeout
        self.site.watcher.forget()
        self.health.adopt(config)

    def is_acting(self) -> bool:
        acting = False
        with self._part("cell"):
            acting = self.site.cell.is_acting_here()
            self.health.report("cell", [])
        if not acting:
            self.site.watcher.forget()
            self.health.status.update(
                suspended_tasks=0,
                suspended_slots=0,
                overload_slots=0,
                running_on_tasks=0,
                brake=False,
                blocked_owners=[],
            )
            self.health.by_queue, self._survey_due = {}, 0.0
            for part in ("preempt", "dispatch", "schedlog"):
                self.health.report(part, [])
        self.health.status["acting"] = acting
        return acting

    def react(self, woken_at: float, hosts: Collection[str], bookings: Sequence[Booking]) -> bool:
        """Make room for the owners that are starting on `hosts`. False if they must wait for a whole pass."""
        policy, earlier = self.config.preempt, self.done.get("preempt")
        if self.config.shadow or not (policy and earlier):
            return True
        if earlier.plan.alarm:  # a few hosts by themselves would stay below brake_share
            return False
        with suppress(AbortedError), self._part("preempt"):
            done = make_pass(Reaction(self.site, policy, earlier.plan.snapshot, hosts, bookings))
            self._count(done, woken_at)
            if not done.errors:
                return True
            self.health.report("preempt", done.errors)
        return False

    def has_usage_changed(self, should_abort: ShouldAbort) -> bool:
        """On the hosts of suspended guests, since the last pass. qevent and the schedule log tell a second later."""
        plan, done = (self.outcome.plan, self.outcome.actions) if self.outcome else (preempt.Preemption.idle_plan, [])
        hosts = {*plan.ledger.hosts, *(host for action in done for host in action.hosts)} & plan.snapshot.hosts.keys()
        with suppress(GridwardenError, OSError), self.site.engine.giving_way(should_abort):
            now, before = read_usage(self.site.engine, hosts).instances, plan.snapshot.instances
            return any(name not in before or item.used != before[name].used for name, item in now.items())
        return True  # the pass will say what is wrong

    def preempt(self, woken_at: float, should_abort: ShouldAbort | None = None) -> None:
        self.outcome = None
        with self._part("preempt"):
            policy, shadow = self.config.preempt, self.config.shadow
            done = seen = preempt.run(self.site, None if shadow else policy, self._actor, should_abort=should_abort)
            if shadow and policy:
                seen = preempt.run(self.site, policy, Actor.PREVIEW, patient=False)
                self._journal_shadow("preempt", [action.as_dict() for action in seen.actions])
                self._measure_shadow_overloads(seen.plan)
            else:
                self.health.status.get("shadowed", {}).pop("overloads", None)
            self._count(done, woken_at)
            self.health.status.update(
                running_on_tasks=len({job for each in seen.plan.ledger.overloads.values() for job in each.running_on}),
                overload_slots=sum(item.excess for item in seen.plan.unrelieved_after(seen.actions)),
                brake=bool(seen.plan.alarm),
                released=any(map(self.site.folder.is_released, filter(self.config.policies.get, PASSES))),
            )
            if seen.plan.blocked is not None or seen.released:
                self.health.status["blocked_owners"] = [owner.as_dict() for owner in seen.plan.blocked or ()]
            self.health.report("preempt", list(dict.fromkeys([*done.errors, *seen.errors])), seen.warnings)
            self.outcome, self.done["preempt"] = seen, done
            if policy:
                self._measure_queues(seen, policy, should_abort)

    def _measure_queues(self, seen: Outcome[Plan], policy: PreemptPolicy, should_abort: ShouldAbort | None) -> None:
        """Pending jobs and agents take commands of their own, so those are read only now and then."""
        engine, usage, began = self.site.engine, seen.plan.snapshot, time.monotonic()
        if not usage.instances:  # a released controller reads nothing
            self.health.by_queue = {}
            return
        self.health.by_queue.update(metrics.of_pass(seen.plan, seen.actions, policy))
        if began >= self._survey_due:
            with suppress(AbortedError, GridwardenError), engine.giving_way(should_abort):
                names = self.site.cell.host_names(usage.hosts)
                dead = [names.resolve(host) for host, alive in read_agents(engine).items() if not alive]
                self.health.by_queue.update(metrics.of_survey(seen.plan, owners_by_queue(engine, usage, policy), dead))
            self._survey_due = began + max(_SURVEY_EVERY, (time.monotonic() - began) / _SURVEY_SHARE)

    def stop(self) -> None:
        with self._part("preempt"):
            if done := preempt.stop(self.site, self.config.preempt):
                self._count(done, 0)
                self.health.report("preempt", done.errors)
                self.health.write()

    def _count(self, done: Outcome[Plan], woken_at: float) -> None:
        self.health.count_actions(action.kind for action in done.actions)
        for action in done.actions:
            log.info("%s %s: %s", action.kind, action.target, action.reason)
        suspended = done.plan.suspended_after(done.actions)
        self.health.status.update(suspended_tasks=len(suspended), suspended_slots=sum(suspended.values()))
        if done.first_sent_at and any(action.kind == SUSPEND for action in done.actions):
            self.health.status["reaction_seconds"] = round(max(0, done.first_sent_at - woken_at), 4)

    def run_dispatch(self, should_abort: ShouldAbort | None = None) -> DispatchResult:
        """It may run in a thread beside preemption, so it has its own engine, and leaves the health alone."""
        site, policy, shadow = copy.copy(self.site), self.config.dispatch, self.config.shadow
        site.engine = self.site.engine.for_another_thread()
        done = dispatch.run(site, None if shadow else policy, self._actor, should_abort)
        return done, dispatch.run(site, policy, Actor.PREVIEW, should_abort) if shadow and policy else done

    def record_dispatch(self, result: Callable[[], DispatchResult]) -> None:
        with self._part("dispatch"):
            done, seen = result()
            if seen is not done:
                self._journal_shadow("dispatch", seen.as_dict()["actions"])
            # One line for each kind: a pass can touch a thousand jobs, and the journal has them all.
            counts = Counter(action.kind for action in done.actions)
            self.health.count_actions(counts.elements())
            if counts:
                log.info("dispatch: %s", ", ".join(f"{kind} x {count}" for kind, count in counts.items()))
            self.health.report("dispatch", list(dict.fromkeys([*done.errors, *seen.errors])), seen.warnings)
            self.done["dispatch"] = done

    def publish(self) -> None:
        with self._part("schedlog"):
            try:
                if self.config.schedlog:
                    schedlog.publish(*self.config.schedlog.paths(self.site.cell))
            except schedlog.NoIntervalError as error:  # expected after each rotation
                self.health.report("schedlog", [], [str(error)])
            else:
                self.health.report("schedlog", [])

    def everything(self) -> None:
        started = time.monotonic()
        if self.is_acting():
            self.preempt(self.site.clock())
            self.publish()
            self.record_dispatch(self.run_dispatch)
        self.health.end_pass(time.monotonic() - started)

    def _journal_shadow(self, section: str, actions: Sequence[dict[str, Any]]) -> None:
        """Nothing is done, so the same plan comes again on every pass. Only what is new in it is written."""
        shadowed = self.health.status.setdefault("shadowed", {})
        known = set(shadowed.get(section, ()))
        new = [action for action in actions if journal.subject(action) not in known]
        if new:
            with self.site.folder.locked(self.config.command_timeout):
                journal.append(self.site.folder, self.site.clock(), [{**line, "outcome": "shadow"} for line in new])
        for action in new:
            log.info("would %s: %s", journal.subject(action), action["reason"])
        shadowed[section] = list(map(journal.subject, actions))

    def _measure_shadow_overloads(self, plan: Plan) -> None:
        """Owners do share their cores in shadow mode, and the journal is told when that ends."""
        now, known = plan.snapshot.time, shadow_overloads(self.health.status)
        found = journal_lines.overloads_before(plan, now)
        if ended := {host: past for host, past in known.items() if host not in found}:
            with self.site.folder.locked(self.config.command_timeout):
                journal.append(self.site.folder, now, journal_lines.ended_in_shadow(ended, now))
        self.health.status["shadowed"]["overloads"] = {
            host: [known.get(host, overload).since, overload.owner_users] for host, overload in found.items()
        }

    @contextmanager
    def _part(self, name: str) -> Iterator[None]:
        try:
            yield
        except AbortedError:
            raise
        except (GridwardenError, OSError) as error:
            if isinstance(error, BusyError) and self._actor is Actor.TIMER:
                raise
            self.site.watcher.forget()
            self.health.report(name, [str(error)])
        except Exception as error:  # one odd job must not take the controller away from every suspended guest
            if self.health.errors(name) != [f"Internal error: {error!r}"]:
                log.exception("A bug in gridwarden:")
            self.site.watcher.forget()
            self.health.report(name, [f"Internal error: {error!r}"])
