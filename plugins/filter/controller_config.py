# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: controller_config
short_description: Check the controller's settings, and give the text of its config file
version_added: 0.1.0
author: The gridwarden.sge maintainers (@gridwarden)
description:
  - Checks the settings as the controller does, on the control node, and fails with the cause and the remedy.
  - Settings that are null are left out. Equal settings give equal text.
options:
  _input:
    description: The keys of the config file.
    type: dict
    required: true
"""

EXAMPLES = r"""
config: "{{ {'preempt': {'priority_queues': ['physics.q']}} | gridwarden.sge.controller_config }}"
"""

RETURN = r"""
_value:
  description: YAML.
  type: str
"""

import json
from collections.abc import Mapping
from typing import Any

import yaml
from ansible.errors import AnsibleFilterError

from ..module_utils._core.errors import PolicyError
from ..module_utils._core.options import build
from ..plugin_utils._controller.config import Config

_HEADING = "# Written by a role of gridwarden.sge. The next deployment undoes changes made here.\n"


def controller_config(settings: Mapping[str, Any]) -> str:
    # Before 2.19, Ansible turns a templated null into empty text.
    values = _without_nulls({name: value for name, value in settings.items() if value != ""})
    values = json.loads(json.dumps(values, default=str))  # plain types, in place of Ansible's own
    try:
        build(Config, values)
    except PolicyError as error:
        raise AnsibleFilterError(f"The policy is not valid: {error}") from None
    return _HEADING + yaml.safe_dump(values)


def _without_nulls(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return list(map(_without_nulls, value)) if isinstance(value, (list, tuple)) else value


class FilterModule:
    def filters(self) -> dict[str, Any]:
        return {"controller_config": controller_config}
