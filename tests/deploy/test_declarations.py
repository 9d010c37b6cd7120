"""The roles' defaults, argument specs and READMEs say the same, and leave the policy to its declaration."""

import re

import pytest
import yaml

from plugins.module_utils._core.deploy.settings import PARTS
from plugins.module_utils._core.options import declared
from plugins.plugin_utils._controller.config import Config
from tests.lab.product import PROJECT

ROLES = ("gridwarden", "gridwarden_condo", "gridwarden_node", "gridwarden_schedlog")


def read(role, name):
    return yaml.safe_load((PROJECT / "roles" / role / name).read_text())


def spec(role):
    return read(role, "meta/argument_specs.yml")["argument_specs"]["main"]["options"]


@pytest.mark.parametrize("role", ROLES)
def test_the_spec_has_each_variable_with_its_default(role):
    defaults = {name: None if "{{" in str(value) else value for name, value in read(role, "defaults/main.yml").items()}
    assert {name: entry.get("default") for name, entry in spec(role).items()} == defaults


@pytest.mark.parametrize("role", ROLES)
def test_the_readme_has_each_variable_with_its_default(role):
    rows = re.findall(
        r"^\| `(gridwarden_\w+)` \| (?:`(.*?)`)?", (PROJECT / "roles" / role / "README.md").read_text(), re.M
    )
    assert {name: yaml.safe_load(default) for name, default in rows} == {
        name: entry.get("default") for name, entry in spec(role).items()
    }


def test_every_entry_point_that_is_used_has_a_spec():
    used = {(role.name, "main") for role in (PROJECT / "roles").iterdir()}
    for path in (*PROJECT.glob("playbooks/*.yml"), *PROJECT.glob("roles/*/tasks/*.yml")):
        used.update(re.findall(r"name: gridwarden\.sge\.(\w+)\n +tasks_from: (\w+)", path.read_text()))
    assert ("gridwarden", "rollout_batch") in used
    for role, entry in used:
        assert entry in read(role, "meta/argument_specs.yml")["argument_specs"], (role, entry)


def test_the_spec_and_the_manual_name_each_part_of_preparing_a_cell():
    assert tuple(spec("gridwarden")["gridwarden_prepare_skip"]["choices"]) == PARTS
    assert all(f"| `{part}` |" in (PROJECT / "docs/prepared-cell.md").read_text() for part in PARTS)


def test_every_key_of_the_config_can_be_set_and_has_the_declared_type():
    options = spec("gridwarden")
    for name, option in declared(Config).items():
        if name not in ("pidfile", "schedlog"):  # the role chooses the one, and has a switch for the other
            entry = options[f"gridwarden_{name}"]
            assert entry["type"] == {"path": "str", "duration": "raw"}.get(
                option.kind, option.kind if isinstance(option.kind, str) else "dict"
            )
            assert "options" not in entry, "the controller's own declaration checks a section"
            assert entry.get("default") in (None, {}, option.default)
