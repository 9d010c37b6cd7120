---
- name: Undo all that the policies did, and keep the controllers idle until someone enforces again
  hosts: "{{ gridwarden_hosts | default('all') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Look at the host
      ansible.builtin.import_role:
        name: gridwarden.sge.gridwarden
        tasks_from: inspect

    # A standby has nothing to do. After a failover it may be the only master that the play names.
    - name: Check that the acting qmaster is among the hosts
      ansible.builtin.assert:
        that: __gridwarden_acting | length > 0
        fail_msg: >-
          Nothing was released: this host stands by, and the play did not reach the acting qmaster,
          {{ __gridwarden_found.deployment.acting_qmaster }}. Release there.
        quiet: true
      vars:
        __gridwarden_acting: >-
          {{ ansible_play_batch | map('extract', hostvars, ['__gridwarden_found', 'deployment']) | selectattr('acting')
             | selectattr('acting_qmaster', 'eq', __gridwarden_found.deployment.acting_qmaster)
             | selectattr('sge_cell', 'eq', __gridwarden_found.deployment.sge_cell) | list }}

    - name: Release every job
      ansible.builtin.import_role:
        name: gridwarden.sge.gridwarden
        tasks_from: release
