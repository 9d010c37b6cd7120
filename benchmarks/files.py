"""Saved files and the planner, at the large cluster's size and at ten times that."""

import random
import sys
import tempfile
from pathlib import Path

from lxml import etree

from plugins.module_utils._core.preempt.ledger import Ledger
from plugins.module_utils._core.preempt.planner import plan
from plugins.module_utils._core.store import snapshots
from tests.lab.product import Product, build_archive, write_config
from tests.unit import scenes
from tests.unit.listings import full_cluster

from .harness import Figure, at_most, best_of, medians, peak_megabytes

LOAD = (
    "import sys, pathlib; from plugins.module_utils._core.store.snapshots import load; load(pathlib.Path(sys.argv[1]))"
)


def parsing(what, path):
    ours, theirs = medians(5, lambda: snapshots.load(path), lambda: etree.parse(str(path)))
    yield at_most(4, f"{what} to a snapshot", ours, "bare lxml parse", theirs)
    peak = peak_megabytes(sys.executable, "-c", LOAD, path)
    tree = peak_megabytes(sys.executable, "-c", "import sys, lxml.etree; lxml.etree.parse(sys.argv[1])", path)
    yield at_most(0.5, "Its peak memory", peak, "bare lxml parse", tree, "MB")


def run():
    chance = random.Random(1)
    guests = []
    while (room := 256 - sum(guest.slots for guest in guests)) > 0:
        guests.append(scenes.task(len(guests) + 1, min(room, chance.choice([1, 1, 1, 2, 3, 4, 8, 16]))))
    crowded, rules = [*guests, scenes.owner(999, 129)], scenes.policy(slots_per_host=256)
    seconds = best_of(5, lambda: plan(scenes.snapshot_of(crowded), rules, Ledger(), scenes.NOW))
    yield Figure("Planning a 256-slot host full of mixed guests", 1000 * seconds, "ms")

    with tempfile.TemporaryDirectory() as name:
        folder, product = Path(name), Product()
        archive, config = (
            build_archive(folder),
            write_config(folder / "c.yml", preempt={"priority_queues": ["owner.q"]}),
        )
        xml, saved = folder / "qstat.xml", folder / "saved.json"
        uses = {
            "sge_snapshot, XML to a saved snapshot": lambda: (
                saved.unlink(missing_ok=True),
                product.module("sge_snapshot", src=xml, dest=saved),
            ),
            "sge_snapshot from that snapshot": lambda: product.module("sge_snapshot", src=saved),
            "sge_preempt from XML": lambda: product.preempt(src=xml, check=True, slots_per_host=32),
            "`gridwarden plan` from XML": lambda: product.run(
                *archive, "plan", "-c", config, "--src", xml
            ).check_returncode(),
        }
        times = {}
        for hosts in (3, 1000, 10_000):
            xml.write_text(full_cluster(hosts))
            times[hosts] = medians(3, *uses.values())
        for what, small, large, huge in zip(uses, *times.values(), strict=True):
            yield Figure(f"{what}, 1,000 hosts", large, "s", "3 hosts", small)
            yield at_most(12, f"{what}, 10,000 hosts", huge, "1,000 hosts", large)
