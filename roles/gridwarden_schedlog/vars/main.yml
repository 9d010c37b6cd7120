---
# The public variables, as the role _service takes them.
__gridwarden_schedlog_place:
  service: schedlog
  sge_root: "{{ gridwarden_schedlog_sge_root }}"
  sge_cell: "{{ gridwarden_schedlog_sge_cell }}"
  instance: "{{ gridwarden_schedlog_instance }}"
__gridwarden_schedlog_wanted:
  mode: "{{ gridwarden_schedlog_mode }}"
  timer_interval: "{{ gridwarden_schedlog_timer_interval }}"
  health_timeout: "{{ gridwarden_schedlog_health_timeout }}"
  publish_schedule: true
  monitor: "{{ gridwarden_schedlog_monitor | bool }}"
  rotate_megabytes: "{{ gridwarden_schedlog_rotate_megabytes }}"
  rotate_keep: "{{ gridwarden_schedlog_rotate_keep }}"
