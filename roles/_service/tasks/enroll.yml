---
- name: Enroll the host in the cell
  gridwarden.sge._enrollment:
    take_back: "{{ _service_take_back | default(false) }}"
  module_defaults:
    gridwarden.sge._enrollment: "{{ _service_enrollment }}"
