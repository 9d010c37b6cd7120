#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: sge_drain
short_description: Close execution hosts to new jobs, wait for their jobs to end, and open them again
version_added: 0.2.0
description:
  - A drain closes hosts with a quota set that records the reason. By default it ends no job.
  - A return opens only what a drain has closed. A queue that a person has disabled stays disabled.
  - It needs manager rights, and fails on any host but the cell's acting qmaster.
notes:
  - Suspended jobs count as jobs that are still on the host.
  - Quotas do not bind advance reservations, so a drain also waits for those that begin on its hosts within a day.
  - Check mode does not wait.
author: The gridwarden.sge maintainers (@gridwarden)
extends_documentation_fragment:
  - gridwarden.sge.common
  - gridwarden.sge.common.cell
  - gridwarden.sge.common.state
  - gridwarden.sge.drain
attributes:
  diff_mode:
    support: full
"""

EXAMPLES = r"""
- name: Empty a rack
  gridwarden.sge.sge_drain:
    hosts: ["@rack3"]
    reason: new power supply
    wait: 12h

- name: Open it when its hosts are back
  gridwarden.sge.sge_drain:
    hosts: ["@rack3"]
    reason: new power supply
    state: returned
    wait: 10m
"""

RETURN = r"""
actions:
  description: Each C(drain), C(return), C(requeue) and C(clear_error) that was done or, in check mode, would be.
  returned: success
  type: list
  elements: dict
jobs:
  description: For each host, the jobs and array tasks that are still on it.
  returned: success
  type: dict
  sample: {"node1.example.org": ["12", "14.3"], "node2.example.org": []}
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._core.drain.policy import DrainPolicy
from ..module_utils._core.options import pick
from ..module_utils._core.passes import drain
from ..module_utils._core.store.folder import StateOptions
from ..module_utils._glue import Result, actor_of, result_of, run_module, site_of


def drain_or_return(module: AnsibleModule) -> Result:
    return result_of(drain.run(site_of(module), pick(DrainPolicy, module.params), actor_of(module)))


def main() -> None:
    run_module(drain_or_return, StateOptions, DrainPolicy)


if __name__ == "__main__":
    main()
