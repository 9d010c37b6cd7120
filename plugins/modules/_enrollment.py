#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _enrollment
short_description: Give a service its state folder and its rights in a cell, and take them back
version_added: 0.2.0
description:
  - Private to the roles. It keeps a record in the state folder of the hosts that serve the cell and of what it granted.
  - It takes back only what it granted, and only when no enrolled host needs it.
  - It needs root, on an admin host.
author: The gridwarden.sge maintainers (@gridwarden)
extends_documentation_fragment:
  - gridwarden.sge.common
  - gridwarden.sge.common.cell
  - gridwarden.sge.deployment.enrollment
attributes:
  diff_mode:
    support: full
"""

EXAMPLES = r"""
- name: Let the user gridwarden run a controller on this host
  gridwarden.sge._enrollment:
    user: gridwarden
    rights: operator
"""

RETURN = r"""
changes:
  description: What was changed or, in check mode, would be.
  returned: success
  type: list
  elements: str
  sample: ["add operator:gridwarden"]
prepared:
  description: The parts in O(prepare) that had something to set.
  returned: success
  type: list
  elements: str
surplus:
  description: What this host no longer asks for but keeps, since O(take_back) is false or a policy is not undone yet.
  returned: success
  type: list
  elements: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._core.deploy.enrollment import Enrollment, EnrollmentOptions
from ..module_utils._core.options import pick
from ..module_utils._glue import Result, run_module, site_of


def enroll(module: AnsibleModule) -> Result:
    return Enrollment(site_of(module), pick(EnrollmentOptions, module.params), module.check_mode).apply()


def main() -> None:
    run_module(enroll, EnrollmentOptions)


if __name__ == "__main__":
    main()
