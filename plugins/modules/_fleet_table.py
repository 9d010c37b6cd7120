#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _fleet_table
short_description: Print the state of a fleet's controllers as one table
version_added: 0.2.0
description:
  - Private to the status playbook. It prints one row for each host, and below the table each problem in full.
author: The gridwarden.sge maintainers (@gridwarden)
attributes:
  action:
    description: Runs as an action plugin on the control node.
    support: full
  check_mode:
    description: Changes nothing.
    support: full
  diff_mode:
    description: There is nothing to compare.
    support: none
options:
  hosts:
    description:
      - For each host its C(host), and as C(result) what M(gridwarden.sge._deployment_info) gave.
      - Its C(wanted) is the text of the config that the inventory calls for, or empty if that is unknown.
    type: list
    elements: dict
    required: true
"""

EXAMPLES = r"""
- name: Show one host
  gridwarden.sge._fleet_table:
    hosts:
      - host: "{{ inventory_hostname }}"
        result: "{{ found }}"
        wanted: ""
"""

RETURN = r"""
lines:
  description: What was printed.
  returned: success
  type: list
  elements: str
"""
