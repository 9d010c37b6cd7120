#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: sge_config_info
short_description: Read a cell's configuration, in the shape that sge_config takes
version_added: 0.2.0
description:
  - Returns every object of a cell with all its attributes. Save that as a variable to adopt the cell, and give it to
    M(gridwarden.sge.sge_config) in check mode to find drift.
  - What the controller owns is left out, and a setting that it has changed shows the value that it will put back.
    Users whom the qmaster added by itself, and will remove, are left out too.
author: The gridwarden.sge maintainers (@gridwarden)
extends_documentation_fragment:
  - gridwarden.sge.common
  - gridwarden.sge.common.cell
  - gridwarden.sge.common.state
attributes:
  diff_mode:
    support: N/A
    details: It changes nothing.
options:
  kinds:
    description: The kinds to read. By default all.
    type: list
    elements: str
    choices: [managers, operators, admin_hosts, submit_hosts, complexes, usersets, projects, users, calendars,
              checkpoints, parallel_environments, global, scheduler, exec_hosts, host_configs, hostgroups, queues,
              quota_sets]
"""

EXAMPLES = r"""
- name: Read the cell
  gridwarden.sge.sge_config_info:
  register: cell

- name: Save it as a variable
  ansible.builtin.copy:
    content: "{{ {'cell_config': cell.config} | to_nice_yaml(indent=2) }}"
    dest: group_vars/qmasters/cell.yml
    mode: "0644"
  delegate_to: localhost
"""

RETURN = r"""
config:
  description: Objects by kind, then by name, then by qconf's own attribute names.
  returned: success
  type: dict
  sample: {"hostgroups": {"@chem": {"hostlist": ["node1", "node2"]}}, "operators": ["alice"]}
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._core.gridengine.objects import KINDS
from ..module_utils._core.passes.config_reading import read_config
from ..module_utils._core.store.folder import StateOptions
from ..module_utils._glue import Result, run_module, site_of


def read(module: AnsibleModule) -> Result:
    return {"changed": False, "config": read_config(site_of(module), module.params["kinds"] or KINDS)}


def main() -> None:
    run_module(read, StateOptions, kinds={"type": "list", "elements": "str", "choices": list(KINDS)})


if __name__ == "__main__":
    main()
