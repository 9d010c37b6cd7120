# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)


DOCUMENTATION = r"""
name: _layered_policy
short_description: Lay the policies of a fleet, a group and a host over each other
version_added: 0.2.0
author: The gridwarden.sge maintainers (@gridwarden)
description:
  - Private to the roles and the playbooks.
  - Each mapping is laid over those before it, key by key. A list is replaced whole.
positional: priority_queues
options:
  _input:
    description: The mappings, the fleet's first. One that is empty or null is passed over.
    type: list
    elements: dict
    required: true
  priority_queues:
    description: The owners' queues. It is an error if the mappings name others.
    type: list
    elements: str
"""

EXAMPLES = r"""
policy: "{{ [{'slots_per_host': 32}, {'shield': true}] | gridwarden.sge._layered_policy(['physics.q']) }}"
"""

RETURN = r"""
_value:
  description: The options of the policy.
  type: dict
"""

from collections.abc import Iterable, Mapping
from typing import Any

from ansible.errors import AnsibleFilterError
from ansible.utils.vars import merge_hash


def layered_policy(layers: Iterable[Any], priority_queues: Any = None) -> dict[str, Any]:
    policy = {"priority_queues": priority_queues} if priority_queues else {}
    for layer in filter(None, layers):
        if not isinstance(layer, Mapping):
            raise AnsibleFilterError(f"A policy must be a mapping, not {layer!r:.80}. With -e, write it as JSON.")
        policy = merge_hash(policy, dict(layer))
    # Otherwise a mapping in group_vars would silently beat a list in host_vars, and owners be suspended as guests.
    if priority_queues and policy["priority_queues"] not in (priority_queues, None):
        raise AnsibleFilterError(
            "gridwarden_priority_queues differs from priority_queues in a preempt mapping. Keep only the first."
        )
    return policy


class FilterModule:
    def filters(self) -> dict[str, Any]:
        return {"_layered_policy": layered_policy}
