---
requires_ansible: ">=2.16.0"
action_groups:
  sge:
    - _deployment_info
    - _enrollment
    - sge_dispatch
    - sge_preempt
    - sge_preflight_info
    - sge_report_info
    - sge_schedlog
    - sge_snapshot
