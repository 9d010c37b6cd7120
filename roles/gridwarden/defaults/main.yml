---
# meta/argument_specs.yml says what each variable means. A null leaves the choice to the controller.
gridwarden_priority_queues: null
gridwarden_preempt: {}
gridwarden_group_preempt: {}
gridwarden_host_preempt: {}
gridwarden_dispatch: {}
gridwarden_group_dispatch: {}
gridwarden_host_dispatch: {}
gridwarden_shadow: false
gridwarden_poll_interval: null
gridwarden_dispatch_interval: null

gridwarden_prepare_cell: "{{ gridwarden_owners | default({}) is truthy }}"
gridwarden_prepare_skip: []
gridwarden_extra_time: 1.0

gridwarden_sge_root: null
gridwarden_sge_cell: null
gridwarden_state_dir: null
gridwarden_instance: null

gridwarden_state: present
gridwarden_mode: service
gridwarden_timer_interval: 15
gridwarden_user: null
gridwarden_uid: 64440
gridwarden_submit_host: "{{ gridwarden_owners | default({}) is truthy }}"
gridwarden_publish_schedule: false
gridwarden_command_timeout: null
gridwarden_metrics_file: null
gridwarden_ignored_findings: []
gridwarden_health_timeout: 60
gridwarden_keep_state_dir: false
