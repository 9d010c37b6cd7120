---
- name: Check that there is a policy
  ansible.builtin.assert:
    that: __gridwarden_preempt is truthy or __gridwarden_dispatch is truthy
    fail_msg: Set gridwarden_priority_queues to the list of the owners' queues.
    quiet: true

# Ansible's bool filter takes any other word, even y, for false, and guests would then be suspended.
- name: Check that shadow mode is plainly on or off
  ansible.builtin.assert:
    that: gridwarden_shadow | string | lower in ['true', 'yes', 'on', '1', 'false', 'no', 'off', '0', 'none', '']
    fail_msg: gridwarden_shadow must be true or false.
    quiet: true
