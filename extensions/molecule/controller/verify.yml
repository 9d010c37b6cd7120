---
- name: Check that every controller is healthy
  ansible.builtin.import_playbook: gridwarden.sge.status
