---
- name: Stop the hosts
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Stop the hosts
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, tests.lab.hosts_fleet, down, "{{ molecule_ephemeral_directory }}/lab"]
        chdir: "{{ playbook_dir }}/../../.."
      changed_when: true
