"""What every ledger has: entries that must be undone, and how actions make and end them."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple, TypeVar

from .actions import LOSES_WORK, Action, EntryKey, Item

Self = TypeVar("Self", bound="BaseLedger")

UNSURE = "?"  # in place of a note that may or may not be on its job
LATEST_EFFECT = 30  # seconds for which a command that showed no effect may still have one


class Owned(NamedTuple):
    before: str  # empty if we created it
    written: str


@dataclass(frozen=True)
class BaseLedger:
    ENTRY_FIELDS: ClassVar[tuple[str, ...]] = ("objects",)  # each is a mapping or a frozenset

    objects: Mapping[Item, Owned] = field(default_factory=dict)
    notes: Mapping[int, str] = field(default_factory=dict)
    # Entries whose command no read has confirmed, and until when each is kept though it shows no effect.
    unsettled: Mapping[EntryKey, int] = field(default_factory=dict)

    @property
    def is_clear(self) -> bool:
        return not (self.notes or any(getattr(self, name) for name in self.ENTRY_FIELDS))

    @property
    def needs_pass(self) -> bool:
        """Even with no policy to enforce."""
        return not self.is_clear

    def entries(self) -> list[EntryKey]:
        return [EntryKey(name, key) for name in self.ENTRY_FIELDS for key in getattr(self, name)]

    def has(self, entry: EntryKey | None) -> bool:
        return entry is not None and entry.field in self.ENTRY_FIELDS and entry.key in getattr(self, entry.field)

    def intending(self: Self, actions: Collection[Action], now: int) -> Self:
        """Covers the cell both before and after each action, since nothing shows yet whether it took effect."""
        made = {a.entry: self.value_for(a, now, confirmed=False) for a in actions if a.entry and _makes_entry(a)}
        ending = {action.entry: 0 for action in actions if action.entry and action.undoes}
        unsettled = {**self.unsettled, **ending, **dict.fromkeys(made, now + LATEST_EFFECT)}
        return replace(self.updated(made), unsettled=unsettled)

    def after(self: Self, done: Collection[Action], now: int) -> Self:
        made = {a.entry: self.value_for(a, now, confirmed=True) for a in done if a.entry and _makes_entry(a)}
        return self.updated(
            made,
            ended=[a.entry for a in done if a.entry and a.entry.field in self.ENTRY_FIELDS and not _makes_entry(a)],
        )

    def undone(self: Self, entries: Collection[EntryKey], when: int) -> Self:
        """Without entries whose end could not be saved at the time."""
        return self.updated({}, ended=entries)

    def refusing(self: Self, failed: Collection[Action]) -> Self:
        """With what the planner should know of actions that had no effect."""
        return self

    def keeping_unsettled(self: Self, stored: Self, now: int) -> Self:
        """A planner drops the entries that it does not see in effect. Those of a recent command must wait."""
        late = {
            entry: until
            for entry, until in stored.unsettled.items()
            if now < until <= now + 2 * LATEST_EFFECT and stored.has(entry) and not self.has(entry)
        }
        return replace(self.updated({entry: stored.value_of(entry) for entry in late}), unsettled=late)

    def updated(self: Self, made: Mapping[EntryKey, Any], ended: Iterable[EntryKey] = ()) -> Self:
        touched = {*made, *ended}
        fields: dict[str, Any] = {}
        for name in {entry.field for entry in touched}:
            old = getattr(self, name)
            values = dict.fromkeys(old) if isinstance(old, frozenset) else dict(old)
            for entry in (entry for entry in touched if entry.field == name):
                if entry in made:
                    values[entry.key] = made[entry]
                else:
                    values.pop(entry.key, None)
            fields[name] = frozenset(values) if isinstance(old, frozenset) else values
        unsettled = {entry: until for entry, until in self.unsettled.items() if entry not in touched}
        return replace(self, unsettled=unsettled, **fields)

    def value_of(self, entry: EntryKey) -> Any:
        values = getattr(self, entry.field)
        return None if isinstance(values, frozenset) else values[entry.key]

    def value_for(self, action: Action, now: int, confirmed: bool) -> Any:
        """What the entry of an action holds, where its field is a mapping."""
        change = action.change
        return change and Owned(self.objects.get(change.item, change).before, change.after)

    def note_changes(self, wanted: Mapping[int, str]) -> dict[int, str]:
        """The notes to write. An empty text removes one."""
        stale = {job: "" for job in self.notes if job not in wanted}
        return {**stale, **{job: text for job, text in wanted.items() if self.notes.get(job) != text}}


def _makes_entry(action: Action) -> bool:
    return not action.undoes and action.kind not in LOSES_WORK
