"""The sections of a config that act on the cluster, and their results as one."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ...module_utils._core.passes import dispatch, preempt
from ...module_utils._core.passes.site import Actor, Site

PASSES: dict[str, Callable[[Site, Any, Actor], Any]] = {"preempt": preempt.run, "dispatch": dispatch.run}
FILE_PREVIEWS: dict[str, Callable[..., Any]] = {
    "preempt": preempt.preview_file,
    "dispatch": dispatch.preview_file,
}


def merged_result(outcomes: dict[str, Any]) -> dict[str, Any]:
    """What sge_preempt returns, with any other section's result under its name."""
    results = {name: outcome.as_dict() for name, outcome in outcomes.items()}
    return {
        **results.pop("preempt", {"actions": [], "unrelieved": [], "blocked_owners": []}),
        **results,
        "changed": any(outcome.changed for outcome in outcomes.values()),
        "errors": [message for outcome in outcomes.values() for message in outcome.errors],
        "warnings": list(dict.fromkeys(message for outcome in outcomes.values() for message in outcome.warnings)),
    }
