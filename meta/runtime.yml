---
requires_ansible: ">=2.22.0"
action_groups:
  sge:
    - _condo_plan
    - _deployment_info
    - _enrollment
    - sge_config
    - sge_config_info
    - sge_dispatch
    - sge_drain
    - sge_preempt
    - sge_preflight_info
    - sge_report_info
    - sge_schedlog
    - sge_snapshot
plugin_routing:
  modules:
    _condo_plan:
      action_plugin: gridwarden.sge._as_typed
    sge_config:
      action_plugin: gridwarden.sge._as_typed
    sge_dispatch:
      action_plugin: gridwarden.sge._as_typed
    sge_drain:
      action_plugin: gridwarden.sge._as_typed
    sge_preempt:
      action_plugin: gridwarden.sge._as_typed
    sge_preflight_info:
      action_plugin: gridwarden.sge._as_typed
    sge_report_info:
      action_plugin: gridwarden.sge._as_typed
    sge_snapshot:
      action_plugin: gridwarden.sge._as_typed
