---
# The public variables, as the role _service takes them.
__gridwarden_place:
  service: controller
  sge_root: "{{ gridwarden_sge_root }}"
  sge_cell: "{{ gridwarden_sge_cell }}"
  state_dir: "{{ gridwarden_state_dir }}"
  instance: "{{ gridwarden_instance }}"
  command_timeout: "{{ gridwarden_command_timeout }}"
__gridwarden_wanted:
  mode: "{{ gridwarden_mode }}"
  timer_interval: "{{ gridwarden_timer_interval }}"
  health_timeout: "{{ gridwarden_health_timeout }}"
  user: "{{ gridwarden_user }}"
  uid: "{{ gridwarden_uid }}"
  submit_host: "{{ gridwarden_submit_host | bool }}"
  publish_schedule: "{{ gridwarden_publish_schedule | bool }}"
  # The variable may be a list, or one string with commas.
  ignored_findings: >-
    {{ [gridwarden_ignored_findings, _gridwarden_cured | default([])] | flatten | join(',') | split(',') | select | list }}
  prepare_cell: "{{ gridwarden_prepare_cell | bool }}"
  prepare_skip: "{{ gridwarden_prepare_skip }}"
  extra_time: "{{ gridwarden_extra_time }}"
  config:
    preempt: "{{ __gridwarden_preempt }}"
    dispatch: "{{ __gridwarden_dispatch }}"
    shadow: "{{ gridwarden_shadow }}"
    poll_interval: "{{ gridwarden_poll_interval }}"
    dispatch_interval: "{{ gridwarden_dispatch_interval }}"
    command_timeout: "{{ gridwarden_command_timeout }}"
    metrics_file: "{{ gridwarden_metrics_file }}"
__gridwarden_dispatch: >-
  {{ [gridwarden_dispatch, gridwarden_group_dispatch, gridwarden_host_dispatch] | gridwarden.sge._layered_policy }}

# What that role found on the host.
__gridwarden_host: "{{ _service_found.deployment }}"
