"""The manual's tables come from the declarations. Run this module to rewrite them."""

import re

import pytest
import yaml

from plugins.module_utils._core.options import declared
from plugins.module_utils._core.preempt.policy import PreemptPolicy
from plugins.module_utils._core.version import VERSION
from plugins.plugin_utils._cli.main import COMMANDS
from plugins.plugin_utils._controller.config import Config
from plugins.plugin_utils._controller.metrics import METRICS, QUEUE_METRICS
from tests.lab.product import PROJECT

PAGES = sorted([PROJECT / "README.md", *PROJECT.glob("docs/*.md"), *PROJECT.glob("roles/*/README.md")])
ACTIONS = "Confirmed actions, by the label `action`."


def options_table(cls):
    def default(value):
        return "" if value in (None, ()) and value is not False else f"`{str(value).lower().removesuffix('.0')}`"

    rows = (f"| `{name}` | {default(spec.default)} | {spec.description} |\n" for name, spec in declared(cls).items())
    return "| Option | Default | Meaning |\n|---|---|---|\n" + "".join(rows)


def metrics_table(rows):
    return "| Metric | Meaning |\n|---|---|\n" + "".join(f"| `gridwarden_{name}` | {text} |\n" for name, text in rows)


def alerts_table():
    [group] = yaml.safe_load((PROJECT / "monitoring/alerts.yml").read_text())["groups"]
    rows = (
        f"| `{rule['alert']}` | {rule['for']} | {rule['annotations']['description']} |\n" for rule in group["rules"]
    )
    return "| Alert | After | What it means |\n|---|---|---|\n" + "".join(rows)


def rendered(page):
    tables = {
        "options: PreemptPolicy": options_table(PreemptPolicy),
        "options: Config": options_table(Config),
        "metrics": metrics_table([*((row[0], row[3]) for row in METRICS), ("actions_total", ACTIONS)]),
        "queue metrics": metrics_table(QUEUE_METRICS.items()),
        "alerts": alerts_table(),
    }
    block = re.compile(r"<!-- ([^>]+) -->\n(?:\|.*\n)*<!-- end -->")
    return block.sub(lambda found: f"<!-- {found[1]} -->\n{tables[found[1]]}<!-- end -->", page.read_text())


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(PROJECT)))
def test_tables_are_current_and_links_lead_somewhere(page):
    assert page.read_text() == rendered(page)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), anchor


def test_every_command_and_module_is_known():
    assert all(f"`{name}`" in (PROJECT / "docs/controller.md").read_text() for name in COMMANDS)
    group = yaml.safe_load((PROJECT / "meta/runtime.yml").read_text())["action_groups"]["sge"]
    modules = PROJECT.glob("plugins/modules/*.py")
    assert set(group) == {path.stem for path in modules if "gridwarden.sge.common.cell" in path.read_text()}


def test_one_version():
    assert yaml.safe_load((PROJECT / "galaxy.yml").read_text())["version"] == VERSION
    assert all(VERSION in (PROJECT / name).read_text() for name in ("CHANGELOG.rst", "README.md", "docs/start.md"))


if __name__ == "__main__":
    for each in PAGES:
        if each.read_text() != rendered(each):
            each.write_text(rendered(each))
