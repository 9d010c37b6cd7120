---
- name: Check that there is a policy
  ansible.builtin.assert:
    that: __gridwarden_preempt is truthy or __gridwarden_dispatch is truthy
    fail_msg: Set gridwarden_priority_queues to the list of the owners' queues.
    quiet: true

# Otherwise a mapping in group_vars would silently beat a list in host_vars.
- name: Check that the owners are named once
  ansible.builtin.assert:
    that: gridwarden_priority_queues is falsy or __gridwarden_preempt.priority_queues in [gridwarden_priority_queues, none]
    fail_msg: gridwarden_priority_queues differs from priority_queues in a preempt mapping. Keep only the first.
    quiet: true
