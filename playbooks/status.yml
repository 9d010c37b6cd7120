---
- name: Show the state of every controller in one table
  hosts: "{{ gridwarden_hosts | default('qmasters' if 'qmasters' in groups else 'all') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Gather and show the table
      ansible.builtin.import_role:
        name: gridwarden.sge.gridwarden
        tasks_from: status
