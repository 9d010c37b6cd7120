---
requires_ansible: ">=2.16.0"
action_groups:
  sge:
    - sge_dispatch
    - sge_preempt
    - sge_preflight_info
    - sge_schedlog
    - sge_snapshot
