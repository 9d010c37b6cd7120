---
- name: Show what preemption would do, and change nothing
  hosts: "{{ gridwarden_hosts | default('qmasters' if 'qmasters' in groups else 'all') }}"
  gather_facts: false
  check_mode: true
  diff: true
  vars_files:
    - ../roles/gridwarden/vars/main/layers.yml
  tasks:
    - name: Make a pass in check mode
      ansible.builtin.import_tasks: tasks/pass.yml
      vars:
        __gridwarden_source:
          src: "{{ gridwarden_src | default(none) }}"
