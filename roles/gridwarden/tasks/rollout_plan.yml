---
- name: Check the policy
  ansible.builtin.import_tasks: policy.yml

- name: Look at the host
  ansible.builtin.import_tasks: inspect.yml

- name: Check that there is a controller to roll out to
  ansible.builtin.assert:
    that: __gridwarden_host.deployed is truthy and __gridwarden_host.config is truthy
    fail_msg: No controller is deployed here. Run gridwarden.sge.deploy first, or leave this host out.
    quiet: true

# The other settings go with the unit file, which only a deployment changes.
- name: Lay the new policy over the deployed config
  ansible.builtin.set_fact:
    __gridwarden_text: >-
      {{ __gridwarden_host.config | from_yaml | combine(__gridwarden_policy) | gridwarden.sge.controller_config }}

- name: Describe the host
  ansible.builtin.set_fact:
    __gridwarden_member:
      host: "{{ inventory_hostname }}"
      cell: "{{ __gridwarden_host.acting_qmaster }}:{{ __gridwarden_host.sge_root }}/{{ __gridwarden_host.sge_cell }}"
      acting: "{{ __gridwarden_host.acting }}"
      due: "{{ __gridwarden_text != __gridwarden_host.config or not __gridwarden_host.settled }}"
      canary: "{{ gridwarden_rollout_canary | default(false) | bool }}"
      released: "{{ 'preempt' in __gridwarden_host.released }}"

- name: Put the cells in order
  ansible.builtin.set_fact:
    __gridwarden_batches: >-
      {{ ansible_play_batch | map('extract', hostvars, '__gridwarden_member')
         | gridwarden.sge.rollout_batches(gridwarden_rollout_batch | default(5)) }}
  run_once: true

- name: Show the batches
  ansible.builtin.debug:
    msg: "{{ __gridwarden_batches | map('join', ', ') | list or 'Every controller already runs its policy.' }}"
  run_once: true

- name: Hand the batches to the next play
  ansible.builtin.group_by:
    key: gridwarden_rollout
  changed_when: false
