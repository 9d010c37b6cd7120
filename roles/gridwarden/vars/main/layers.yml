---
# The playbooks preview, enforce and report read this file too, and do not have the role's defaults.
__gridwarden_preempt: >-
  {{ [gridwarden_preempt | default({}), gridwarden_group_preempt | default({}), gridwarden_host_preempt | default({})]
     | gridwarden.sge.layered_policy(gridwarden_priority_queues | default(none)) }}
