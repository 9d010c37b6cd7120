"""Imports point one way, and the core stands without Ansible."""

import ast
import re

import pytest

from tests.lab.product import PROJECT

CORE = PROJECT / "plugins" / "module_utils" / "_core"
EVERYWHERE = {"errors", "options", "version", "cluster"}
PURE = {"cluster": set(), "preempt": set(), "dispatch": set(), "config": set(), "condo": set(), "drain": {"preempt"}}
MAY_IMPORT = {
    **PURE,
    "schedlog": set(),
    "gridengine": {"drain", "schedlog"},
    "store": {"gridengine", "preempt", "dispatch"},
    "passes": {*PURE, "gridengine", "schedlog", "store"},
    "replay": {"gridengine", "preempt"},
    "usage": {"gridengine", "preempt", "store"},
    "preflight": {*PURE, "gridengine", "passes", "store"},
    "views": {*PURE, "gridengine", "passes", "schedlog", "store", "usage"},
    "explain": {*PURE, "gridengine", "passes", "schedlog", "store", "views"},
    "deploy": {*PURE, "gridengine", "passes", "preflight", "store"},
}
PACKAGES = sorted(path.parent.name for path in CORE.glob("*/__init__.py"))


def imports(package):
    for path in (CORE / package).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom):
                yield from ((node.level, (node.module or alias.name).partition(".")[0]) for alias in node.names)
            elif isinstance(node, ast.Import):
                yield from ((0, alias.name.partition(".")[0]) for alias in node.names)


@pytest.mark.parametrize("package", PACKAGES)
def test_imports_point_toward_the_cluster(package):
    assert {name for level, name in imports(package) if level > 1} <= EVERYWHERE | MAY_IMPORT[package]


@pytest.mark.parametrize("package", PURE)
def test_planners_have_no_means_of_input_or_output(package):
    assert not {name for level, name in imports(package) if not level} & {"os", "pathlib", "socket", "time"}


def test_core_needs_neither_ansible_nor_the_commands_libraries():
    assert not {name for level, name in imports(".") if not level} & {"ansible", "yaml", "rich", "subprocess"}


def test_only_gridengine_runs_commands():
    elsewhere = (path for path in (PROJECT / "plugins").rglob("*.py") if path.parent != CORE / "gridengine")
    runs_one = re.compile(r"engine\.(start|each)\(|start_qstat\(")
    assert [path.name for path in elsewhere if runs_one.search(path.read_text())] == []
