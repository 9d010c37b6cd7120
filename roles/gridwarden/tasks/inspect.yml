---
- name: Look at the host
  gridwarden.sge.sge_deployment_info:
  module_defaults:
    gridwarden.sge.sge_deployment_info: "{{ __gridwarden_where }}"
  register: __gridwarden_found
