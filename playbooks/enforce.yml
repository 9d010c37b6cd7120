---
- name: Make one pass of preemption
  hosts: "{{ gridwarden_hosts | default('all') }}"
  gather_facts: false
  vars_files:
    - ../roles/gridwarden/vars/main/layers.yml
  tasks:
    - name: Make a pass
      ansible.builtin.import_tasks: tasks/pass.yml
      vars:
        __gridwarden_source: {}
