---
- name: Release every job, and remove what the roles added
  hosts: "{{ gridwarden_hosts | default('qmasters' if 'qmasters' in groups else 'all') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Remove the controller
      ansible.builtin.include_role:
        name: gridwarden.sge.gridwarden
      vars:
        gridwarden_state: absent

    - name: Remove the schedule log's service
      ansible.builtin.include_role:
        name: gridwarden.sge.gridwarden_schedlog
      vars:
        gridwarden_schedlog_state: absent
