---
- name: Make one pass of preemption
  hosts: "{{ gridwarden_hosts | default('all') }}"
  gather_facts: false
  tasks:
    - name: Make a pass
      ansible.builtin.import_tasks: tasks/pass.yml
      vars:
        __gridwarden_source: {}
