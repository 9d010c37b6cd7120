---
- name: Write the config
  ansible.builtin.import_tasks: configure.yml

- name: Have it loaded
  ansible.builtin.import_tasks: load.yml
  when: not ansible_check_mode
