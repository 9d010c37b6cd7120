#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _condo_plan
short_description: Work out the config that makes this cell a condo
version_added: 0.2.0
description:
  - Private to the role gridwarden_condo. It changes nothing, and needs no lxml.
author: The gridwarden.sge maintainers (@gridwarden)
extends_documentation_fragment:
  - gridwarden.sge.common
  - gridwarden.sge.common.cell
  - gridwarden.sge.common.state
attributes:
  diff_mode:
    support: none
options:
  owners:
    description: The role's gridwarden_owners.
    type: raw
  condo:
    description: The role's other variables, without their prefix.
    type: dict
    default: {}
"""

EXAMPLES = r"""
- name: Work out the config
  gridwarden.sge._condo_plan:
    owners:
      chem: {hosts: [node1], users: [alice]}
  register: planned
"""

RETURN = r"""
config:
  description: For M(gridwarden.sge.sge_config), to be merged.
  returned: success
  type: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._core.condo.owners import read_owners
from ..module_utils._core.condo.planner import KINDS_READ, Condo, CondoOptions
from ..module_utils._core.gridengine.objects import read_processors
from ..module_utils._core.options import build
from ..module_utils._core.passes.config_reading import read_config
from ..module_utils._core.store.folder import StateOptions
from ..module_utils._glue import Result, run_module, site_of


def plan(module: AnsibleModule) -> Result:
    owners = read_owners(module.params["owners"])
    options = build(CondoOptions, module.params["condo"])
    site = site_of(module)
    processors = read_processors(site.engine)
    condo = Condo(owners, options, read_config(site, KINDS_READ), processors, site.cell.host_names(processors))
    return {"changed": False, "config": condo.config(), "warnings": list(condo.warnings())}


def main() -> None:
    run_module(plan, StateOptions, owners={"type": "raw"}, condo={"type": "dict", "default": {}})


if __name__ == "__main__":
    main()
