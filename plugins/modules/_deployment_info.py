#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _deployment_info
short_description: Say what the roles have deployed on a host for a cell, and how it is doing
version_added: 0.2.0
description:
  - Private to the roles and the fleet playbooks. It works on a host with no lxml, and with the qmaster away.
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
  rehearse:
    description:
      - The C(config) and the C(enrollment) options that are about to be deployed.
      - With them it also runs preflight and tries the enrollment, which needs the qmaster. Nothing is done.
    type: dict
"""

EXAMPLES = r"""
- name: Wait for a healthy pass under the policy in the config file
  gridwarden.sge._deployment_info:
    wait: 60
  register: found
  failed_when: not found.deployment.settled
"""

RETURN = r"""
deployment:
  description: What was found.
  returned: success
  type: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._core.deploy.rehearsal import rehearse
from ..module_utils._core.deploy.survey import SurveyOptions, survey
from ..module_utils._core.gridengine.cell import CellOptions
from ..module_utils._core.options import pick
from ..module_utils._glue import Result, run_module


def look(module: AnsibleModule) -> Result:
    given = module.params
    found = survey(pick(CellOptions, given), pick(SurveyOptions, given), given["preview"])
    if given["rehearse"]:
        found["rehearsal"] = rehearse(found, **given["rehearse"])
    return {"changed": False, "deployment": found}


def main() -> None:
    run_module(look, SurveyOptions, preview={"type": "str"}, rehearse={"type": "dict"})


if __name__ == "__main__":
    main()
