---
- name: Make the cell a condo
  ansible.builtin.import_playbook: gridwarden.sge.condo
