"""A person's pass over the policies of a config: what plan, enforce and release share."""

from __future__ import annotations

import argparse
from typing import Any

from ...module_utils._core.errors import GridwardenError
from ...module_utils._core.passes.site import Actor, Site
from .._controller.sections import PASSES, merged_result
from .common import action_lines, blocked_line, conclude, print_json, say


def make_pass(site: Site, policies: dict[str, Any], actor: Actor, arguments: argparse.Namespace) -> int:
    """`policies` has a policy for each section to run, or None to release it."""
    outcomes, failures = {}, []
    for name, policy in policies.items():
        try:
            outcomes[name] = PASSES[name](site, policy, actor)
        except GridwardenError as error:  # the other section is still released, and what it did is still shown
            failures.append(error)
    if not failures:
        return show(outcomes, arguments)
    if any(outcome.changed for outcome in outcomes.values()):
        show(outcomes, arguments)
    raise failures[0]


def show(outcomes: dict[str, Any], arguments: argparse.Namespace) -> int:
    result = merged_result(outcomes)
    if arguments.json:
        print_json(result)
    else:
        actions = [*result["actions"], *result.get("dispatch", {}).get("actions", ())]
        say(*action_lines(actions) or ["Nothing to do."])
        say(*(f"{item['host']} stays over by {item['excess']}: {item['reason']}" for item in result["unrelieved"]))
        say(*map(blocked_line, result["blocked_owners"]))
    return conclude(result["errors"], result["warnings"])
