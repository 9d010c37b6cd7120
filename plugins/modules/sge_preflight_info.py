#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: sge_preflight_info
short_description: Say where a policy cannot work on a Grid Engine cell
version_added: 0.1.0
description:
  - Reads the cell's configuration, and returns each setting that would keep owners pending or defeat the policy,
    with a remedy. It changes nothing, and a finding does not fail the task.
author: The gridwarden.sge maintainers (@gridwarden)
extends_documentation_fragment:
  - gridwarden.sge.common
  - gridwarden.sge.common.cell
  - gridwarden.sge.common.state
attributes:
  diff_mode:
    support: none
options:
  preempt:
    description: The policy options of M(gridwarden.sge.sge_preempt).
    type: dict
  dispatch:
    description: The policy options of M(gridwarden.sge.sge_dispatch).
    type: dict
  user:
    description: The user who will run the policies, and whose rights are checked. By default the caller.
    type: str
"""

EXAMPLES = r"""
- name: Stop if the policy cannot work here
  gridwarden.sge.sge_preflight_info:
    preempt:
      priority_queues: [physics.q]
  register: preflight
  failed_when: preflight.findings | selectattr('severity', 'eq', 'error') | list | length > 0
"""

RETURN = r"""
findings:
  description: Errors first. Each has an C(id), a C(severity) (C(error) or C(warning)), a C(message) and a C(remedy).
  returned: success
  type: list
  elements: dict
suspendable:
  description:
    - C(guest_slots) is how many slots guests run on hosts that have a priority queue. C(slots) and C(share) say how
      many of those could be suspended now, and would be known to stop.
    - With more than 1,000 jobs, these figures come from a sample, and C(sampled) is true.
    - C(remainders) says why the rest could not. Each entry has a C(code), its C(slots), an C(example) and a C(remedy).
    - The value is null without O(preempt), or if the jobs cannot be listed.
  returned: success
  type: dict
wake_up:
  description:
    - The C(signal) by which a controller would learn that an owner starts, and the C(delay) to expect. The signal is
      C(schedule log), C(qevent) or C(polling). The value is null if this is not an admin host.
  returned: success
  type: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._core.dispatch.policy import DispatchPolicy
from ..module_utils._core.options import build
from ..module_utils._core.preempt.policy import PreemptPolicy
from ..module_utils._core.preflight.inspection import inspect
from ..module_utils._core.store.folder import StateOptions
from ..module_utils._glue import Result, run_module, site_of


def check_cell(module: AnsibleModule) -> Result:
    given = module.params
    preempt = None if given["preempt"] is None else build(PreemptPolicy, given["preempt"], "preempt")
    dispatch = None if given["dispatch"] is None else build(DispatchPolicy, given["dispatch"], "dispatch")
    return {"changed": False, **inspect(site_of(module), preempt, dispatch, given["user"])}


def main() -> None:
    run_module(check_cell, StateOptions, preempt={"type": "dict"}, dispatch={"type": "dict"}, user={"type": "str"})


if __name__ == "__main__":
    main()
