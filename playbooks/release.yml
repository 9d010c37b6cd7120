---
- name: Undo all that the policies did, and keep the controllers idle until someone enforces again
  hosts: "{{ gridwarden_hosts | default('qmasters' if 'qmasters' in groups else 'all') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Release every job
      ansible.builtin.import_role:
        name: gridwarden.sge.gridwarden
        tasks_from: release
