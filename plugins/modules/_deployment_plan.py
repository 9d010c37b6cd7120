#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _deployment_plan
short_description: Say what a role has to do on a host
version_added: 0.2.0
description:
  - Private to the roles. It checks the settings on the control node, surveys the host with one call of
    M(gridwarden.sge._deployment_info), and compares the two.
author: The gridwarden.sge maintainers (@gridwarden)
attributes:
  action:
    description: Runs as an action plugin on the control node.
    support: full
  check_mode:
    description: Changes nothing.
    support: full
  diff_mode:
    description: The tasks that carry the plan out show its changes.
    support: none
options:
  place:
    description: The options of M(gridwarden.sge._deployment_info) that name the deployment.
    type: dict
    required: true
  wanted:
    description: The service's options, and as C(config) the controller's policy.
    type: dict
    required: true
  rollout_to:
    description: What an earlier survey found. With it, only the policy of that deployment changes, and it is previewed.
    type: dict
"""

EXAMPLES = r"""
- name: Plan a deployment of the schedule log's service
  gridwarden.sge._deployment_plan:
    place: {service: schedlog}
    wanted: {publish_schedule: true}
"""

RETURN = r"""
deployment:
  description: What was found.
  returned: success
  type: dict
plan:
  description: What is to be done.
  returned: success
  type: dict
"""
