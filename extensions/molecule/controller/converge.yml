---
- name: Deploy
  ansible.builtin.import_playbook: gridwarden.sge.deploy
