---
- name: Boot the hosts and start their cells
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Boot the hosts and start their cells
      ansible.builtin.command:
        argv:
          - "{{ ansible_playbook_python }}"
          - -m
          - tests.lab.hosts_fleet
          - up
          - "{{ molecule_ephemeral_directory }}/lab"
          - "{{ hostvars[groups.all[0]].lab_fleet | default('masters') }}"
        chdir: "{{ playbook_dir }}/../../.."
      changed_when: true

    - name: Install a copy of the collection, as a user would
      ansible.builtin.command:
        argv:
          - ansible-galaxy
          - collection
          - install
          - --force
          - --collections-path={{ molecule_ephemeral_directory }}/collections
          - "{{ (playbook_dir ~ '/../../..') | realpath }}"
      changed_when: true
