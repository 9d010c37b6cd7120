#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: sge_deployment_info
short_description: Say what the roles have deployed on a host for a cell, and how it is doing
version_added: 0.1.0
description:
  - The roles and the fleet playbooks begin with this. It works on a host with no lxml, and with the qmaster away.
author: The gridwarden.sge maintainers (@gridwarden)
extends_documentation_fragment:
  - gridwarden.sge.common
  - gridwarden.sge.common.cell
  - gridwarden.sge.deployment.survey
attributes:
  diff_mode:
    support: none
options:
  preview:
    description: The text of a config, for the installed command to plan with. Nothing is done.
    type: str
"""

EXAMPLES = r"""
- name: Wait for a healthy pass under the policy in the config file
  gridwarden.sge.sge_deployment_info:
    wait: 60
  register: found
  failed_when: not found.deployment.settled
"""

RETURN = r"""
deployment:
  description: What was found. Keys that are not listed here are for the roles, and may change.
  returned: success
  type: dict
  contains:
    unit:
      description: The name of the systemd units, with no suffix.
      type: str
      sample: gridwarden-default
    acting:
      description: Whether this host is the cell's acting qmaster.
      type: bool
    deployed:
      description: The C(mode), C(user), C(state_dir) and C(archive) that are installed, or null if nothing is.
      type: dict
    status:
      description: What C(gridwarden status --json) reports, without the list of tasks, or null.
      type: dict
    settled:
      description: Whether it is healthy, and has made a good pass under the policy in its config file.
      type: bool
    plan:
      description: With O(preview), the C(stopped_slots), C(resumed_slots), C(errors) and first 50 C(actions).
      type: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._core.deploy.survey import SurveyOptions, survey
from ..module_utils._core.gridengine.cell import CellOptions
from ..module_utils._core.options import pick
from ..module_utils._glue import Result, run_module


def look(module: AnsibleModule) -> Result:
    given = module.params
    found = survey(pick(CellOptions, given), pick(SurveyOptions, given), given["preview"])
    return {"changed": False, "deployment": found}


def main() -> None:
    run_module(look, SurveyOptions, preview={"type": "str"})


if __name__ == "__main__":
    main()
