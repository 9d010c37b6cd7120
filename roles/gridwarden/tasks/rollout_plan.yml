---
- name: Look at the host
  ansible.builtin.import_tasks: look.yml

- name: Check the new policy, and describe the host
  ansible.builtin.set_fact:
    __gridwarden_member:
      host: "{{ inventory_hostname }}"
      cell: "{{ __gridwarden_host.cell }}"
      acting: "{{ __gridwarden_host.acting }}"
      due: "{{ __gridwarden_text != __gridwarden_host.config or not __gridwarden_host.settled }}"
      canary: "{{ gridwarden_rollout_canary | default(false) | bool }}"
      released: "{{ 'preempt' in __gridwarden_host.released }}"
  vars:
    __gridwarden_text: "{{ __gridwarden_wanted | gridwarden.sge._controller_config(__gridwarden_host, policy_only=true) }}"

- name: Put the cells in order
  ansible.builtin.set_fact:
    __gridwarden_batches: >-
      {{ ansible_play_batch | map('extract', hostvars, '__gridwarden_member')
         | gridwarden.sge._rollout_batches(gridwarden_rollout_batch | default(5)) }}
  run_once: true

- name: Show the batches
  ansible.builtin.debug:
    msg: "{{ __gridwarden_batches | map('join', ', ') | list or 'Every controller already runs its policy.' }}"
  run_once: true

- name: Hand the batches to the next play
  ansible.builtin.group_by:
    key: gridwarden_rollout
  changed_when: false
