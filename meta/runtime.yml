---
requires_ansible: ">=2.16.0"
action_groups:
  sge:
    - sge_deployment_info
    - sge_dispatch
    - sge_enrollment
    - sge_preempt
    - sge_preflight_info
    - sge_report_info
    - sge_schedlog
    - sge_snapshot
