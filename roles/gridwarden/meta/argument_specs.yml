---
argument_specs:
  main:
    short_description: Run the gridwarden controller on a qmaster host
    description:
      - Installs the controller for one cell, as a sandboxed service or from a timer, and gives it the rights it needs.
      - Apply it to the qmaster and to each shadow master. It needs root.
    author: &author The gridwarden.sge maintainers (@gridwarden)
    options:
      gridwarden_priority_queues:
        description: The owners' queues, as names or shell patterns. Required, unless the policy has tiers or only dispatch.
        type: list
        elements: str
      gridwarden_preempt:
        description: The other options of M(gridwarden.sge.sge_preempt), for the fleet. The controller's code checks them.
        type: dict
        default: {}
      gridwarden_group_preempt:
        description: Options that override those in O(gridwarden_preempt), for one inventory group.
        type: dict
        default: {}
      gridwarden_host_preempt:
        description: Options that override the fleet's and the group's, for one host.
        type: dict
        default: {}
      gridwarden_dispatch:
        description: The options of M(gridwarden.sge.sge_dispatch), for the fleet. With any, the account becomes a manager.
        type: dict
        default: {}
      gridwarden_group_dispatch:
        description: Options that override those in O(gridwarden_dispatch), for one inventory group.
        type: dict
        default: {}
      gridwarden_host_dispatch:
        description: Options that override the fleet's and the group's, for one host.
        type: dict
        default: {}
      gridwarden_shadow:
        description: Only record in the journal what would be done.
        type: bool
        default: false
      gridwarden_poll_interval:
        description: Seconds between passes when nothing wakes the service.
        type: raw
      gridwarden_dispatch_interval:
        description: Seconds between the service's passes of dispatch.
        type: raw
      gridwarden_prepare_cell:
        description:
          - Change the cell's settings so that more guests can be suspended safely, and before their owners start.
          - Turning it off, or uninstalling, puts back those that nobody has changed since.
          - By default it is on only in a condo, where gridwarden_owners is set.
        type: bool
      gridwarden_prepare_skip:
        description: The parts of O(gridwarden_prepare_cell) to leave out.
        type: list
        elements: str
        choices: [notify, process_groups, extra_time, agent, wake_up, log_level, log_rotation, load_report]
        default: []
      gridwarden_extra_time:
        description: What a prepared cell adds to a guest's h_rt and s_rt, as a share of what the job asks for.
        type: float
        default: 1.0
      gridwarden_sge_root: &sge_root
        description: Grid Engine's root folder. By default from the environment or /etc/default/gridengine.
        type: str
      gridwarden_sge_cell: &sge_cell
        description: The cell's name. By default from the environment or /etc/default/gridengine.
        type: str
      gridwarden_state_dir: &state_dir
        description: The folder of the ledger and the journal. By default gridwarden in the cell's common folder.
        type: str
      gridwarden_instance: &instance
        description: The name in the units and the config file. By default the cell's name.
        type: str
      gridwarden_state:
        description: V(absent) releases every job, and then removes what the role added.
        type: str
        choices: [present, absent]
        default: present
      gridwarden_mode:
        description: A resident service, or one pass at a time from a timer.
        type: str
        choices: [service, timer]
        default: service
      gridwarden_timer_interval:
        description: Seconds from the end of one timer run to the next.
        type: raw
        default: 15
      gridwarden_user:
        description: The account that it runs as, which is created if it is missing. By default gridwarden.
        type: str
      gridwarden_uid:
        description: The uid of an account that the role creates. It must be the same on all masters of a cell.
        type: int
        default: 64440
      gridwarden_submit_host:
        description: Make the host a submit host, which job notes and dispatch need for qalter. By default only in a condo.
        type: bool
      gridwarden_publish_schedule:
        description: Also keep schedule.last current. The controller then runs as the cell's admin user.
        type: bool
        default: false
      gridwarden_command_timeout:
        description: Seconds after which a Grid Engine command is given up. The watchdog allows three times as long.
        type: raw
      gridwarden_metrics_file:
        description: Where to write Prometheus metrics, in a folder that exists and that the account can write to.
        type: str
      gridwarden_ignored_findings:
        description: The ids of preflight findings that should neither be shown nor stop the role.
        type: list
        elements: str
        default: []
      gridwarden_health_timeout:
        description: Seconds to wait for a healthy pass after a change.
        type: raw
        default: 60
      gridwarden_keep_state_dir:
        description: With V(absent), keep the state folder and the journal in it.
        type: bool
        default: false
  status:
    short_description: Print the state of the play's controllers as one table
    description: The playbook status runs this. It takes the variables of the main entry point.
    author: *author
    options: &cell
      gridwarden_sge_root: *sge_root
      gridwarden_sge_cell: *sge_cell
      gridwarden_state_dir: *state_dir
      gridwarden_instance: *instance
  release:
    short_description: Undo all that the policies did, and keep the controller idle
    description: The playbook release runs this.
    author: *author
    options: *cell
  rollout_plan:
    short_description: Check each host's new policy, and put the cells in batches
    description: The first play of the playbook rollout runs this. It also takes the variables of the main entry point.
    author: *author
    options:
      gridwarden_rollout_canary:
        description: True for the cell that goes first. Otherwise it is the first that is not released.
        type: bool
        default: false
      gridwarden_rollout_batch:
        description: Cells in each batch after the canary.
        type: int
        default: 5
  rollout_batch:
    short_description: Take the new policy to one batch of cells
    description: The second play of the playbook rollout runs this. It also takes the variables of the main entry point.
    author: *author
    options:
      gridwarden_rollout_max_suspended_slots:
        description: The most slots that the first pass may suspend or requeue on one cell. By default there is no limit.
        type: int
      gridwarden_rollout_max_resumed_slots:
        description: The most slots that it may resume. By default there is no limit.
        type: int
