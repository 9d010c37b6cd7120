# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)


DOCUMENTATION = r"""
name: _rollout_verdict
short_description: Judge the first pass of a new policy against a rollout's limits
version_added: 0.2.0
author: The gridwarden.sge maintainers (@gridwarden)
description:
  - Private to the rollout playbook.
positional: max_suspended_slots, max_resumed_slots
options:
  _input:
    description: What M(gridwarden.sge._deployment_info) found, with a preview.
    type: dict
    required: true
  max_suspended_slots:
    description: The most slots that the pass may suspend or requeue.
    type: int
  max_resumed_slots:
    description: The most slots that it may resume.
    type: int
"""

EXAMPLES = r"""
verdict: "{{ found.deployment | gridwarden.sge._rollout_verdict(64, none) }}"
"""

RETURN = r"""
_value:
  description: The C(lines) that say what the pass would do, and the C(objections) that stop the rollout.
  type: dict
"""

from collections.abc import Mapping
from typing import Any


def rollout_verdict(host: Mapping[str, Any], max_suspended_slots: Any, max_resumed_slots: Any) -> dict[str, list[str]]:
    preview = host["preview"]
    summary = f"Would suspend or requeue {preview['stopped_slots']} slots, and resume {preview['resumed_slots']}."
    if "preempt" in host["released"]:
        summary += " The cell is released, and stays so."
    limits = (
        ("suspend", preview["stopped_slots"], "gridwarden_rollout_max_suspended_slots", max_suspended_slots),
        ("resume", preview["resumed_slots"], "gridwarden_rollout_max_resumed_slots", max_resumed_slots),
    )
    exceeded = [
        f"The new policy would {verb} {slots} slots, and {variable} is {limit}."
        for verb, slots, variable, limit in limits
        if limit not in (None, "") and slots > float(limit)
    ]
    return {"lines": [summary, *preview["actions"]], "objections": [*exceeded, *preview["errors"]]}


class FilterModule:
    def filters(self) -> dict[str, Any]:
        return {"_rollout_verdict": rollout_verdict}
