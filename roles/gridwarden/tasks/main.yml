---
- name: Deploy the controller
  ansible.builtin.import_role:
    name: gridwarden.sge._service
  vars:
    _service_place: "{{ __gridwarden_place }}"
    _service_wanted: "{{ __gridwarden_wanted }}"
  when: gridwarden_state == 'present'

- name: Remove the controller
  ansible.builtin.include_tasks: absent.yml
  when: gridwarden_state == 'absent'
