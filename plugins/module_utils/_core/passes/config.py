"""Configuration as a pass. What it changes is the site's own and is never undone, so it keeps no ledger."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..cluster import objects as kinds
from ..cluster.actions import Action
from ..cluster.ledger import BaseLedger
from ..cluster.names import printable
from ..cluster.objects import Attributes, Meaning
from ..cluster.snapshot import grouped
from ..config import planner
from ..config.cell import NAMED_BY_HOST, CellConfig
from ..config.plan import Plan
from ..config.planner import ObjectChange
from ..config.wanted import Wanted, by_object
from ..errors import PolicyError
from ..gridengine import objects
from ..gridengine.confirming import Effects
from ..gridengine.control import Answers
from ..store.ledger import NoLedger
from .config_reading import read_for_planning
from .outcome import Outcome
from .path import make_pass
from .section import Section
from .site import Actor, Site


class Configure(Section[BaseLedger, Plan]):
    idle_plan = Plan(BaseLedger())

    def __init__(self, site: Site, wanted: Wanted, state: str, actor: Actor) -> None:
        super().__init__(site, wanted, actor)
        self.file, self._state = NoLedger(site.folder, None), state
        self._cell, self._plan, self._refused = CellConfig({}), self.idle_plan, ""

    def needs_manager(self) -> bool:
        return True

    def plan(self, ledger: BaseLedger) -> Plan:
        self._cell = read_for_planning(self.site, self.policy, self._state)
        self._plan = Plan.of(self._cell, planner.plan(self._cell, self.policy, self._state))
        return self._plan

    def send(self, alike: Sequence[Action]) -> Answers:
        """Later changes may rest on earlier ones, so the first refusal ends the run."""
        if self._refused:
            return Answers(trouble=f"not tried, as the qmaster had refused {self._refused}")
        engine, (kind, name, before, after, changed) = self.site.engine, self._plan.changes[alike[0]]
        if before and after and before.keys() <= after.keys():  # this keeps what a person has changed meanwhile
            reply = objects.update(engine, kind, name, {attribute: after[attribute] for attribute in changed})
        else:
            reply = objects.write(engine, kind, name, after, exists=before is not None)
        said = printable(" ".join(reply.text.split()))[:400]
        if reply.status:
            self._refused = alike[0].target
        return Answers(trouble=said if reply.status else f"the qmaster keeps another value than it was given ({said})")

    def confirm(self, actions: Sequence[Action]) -> Effects:
        engine, changes = self.site.engine, self._plan.changes
        hosts = self._cell.hosts
        meaning = Meaning(objects.read(engine, kinds.COMPLEXES), hosts)
        effects: Effects = {}
        for kind, alike in grouped(actions, lambda action: changes[action].kind).items():
            found = objects.read(engine, kind, [changes[a].name for a in alike] if objects.KINDS[kind].show else None)
            found = {hosts.resolve(name) if kind in NAMED_BY_HOST else name: each for name, each in found.items()}
            effects.update({a: self._took_effect(changes[a], found.get(changes[a].name), meaning) for a in alike})
        return effects

    def _took_effect(self, change: ObjectChange, found: Attributes | None, meaning: Meaning) -> bool:
        if change.after is None or found is None:
            return change.after is None and found is None
        expected = change.after if change.before else self._cell.with_kept_slots(change.kind, change.after, found)
        return not set(meaning.differences(found, expected)) & set(change.attributes or expected)


def run(site: Site, config: Any, state: str, actor: Actor) -> Outcome[Plan]:
    try:
        return make_pass(Configure(site, by_object(config, objects.KINDS), state, actor))
    except PolicyError as error:
        raise PolicyError(f"{error} Nothing was changed.") from None
