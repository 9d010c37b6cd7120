#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: sge_snapshot
short_description: Read the hosts, queues and jobs of a Grid Engine cell
version_added: 0.1.0
description:
  - Reads the live cluster or a saved file, and returns totals. Use O(include) to get rows too.
  - A task is counted once, however many hosts it spans. Array ranges are counted and never expanded.
  - The filters apply to the totals, the rows and the saved file alike.
author: The gridwarden.sge maintainers (@gridwarden)
extends_documentation_fragment:
  - gridwarden.sge.common
  - gridwarden.sge.common.cell
  - gridwarden.sge.common.selection
  - gridwarden.sge.report.anonymize
attributes:
  diff_mode:
    support: none
options:
  src:
    description:
      - A file on the managed host to read in place of the live cluster, of at most 512 MiB.
      - A snapshot saved through O(dest), or the output of C(qstat -xml -u '*') with any of C(-f -F -g t -r -ext).
    type: path
  dest:
    description:
      - Save the snapshot in this file, with everything that a preview needs. The file is replaced atomically.
      - The file is rewritten, and the task is changed, only if it differs in more than the time and the hosts' load.
    type: path
  include:
    description: The rows to return.
    type: list
    elements: str
    choices: [hosts, queues, jobs]
    default: []
"""

EXAMPLES = r"""
- name: List the suspended tasks
  gridwarden.sge.sge_snapshot:
    states: [suspended]
    include: [jobs]
  register: cluster

- name: Save the cluster for a preview elsewhere
  gridwarden.sge.sge_snapshot:
    dest: /var/tmp/cluster.json

- name: Save it for a bug report, and get the policy in the same aliases
  gridwarden.sge.sge_snapshot:
    dest: /var/tmp/shareable.json
    anonymize: true
    preempt:
      priority_queues: [physics.q, "chem-*.q"]
  register: shareable
"""

RETURN = r"""
summary:
  description:
    - Totals of C(running_tasks), C(suspended_tasks) and C(pending_tasks), the slots of each, and C(used_slots),
      which includes suspended tasks. C(pending_tasks) includes held and failed ones.
    - The same totals under C(by_user) and C(by_queue). A pending job counts under each queue that its C(-q) names.
    - The C(time), and the numbers of C(jobs), C(hosts), C(unreachable_hosts) and C(queue_instances).
  returned: success
  type: dict
hosts:
  description: Each host's C(name), C(processors), C(load), C(capacity), C(queues), C(unreachable) and totals.
  returned: when included
  type: list
  elements: dict
queues:
  description: Each queue instance's C(name), C(queue), C(host), C(state), C(slots), C(used_slots) and C(free_slots).
  returned: when included
  type: list
  elements: dict
jobs:
  description:
    - A row for each dispatched task and each pending job or range, with C(job), C(name), C(user), C(state),
      C(status), C(tasks), C(slots), C(since), C(queues) and C(hosts) (its slots on each).
  returned: when included
  type: list
  elements: dict
preempt:
  description: The options for M(gridwarden.sge.sge_preempt) that give the same plan on the anonymised snapshot.
  returned: when O(preempt) is given
  type: dict
"""

import os
from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._core.cluster import rows
from ..module_utils._core.cluster.selection import Selection, select
from ..module_utils._core.errors import PolicyError
from ..module_utils._core.gridengine.reader import EVERYTHING, ReadScope, read_snapshot
from ..module_utils._core.options import pick
from ..module_utils._core.store import snapshots
from ..module_utils._core.views.anonymous import AnonymizeOptions, anonymize_and_save
from ..module_utils._glue import Result, run_module, site_of


def take_snapshot(module: AnsibleModule) -> Result:
    src, dest, wanted = module.params["src"], module.params["dest"], pick(Selection, module.params)
    hiding = pick(AnonymizeOptions, module.params)
    paths = [os.path.realpath(path) for path in (src, dest, hiding.alias_file) if path]
    if hiding.anonymize and len(set(paths)) < len(paths):
        raise PolicyError("With anonymize, src, dest and alias_file must be different files: one would be lost.")
    if src:
        snapshot = snapshots.load(Path(src))
    else:
        site = site_of(module)
        listed = ReadScope(tasks=True, pending=True, hostgroups=bool(wanted.hosts or hiding.preempt))
        snapshot = read_snapshot(site.engine, EVERYTHING if dest else listed, site.now())
        snapshot = site.inspector.with_facts(snapshot) if dest else snapshot
    shown = select(snapshot, wanted)
    if hiding.anonymize:
        shown, result = anonymize_and_save(snapshot, shown, hiding, dest, dry_run=module.check_mode)
    else:
        result = {"changed": bool(dest) and snapshots.save(shown, Path(dest), dry_run=module.check_mode)}
    return {
        **result,
        "summary": rows.summary(shown),
        **{table: rows.TABLES[table](shown) for table in module.params["include"]},
    }


def main() -> None:
    run_module(
        take_snapshot,
        Selection,
        AnonymizeOptions,
        src={"type": "path"},
        dest={"type": "path"},
        include={"type": "list", "elements": "str", "choices": list(rows.TABLES), "default": []},
    )


if __name__ == "__main__":
    main()
