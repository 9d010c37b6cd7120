# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)


DOCUMENTATION = r"""
name: _condo_policy
short_description: Give the policy that a condo's owners call for
version_added: 0.2.0
author: The gridwarden.sge maintainers (@gridwarden)
description:
  - Private to the roles and the playbooks. It checks the owners, and fails with the cause.
options:
  _input:
    description: The variable gridwarden_owners. Null or empty gives an empty policy.
    type: dict
    required: true
"""

EXAMPLES = r"""
policy: "{{ {'chem': {'hosts': ['node1'], 'users': ['alice']}} | gridwarden.sge._condo_policy }}"
"""

RETURN = r"""
_value:
  description: The options of the policy.
  type: dict
"""

from typing import Any

from ansible.errors import AnsibleFilterError

from ..module_utils._core.condo.owners import policy_of, read_owners
from ..module_utils._core.errors import PolicyError
from ..plugin_utils._typed import as_typed


def condo_policy(owners: Any) -> dict[str, Any]:
    try:
        return policy_of(read_owners(as_typed(owners))) if owners else {}
    except PolicyError as error:
        raise AnsibleFilterError(str(error)) from None


class FilterModule:
    def filters(self) -> dict[str, Any]:
        return {"_condo_policy": condo_policy}
