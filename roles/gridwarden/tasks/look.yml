---
- name: Look at the host
  ansible.builtin.import_role:
    name: gridwarden.sge._service
    tasks_from: look
  vars:
    _service_place: "{{ __gridwarden_place }}"
