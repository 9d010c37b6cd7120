---
# meta/argument_specs.yml says what each variable means.
gridwarden_schedlog_sge_root: "{{ gridwarden_sge_root | default('') }}"
gridwarden_schedlog_sge_cell: "{{ gridwarden_sge_cell | default('') }}"
gridwarden_schedlog_instance: "{{ gridwarden_instance | default('') }}"
gridwarden_schedlog_state: present
gridwarden_schedlog_mode: service
gridwarden_schedlog_timer_interval: 60
gridwarden_schedlog_monitor: false
gridwarden_schedlog_rotate_megabytes: 100
gridwarden_schedlog_rotate_keep: 4
gridwarden_schedlog_health_timeout: 60
