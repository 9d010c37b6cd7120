---
- name: Check that there is a policy
  ansible.builtin.assert:
    that: __gridwarden_preempt is truthy or __gridwarden_dispatch is truthy
    fail_msg: Set gridwarden_priority_queues to the list of the owners' queues.
    quiet: true

- name: Check that shadow mode is plainly on or off
  ansible.builtin.assert:
    that: gridwarden_shadow | string | lower in ['true', 'yes', 'on', '1'] + __gridwarden_words_for_off
    fail_msg: gridwarden_shadow must be true or false.
    quiet: true
