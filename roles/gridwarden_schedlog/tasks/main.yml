---
# It is the same program as the controller, with a config that has no policy and a state folder of its own.
- name: Deploy the schedule log's service
  ansible.builtin.import_role:
    name: gridwarden.sge._service
  vars:
    _service_place: "{{ __gridwarden_schedlog_place }}"
    _service_wanted: "{{ __gridwarden_schedlog_wanted }}"
  when: gridwarden_schedlog_state == 'present'

- name: Remove the schedule log's service
  ansible.builtin.include_role:
    name: gridwarden.sge._service
    tasks_from: "{{ __gridwarden_schedlog_step }}"
  vars:
    _service_place: "{{ __gridwarden_schedlog_place }}"
  loop: [look, remove]
  loop_control:
    loop_var: __gridwarden_schedlog_step
  when: gridwarden_schedlog_state == 'absent'
