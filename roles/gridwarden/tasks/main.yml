---
- name: Make the controller {{ gridwarden_state }}
  ansible.builtin.include_tasks: "{{ gridwarden_state }}.yml"
