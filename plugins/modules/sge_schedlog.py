#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: sge_schedlog
short_description: Publish the scheduler's last complete interval as schedule.last
version_added: 0.1.0
description:
  - Reads the schedule log from its end, publishes the last complete interval byte for byte in one rename,
    and returns it parsed. C(qsched) reads the published file.
  - The task is changed only when the content differs. The published file always gets the log's own time,
    so a stale log never looks fresh.
  - Only the acting qmaster publishes in the cell's folder. With O(src) and no O(sge_root), no Grid Engine is needed.
author: The gridwarden.sge maintainers (@gridwarden)
extends_documentation_fragment:
  - gridwarden.sge.common
  - gridwarden.sge.common.cell
  - gridwarden.sge.common.schedlog
attributes:
  diff_mode:
    support: none
options:
  include:
    description: More rows to return, beside the reservations and the tasks that are starting.
    type: list
    elements: str
    choices: [running]
    default: []
"""

EXAMPLES = r"""
- name: Refresh schedule.last
  gridwarden.sge.sge_schedlog:
  become: true
  become_user: sgeadmin
  register: schedule
"""

RETURN = r"""
summary:
  description:
    - The C(records) (lines) in the interval, its C(unreadable_records), the log's C(age_seconds), and how many
      tasks are C(running), C(suspended), C(starting), C(reserving) and C(migrating), and C(advance_reservations).
  returned: unless on standby
  type: dict
reservations:
  description:
    - Each reserving task's C(job), C(task), C(start) (seconds since the epoch), C(start_time), C(duration)
      (seconds, or null with no limit), C(slots), C(hosts) and C(queue_instances).
  returned: unless on standby
  type: list
  elements: dict
advance_reservations:
  description: The advance reservations, in the same form.
  returned: unless on standby
  type: list
  elements: dict
starting:
  description: The tasks that the interval dispatched, in the same form.
  returned: unless on standby
  type: list
  elements: dict
running:
  description: The tasks that were running, suspended or migrating, in the same form.
  returned: when included
  type: list
  elements: dict
standby:
  description: True if nothing was done because another host is the acting qmaster.
  returned: always
  type: bool
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._core.gridengine.cell import CellOptions
from ..module_utils._core.options import pick
from ..module_utils._core.passes import schedlog
from ..module_utils._glue import Result, run_module


def publish(module: AnsibleModule) -> Result:
    cell, paths = pick(CellOptions, module.params), pick(schedlog.SchedlogOptions, module.params)
    return schedlog.publish_and_report(cell, paths, module.check_mode, running="running" in module.params["include"])


def main() -> None:
    run_module(
        publish,
        schedlog.SchedlogOptions,
        include={"type": "list", "elements": "str", "choices": ["running"], "default": []},
    )


if __name__ == "__main__":
    main()
