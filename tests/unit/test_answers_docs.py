"""The manual names what the commands take and give."""

import argparse
import re

import pytest

from plugins.module_utils._core.replay.planned import NOT_REPLAYED
from plugins.plugin_utils._cli import common, history, replay
from tests.lab.product import PROJECT

PAGES = {"history": (PROJECT / "docs/answers.md").read_text(), "replay": (PROJECT / "docs/replay.md").read_text()}


def options(*adders):
    parser = argparse.ArgumentParser(add_help=False)
    for add in adders:
        add(parser)
    return set(re.findall(r"^  (?:-\w(?: \w+)?, )?(--[\w-]+)", parser.format_help(), re.MULTILINE))


@pytest.mark.parametrize(("name", "command"), [("history", history), ("replay", replay)])
def test_table_of_options(name, command):
    own = options(command.add_arguments) - options(common.add_place, common.add_json)
    assert set(re.findall(r"^\| `(--[\w-]+)` \|", PAGES[name], re.MULTILINE)) == own


def test_rows_of_the_comparison_and_options_left_off():
    for label, _show in (*replay._ROWS.values(), *replay._ROWS_IF_ANY.values()):
        assert f"\n| {label} |" in PAGES["replay"]
    assert all(f"`{option}`" in PAGES["replay"] for option in NOT_REPLAYED)
