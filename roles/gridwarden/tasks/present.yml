---
- name: Check the policy
  ansible.builtin.import_tasks: policy.yml

- name: Deploy
  ansible.builtin.import_tasks: deploy.yml
