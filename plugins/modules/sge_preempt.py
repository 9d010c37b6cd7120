#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: sge_preempt
short_description: Suspend exactly the guests that stand in an owner's way, and resume them afterwards
version_added: 0.1.0
description:
  - Where an owner runs on an overloaded host, this suspends guests until the host is no longer overloaded, and stops
    as few slots as it can. It resumes the guests that it suspended earlier if there is room for them again.
  - It keeps a ledger of its own actions, and undoes nothing else.
  - It confirms each action by reading the cluster again.
  - It needs operator rights, and acts only on the cell's acting qmaster.
notes:
  - A task stays suspended until a later run resumes it. Run this regularly, or deploy the controller.
  - If you suspend a job that gridwarden has already suspended, gridwarden cannot tell, and will resume it.
author: The gridwarden.sge maintainers (@gridwarden)
extends_documentation_fragment:
  - gridwarden.sge.common
  - gridwarden.sge.common.cell
  - gridwarden.sge.common.state
  - gridwarden.sge.common.preempt
attributes:
  diff_mode:
    support: full
options:
  state:
    description:
      - V(released) undoes all that preemption did, and needs no policy.
      - A controller then stays idle too, until someone enforces again.
    type: str
    choices: [enforced, released]
    default: enforced
  src:
    description:
      - In check mode only, a saved snapshot or qstat XML file to plan from, in place of the live cluster.
      - The ledger is then read only if O(state_dir) is given.
    type: path
"""

EXAMPLES = r"""
- name: Give owners their cores
  gridwarden.sge.sge_preempt:
    priority_queues: [physics.q, "chem-*.q"]
    slots_per_host_overrides:
      "@fat": 64

- name: Resume everything that gridwarden suspended
  gridwarden.sge.sge_preempt:
    state: released
"""

RETURN = r"""
actions:
  description: What was done and confirmed or, in check mode, what would be done.
  returned: always
  type: list
  elements: dict
  contains:
    action:
      description: One of C(suspend), C(resume), C(requeue), and the shield's C(disable) and C(enable).
      type: str
    job:
      description: The job or array task; empty for the shield.
      type: str
      sample: "14.3"
    queue_instance:
      description: What the shield closed or opened to new jobs.
      type: str
    slots:
      description: The task's slots, on all its hosts.
      type: int
    hosts:
      description: The task's hosts.
      type: list
      elements: str
    reason:
      description: Why it was done.
      type: str
    owners:
      description: The owners for which it makes room. Only the five newest are listed.
      type: list
      elements: str
unrelieved:
  description: Each C(host) that stays overloaded, its C(excess) in slots, and the C(reason).
  returned: always
  type: list
  elements: dict
blocked_owners:
  description: The owners that only guests keep from starting, with one entry for each user and kind of request.
  returned: always
  type: list
  elements: dict
  contains:
    job:
      description: The oldest of these jobs. The entry also gives its C(user), its C(slots) and its priority C(queue).
      type: str
    jobs:
      description: How many jobs these are. C(tasks) counts their array tasks.
      type: int
    since:
      description: When the oldest was submitted.
      type: str
    lacking:
      description: What the owner lacks on the C(hosts) where making room would lose the least work.
      type: list
      elements: str
      sample: ["slots on node1", "matlab in the cell"]
    guests:
      description: The C(job) and C(user) of each guest in its way there.
      type: list
      elements: dict
    remedy:
      description: What would let the owner start. C(remedy_code) says the same for programs.
      type: str
suspended_tasks:
  description: How many tasks gridwarden has suspended after this run.
  returned: always
  type: int
suspended_slots:
  description: The slots of those tasks.
  returned: always
  type: int
standby:
  description: True if nothing was done because another host is the acting qmaster.
  returned: always
  type: bool
"""

from ..module_utils._core.passes import preempt
from ..module_utils._core.preempt.policy import PreemptPolicy
from ..module_utils._glue import run_policy_module


def main() -> None:
    run_policy_module(PreemptPolicy, preempt.run, preempt.preview_file)


if __name__ == "__main__":
    main()
