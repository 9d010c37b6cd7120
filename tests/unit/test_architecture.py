"""Imports point one way, and the core stands without Ansible."""

import ast

import pytest

from tests.lab.product import PROJECT

CORE = PROJECT / "plugins" / "module_utils" / "_core"
EVERYWHERE = {"errors", "options", "version", "cluster"}
MAY_IMPORT = {
    "cluster": set(),
    "preempt": set(),
    "dispatch": set(),
    "schedlog": set(),
    "config": set(),
    "gridengine": {"schedlog", "dispatch"},
    "store": {"gridengine", "preempt", "dispatch"},
    "usage": {"gridengine", "preempt", "store"},
}


def imports(package):
    for path in (CORE / package).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom):
                yield from ((node.level, (node.module or alias.name).partition(".")[0]) for alias in node.names)
            elif isinstance(node, ast.Import):
                yield from ((0, alias.name.partition(".")[0]) for alias in node.names)


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_imports_point_toward_the_cluster(package):
    assert {name for level, name in imports(package) if level > 1} <= EVERYWHERE | MAY_IMPORT[package]


@pytest.mark.parametrize("package", ["cluster", "preempt", "dispatch", "config"])
def test_planners_have_no_means_of_input_or_output(package):
    assert not {name for level, name in imports(package) if not level} & {"os", "pathlib", "socket", "time"}


def test_core_needs_neither_ansible_nor_the_commands_libraries():
    assert not {name for level, name in imports(".") if not level} & {"ansible", "yaml", "rich", "subprocess"}
