---
# The playbooks preview, enforce and report read this file too, and do not have the role's defaults.
__gridwarden_preempt: >-
  {{ [gridwarden_owners | default({}) | gridwarden.sge._condo_policy,
      gridwarden_preempt | default({}), gridwarden_group_preempt | default({}), gridwarden_host_preempt | default({})]
     | gridwarden.sge._layered_policy(gridwarden_priority_queues | default(none)) }}

# Ansible's bool filter takes any unknown word, even y, for false, and guests would then be suspended.
__gridwarden_words_for_off: ["false", "no", "off", "0", "none", ""]
