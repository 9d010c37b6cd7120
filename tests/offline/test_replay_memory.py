"""A replay's memory, which is slow to trace."""

import tracemalloc

from plugins.module_utils._core.replay.compare import Replay, compare
from tests.unit.scenes import policy
from tests.unit.test_replay import NO_CELL, guest, owner, write


def test_memory_does_not_grow_with_the_file_even_on_one_host(tmp_path):
    def peak(count):
        runs = [(guest if at % 50 else owner)(at, at + 4, 1 if at % 50 else 2) for at in range(count)]
        path = write(tmp_path / "accounting", [*runs, guest(0, count + 9)])
        tracemalloc.start()
        result = compare(Replay([path], {"p": policy()}, NO_CELL))
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert result["results"][2]["suspensions"] > count / 50
        return most

    assert peak(60_000) < 1.25 * peak(15_000)  # the smaller file must be large enough to fill every buffer
