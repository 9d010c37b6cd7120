---
- name: Make one pass of preemption
  hosts: "{{ gridwarden_hosts | default('qmasters' if 'qmasters' in groups else 'all') }}"
  gather_facts: false
  vars_files:
    - ../roles/gridwarden/vars/main/layers.yml
  tasks:
    - name: Check that the cell is not in shadow mode
      ansible.builtin.assert:
        that: >-
          gridwarden_shadow | default(false) | string | lower in __gridwarden_words_for_off
          or __gridwarden_preempt.state | default('') == 'released'
        fail_msg: gridwarden_shadow is on, so nothing was suspended. Run the playbook preview, or set it to false.
        quiet: true

    - name: Make a pass
      ansible.builtin.import_tasks: tasks/pass.yml
      vars:
        __gridwarden_source: {}
