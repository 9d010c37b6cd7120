---
- name: Look at the host
  ansible.builtin.import_tasks: look.yml

# A standby has nothing to do. After a failover it may be the only master that the play names.
- name: Check that the acting qmaster is among the hosts
  ansible.builtin.assert:
    that: __gridwarden_acting | length > 0
    fail_msg: >-
      Nothing was released: this host stands by, and the play did not reach the acting qmaster,
      {{ __gridwarden_host.acting_qmaster }}. Release there.
    quiet: true
  vars:
    __gridwarden_acting: >-
      {{ ansible_play_batch | map('extract', hostvars, ['_service_found', 'deployment'])
         | selectattr('acting') | selectattr('cell', 'eq', __gridwarden_host.cell) | list }}

- name: Release every job
  ansible.builtin.import_tasks: release_here.yml
