"""The two exact choices: the fewest slots to suspend, and the least work to lose."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence

# Past this many distinct remainders only the cheapest are kept, so the answer is sufficient but may not be least.
MAX_REMAINDERS = 5000
_NEGLIGIBLE = 1e-6


def least_harm(offers: Sequence[tuple[int, int]], need: int) -> list[int]:
    """Positions of the `(relief, harm)` offers that relieve `need` with the least harm; all, if none do.

    Among equal sets, the one that holds the first offer in which they differ.
    """
    if sum(relief for relief, _harm in offers) <= need:
        return list(range(len(offers)))
    seen: Counter[tuple[int, int]] = Counter()
    useful = []
    for position, offer in enumerate(offers):
        if offer[0] and seen[offer] * offer[0] < need:  # earlier twins already cover the need
            useful.append(position)
        seen[offer] += 1
    # least[k][n] is the least harm that relieves n with the last k useful offers.
    least = [[0] + [math.inf] * need]
    for position in reversed(useful):
        relief, harm = offers[position]
        without = least[-1]
        taking = [harm] * min(relief, need + 1) + [harm + rest for rest in without[:-relief]]
        least.append([a if a < b else b for a, b in zip(without, taking)])
    chosen = []
    for position in useful:
        best = least.pop()[need]
        relief, harm = offers[position]
        if need and harm + least[-1][max(0, need - relief)] == best:
            chosen.append(position)
            need = max(0, need - relief)
    return chosen


def least_loss(offers: Sequence[tuple[Sequence[float], int]], need: Sequence[float]) -> list[int] | None:
    """Positions of the `(amounts, loss)` offers that free every amount in `need` for the least loss, or None."""
    done = (0.0,) * len(need)
    best: dict[tuple[float, ...], tuple[int, tuple[int, ...]]] = {tuple(need): (0, ()), done: (0, ())}
    if any(need):
        everything = [sum(amounts[at] for amounts, _loss in offers) for at in range(len(need))]
        if _less(tuple(need), everything) != done:
            return None
        best[done] = (sum(loss for _amounts, loss in offers) + 1, tuple(range(len(offers))))
    for position, (amounts, loss) in sorted(enumerate(offers), key=lambda offer: offer[1][1]):
        for left, (spent, taken) in list(best.items()):
            rest, total = _less(left, amounts), spent + loss
            if total < best[done][0] and (rest not in best or total < best[rest][0]):
                best[rest] = (total, (*taken, position))
        if len(best) > MAX_REMAINDERS:
            best = {**dict(sorted(best.items(), key=lambda item: item[1][0])[:MAX_REMAINDERS]), done: best[done]}
    return sorted(best[done][1])


def _less(left: tuple[float, ...], amounts: Sequence[float]) -> tuple[float, ...]:
    return tuple(want - got if want - got > _NEGLIGIBLE else 0.0 for want, got in zip(left, amounts))
