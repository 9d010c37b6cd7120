---
- name: Look at the host
  gridwarden.sge._deployment_info:
  module_defaults:
    gridwarden.sge._deployment_info: "{{ __service_place }}"
  register: _service_found
