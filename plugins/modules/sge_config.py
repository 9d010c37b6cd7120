#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: sge_config
short_description: Keep queues, hosts, complexes and the rest of a cell's configuration as code
version_added: 0.2.0
description:
  - Brings the objects that O(config) names to the state that it describes, and leaves all others alone.
  - Values are compared by meaning, so C(1G) equals C(1024M), and a second run changes nothing.
  - An unknown attribute, a bad value or a reference to an object that does not exist fails the task before anything
    is changed. If the qmaster still refuses a change, the task stops there, and RV(actions) says what was done.
  - It needs manager rights on an admin host, and acts only on the cell's acting qmaster.
notes:
  - The module leaves the controller's own objects and settings as they are. It refuses to remove a host or a queue
    that has jobs, or the rights that the module or the controller needs.
seealso:
  - module: gridwarden.sge.sge_config_info
author: The gridwarden.sge maintainers (@gridwarden)
extends_documentation_fragment:
  - gridwarden.sge.common
  - gridwarden.sge.common.cell
  - gridwarden.sge.common.state
attributes:
  diff_mode:
    support: full
options:
  config:
    description:
      - Objects by kind, then by name, then by qconf's own attribute names.
      - The kinds are C(complexes), C(exec_hosts), C(host_configs), C(hostgroups), C(queues), C(parallel_environments),
        C(checkpoints), C(calendars), C(usersets), C(users), C(projects) and C(quota_sets).
      - C(scheduler) and C(global) take attributes directly. C(admin_hosts), C(submit_hosts), C(managers) and
        C(operators) are lists of names.
      - A queue's values for single hosts and host groups go under its C(overrides). Null means C(NONE), and takes a key
        out of a mapping such as C(complex_values).
    type: dict
    required: true
  state:
    description: What to do with the objects that O(config) names.
    type: str
    choices:
      merged: Set the attributes that are named, and merge mappings by key. Add names to the lists of names.
      replaced: Also return every other attribute of these objects to its default. Make each list exactly as given.
      deleted: Remove these objects, whatever attributes are given. A list of names will do for any kind.
    default: merged
"""

EXAMPLES = r"""
- name: Give the chemists a queue on their own hosts
  gridwarden.sge.sge_config:
    config:
      complexes:
        gpu: {type: INT, consumable: true}
      exec_hosts:
        node2:
          complex_values: {gpu: 2, h_vmem: 256G}
      hostgroups:
        "@chem":
          hostlist: [node1, node2]
      usersets:
        chem:
          entries: [alice, bob]
      queues:
        chem.q:
          hostlist: ["@chem"]
          slots: 32
          user_lists: [chem]
          load_thresholds: null
          overrides:
            node2: {slots: 64}
      scheduler:
        max_reservation: 16

- name: Remove that queue and its host group
  gridwarden.sge.sge_config:
    config:
      queues: [chem.q]
      hostgroups: ["@chem"]
    state: deleted
"""

RETURN = r"""
actions:
  description: What was done and confirmed or, in check mode, what would be done, in that order.
  returned: unless the task fails before its first change
  type: list
  elements: dict
  contains:
    action:
      description: C(create), C(modify) or C(remove).
      type: str
    kind:
      description: The kind, as in O(config).
      type: str
      sample: queues
    name:
      description: The object's name; empty for C(scheduler) and C(global).
      type: str
      sample: chem.q
    attributes:
      description: The attributes that C(modify) changed.
      type: list
      elements: str
standby:
  description: True if nothing was done because another host is the acting qmaster.
  returned: success
  type: bool
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._core.config.planner import DELETED, MERGED, REPLACED
from ..module_utils._core.passes import config
from ..module_utils._core.store.folder import StateOptions
from ..module_utils._glue import Result, actor_of, result_of, run_module, site_of


def configure(module: AnsibleModule) -> Result:
    return result_of(config.run(site_of(module), module.params["config"], module.params["state"], actor_of(module)))


def main() -> None:
    run_module(
        configure,
        StateOptions,
        config={"type": "dict", "required": True},
        state={"type": "str", "choices": [MERGED, REPLACED, DELETED], "default": MERGED},
    )


if __name__ == "__main__":
    main()
