---
# A reload starts a service that is stopped. A timer's service reads the config on each run.
- name: Reload or restart the service
  ansible.builtin.systemd_service:
    name: "{{ __gridwarden_host.unit }}.service"
    state: "{{ 'started' if __gridwarden_mode == 'timer' else 'restarted' if __gridwarden_restart | bool else 'reloaded' }}"
  # The next task says better what went wrong.
  failed_when: false
  when: not ansible_check_mode

- name: Wait for a healthy pass under this config
  gridwarden.sge.sge_deployment_info:
    wait: "{{ __gridwarden_wanted.health_timeout }}"
  module_defaults:
    gridwarden.sge.sge_deployment_info: "{{ __gridwarden_where }}"
  register: __gridwarden_after
  when: not ansible_check_mode
