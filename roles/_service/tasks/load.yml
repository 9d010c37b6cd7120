---
- name: Reload or restart the service
  ansible.builtin.systemd_service:
    name: "{{ __service_host.unit }}.service"
    state: "{{ __service_plan.service_state }}"
  # The next task says better what went wrong.
  failed_when: false
  when: __service_plan.service_state is truthy

- name: Wait for a healthy pass under this config
  gridwarden.sge._deployment_info:
    wait: "{{ __service_plan.health_timeout }}"
  module_defaults:
    gridwarden.sge._deployment_info: "{{ __service_place }}"
  register: _service_after
