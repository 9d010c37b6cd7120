#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: sge_dispatch
short_description: Decide which jobs start next, by period, queue, job order, limits and dedicated time
version_added: 0.1.0
description:
  - Makes one pass of a by-queue FIFO policy, with prime time, job orders, starving jobs, limits on running jobs
    and dedicated time. Each part is off until it is set.
  - Grid Engine's own scheduler still starts every job. The module steers it with override tickets, quota sets,
    calendars, reservations and operator holds, and undoes only what its ledger shows that it did.
  - It needs manager rights on an admin and submit host, and acts only on the cell's acting qmaster.
notes:
  - Limits and dedicated time hold between passes. The order, strict FIFO and help for a starving job need
    regular passes, so run this often, or deploy the controller.
author: The gridwarden.sge maintainers (@gridwarden)
extends_documentation_fragment:
  - gridwarden.sge.common
  - gridwarden.sge.common.cell
  - gridwarden.sge.common.state
  - gridwarden.sge.dispatch
attributes:
  diff_mode:
    support: full
options:
  state:
    description:
      - V(released) undoes all that dispatch did, and needs no policy.
      - A controller then leaves dispatch alone too, until someone enforces again.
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
- name: Short jobs first by day, long ones by night
  gridwarden.sge.sge_dispatch:
    prime:
      job_order: short_walltime_first
    non_prime:
      job_order: large_walltime_first
      help_starving: true
    prime_days: [mon, tue, wed, thu, fri]
    limits:
      per_user: 200
    configure_scheduler: true

- name: Keep a morning for benchmarks
  gridwarden.sge.sge_dispatch:
    dedicated_queue: bench.q
    dedicated:
      - start: "2030-03-01 08:00"
        end: "2030-03-01 12:00"

- name: Put everything back
  gridwarden.sge.sge_dispatch:
    state: released
"""

RETURN = r"""
period:
  description: C(prime) or C(non_prime); empty for a release.
  returned: success
  type: str
order:
  description: The waiting jobs, first to last, except those that are held, postponed, in error or unsatisfiable.
  returned: success
  type: list
  elements: str
  sample: ["14", "12"]
reasons:
  description: Why each job waits, by job id, for the first 1,000 jobs. RV(waiting) covers them all.
  returned: success
  type: dict
  sample: {"14": "its slots are not free yet"}
waiting:
  description: Each C(reason), the C(count) of jobs that have it, and those C(jobs) as ranges such as C(3-7,12).
  returned: success
  type: list
  elements: dict
starving:
  description: The job that goes first because it is starving, or an empty text.
  returned: success
  type: str
unsatisfiable:
  description: The jobs that ask for more than their hosts could ever give.
  returned: success
  type: list
  elements: str
actions:
  description: What was done and confirmed or, in check mode, what would be done. At most 1,000 are listed.
  returned: success
  type: list
  elements: dict
  contains:
    action:
      description:
        - On an object, C(create), C(modify) or C(remove).
        - On a job, C(order), C(unorder), C(hold), C(release), C(reserve), C(unreserve) or C(delete).
      type: str
    job:
      description: The job; empty for an object.
      type: str
    object:
      description: The object's kind and name; empty for a job.
      type: str
      sample: quota_set gridwarden_per_user
    tickets:
      description: The override tickets that C(order) gives.
      type: int
    reason:
      description: Why it was done.
      type: str
action_counts:
  description: How many actions of each kind there were in all.
  returned: success
  type: dict
notes_changed:
  description: On how many jobs the reason in C(qstat -j) was written or removed.
  returned: success
  type: int
standby:
  description: True if nothing was done because another host is the acting qmaster.
  returned: success
  type: bool
"""

from ..module_utils._core.dispatch.policy import DispatchPolicy
from ..module_utils._core.passes import dispatch
from ..module_utils._glue import run_policy_module


def main() -> None:
    run_policy_module(DispatchPolicy, dispatch.run, dispatch.preview_file)


if __name__ == "__main__":
    main()
