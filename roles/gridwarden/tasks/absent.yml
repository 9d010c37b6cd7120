---
- name: Look at the host
  ansible.builtin.import_tasks: look.yml

# If this fails, the controller stays in place.
- name: Release every job
  ansible.builtin.import_tasks: release_here.yml
  when: __gridwarden_host.deployed is truthy

- name: Remove the service
  ansible.builtin.import_role:
    name: gridwarden.sge._service
    tasks_from: remove
  vars:
    _service_place: "{{ __gridwarden_place }}"
    _service_keep_state_dir: "{{ gridwarden_keep_state_dir }}"
