---
- name: Deploy the agent and the command
  ansible.builtin.import_role:
    name: gridwarden.sge._service
  vars:
    _service_place: "{{ __gridwarden_node_place }}"
    _service_wanted: "{{ __gridwarden_node_wanted }}"
  when: gridwarden_node_state == 'present'

- name: Remove the agent and the command
  ansible.builtin.include_role:
    name: gridwarden.sge._service
    tasks_from: "{{ __gridwarden_node_step }}"
  vars:
    _service_place: "{{ __gridwarden_node_place }}"
  loop: [look, remove]
  loop_control:
    loop_var: __gridwarden_node_step
  when: gridwarden_node_state == 'absent'
