"""Whatever a parser is given, it returns a result that can be used, or a clear error."""

import os
import random
import re
from contextlib import suppress

import pytest

from plugins.module_utils._core.cluster import rows
from plugins.module_utils._core.cluster.objects import Meaning, subordinates
from plugins.module_utils._core.cluster.units import time_limit
from plugins.module_utils._core.errors import GridwardenError
from plugins.module_utils._core.gridengine import objects
from plugins.module_utils._core.gridengine.details import parse_details
from plugins.module_utils._core.gridengine.hosts import parse_hosts
from plugins.module_utils._core.passes import preempt, schedlog
from plugins.module_utils._core.preempt.planner import plan
from plugins.module_utils._core.schedlog.records import dispatches
from plugins.module_utils._core.store import snapshots
from plugins.module_utils._core.store.folder import StateFolder
from plugins.module_utils._core.store.ledger import LedgerFile
from plugins.plugin_utils._controller import config
from tests.lab.product import PROJECT

from .scenes import NOW, policy, snapshot_of, task

DATA = PROJECT / "tests" / "data"
ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "1500"))
ODD = (
    b'|0|-1|1e999|nan|99999999999999999999999|\xff|\x00|\xc2\xb2|<|&|@|:|,|-|\n|null|[]|{}|true|1.5|"x"|*a|!!x|2027-13-45|::::::::\n'
).split(b"|")


def mutate(data, chance):
    tokens = re.findall(rb"[\w.]+|.", data, re.DOTALL)
    words = [at for at, token in enumerate(tokens) if token[:1].isalnum()]
    for _change in range(chance.randint(1, 3)):
        at = chance.choice(words) if chance.random() < 0.8 else chance.randrange(len(tokens))
        tokens[at] = chance.choice(ODD) if chance.random() < 0.7 else chance.choice(tokens)
    lines = b"".join(tokens).splitlines(keepends=True) or [b""]
    if chance.random() < 0.3:
        lines[chance.randrange(len(lines))] = chance.choice([b"", *lines])
    return b"".join(lines)[: chance.randrange(len(data)) if chance.random() < 0.05 else None]


def use_snapshot(path):
    snapshot = snapshots.load(path)
    for table in (rows.summary, *rows.TABLES.values()):
        table(snapshot)
    preempt.preview_file(path, policy(shield=True, requeue_for_pending_owners=True), None).diffs()


def use_ledger(path):
    ledger = LedgerFile(StateFolder(path.parent), None).load()
    made = plan(snapshot_of([task(2, state="s", age=NOW - 1798900000)]), policy(shield=True), ledger, NOW)
    made.ledger.intending(made.actions, NOW)


def use_schedule(path):
    dispatches(path.read_bytes())
    for booking in schedlog.publish(path, path.with_name("last"), dry_run=True, parse=True).interval.bookings:
        booking.as_dict()


def use_qconf(path):
    for attributes in objects.parse(path.read_text(errors="replace")):
        time_limit(attributes)
        Meaning().differences(attributes, {name: f"{value} " for name, value in attributes.items()})
        subordinates(attributes.get("subordinate_list", ""))


READERS = {
    "qstat-F.xml": use_snapshot,
    "qstat-j.xml": lambda path: parse_details(path.read_bytes()),
    "qhost.xml": lambda path: parse_hosts(path.read_bytes()),
    "qconf-sq.txt": use_qconf,
    "schedule": use_schedule,
    "config.yml": config.load,
    "v1/snapshot.json": use_snapshot,
    "v1/ledger.json": use_ledger,
}


@pytest.mark.parametrize("sample", READERS)
def test_result_or_clear_error(sample, tmp_path):
    data, path, chance = (DATA / sample).read_bytes(), tmp_path / (DATA / sample).name, random.Random(sample)
    path.write_bytes(data)
    READERS[sample](path)
    accepted = 0
    for _round in range(ROUNDS):
        path.write_bytes(mutate(data, chance))
        with suppress(GridwardenError):
            READERS[sample](path)
            accepted += 1
    assert accepted > ROUNDS / 200, "the changes are too crude to get past the first check"
