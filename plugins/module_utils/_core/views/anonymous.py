"""What goes with an anonymised snapshot: the policy and the ledger in its aliases, and the key to them."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..cluster.anonymize import QUEUE, QUEUE_PATTERN, USER, Aliases, Anonymizer, rebuilt
from ..cluster.names import matches
from ..cluster.snapshot import Snapshot
from ..errors import PolicyError, explained
from ..options import declared, option
from ..preempt import shield
from ..preempt.ledger import Ledger
from ..preempt.policy import PreemptPolicy
from ..preempt.ranks import GUEST, RanksAndCapacities
from ..store import snapshots
from ..store.files import replace_file
from ..store.folder import encode
from .slotmap import check_names

_NAMELESS = ("bool", "int", "float", "duration")
_KEY_VERSION = 1
_TALLY_NUMBERS = (
    *("times", "seconds", "time_limit", "extra_time", "notify"),
    *("requeue_refused", "resumed_at", "ran_on", "escapes", "escaped_at"),
)


@dataclass(frozen=True)
class AnonymizeOptions:
    anonymize: bool = option(
        "bool", "Replace every name with an alias, in the result and in the saved file. Filters take real names.", False
    )
    preempt: PreemptPolicy | None = option(
        PreemptPolicy, "With anonymize, the options of sge_preempt. They are returned in the snapshot's aliases."
    )
    alias_file: str | None = option(
        "path",
        "With anonymize, where to write which name got which alias. Only its owner can read it. Do not share it.",
    )

    def __post_init__(self) -> None:
        if (self.preempt or self.alias_file) and not self.anonymize:
            raise PolicyError("preempt and alias_file serve only an anonymised snapshot. Set anonymize: true.")


def anonymize_and_save(
    cluster: Snapshot, shown: Snapshot, options: AnonymizeOptions, dest: str | None, dry_run: bool
) -> tuple[Snapshot, dict[str, Any]]:
    """`shown`, a selection from `cluster`, in aliases; and what sge_snapshot returns beside it."""
    key = Path(options.alias_file) if options.alias_file else None
    if key and (not key.parent.is_dir() or (key.exists() and not key.is_file())):
        raise PolicyError(f"Cannot write {key}: alias_file must be a regular file in a folder that exists.")
    names = Anonymizer(cluster)
    result: dict[str, Any] = {}
    if options.preempt:
        check_names(options.preempt, cluster.queues, cluster)
        shown, policy = anonymous_cluster(names, shown, options.preempt)
        result["preempt"] = as_options(policy)
    else:
        shown = names.snapshot(shown)
    changes = [dest and snapshots.save(shown, Path(dest), dry_run), key and _save_key(names.aliases, key, dry_run)]
    return shown, {**result, "changed": any(changes)}


def anonymous_cluster(names: Anonymizer, snapshot: Snapshot, policy: PreemptPolicy) -> tuple[Snapshot, PreemptPolicy]:
    """The policy's patterns give way to the aliases of what they match."""
    overrides: dict[str, int] = {}
    for key, slots in (policy.slots_per_host_overrides or {}).items():
        place = names.place(key)  # ahead of the snapshot, which must hold the groups that this makes
        overrides[place] = min(slots, overrides.get(place, slots))
    anonymous = names.snapshot(snapshot)
    given, ranks = names.aliases.given, RanksAndCapacities(policy, snapshot)

    def ranked(rank: int, written: tuple[str, ...]) -> tuple[str, ...]:
        if "*" in written:
            return ("*",)
        queues = [given[QUEUE][name] for name in names.queues if ranks.rank(name) == rank]
        # What a job's -q names need not exist. In a policy that is an error, unless it is written as a pattern.
        absent = [
            f"[{alias[0]}]{alias[1:]}"
            for name, alias in (*given[QUEUE].items(), *given[QUEUE_PATTERN].items())
            if ranks.rank(name) == rank > GUEST and alias not in queues
        ]
        return (*queues, *absent) or (f"none#{rank}*",)

    def exempt(kind: str, patterns: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(alias for name, alias in given[kind].items() if matches(name, patterns))

    tiers = tuple(ranked(len(policy.tiers) - at, tier) for at, tier in enumerate(policy.tiers))
    return anonymous, rebuilt(
        policy,
        [name for name, spec in declared(PreemptPolicy).items() if spec.kind in _NAMELESS or spec.choices],
        **({"priority_queues": tiers[0]} if policy.priority_queues else {"priority_tiers": tiers}),
        guest_queues=policy.guest_queues and ranked(GUEST, policy.guest_queues),
        slots_per_host_overrides=overrides or None,
        exempt_users=exempt(USER, policy.exempt_users),
        exempt_projects=exempt("project", policy.exempt_projects),
    )


def as_options(policy: PreemptPolicy) -> dict[str, Any]:
    """What a user would write: the options that differ from their defaults."""
    values = ((name, getattr(policy, name), spec.default) for name, spec in declared(PreemptPolicy).items())
    return {name: value for name, value, default in values if value != default}


def anonymous_ledger(names: Anonymizer, ledger: Ledger) -> Ledger:
    """Reasons and notes are free text, and are left out."""

    def hosts(record: Any) -> tuple[str, ...]:
        return tuple(map(names.host, record.hosts))

    return Ledger(
        suspensions={
            run: rebuilt(
                entry,
                ("slots", "since", "owners", "confirmed", "room_since", "time_limit", "cpu", "cpu_seen"),
                hosts=hosts(entry),
                user=names.user(entry.user),
            )
            for run, entry in ledger.suspensions.items()
        },
        tallies={run: rebuilt(it, _TALLY_NUMBERS, hosts=hosts(it)) for run, it in ledger.tallies.items()},
        objects=shield.renamed(ledger, names.instance),
        shields=frozenset(map(names.instance, sorted(ledger.shields))),
        claims=tuple(
            rebuilt(claim, ("job", "rank", "since", "waiting_tasks", "spent", "guests"), host=names.host(claim.host))
            for claim in ledger.claims
        ),
        overloads={
            names.host(host): rebuilt(past, ("since",), owner_users=tuple(map(names.user, past.owner_users)))
            for host, past in ledger.overloads.items()
        },
    )


def _save_key(aliases: Aliases, path: Path, dry_run: bool) -> bool:
    """Returns whether the file differs."""
    key = {alias: name for given in aliases.given.values() for name, alias in given.items()}
    data = encode("aliases", _KEY_VERSION, {"names": key})
    with explained("read", path):
        changed = not path.exists() or path.read_bytes() != data
    if changed and not dry_run:
        replace_file(path, [data], 0o600)
    return changed
