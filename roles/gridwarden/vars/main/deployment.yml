---
# What to deploy. The tasks read these and not the public variables, so that gridwarden_schedlog can use them too.
__gridwarden_place:
  service: controller
  sge_root: "{{ gridwarden_sge_root }}"
  sge_cell: "{{ gridwarden_sge_cell }}"
  state_dir: "{{ gridwarden_state_dir }}"
  instance: "{{ gridwarden_instance }}"
  command_timeout: "{{ gridwarden_command_timeout }}"
  # With no user, it is the cell's admin user, who alone can write schedule.last.
  user: "{{ gridwarden_user or ('' if gridwarden_publish_schedule | bool else 'gridwarden') }}"
__gridwarden_wanted:
  description: Grid Engine preemption and dispatch policy
  mode: "{{ gridwarden_mode }}"
  interval: "{{ gridwarden_timer_interval }}"
  submit_host: "{{ gridwarden_submit_host }}"
  monitor: false
  programs: []
  health_timeout: "{{ gridwarden_health_timeout }}"
  keep_state_dir: "{{ gridwarden_keep_state_dir }}"
__gridwarden_settings:
  command_timeout: "{{ gridwarden_command_timeout }}"
  metrics_file: "{{ gridwarden_metrics_file }}"
  schedlog: "{{ {} if gridwarden_publish_schedule | bool else none }}"
__gridwarden_policy:
  preempt: "{{ __gridwarden_preempt or none }}"
  dispatch: "{{ __gridwarden_dispatch or none }}"
  shadow: "{{ gridwarden_shadow | bool }}"
  poll_interval: "{{ gridwarden_poll_interval }}"
  dispatch_interval: "{{ gridwarden_dispatch_interval }}"
__gridwarden_dispatch: >-
  {{ [gridwarden_dispatch, gridwarden_group_dispatch, gridwarden_host_dispatch] | gridwarden.sge.layered_policy }}

# What follows from those, and from the host.
__gridwarden_host: "{{ __gridwarden_found.deployment }}"
__gridwarden_where: "{{ __gridwarden_place | dict2items | selectattr('value') | items2dict }}"
__gridwarden_fixed:
  sge_root: "{{ __gridwarden_host.sge_root }}"
  sge_cell: "{{ __gridwarden_host.sge_cell }}"
  state_dir: "{{ __gridwarden_host.state_dir }}"
  pidfile: "{{ __gridwarden_host.paths.pidfile }}"
__gridwarden_config: >-
  {{ __gridwarden_fixed | combine(__gridwarden_settings, __gridwarden_policy) | gridwarden.sge.controller_config }}
# The folder that a deployed controller uses, whatever the inventory says by now.
__gridwarden_state_dir: "{{ (__gridwarden_host.deployed or __gridwarden_host).state_dir }}"
