---
argument_specs:
  main:
    short_description: Keep schedule.last current, and rotate the schedule log
    description:
      - Publishes the last scheduling interval for qsched, as the cell's admin user. It touches no job.
      - Apply it to the qmaster and to each shadow master. It needs root.
    author: The gridwarden.sge maintainers (@gridwarden)
    options:
      gridwarden_schedlog_sge_root:
        description: Grid Engine's root folder. By default gridwarden_sge_root, the environment or /etc/default/gridengine.
        type: str
      gridwarden_schedlog_sge_cell:
        description: The cell's name. By default gridwarden_sge_cell, with the same fallback.
        type: str
      gridwarden_schedlog_instance:
        description: The name in the units and the config file. By default gridwarden_instance, or the cell's name.
        type: str
      gridwarden_schedlog_state:
        description: V(absent) removes what the role added. The logs and schedule.last stay.
        type: str
        choices: [present, absent]
        default: present
      gridwarden_schedlog_mode:
        description: A resident service, or one run at a time from a timer.
        type: str
        choices: [service, timer]
        default: service
      gridwarden_schedlog_timer_interval:
        description: Seconds from the end of one timer run to the next.
        type: raw
        default: 60
      gridwarden_schedlog_monitor:
        description: Add MONITOR=1 to the scheduler's params, and keep its other settings.
        type: bool
        default: false
      gridwarden_schedlog_rotate_megabytes:
        description: Rotate the log when it is larger than this, checked every ten minutes. 0 leaves rotation to you.
        type: int
        default: 100
      gridwarden_schedlog_rotate_keep:
        description: How many rotated logs to keep.
        type: int
        default: 4
      gridwarden_schedlog_health_timeout:
        description: Seconds to wait for a healthy pass after a change.
        type: raw
        default: 60
