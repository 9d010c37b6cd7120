#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: sge_report_info
short_description: Gather one cell's part of the fleet report
version_added: 0.1.0
description:
  - Reads the cluster, the ledger, the journal, the schedule log and the accounting files, and plans a pass of
    preemption. It changes nothing in the cell.
  - Of a large accounting file it keeps an index in C(~/.cache/gridwarden).
  - The playbook C(gridwarden.sge.report) runs it on each host, and hands the results to
    P(gridwarden.sge.report_page#filter).
  - Only the acting qmaster answers for a cell, so a cell with shadow masters is reported once.
author: The gridwarden.sge maintainers (@gridwarden)
extends_documentation_fragment:
  - gridwarden.sge.common
  - gridwarden.sge.common.cell
  - gridwarden.sge.report
attributes:
  diff_mode:
    support: none
"""

EXAMPLES = r"""
- name: Add up last week
  gridwarden.sge.sge_report_info:
    days: 7
    preempt:
      priority_queues: [owner.q]
  register: cell

- name: Gather one owner group's statement for January
  gridwarden.sge.sge_report_info:
    group: chem.q
    month: "2027-01"
    preempt:
      priority_queues: [chem.q, physics.q]
  register: chem
"""

RETURN = r"""
standby:
  description: True if nothing was read because another host is the acting qmaster.
  returned: success
  type: bool
acting_qmaster:
  description: That host.
  returned: on standby, unless anonymised
  type: str
groups:
  description: The owner groups that this cell has.
  returned: in place of RV(summary) and RV(report), if O(group) is not one of them
  type: list
  elements: str
summary:
  description:
    - The totals of tasks and slots that M(gridwarden.sge.sge_snapshot) gives.
    - The numbers of C(hosts), C(overloaded_hosts), C(unreachable_hosts) and planned C(actions), the C(capacity)
      in slots, and from the journal C(frozen_slot_seconds) and C(lost_slot_seconds).
    - With O(group), only the numbers of that group's hosts, and their capacity.
  returned: unless on standby
  type: dict
report:
  description: All else, for P(gridwarden.sge.report_page#filter) alone. It is one text, which Ansible moves quickly.
  returned: unless on standby
  type: str
"""

import json
from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._core.options import pick
from ..module_utils._core.views.evidence import ReportOptions, anonymised, from_cell, from_file
from ..module_utils._core.views.group_report import group_report
from ..module_utils._core.views.report import cell_report
from ..module_utils._glue import Result, run_module, site_of


def gather(module: AnsibleModule) -> Result:
    options = pick(ReportOptions, module.params)
    if options.src:
        cell, evidence = Path(options.src).name, from_file(Path(options.src), options)
    else:
        site = site_of(module)
        if not site.cell.is_acting_here():
            acting = {} if options.anonymize else {"acting_qmaster": site.cell.acting_qmaster()}
            return {"changed": False, "standby": True, **acting}
        cell, evidence = site.cell.name, from_cell(site, options)
    groups = [group["queue"] for group in (evidence.statement or {}).get("queues", ())]
    if options.group and options.group not in groups:  # another cell of the fleet may have it
        return {"changed": False, "standby": False, "groups": groups}
    shown = anonymised(evidence) if options.anonymize else evidence
    report = group_report(cell_report(shown), shown.group) if shown.group else cell_report(shown)
    report.update(cell="" if options.anonymize else cell, anonymous=options.anonymize)
    text = json.dumps(report, separators=(",", ":"))
    return {
        "changed": False,
        "standby": False,
        "summary": report["summary"],
        "report": text,
        "warnings": evidence.warnings,
    }


def main() -> None:
    run_module(gather, ReportOptions)


if __name__ == "__main__":
    main()
