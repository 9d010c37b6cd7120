# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)


DOCUMENTATION = r"""
name: _controller_config
short_description: Give the text of the config file that the inventory calls for
version_added: 0.2.0
author: The gridwarden.sge maintainers (@gridwarden)
description:
  - Private to the fleet playbooks. It checks the settings as the controller does, and fails with the cause.
positional: host
options:
  _input:
    description: What the role wants, as for M(gridwarden.sge._deployment_plan).
    type: dict
    required: true
  host:
    description: What M(gridwarden.sge._deployment_info) found.
    type: dict
    required: true
  policy_only:
    description: Lay only the policy over the config that is deployed, as a rollout does.
    type: bool
    default: false
"""

EXAMPLES = r"""
config: "{{ wanted | gridwarden.sge._controller_config(found.deployment) }}"
"""

RETURN = r"""
_value:
  description: YAML.
  type: str
"""

from collections.abc import Mapping
from typing import Any

from ansible.errors import AnsibleFilterError

from ..module_utils._core.errors import PolicyError
from ..plugin_utils._deploy.wanted import Wanted


def controller_config(given: Mapping[str, Any], host: Mapping[str, Any], policy_only: bool = False) -> str:
    try:
        wanted = Wanted.read(given)
        if not policy_only:
            return wanted.config_for(host)
        if not (host["deployed"] and host["config"]):
            raise PolicyError(
                "No controller is deployed here. Run gridwarden.sge.deploy first, or leave this host out."
            )
        return wanted.policy_over(host["config"])
    except PolicyError as error:
        raise AnsibleFilterError(str(error)) from None


class FilterModule:
    def filters(self) -> dict[str, Any]:
        return {"_controller_config": controller_config}
