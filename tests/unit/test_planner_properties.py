"""The planner against brute force."""

from itertools import chain, combinations

from hypothesis import given, settings
from hypothesis import strategies as st

from plugins.module_utils._core.preempt.choose import least_loss
from plugins.module_utils._core.preempt.guards import LAUNCH_SECONDS
from plugins.module_utils._core.preempt.ledger import Ledger
from plugins.module_utils._core.preempt.planner import plan

from .scenes import NOW, carry_out, moves, owner, policy, snapshot_of, task


def subsets(items):
    return chain.from_iterable(combinations(items, size) for size in range(len(items) + 1))


GUESTS = st.lists(st.tuples(st.integers(1, 6), st.integers(1, 3), st.booleans(), st.booleans()), max_size=8)


@settings(max_examples=600)
@given(GUESTS, st.integers(1, 12), st.integers(1, 16))
def test_victims_are_those_that_brute_force_finds(shapes, owner_slots, capacity):
    guests = [
        task(at, slots, hosts="ab" if spans else "a", age=LAUNCH_SECONDS + age)
        for at, (slots, age, _, spans) in enumerate(shapes, 8)
    ]
    notify = {at: {"notify": True} for at, shape in enumerate(shapes, 8) if shape[2] and at % 2}
    snapshot = snapshot_of([*guests, owner(99, owner_slots)], notify, agents="ab")
    rules = policy(slots_per_host=capacity)
    excess = owner_slots + sum(guest.slots_on("a") for guest in guests) - capacity
    allowed = sorted(
        (guest for guest in guests if guest.job not in notify), key=lambda g: (g.start, g.job), reverse=True
    )
    best = min(
        (chosen for chosen in subsets(allowed) if sum(guest.slots_on("a") for guest in chosen) >= excess),
        key=lambda chosen: (sum(guest.slots for guest in chosen), [guest not in chosen for guest in allowed]),
        default=allowed,
    )

    first = plan(snapshot, rules, Ledger(), NOW)

    assert moves(first) == sorted(("suspend", guest.id) for guest in best)
    left = excess - sum(guest.slots_on("a") for guest in best)
    assert [(item.host, item.excess) for item in first.unrelieved] == ([("a", left)] if left > 0 else [])
    after, ledger = carry_out(first, snapshot)
    assert moves(plan(after, rules, ledger, NOW)) == []


AMOUNTS = st.tuples(st.integers(0, 5), st.integers(0, 900))


@settings(max_examples=400)
@given(st.lists(st.tuples(AMOUNTS, st.integers(1, 50)), max_size=8), AMOUNTS)
def test_requeue_loses_as_little_as_brute_force(offers, need):
    def covers(chosen):
        return all(sum(amounts[at] for amounts, _loss in chosen) >= wanted for at, wanted in enumerate(need))

    least = min((sum(loss for _amounts, loss in chosen) for chosen in subsets(offers) if covers(chosen)), default=None)

    positions = least_loss(offers, need)

    if least is None:
        assert positions is None
    else:
        assert covers([offers[at] for at in positions])
        assert sum(offers[at][1] for at in positions) == least
